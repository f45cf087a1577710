// The whole of the traffic, from its topics to its last audit.
import { Client } from "../../src/client.ts";
import { GroupReading, Reading, Stream, sum, Table } from "./ledgers.ts";
import { catchUp, commit, COPIES_TOPIC, copy, type Group, readInGroup, readPromptly } from "./readers.ts";
import { type Stage, untilNone } from "./stage.ts";
import { TABLE_TOPIC, writeStream, writeTable } from "./writers.ts";

const MEMBERS_PER_GROUP = 2;

export class Load {
  readonly #stage: Stage;
  readonly #client: Client;
  readonly #events = new Stream("events", 12);
  readonly #orders = new Stream("orders", 3);
  readonly #table = new Table();
  readonly #groups: Group[] = [];
  /** They read only after each kill, and so find what was served before it and then lost. */
  readonly #lateReaders: (() => Promise<void>)[] = [];
  /** Each reader's progress, and the stream whose end it must reach. */
  readonly #duties: { name: string; reached: number[]; stream: Stream }[] = [];
  readonly #writers: Promise<unknown>[] = [];
  readonly #readers: Promise<unknown>[] = [];
  #tableRecordsLeft = 0;

  constructor(stage: Stage) {
    this.#stage = stage;
    this.#client = new Client({ bootstrap: stage.bootstrap, clientId: "auditor" });
  }

  get acknowledged(): number {
    return sum(this.#events.acknowledged) + sum(this.#orders.acknowledged) + this.#table.writes;
  }

  async start(): Promise<void> {
    const [stage, events, orders] = [this.#stage, this.#events, this.#orders];
    await this.#client.admin.createTopics([
      { name: events.topic, partitions: events.sent.length, configs: { "segment.bytes": 2 ** 21 } },
      { name: orders.topic, partitions: orders.sent.length },
      { name: COPIES_TOPIC, partitions: orders.sent.length },
      { name: TABLE_TOPIC, partitions: 6, configs: { "cleanup.policy": "compact" } },
    ]);
    const writers = [
      writeStream(stage, events, 150, 0.02),
      writeStream(stage, orders, 20),
      writeTable(stage, this.#table).then((count) => (this.#tableRecordsLeft = count)),
    ];
    this.#writers.push(...writers.map((writer) => writer.catch(stage.fail)));
    this.#addLoneReaders(events, events.topic);
    this.#addLoneReaders(orders, COPIES_TOPIC);
    this.#addGroup("classic-group", events, "classic", commit);
    this.#addGroup("consumer-group", events, "consumer", commit);
    this.#addGroup("copying-group", orders, "consumer", copy);
  }

  /** Every reader must get, and every group commit, all that was acknowledged before the call. */
  async audit(): Promise<void> {
    await this.#checkOffsets();
    const goals = this.#duties.map(({ stream }) => [...stream.acknowledged]);
    await untilNone("acknowledged records are unread", async () => {
      for (const read of this.#lateReaders) await read();
      return this.#duties.flatMap(({ name, reached }, index) =>
        goals[index].flatMap((goal, at) =>
          reached[at] < goal ? `${name} has ${reached[at]} of ${goal} in partition ${at}` : [],
        ),
      );
    });
  }

  /** A topic and a group that are made, used and deleted, and should leave nothing behind. */
  useScratchTopic(name: string): Promise<void> {
    return this.#stage.withClient(name, async (client) => {
      const stream = new Stream(name, 8);
      await client.admin.createTopics([{ name, partitions: stream.sent.length }]);
      await client.producer().send(Array.from({ length: 800 }, (_, index) => stream.next(index % 8).record));
      const reading = new Reading(name, stream);
      await catchUp(this.#stage, reading, name, name);
      if (sum(reading.reached) !== sum(stream.sent)) throw new Error(`Only ${sum(reading.reached)} records were read.`);
      await client.admin.deleteGroup(name);
      await client.admin.deleteTopics([name]);
    });
  }

  /** Ends the writes, and has the readers prove them. Returns how many records retention and compaction have removed. */
  async finish(): Promise<{ expired: number; compacted: number }> {
    this.#stage.isWriting = false;
    await Promise.all(this.#writers);
    await this.audit();
    this.#stage.isReading = false;
    await Promise.all(this.#readers);
    await this.#checkOffsets();
    const { admin } = this.#client;
    const [{ partitions }] = await admin.describeTopics([this.#events.topic]);
    const starts = await admin.listOffsets(partitions, "earliest");
    await this.#client.close();
    return { expired: sum(starts.map(({ offset }) => offset)), compacted: this.#table.writes - this.#tableRecordsLeft };
  }

  async #checkOffsets(): Promise<void> {
    for (const { reading } of this.#groups)
      await reading.checkStored(() => this.#client.admin.groupOffsets(reading.name));
  }

  #addLoneReaders(stream: Stream, topic: string): void {
    const stage = this.#stage;
    const [prompt, late] = ["prompt", "late"].map((pace) => new Reading(`${pace}-reader-of-${topic}`, stream));
    for (const { name, reached } of [prompt, late]) this.#duties.push({ name, reached, stream });
    this.#readers.push(readPromptly(stage, prompt, topic).catch(stage.fail));
    this.#lateReaders.push(() => catchUp(stage, late, topic));
  }

  #addGroup(name: string, stream: Stream, protocol: Group["protocol"], work: Group["work"]): void {
    const group = { reading: new GroupReading(name, stream), topic: stream.topic, protocol, work };
    this.#groups.push(group);
    this.#duties.push({ name, reached: group.reading.committed, stream });
    for (let place = 0; place < MEMBERS_PER_GROUP; place++) {
      this.#readers.push(readInGroup(this.#stage, group).catch(this.#stage.fail));
    }
  }
}
