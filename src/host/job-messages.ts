// What passes between the event loop and a worker.
import { isUint8Array } from "node:util/types";
import { MIB } from "../base/bytes.ts";

/**
 * Moving a buffer detaches it, and from then on V8 checks each access to any typed array on that thread. So only one
 * that is too large to copy without holding the event loop is moved.
 */
const MOVE_FROM_BYTES = 4 * MIB;

/** Whether a worker runs short jobs, or the steps of one long job after another. */
export type WorkerRole = "short" | "long";

export interface JobRequest {
  readonly kind: "run" | "begin" | "step" | "end";
  /** Of the job, or of the step. */
  readonly name: string;
  readonly input: unknown;
}

export type JobReply = { readonly output: unknown } | { readonly failure: unknown };

/** A copy that shares nothing with the original, and the memory that can move to another thread with it. */
export interface Parcel<Message> {
  readonly message: Message;
  readonly transfer: ArrayBuffer[];
}

/** A structured clone copies all the memory behind a view. This copies only the bytes in view. */
export function parcel<Message>(message: Message): Parcel<Message> {
  const transfer: ArrayBuffer[] = [];
  const copy = (value: unknown): unknown => {
    if (typeof value !== "object" || value === null) return value;
    if (isUint8Array(value)) {
      const own = new Uint8Array(value);
      if (own.length >= MOVE_FROM_BYTES) transfer.push(own.buffer);
      return own;
    }
    if (Array.isArray(value)) return value.map(copy);
    if (Object.prototype.toString.call(value) !== "[object Object]") return structuredClone(value);
    return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, copy(field)]));
  };
  return { message: copy(message) as Message, transfer };
}
