import { describe, expect, test } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import type { Decision } from "../../src/coordination/machine.ts";
import { type ErrorCode, Errors } from "../../src/protocol/errors.ts";
import { type Ending, TransactionMachine, type Transition } from "../../src/transactions/machine.ts";
import { NO_PARTITIONS, partitionSetOf } from "../../src/transactions/partition-set.ts";
import { decodeRecord, encodeRecord, type StateRecord } from "../../src/transactions/records.ts";
import { NO_PRODUCER, type Producer } from "../../src/transactions/state.ts";
import { addPartitions, endTransaction, initProducer, NEEDS_PRODUCER_ID } from "../../src/transactions/transitions.ts";

const TIMEOUT_MS = 1000;
const LAST_EPOCH = 32_766;
const some = (...partitions: number[]) => partitionSetOf([{ name: "t", partitions }]);
const at = (producerEpoch: number, producerId = 1) => ({ producerId, producerEpoch });

/** A machine on a log that is an array. Every record goes through its stored form. */
class Rig {
  nowMs = 0;
  /** What the next writes fail with. */
  writeError: ErrorCode = Errors.NONE;
  /** What the next commits fail with, after their records are applied. */
  commitError: ErrorCode = Errors.NONE;
  machine!: TransactionMachine;
  readonly endings: Ending[] = [];
  readonly usage = { idCount: 0 };
  readonly log: StateRecord[] = [];
  readonly #settings;
  readonly #timers = new Map<string, { atMs: number; task: () => readonly StateRecord[] | undefined }>();
  readonly #effects: ((error: ErrorCode) => void)[] = [];
  #coordinatorEpoch = 0;
  #nextProducerId = 1;

  constructor(overrides = {}) {
    this.#settings = loadConfig({ overrides }).broker;
    this.reload();
  }

  get state() {
    return this.machine.get("id");
  }

  reload(): void {
    this.machine?.unload();
    this.#timers.clear();
    const context = {
      partitionIndex: 0,
      coordinatorEpoch: ++this.#coordinatorEpoch,
      nowMs: () => this.nowMs,
      setTimer: (key, delayMs, task) => void this.#timers.set(key, { atMs: this.nowMs + delayMs, task }),
      cancelTimer: (key) => void this.#timers.delete(key),
      afterCommit: (effect) => void this.#effects.push(effect),
    };
    const sendMarkers = (ending) => void this.endings.push(ending);
    this.machine = new TransactionMachine(context as any, {
      settings: () => this.#settings,
      usage: this.usage,
      sendMarkers,
    });
    for (const record of this.log) this.machine.apply(record);
    this.#perform({ result: this.machine.loaded() });
  }

  init(producer: Producer = NO_PRODUCER, transactionalId = "id") {
    return this.#decide(
      (state, occasion) => initProducer(state, { ...producer, transactionalId }, TIMEOUT_MS, occasion),
      transactionalId,
    );
  }

  add(producer: Producer, partitions = some(0)) {
    return this.#decide((state, occasion) => addPartitions(state, producer, partitions, 0, occasion));
  }

  end(producer: Producer, committed: boolean, version: 0 | 2) {
    return this.#decide((state, occasion) => endTransaction(state, producer, committed, version, occasion));
  }

  mark(unwritten = NO_PARTITIONS): Ending {
    expect(this.endings).toHaveLength(1);
    const ending = this.endings.pop()!;
    this.#perform(this.machine.markersWritten(ending.transactionalId, unwritten));
    return ending;
  }

  skipTo(producerEpoch: number): void {
    this.#perform({ records: [{ ...this.state!, producerEpoch }], result: undefined });
  }

  pass(delayMs: number): void {
    this.nowMs += delayMs;
    for (const [key, { atMs, task }] of this.#timers) {
      if (atMs > this.nowMs) continue;
      this.#timers.delete(key);
      this.#perform({ records: task(), result: undefined });
    }
  }

  /** The error, or else the producer that the client is told to be. */
  #decide(transition: Transition, transactionalId = "id") {
    let step = this.#perform(this.machine.decide(transactionalId, transition));
    if (step === NEEDS_PRODUCER_ID)
      step = this.#perform(this.machine.decide(transactionalId, transition, this.#nextProducerId++));
    return step.error || (step.producer ? at(step.producer.producerEpoch, step.producer.producerId) : Errors.NONE);
  }

  #perform<T>({ records = [], result }: Decision<StateRecord, T>): T {
    for (const record of this.writeError ? [] : records) {
      const { key, value } = encodeRecord(record);
      this.log.push(decodeRecord(key as Buffer, value as Buffer | null)!);
      expect(this.log.at(-1)).toEqual(record);
      this.machine.apply(record);
    }
    for (const effect of this.#effects.splice(0)) effect((records.length > 0 && this.writeError) || this.commitError);
    return result;
  }
}

function ongoing(epoch = 0, overrides = {}): Rig {
  const rig = new Rig(overrides);
  rig.init();
  rig.skipTo(epoch);
  expect(rig.add(at(epoch))).toBe(Errors.NONE);
  return rig;
}

describe("InitProducerId", () => {
  test("a retry gets the same epoch, also after a reload, until another instance starts", () => {
    const rig = new Rig();
    expect([rig.init(), rig.init(at(0)), rig.init(at(0))]).toEqual([at(0), at(1), at(1)]);
    rig.reload();
    expect([rig.init(at(0)), rig.init()]).toEqual([at(1), at(2)]);
    for (const stale of [at(0), at(1), at(3), at(2, 9)]) expect(rig.init(stale)).toBe(Errors.PRODUCER_FENCED);
  });

  test("a new instance aborts the open transaction, and a fenced one cannot", () => {
    const rig = ongoing(5);
    expect(rig.init(at(4))).toBe(Errors.PRODUCER_FENCED);
    expect(rig.state!.status).toBe("Ongoing");
    expect(rig.init()).toBe(Errors.CONCURRENT_TRANSACTIONS);
    expect(rig.mark()).toMatchObject({ marker: { ...at(6), committed: false }, version: 2, partitions: some(0) });
    expect(rig.init()).toEqual(at(7));
    expect([rig.add(at(5)), rig.end(at(5), true, 0), rig.init(at(5))]).toEqual(Array(3).fill(Errors.PRODUCER_FENCED));
  });

  test("the last epoch gives way to a new producer id", () => {
    const rig = new Rig();
    rig.init();
    rig.skipTo(LAST_EPOCH - 1);
    expect([rig.init(at(LAST_EPOCH - 1)), rig.init(at(LAST_EPOCH - 1))]).toEqual([at(LAST_EPOCH), at(LAST_EPOCH)]);
    expect([rig.init(at(LAST_EPOCH)), rig.init(at(LAST_EPOCH)), rig.init()]).toEqual([at(0, 2), at(0, 2), at(1, 2)]);
    expect(rig.init(at(LAST_EPOCH))).toBe(Errors.PRODUCER_FENCED);
  });

  test("ids are limited, long ones count for more, and unloading frees them", () => {
    const rig = new Rig({ "max.transactional.ids": 3 });
    rig.init();
    rig.init(NO_PRODUCER, "x".repeat(300));
    expect([rig.init(NO_PRODUCER, "more"), rig.init()]).toEqual([Errors.THROTTLING_QUOTA_EXCEEDED, at(1)]);
    rig.machine.unload();
    expect(rig.usage.idCount).toBe(0);
  });
});

describe("EndTxn", () => {
  test.each([true, false])("in version 1, with committed=%s, keeps the epoch and takes a retry", (committed) => {
    const rig = ongoing();
    expect(rig.end(at(0), committed, 0)).toBe(Errors.NONE);
    expect([rig.add(at(0)), rig.end(at(0), committed, 0)]).toEqual(Array(2).fill(Errors.CONCURRENT_TRANSACTIONS));
    expect(rig.mark().marker).toEqual({ ...at(0), committed, coordinatorEpoch: 1 });
    expect([rig.end(at(0), committed, 0), rig.end(at(0), !committed, 0)]).toEqual([
      Errors.NONE,
      Errors.INVALID_TXN_STATE,
    ]);
  });

  test("in version 2 a delayed request cannot end a later transaction", () => {
    const rig = ongoing();
    expect(rig.end(at(0), true, 2)).toEqual(at(1));
    expect(rig.mark().marker).toMatchObject(at(1));
    expect([rig.end(at(0), true, 2), rig.end(at(0), false, 2)]).toEqual([at(1), Errors.INVALID_TXN_STATE]);
    rig.add(at(1));
    expect([rig.end(at(0), true, 2), rig.end(at(0), false, 2)]).toEqual(Array(2).fill(Errors.PRODUCER_FENCED));
    expect(rig.state!.status).toBe("Ongoing");
  });

  test("a fenced producer does not take its successor's commit for its own", () => {
    const rig = ongoing(1);
    rig.end(at(1), true, 0);
    rig.mark();
    expect(rig.end(at(0), true, 2)).toBe(Errors.PRODUCER_FENCED);
  });

  test("in version 2 the last epoch's transaction ends under the old id, and the client gets a new one", () => {
    const rig = ongoing(LAST_EPOCH);
    expect(rig.end(at(LAST_EPOCH), true, 2)).toEqual(at(0, 2));
    rig.endings.pop();
    rig.reload();
    expect(rig.mark().marker).toMatchObject(at(LAST_EPOCH + 1));
    expect([rig.end(at(LAST_EPOCH), true, 2), rig.add(at(0, 2))]).toEqual([at(0, 2), Errors.NONE]);
    expect(rig.end(at(LAST_EPOCH), true, 2)).toBe(Errors.PRODUCER_FENCED);
  });
});

describe("a prepared transaction", () => {
  test("sends no marker until its outcome is committed", () => {
    const rig = ongoing();
    rig.commitError = Errors.COORDINATOR_NOT_AVAILABLE;
    rig.end(at(0), true, 0);
    rig.pass(10);
    expect(rig.endings).toEqual([]);
    rig.commitError = Errors.NONE;
    rig.pass(20);
    rig.mark();
    expect(rig.state!.status).toBe("CompleteCommit");
  });

  test("retries the markers that failed, and then its own record, however long it takes", () => {
    const rig = ongoing();
    rig.add(at(0), some(1, 2));
    rig.end(at(0), true, 0);
    expect(rig.mark(some(1)).partitions).toEqual(some(0, 1, 2));
    for (let round = 0; round < 50; round++) {
      rig.pass(1000);
      expect(rig.mark(some(1)).partitions).toEqual(some(1));
    }
    rig.pass(1000);
    rig.writeError = Errors.COORDINATOR_NOT_AVAILABLE;
    rig.mark();
    rig.writeError = Errors.NONE;
    rig.pass(1000);
    expect(rig.mark().partitions.size).toBe(0);
    expect(rig.state!.status).toBe("CompleteCommit");
  });

  test("is taken up by the next coordinator, in its own epoch", () => {
    const rig = ongoing();
    rig.end(at(0), false, 0);
    rig.endings.pop();
    rig.reload();
    expect(rig.mark().marker).toEqual({ ...at(0), committed: false, coordinatorEpoch: 2 });
  });
});

describe("time", () => {
  test("a timeout counts from the first partition, across a reload", () => {
    const rig = ongoing();
    rig.pass(600);
    rig.add(at(0), some(1));
    rig.reload();
    rig.pass(399);
    expect(rig.state!.status).toBe("Ongoing");
    rig.pass(1);
    expect(rig.mark().marker).toMatchObject({ ...at(1), committed: false });
    expect([rig.end(at(0), true, 2), rig.end(at(0), false, 2), rig.init(at(0))]).toEqual([
      Errors.INVALID_TXN_STATE,
      at(1),
      at(1),
    ]);
  });

  test.each(["init", "abort"])("after a timeout in the last epoch, %s gives a new id", (how) => {
    const rig = ongoing(LAST_EPOCH);
    rig.pass(TIMEOUT_MS);
    rig.mark();
    expect(rig.add(at(LAST_EPOCH + 1))).toBe(Errors.PRODUCER_FENCED);
    const recover = () => (how === "init" ? rig.init(at(LAST_EPOCH)) : rig.end(at(LAST_EPOCH), false, 2));
    expect([recover(), recover()]).toEqual([at(0, 2), at(0, 2)]);
  });

  test("idle ids expire, however many, and one in a transaction does not", () => {
    const rig = ongoing(0, {
      "transactional.id.expiration.ms": 100,
      "transaction.remove.expired.transaction.cleanup.interval.ms": 100,
    });
    for (let i = 0; i < 450; i++) rig.init(NO_PRODUCER, `idle-${i}`);
    rig.pass(50);
    rig.init(NO_PRODUCER, "recent");
    rig.pass(50);
    rig.reload();
    expect(rig.machine.all().map((state) => state.transactionalId)).toEqual(["id", "recent"]);
    expect(rig.usage.idCount).toBe(2);
  });
});
