import { TailraceError } from "./errors.ts";

/** Never sees null, which is sent as Kafka's null. */
export interface Serializer<T> {
  /** Text is sent as UTF-8. */
  serialize(value: T): Uint8Array | string;
}

/** Never sees Kafka's null, which is given as null. */
export interface Deserializer<T> {
  /** Reads the bytes from `start` up to `end`. */
  deserialize(bytes: Buffer, start: number, end: number): T;
}

export type Serde<In, Out = In> = Serializer<In> & Deserializer<Out>;

/** By object, since a flag would pass to a deserializer that is spread from one of these and does keep a view. */
const copiers = new WeakSet<Deserializer<unknown>>();

function copying<T>(serde: Serde<T>): Serde<T> {
  copiers.add(serde);
  return serde;
}

/** Whether its results are known to hold no view of the bytes, so that their memory can be used again. */
export function keepsNoView(deserializer: Deserializer<unknown>): boolean {
  return copiers.has(deserializer);
}

/** The default. It sends bytes as they are and text as UTF-8, and reads a `Buffer`. */
export const bytes: Serde<Uint8Array | string, Buffer> = {
  serialize: (value) => value,
  deserialize: (source, start, end) => source.subarray(start, end),
};

export const string: Serde<string> = copying({
  serialize: (value) => value,
  deserialize: (source, start, end) => source.toString(undefined, start, end),
});

/** `check` sees each value that is read, and returns it typed or throws: a schema library's `parse` fits. */
export function json<T = unknown>(check?: (parsed: unknown) => T): Serde<T> {
  return copying({
    serialize(value) {
      const text: string | undefined = JSON.stringify(value);
      if (text === undefined) throw new TailraceError("SERIALIZATION_FAILED", `JSON cannot hold a ${typeof value}.`);
      return text;
    },
    deserialize(source, start, end) {
      const parsed: unknown = JSON.parse(source.toString(undefined, start, end));
      return check ? check(parsed) : (parsed as T);
    },
  });
}
