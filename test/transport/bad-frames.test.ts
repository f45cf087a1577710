import { expect, test } from "vitest";
import { INT32_MAX } from "../../src/base/bytes.ts";
import { MAX_REQUEST_ELEMENTS } from "../../src/transport/limits.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { seeds } from "../simulation/workload/crashes.ts";
import { Site } from "../simulation/workload/site.ts";
import { simulate } from "../simulation/world/world.ts";
import { append, FETCH_VERSION, fetchBody, PRODUCE_VERSION, produceBody, read } from "../support/records.ts";
import { decodeResponse, requestFrame } from "../support/wire-client.ts";
import { embedded, sizePrefix, small } from "./rig.ts";

const framed = (...parts: Buffer[]) => Buffer.concat([sizePrefix(Buffer.concat(parts).length), ...parts]);
const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");
/** An API key and a version, then a correlation id and no client id. */
const header = (keyAndVersion: string) => hex(`${keyAndVersion} 00000001 ffff`);
const produceFrame = (batch: Buffer) => requestFrame(Produce, PRODUCE_VERSION, produceBody("t", batch));

const BAD_FRAMES = {
  "a negative size": sizePrefix(-1),
  "a size of zero": sizePrefix(0),
  "a size above the limit": sizePrefix(4_000_001),
  "the largest size": sizePrefix(INT32_MAX),
  "an HTTP request": Buffer.from("GET / HTTP/1.1\r\n\r\n"),
  "a TLS greeting": hex("16030100 a5010000 a10303"),
  "half a header": framed(hex("0003 0001 0000")),
  "an unknown API": framed(header("7fff 0000")),
  "a negative API key": framed(header("ffff 0000")),
  "an unknown version": framed(header("0003 7fff")),
  "a client id longer than the frame": framed(hex("0003 0001 00000001 7fff")),
  "a body cut short": framed(produceFrame(small("lost")).subarray(4, -20)),
  "a huge array": framed(header("0003 0001"), sizePrefix(INT32_MAX)),
  "a huge compact array": framed(header("0003 000c"), hex("00 ffffffff07")),
  "an endless varint": framed(header("0003 000c"), hex("00 ffffffffffffffffffff")),
  "more elements than the limit": framed(
    header("0003 0001"),
    sizePrefix(MAX_REQUEST_ELEMENTS + 1),
    Buffer.alloc(2 * (MAX_REQUEST_ELEMENTS + 1)),
  ),
};

test("a bad frame closes its connection, after the replies before it, and harms no other", async () => {
  const { client, connect } = await embedded({ config: { "socket.request.max.bytes": 4_000_000 } });
  for (const [name, frame] of Object.entries(BAD_FRAMES)) {
    const sender = await connect();
    const earlier = append(sender, "t", small(name));
    sender.sendRaw(frame);
    // Unread bytes make the close a reset, which can overtake the reply.
    await (frame.length < 1000 ? earlier : Promise.allSettled([earlier]));
    await expect(sender.nextFrame(), name).rejects.toThrow("The connection closed.");
  }
  const values = readBatches((await read(client, "t")).records!).map(({ records }) => String(records[0].value));
  expect(values).toEqual(Object.keys(BAD_FRAMES));
});

test("an unknown version of ApiVersions and a bad checksum get Kafka's errors, and the connection lives on", async () => {
  const { client } = await embedded();
  client.sendRaw(framed(header("0012 7fff"), hex("00")));
  expect(decodeResponse(ApiVersions, 0, await client.nextFrame()).error).toBe(Errors.UNSUPPORTED_VERSION);
  const changed = small("value").fill(1, 68, 69);
  const { responses } = await client.call(Produce, PRODUCE_VERSION, produceBody("t", changed));
  expect(responses[0].partitionResponses[0].error).toBe(Errors.CORRUPT_MESSAGE);
  expect(await append(client, "t", small("value"))).toBe(0);
});

test("a request that a close cuts short is not served", async () => {
  const { client, connect } = await embedded();
  const frame = produceFrame(small("unfinished"));
  for (const length of [1, 4, 12, frame.length - 1]) {
    const sender = await connect();
    sender.socket.end(frame.subarray(0, length));
    await sender.closed;
  }
  expect(await append(client, "t", small("whole"))).toBe(0);
});

test.each(seeds(3))("random and mutated frames harm nobody else (seed %i)", (seed) =>
  simulate(seed, async (world) => {
    const { random } = world;
    const site = new Site(world, { "auto.create.topics.enable": "false" });
    await site.start();
    const { partitions } = await site.catalog.create(site.client, "bystander", 1);
    await site.catalog.create(site.client, "t", 1);
    const { apiKeys } = await site.client.call(ApiVersions, 0, {});
    const sound = [
      produceFrame(small("value")),
      requestFrame(Fetch, FETCH_VERSION, fetchBody("t")),
      requestFrame(Fetch, 4, fetchBody("t")),
      requestFrame(Metadata, 12, { topics: [{ name: "t" }] }),
    ];
    const mutated = () => {
      const frame = Buffer.from(random.pick(sound));
      for (let left = random.integer(1, 3); left > 0; left--) {
        frame[random.integer(0, frame.length - 1)] = random.pick([0, 0x7f, 0x80, 0xff, random.integer(0, 255)]);
      }
      return frame;
    };
    // Small bytes get further into a request than even ones.
    const randomBody = () => {
      const { apiKey, minVersion, maxVersion } = random.pick(apiKeys);
      const body = random.bytes(random.integer(0, 80)).map((byte) => (byte < 140 ? 0 : byte < 240 ? byte % 3 : byte));
      return framed(Buffer.of(0, apiKey, 0, random.integer(minVersion, maxVersion)), header(""), Buffer.from(body));
    };
    for (let round = 0; round < 500; round++) {
      const sender = site.connect();
      // Whatever the replies are, nobody waits for them.
      sender.received = () => {};
      sender.socket.write(random.pick([mutated, randomBody, randomBody, () => random.bytes(40)])());
      await world.scheduler.sleep(5);
      sender.close();
      if (round % 50 === 0) await site.append(partitions);
    }
    await site.audit(partitions);
    await site.stop();
    expect(site.logged("error")).toEqual([]);
  }),
);
