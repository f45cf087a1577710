import assert from "node:assert/strict";
import type { Random } from "../world/random.ts";
import { type Batch, endOf, type Partition } from "./ledger.ts";
import { type Client, EARLIEST, fetch, LATEST, listOffset, MAX_TIMESTAMP } from "./requests.ts";

const LOOKUPS = 3;

/** Reads a quiet partition from end to end, and compares it and some lookups with the ledger. */
export async function auditPartition(client: Client, partition: Partition, random: Random): Promise<void> {
  const { name, promisedEnd } = partition;
  const find = async (timestampMs: number) => {
    const { error, offset, timestamp } = await listOffset(client, partition, timestampMs);
    assert.equal(error, 0, `${name} lost a lookup of time ${timestampMs} to error ${error}`);
    return { offset, timestamp };
  };
  const read = async (offset: number, maxBytes: number) => {
    const { error, records } = await fetch(client, partition, offset, maxBytes);
    assert.equal(error, 0, `${name} lost offset ${offset} to error ${error}`);
    const batches = partition.read(records!, offset);
    assert(batches.length > 0, `${name} lost offset ${offset}: a fetch returns nothing`);
    return batches;
  };

  const { offset: end } = await find(LATEST);
  assert(end >= promisedEnd, `${name} lost records: it ends at ${end}, and ${promisedEnd} was promised`);
  if (end === 0) return;
  const batches: Batch[] = [];
  for (let offset = 0; offset < end; offset = endOf(batches.at(-1)!)) {
    batches.push(...(await read(offset, Math.floor(random.magnitude(2 ** 13, 2 ** 22)))));
  }
  assert.equal(endOf(batches.at(-1)!), end, `${name} goes on past its latest offset`);

  const timestampsMs = batches.flatMap((batch) => batch.timestampsMs);
  const firstAtOrAfter = (timestampMs: number) => {
    const offset = timestampsMs.findIndex((candidate) => candidate >= timestampMs);
    return { offset, timestamp: timestampsMs[offset] ?? -1 };
  };
  assert.equal((await find(EARLIEST)).offset, 0, `${name} lost its first records`);
  assert.deepEqual(await find(MAX_TIMESTAMP), firstAtOrAfter(timestampsMs.reduce((a, b) => Math.max(a, b))));
  for (let lookup = 0; lookup < LOOKUPS; lookup++) {
    const timestampMs = random.pick(timestampsMs) + random.integer(-1, 1);
    assert.deepEqual(await find(timestampMs), firstAtOrAfter(timestampMs));
    await read(random.integer(0, end - 1), 1);
  }
}
