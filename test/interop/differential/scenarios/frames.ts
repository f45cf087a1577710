// Requests that are wrong as frames, whatever their API.
import { HANDLERS } from "../../../../src/api/handlers.ts";
import { ApiVersions } from "../../../../src/protocol/messages/api-versions.ts";
import { Metadata } from "../../../../src/protocol/messages/metadata.ts";
import { decodeResponse, requestFrame } from "../../../support/wire-client.ts";
import { scenario } from "../scenario.ts";

function framed(...parts: Uint8Array[]): Buffer {
  const frame = Buffer.concat([Buffer.alloc(4), ...parts]);
  frame.writeInt32BE(frame.length - 4);
  return frame;
}

function int32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(value);
  return bytes;
}

/** A request header with a null client id, before any tagged fields. */
function header(key: number, version: number): Buffer {
  return Buffer.concat([int32((key << 16) | (version & 0xffff)), int32(1), Buffer.of(255, 255)]);
}

const NO_TAGS = Buffer.of(0);
const NO_TOPICS = { topics: [], allowAutoTopicCreation: false };

export default [
  scenario(
    Metadata,
    "frames of the wrong size",
    async (peer, v) => {
      const ask = (label: string, frame: Buffer) => peer.askRaw(label, frame, Metadata, v);
      const good = requestFrame(Metadata, v, NO_TOPICS).subarray(4);
      await ask("a negative size", int32(-1));
      await ask("a size over the limit", int32(100 * 2 ** 20 + 1));
      await ask("an HTTP request", Buffer.from("GET / HTTP/1.1\r\n\r\n"));
      for (let length = 0; length < good.length; length++)
        await ask(`cut at ${length}`, framed(good.subarray(0, length)));
      await ask("bytes after the body", framed(good, Buffer.of(1, 2, 3)));

      const client = await peer.connect();
      const reply = client.nextFrame();
      for (const byte of framed(good)) await new Promise((resolve) => client.socket.write(Buffer.of(byte), resolve));
      peer.noteReply("a byte at a time", Metadata, decodeResponse(Metadata, v, await reply));
    },
    { from: 8, to: 9 },
  ),

  scenario(
    Metadata,
    "lengths that lie",
    async (peer, v) => {
      const start = header(Metadata.key, v);
      const ask = (label: string, ...parts: Buffer[]) => peer.askRaw(label, framed(...parts), Metadata, v);
      await ask("a huge array", start, int32(2 ** 31 - 1), Buffer.of(0));
      await ask("a string past the end", start, int32(1), Buffer.of(0, 9, 97, 0));
      await ask("a null where none is allowed", start, int32(1), Buffer.of(255, 255, 0));
      await ask("a client id past the end", start.subarray(0, 8), Buffer.of(127, 255), int32(0), Buffer.of(0));
      await ask("a client id of length -2", start.subarray(0, 8), Buffer.of(255, 254), int32(0), Buffer.of(0));
      await ask("a name that is not UTF-8", start, int32(1), Buffer.of(0, 2, 0xc3, 0x28, 0));
      await ask("a boolean of 2", start, int32(0), Buffer.of(2));
    },
    { from: 4, to: 4 },
  ),

  scenario(
    Metadata,
    "varints and tagged fields",
    async (peer, v) => {
      const start = header(Metadata.key, v);
      const body = Buffer.of(1, 0, 0);
      const ask = (label: string, ...parts: Buffer[]) => peer.askRaw(label, framed(start, ...parts), Metadata, v);
      await ask("an unknown tag in the header", Buffer.of(1, 9, 2, 7, 7), body, NO_TAGS);
      await ask("unknown tags in the body", NO_TAGS, body, Buffer.of(2, 5, 1, 7, 6, 0));
      await ask("a tag past the end", NO_TAGS, body, Buffer.of(1, 5, 100, 7));
      await ask("more tags than bytes", NO_TAGS, body, Buffer.of(255, 255, 255, 255, 7));
      await ask("a huge array", NO_TAGS, Buffer.of(255, 255, 255, 255, 7, 0, 0), NO_TAGS);
      await ask("a padded varint", NO_TAGS, Buffer.of(0x81, 0x80, 0, 0, 0), NO_TAGS);
      await ask("an endless varint", NO_TAGS, Buffer.alloc(9, 0x81), body, NO_TAGS);
    },
    { from: 12, to: 12 },
  ),

  scenario(
    ApiVersions,
    "unknown keys and versions",
    async (peer, v) => {
      const ask = (label: string, key: number, version: number) =>
        peer.askRaw(label, framed(header(key, version), Buffer.alloc(64)), ApiVersions, 0, ({ error }) => ({ error }));
      await ask("a known one", ApiVersions.key, v);
      for (const key of [-1, 4, 52, 999]) await ask(`key ${key}`, key, 0);
      for (const { api } of HANDLERS) {
        await ask(`${api.name} below its range`, api.key, api.minVersion - 1);
        await ask(`${api.name} above its range`, api.key, api.maxVersion + 1);
      }
    },
    { to: 0 },
  ),
];
