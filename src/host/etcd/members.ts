import { KIB } from "../../base/bytes.ts";
import type { Timer } from "../../base/clock.ts";
import { AccessError, KeyValueError } from "../../base/key-value.ts";
import { realClock } from "../clock.ts";
import { EtcdRefusal } from "./endpoint.ts";
import type { Member } from "./member.ts";

/** How long a member has to answer before the next is asked as well. A large request adds a millisecond a KiB. */
const HEAD_START_MS = 250;
const CALL_DEADLINE_MS = 5000;

/**
 * Gets each call answered by some member. Silence has many causes that look alike: the member is stopped, or cut off,
 * or has passed the call to a leader that is. So a call that is slow is sent again, to the next member, with the
 * earlier copies left running; the first answer wins, and that member is asked first from then on.
 */
export class Members {
  readonly #all: readonly Member[];
  readonly #onSwitch: () => void;
  readonly #underWay = new Set<(error: Error) => void>();
  #preferred = 0;
  #isClosed = false;

  constructor(all: readonly Member[], onSwitch: () => void) {
    this.#all = all;
    this.#onSwitch = onSwitch;
  }

  get preferred(): Member {
    return this.#all[this.#preferred]!;
  }

  /** A refusal with the harmless code counts as an empty reply. Rejects once every member has failed, or at the deadline. */
  call(path: string, request: object, harmlessCode?: number): Promise<unknown> {
    if (this.#isClosed) return Promise.reject(closedError());
    const body = JSON.stringify(request);
    const [first, count] = [this.#preferred, this.#all.length];
    return new Promise((resolve, reject) => {
      const running = new Set<AbortController>();
      const failures = new Map<Member, Error>();
      let sent = 0;
      let nextCopy: Timer | undefined;
      const end = (): void => {
        this.#underWay.delete(fail);
        deadline.cancel();
        nextCopy?.cancel();
        for (const copy of running) copy.abort();
        running.clear();
      };
      const fail = (error: Error): void => {
        end();
        reject(error);
      };
      const succeed = (index: number, reply: unknown): void => {
        end();
        resolve(reply);
        if (index !== first) this.#prefer(index);
      };
      const send = (): void => {
        const index = (first + sent++) % count;
        const [member, copy] = [this.#all[index]!, new AbortController()];
        running.add(copy);
        nextCopy?.cancel();
        nextCopy = realClock.after((HEAD_START_MS + body.length / KIB) * Math.ceil(sent / Math.max(count, 2)), send);
        member.call(path, body, copy.signal).then(
          (reply) => running.delete(copy) && succeed(index, reply),
          (error: Error) => {
            if (!running.delete(copy)) return;
            if (error instanceof EtcdRefusal && error.code === harmlessCode) return succeed(index, {});
            failures.set(member, error);
            if (failures.size === count) fail(summaryOf([...failures.values()]));
            else if (sent < count) send();
          },
        );
      };
      const deadline = realClock.after(CALL_DEADLINE_MS, () => {
        const silent = this.#all.filter((member) => !failures.has(member));
        const silences = silent.map(({ endpoint }) => new Error(`${endpoint.url} does not answer`));
        fail(summaryOf([...failures.values(), ...silences]));
      });
      this.#underWay.add(fail);
      send();
    });
  }

  close(): void {
    this.#isClosed = true;
    for (const fail of this.#underWay) fail(closedError());
    for (const { endpoint } of this.#all) endpoint.close();
  }

  #prefer(index: number): void {
    if (index === this.#preferred) return;
    this.#preferred = index;
    this.#onSwitch();
  }
}

const closedError = (): Error => new KeyValueError("the connection is closed");

function summaryOf(errors: readonly Error[]): KeyValueError {
  const message = errors.map((error) => error.message).join("; ");
  return errors.every((error) => error instanceof AccessError) ? new AccessError(message) : new KeyValueError(message);
}
