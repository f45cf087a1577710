import { yieldTurn } from "../base/clock.ts";
import { Slots } from "../base/concurrency.ts";
import { entryOf } from "../base/maps.ts";
import type { MaybePromise } from "../base/maybe-promise.ts";
import { inSlices, type Steps, takeSlice } from "../base/steps.ts";
import type { Api } from "../protocol/api.ts";
import { Codec } from "../protocol/codec.ts";
import { EncodedArray } from "../protocol/encoded-array.ts";
import type { Shape, Written } from "../protocol/schema.ts";
import type { Services } from "./services.ts";

/** A list this short is left to be written with its reply, which saves a copy. */
const SHORT = 16;
/** So many go on beyond their first slice at once, which bounds both a turn and the memory of half-made replies. */
const WIDTH = 2;

const turns = new WeakMap<Services, Slots>();

/** A `longArray` of a reply, whose elements are made and encoded a slice at a time. */
export class LongList<S extends Shape> {
  readonly #element: Codec<S>;

  constructor(api: Api, element: S) {
    this.#element = new Codec(element, api.flexibleFrom);
  }

  /** `describe` may be called in later turns. */
  of<T>(
    services: Services,
    version: number,
    items: readonly T[],
    describe: (item: T) => Written<S>,
  ): MaybePromise<Written<S>[] | EncodedArray<S>> {
    if (items.length <= SHORT) return items.map((item) => describe(item));
    const { clock } = services.host;
    const steps = this.#encode(version, items, describe);
    const first = takeSlice(clock, steps);
    if (first.done) return first.value;
    return entryOf(turns, services, () => new Slots(WIDTH)).run(async () => {
      await yieldTurn(clock);
      return inSlices(clock, steps);
    });
  }

  *#encode<T>(version: number, items: readonly T[], describe: (item: T) => Written<S>): Steps<EncodedArray<S>> {
    const encoded = new EncodedArray(this.#element, version);
    for (const item of items) {
      encoded.push(describe(item));
      yield;
    }
    return encoded;
  }
}
