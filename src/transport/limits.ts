import { KIB, MIB } from "../base/bytes.ts";

/** All the arrays of one request together. It bounds the objects that decoding makes, whatever the frame's size. */
export const MAX_REQUEST_ELEMENTS = 1_000_000;

/** A connection with this many unanswered requests, or this many bytes of them, is not read until it has fewer. */
export const MAX_UNANSWERED_REQUESTS = 1024;
export const MAX_UNANSWERED_BYTES = 32 * MIB;

/** What a connection may buffer whatever the others use. Beyond it, `queued.max.request.bytes` applies. */
export const OWN_BUFFER_BYTES = 64 * KIB;
/** The slab that holds this allowance and the read that crosses it. One of this size does not count against the limit. */
export const OWN_SLAB_BYTES = 2 * OWN_BUFFER_BYTES;

/** A connection that holds memory for an unfinished request this long, while others wait for memory, is closed. */
export const MAX_HOGGING_MS = 10_000;

/** Replies that wait for their clients to read, over all connections. Past it, those that are stalled longest are closed. */
export const MAX_UNSENT_BYTES = 256 * MIB;
