// Loads that are meant to exhaust a broker. Its memory must stay bounded, and a healthy client must go on working.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import tls from "node:tls";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { KIB, MIB } from "../../src/base/bytes.ts";
import { forEachLimited } from "../../src/base/concurrency.ts";
import { COMPRESSIONS } from "../../src/protocol/compression/names.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { createTopic } from "../simulation/workload/requests.ts";
import { type BrokerProcess, spawnBroker } from "../support/broker-process.ts";
import { tlsOptions, tlsSettings } from "../support/certificates.ts";
import { append, FETCH_VERSION, fetchBody, PRODUCE_VERSION, produceBody, read } from "../support/records.ts";
import { requestFrame, splitAddress, WireClient } from "../support/wire-client.ts";
import { fill, isLinux, processFigure, sizePrefix } from "./rig.ts";

const TLS_SETTINGS = { listeners: "SSL://127.0.0.1:0", ...tlsSettings("broker") };
const secureContext = tls.createSecureContext(tlsOptions());

const inflating = new Map<string, Buffer>();

/** One record of zeros. Snappy cannot shrink it more than 21 times, nor lz4 more than 255. */
function inflatingBatch(compression, sizeBytes: number): Buffer {
  const key = `${compression} ${sizeBytes}`;
  if (!inflating.has(key)) inflating.set(key, buildBatch([{ value: Buffer.alloc(sizeBytes) }], { compression }));
  return inflating.get(key)!;
}

describe.runIf(isLinux).each(["PLAINTEXT", "SSL"])("on %s", { timeout: 400_000 }, (protocol) => {
  let broker: BrokerProcess;
  let healthy: WireClient;
  const sockets: net.Socket[] = [];

  async function open(isSecured = protocol === "SSL"): Promise<net.Socket> {
    const address = { ...splitAddress(broker.bootstrap), noDelay: true };
    const socket = isSecured ? tls.connect({ ...address, secureContext }) : net.connect(address);
    sockets.push(socket);
    await once(socket, isSecured ? "secureConnect" : "connect");
    return socket.on("error", () => {});
  }

  const many = (count: number, make: (index: number) => Promise<unknown>) =>
    forEachLimited([...Array(count).keys()], 50, make);

  beforeEach(async () => {
    broker = await spawnBroker({ config: { "message.max.bytes": 16 * MIB, ...(protocol === "SSL" && TLS_SETTINGS) } });
    healthy = new WireClient(await open());
    for (const topic of ["healthy", "t"]) await createTopic(healthy, topic, 1);
  });

  afterEach(async () => {
    for (const socket of sockets.splice(0)) socket.destroy();
    await broker.stop();
    expect(broker.output()).not.toMatch(/ERROR|request failed/);
  });

  /** Writes and reads back all the while. Returns by how many MiB the broker's memory grew at its peak. */
  async function growthUnder(load: () => Promise<unknown>): Promise<number> {
    const value = Buffer.alloc(100 * KIB, "healthy");
    const roundTrip = async () => {
      const fetchOffset = await append(healthy, "healthy", buildBatch([{ value }]));
      const [batch] = readBatches((await read(healthy, "healthy", { fetchOffset })).records!);
      expect(value.equals(batch!.records[0]!.value!)).toBe(true);
    };
    await roundTrip();
    // This resets the peak.
    writeFileSync(`/proc/${broker.pid}/clear_refs`, "5");
    const beforeKib = processFigure(broker.pid, "status", "VmRSS");
    let isOver = false;
    const tripsMs: number[] = [];
    const work = async () => {
      for (; !isOver; await sleep(50)) {
        const startMs = performance.now();
        await roundTrip();
        tripsMs.push(performance.now() - startMs);
      }
    };
    await Promise.all([work(), load().finally(() => (isOver = true))]);
    await new WireClient(await open()).call(ApiVersions, 0, {});
    const growthMib = Math.round((processFigure(broker.pid, "status", "VmHWM") - beforeKib) / KIB);
    const trips = `${tripsMs.length} round trips, the slowest in ${Math.round(Math.max(...tripsMs))} ms`;
    if (process.env.SHOW_FIGURES) console.log(`${expect.getState().currentTestName}: +${growthMib} MiB; ${trips}`);
    expect(tripsMs.length).toBeGreaterThan(1);
    return growthMib;
  }

  test("5,000 idle connections", async () => {
    const connectAll = () => many(5000, async () => new WireClient(await open()).call(ApiVersions, 0, {}));
    expect(await growthUnder(connectAll)).toBeLessThan(protocol === "SSL" ? 300 : 120);
    expect(sockets.filter((socket) => socket.destroyed)).toHaveLength(0);
  });

  test("1,000 clients that send or read a byte a second", async () => {
    await fill(healthy, "t", 48);
    const fetch = requestFrame(Fetch, FETCH_VERSION, fetchBody("t"));
    const trickle = async () => {
      const steps: (() => unknown)[] = [];
      await many(1000, async (index) => {
        const isReader = index % 10 === 0;
        // Some never get through a TLS handshake.
        const isBare = protocol === "SSL" && index % 10 === 1;
        const socket = await open(protocol === "SSL" && !isBare);
        if (isReader) socket.write(Buffer.concat([fetch, fetch, fetch]));
        else if (isBare) socket.write(Buffer.from("1603013fff01", "hex"));
        // Some begin fast enough to be given memory, and together ask for more than there is.
        else if (index % 10 === 2) socket.write(Buffer.concat([sizePrefix(4000 * KIB), Buffer.alloc(100 * KIB)]));
        else socket.write(sizePrefix(100 * MIB));
        steps.push(isReader ? () => socket.read(1) : () => socket.write("\0"));
      });
      for (let second = 0; second < 4; second++, await sleep(1000)) for (const step of steps) step();
    };
    expect(await growthUnder(trickle)).toBeLessThan(protocol === "SSL" ? 250 : 100);
  });

  // Batches are opened in the same way whichever way they came.
  const compressions = protocol === "SSL" ? ["zstd"] : COMPRESSIONS.slice(1);

  test.each(compressions)("%s batches that inflate to 250 MiB, and past the limit", async (compression) => {
    // Snappy and lz4 declare their sizes, and so are refused with no work.
    const sizesMib = compression === "gzip" || compression === "zstd" ? [250, 250, 250, 260] : [250, 250, 250];
    const batches = sizesMib.map((sizeMib) => inflatingBatch(compression, sizeMib * MIB));
    const send = async (index: number) => {
      const body = produceBody("t", batches[index]!);
      const { responses } = await new WireClient(await open()).call(Produce, PRODUCE_VERSION, body);
      expect(responses[0].partitionResponses[0].error).toBe(index < 3 ? Errors.NONE : Errors.MESSAGE_TOO_LARGE);
    };
    expect(await growthUnder(() => many(batches.length, send))).toBeLessThan(950);
  });
});
