import assert from "node:assert/strict";
import { Errors } from "../../../../src/protocol/errors.ts";
import { Producer } from "../../../transactions/producer.ts";
import type { Client } from "../../workload/requests.ts";
import type { Transaction } from "../checker/history.ts";
import { FIRST_TOPIC } from "../plan.ts";
import type { Place } from "../stage.ts";
import { COMMITTED_INDEXES, newCommit } from "./groups.ts";
import { GROUP, type Router, TRANSACTION } from "./router.ts";

/** The transaction timed out, or a late InitProducerId took its epoch. */
const FENCED = [
  Errors.PRODUCER_FENCED,
  Errors.INVALID_PRODUCER_EPOCH,
  Errors.INVALID_TXN_STATE,
  Errors.TRANSACTION_ABORTABLE,
];

/** Writes records and offsets in transactions, which it commits, aborts, or leaves to a successor or to the timeout. */
export class Transactor {
  readonly #router: Router;
  readonly #version: 1 | 2;
  #abandonedCount = 0;
  #producer: Producer | undefined;

  constructor(router: Router, version: 1 | 2) {
    this.#router = router;
    this.#version = version;
  }

  async run(): Promise<void> {
    const router = this.#router;
    const { stage, random } = router;
    for (let isDone = false; !isDone;) {
      await stage.rest(random);
      const { unansweredCount } = router;
      const transaction: Transaction = { name: `t${stage.history.transactions.length}` };
      stage.history.transactions.push(transaction);
      const producer = (this.#producer ??= await this.#newInstance());
      const hasEnded = (await this.#write(producer, transaction)) && (await this.#end(producer, transaction));
      // In version 1 a request that arrives late can act on the next transaction, unless that has a new epoch (KIP-890).
      const isSafe = this.#version === 2 || router.unansweredCount === unansweredCount;
      if (this.#producer === producer && !(hasEnded && isSafe)) this.#producer = undefined;
      isDone = stage.isHealed && transaction.isCommitAcknowledged === true;
    }
  }

  async #newInstance(): Promise<Producer> {
    const router = this.#router;
    const id = `${router.name}/${this.#abandonedCount}`;
    const producer = new Producer(undefined!, id, this.#version);
    await this.#toCoordinator(
      producer,
      `Starting ${id}`,
      () => producer.init(router.stage.plan.transactionTimeoutMs),
      [],
    );
    router.note(`${id} is producer ${producer.producerId} in epoch ${producer.producerEpoch}`);
    return producer;
  }

  async #write(producer: Producer, { name }: Transaction): Promise<boolean> {
    const { stage, random } = this.#router;
    const places = stage.places.filter(({ kind }) => kind !== "lossy");
    for (let left = random.integer(1, 3); left > 0; left--) {
      if (!(await this.#send(producer, name, stage.pickPlace(random, places)))) return false;
      if (random.chance(0.15)) await stage.rest(random);
    }
    return random.chance(0.6) || this.#sendOffsets(producer, name);
  }

  async #send(producer: Producer, transaction: string, place: Place): Promise<boolean> {
    const router = this.#router;
    const how = { acks: "all", producer: `${producer.producerId}/${producer.producerEpoch}`, transaction } as const;
    const { send, record } = router.stage.newRecord(router.random, place, router.wallClockMs, how);
    const what = `${send.id} of ${transaction} to ${place.name}`;
    const target = [place.topic.name, place.index] as const;
    if (this.#version === 1 && !(await this.#toCoordinator(producer, what, () => producer.add(target)))) return false;
    const attempt = () =>
      router.toPartition(place, async (client) => {
        producer.client = client;
        return { error: await producer.produce(record, [target]) };
      });
    // A deposed leader lacks what its successor acknowledged, and so may see a gap.
    const { error } = await router.persist(what, attempt, [...FENCED, Errors.OUT_OF_ORDER_SEQUENCE_NUMBER]);
    if (error !== Errors.NONE) return false;
    send.offset = producer.lastOffset;
    router.note(`${what}: at ${send.offset}`);
    return true;
  }

  async #sendOffsets(producer: Producer, transaction: string): Promise<boolean> {
    const commit = newCommit(this.#router, transaction);
    const { group, offset } = commit;
    const what = `Offset ${offset} of ${transaction} for ${group}`;
    if (this.#version === 1 && !(await this.#toCoordinator(producer, what, () => producer.addGroup(group))))
      return false;
    for (const index of COMMITTED_INDEXES) {
      const step = () => producer.commitOffset(group, [FIRST_TOPIC, index], offset);
      if (!(await this.#toCoordinator(producer, what, step, FENCED, group))) return false;
    }
    this.#router.note(`${what}: sent`);
    return (commit.isAcknowledged = true);
  }

  async #end(producer: Producer, transaction: Transaction): Promise<boolean> {
    const router = this.#router;
    const { stage, random } = router;
    const { name } = transaction;
    const end = (commits: boolean) => this.#toCoordinator(producer, `Ending ${name}`, () => producer.end(commits));
    const ending =
      stage.isHealed || random.chance(0.55) ? "commit" : random.pick(["abort", "abort", "fence", "abandon"]);
    router.note(`${name}: ${ending}`);
    if (ending === "abort") return end(false);
    if (ending === "abandon") {
      this.#abandonedCount++;
    } else if (ending === "fence") {
      this.#producer = await this.#newInstance();
      assert(!(await end(true)), `${name} was committed by a producer that had been fenced`);
    } else {
      transaction.commitAskedAtMs = stage.nowMs;
      transaction.isCommitAcknowledged = await end(true);
      if (transaction.isCommitAcknowledged) router.note(`${name}: committed`);
    }
    return transaction.isCommitAcknowledged === true;
  }

  /** Repeats a step at the producer's coordinator, or at the group's. Returns whether it succeeded. */
  async #toCoordinator(
    producer: Producer,
    what: string,
    step: () => Promise<number>,
    final: number[] = FENCED,
    group?: string,
  ) {
    const router = this.#router;
    const ask = async (client: Client) => {
      producer.client = client;
      return { error: await step() };
    };
    const attempt = () => router.toCoordinator(group ? GROUP : TRANSACTION, group ?? producer.transactionalId, ask);
    return (await router.persist(what, attempt, final)).error === Errors.NONE;
  }
}
