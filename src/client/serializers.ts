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
  /** Promises that results hold no view of the bytes, which lets a consumer use their memory again. */
  readonly copies?: boolean;
}

export type Serde<In, Out = In> = Serializer<In> & Deserializer<Out>;

/** The default. It sends bytes as they are and text as UTF-8, and reads a `Buffer`. */
export const bytes: Serde<Uint8Array | string, Buffer> = {
  serialize: (value) => value,
  deserialize: (source, start, end) => source.subarray(start, end),
};

export const string: Serde<string> = {
  serialize: (value) => value,
  deserialize: (source, start, end) => source.toString(undefined, start, end),
  copies: true,
};

/** `check` sees each value that is read, and returns it typed or throws: a schema library's `parse` fits. */
export function json<T = unknown>(check?: (parsed: unknown) => T): Serde<T> {
  return {
    serialize(value) {
      const text: string | undefined = JSON.stringify(value);
      if (text === undefined) throw new TailraceError("SERIALIZATION_FAILED", `JSON cannot hold a ${typeof value}.`);
      return text;
    },
    deserialize(source, start, end) {
      const parsed: unknown = JSON.parse(source.toString(undefined, start, end));
      return check ? check(parsed) : (parsed as T);
    },
    copies: true,
  };
}
