// What was written and acknowledged, against which every read is judged. A record follows from its partition and its
// number, so a ledger keeps counters and no records: its size does not depend on the length of the run.
import { Random } from "../simulation/world/random.ts";

export interface Seen {
  readonly partition: number;
  readonly offset: number;
  readonly value: string | null;
}

const FILLER = new Random(1).bytes(32_768).toString("base64");

/** The value of a partition's nth record, of 10 bytes to 1 KB. */
export function valueOf(partition: number, nth: number): string {
  const start = (nth * 7919 + partition * 131) % 40_000;
  return `${partition}/${nth} ${FILLER.slice(start, start + ((nth * 37) % 1000))}`;
}

export const ABORTED_VALUE = "aborted";

export const sum = (numbers: readonly number[]) => numbers.reduce((total, it) => total + it, 0);

const zeros = (count: number) => Array.from({ length: count }, () => 0);

function expectRecord(who: string, { partition, offset, value }: Seen, nth: number): void {
  if (value === valueOf(partition, nth)) return;
  const found = value === ABORTED_VALUE ? "an aborted record" : JSON.stringify(value?.slice(0, 30));
  throw new Error(`${who} read ${found} at offset ${offset} of partition ${partition}, where record ${nth} was due.`);
}

/** A topic with one idempotent writer at a time, so that a record's number is its offset. */
export class Stream {
  readonly topic: string;
  readonly sent: number[];
  readonly acknowledged: number[];

  constructor(topic: string, partitions: number) {
    this.topic = topic;
    this.sent = zeros(partitions);
    this.acknowledged = zeros(partitions);
  }

  next(partition: number) {
    const nth = this.sent[partition]++;
    return { nth, record: { topic: this.topic, partition, value: valueOf(partition, nth) } };
  }

  acknowledge(nth: number, { partition, offset }: Omit<Seen, "value">): void {
    if (offset !== nth) throw new Error(`Record ${nth} of ${this.topic}-${partition} was stored at ${offset}.`);
    this.acknowledged[partition] = Math.max(this.acknowledged[partition], nth + 1);
  }
}

/** A reader that must get each record of a stream, or of its copy, once and in order. */
export class Reading {
  readonly name: string;
  readonly reached: number[];
  /** They are ahead of `reached` in a copy, which has markers and aborted records. */
  readonly nextOffsets: number[];

  constructor(name: string, { sent }: Stream) {
    this.name = name;
    this.reached = zeros(sent.length);
    this.nextOffsets = zeros(sent.length);
  }

  see(record: Seen): void {
    expectRecord(this.name, record, this.reached[record.partition]++);
    this.nextOffsets[record.partition] = record.offset + 1;
  }
}

/** A group may read a record again, but not one that it has committed, and may skip none. */
export class GroupReading {
  readonly name: string;
  readonly reached: number[];
  /** The greatest offsets whose commits were acknowledged. */
  readonly committed: number[];

  constructor(name: string, { sent }: Stream) {
    this.name = name;
    this.reached = zeros(sent.length);
    this.committed = zeros(sent.length);
  }

  /** `floor` is what had been committed when the member got the partition. */
  see(record: Seen, floor: number): void {
    const { partition, offset } = record;
    const place = `offset ${offset} of partition ${partition}`;
    if (offset < floor) throw new Error(`${this.name} went back to ${place}, though it had committed ${floor}.`);
    if (offset > this.reached[partition])
      throw new Error(`${this.name} skipped from ${this.reached[partition]} to ${place}.`);
    expectRecord(this.name, record, offset);
    this.reached[partition] = Math.max(this.reached[partition], offset + 1);
  }

  commit(offsets: readonly Omit<Seen, "value">[]): void {
    for (const { partition, offset } of offsets)
      this.committed[partition] = Math.max(this.committed[partition], offset);
  }

  /** Asks the coordinator, whose offsets must lie between what it has acknowledged and what was read. */
  async checkStored(ask: () => Promise<readonly Omit<Seen, "value">[]>): Promise<void> {
    const floors = [...this.committed];
    const stored = await ask();
    floors.forEach((floor, partition) => {
      const offset = stored.find((it) => it.partition === partition)?.offset ?? 0;
      if (offset >= floor && offset <= this.reached[partition]) return;
      const range = `${floor} to ${this.reached[partition]}`;
      throw new Error(`${this.name} has offset ${offset} stored for partition ${partition}, and not one of ${range}.`);
    });
  }
}

/** The last acknowledged value of each key of a compacted topic. */
export class Table {
  readonly #values = new Map<string, string>();
  writes = 0;

  acknowledge(key: string, value: string | null): void {
    apply(this.#values, key, value);
    this.writes++;
  }

  /** Takes the whole topic, read while nothing is written, and returns how many records it has. */
  async check(records: AsyncIterable<{ key: string | null; value: string | null }>): Promise<number> {
    const found = new Map<string, string>();
    let count = 0;
    for await (const { key, value } of records) {
      apply(found, key!, value);
      count++;
    }
    for (const key of new Set([...found.keys(), ...this.#values.keys()])) {
      const [is, due] = [found.get(key), this.#values.get(key)];
      if (is !== due) throw new Error(`Key ${key} has ${is ?? "no value"}, where ${due ?? "no value"} was due.`);
    }
    return count;
  }
}

function apply(values: Map<string, string>, key: string, value: string | null): void {
  if (value === null) values.delete(key);
  else values.set(key, value);
}
