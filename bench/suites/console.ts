// What the console's pages wait for, through its HTTP API. Kafka has no console.
import type { Client, ProducerOptions } from "../../src/client.ts";
import type { GroupSummary, Page, RecordPage, RecordQuery, TopicSummary } from "../../src/http/api/types.ts";
import { events } from "../generator/events.ts";
import { TAILRACE } from "../runner/setups.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import { withClient } from "../runner/with-client.ts";

interface Shape {
  /** How many topics there are, and how many groups. */
  readonly names: number;
  /** These three are of the topic that is read. */
  readonly records: number;
  readonly partitions: number;
  readonly compression?: ProducerOptions["compression"];
}

const TOPIC = "events";
const RECORDS_PER_SEND = 10_000;
/** One record of each send has it. */
const NEEDLE = "Refunded";

export const consoleApi: Suite = {
  name: "console",
  title: "The console's API",
  cold: true,
  metrics: {
    overviewMs: { title: "Overview ms" },
    topicsMs: { title: "Topics by size ms" },
    groupsMs: { title: "Groups by lag ms" },
    newestMs: { title: "Newest records ms" },
    forwardMs: { title: "Search from oldest ms", showsRange: true },
    backwardMs: { title: "Search from newest ms", showsRange: true },
  },
  loads: [
    load("small", "10 topics and groups, 100,000 records", { names: 10, records: 100_000, partitions: 8 }),
    load("large", "10,000 topics and groups, 1,000,000 records", { names: 10_000, records: 1e6, partitions: 8 }),
    load("zstd", "1,000,000 records in zstd", { names: 10, records: 1e6, partitions: 8, compression: "zstd" }),
    load("partitions", "1,000,000 records in 1,000 partitions", { names: 10, records: 1e6, partitions: 1000 }),
  ],
};

function load(name: string, title: string, shape: Shape): Load {
  const run: Load["run"] = async (trial) => {
    const server = await trial.servers.start(trial.setup);
    await withClient(server, (client) => fill(client, shape));
    await trial.settle();
    return visit(`${await server.httpUrl!()}/api`, shape).finally(() => server.kill());
  };
  return { name, title, setups: [TAILRACE], comparisons: [], run };
}

async function fill(client: Client, { names, records, partitions, compression }: Shape): Promise<void> {
  const others = Array.from({ length: names - 1 }, (_, index) => ({ name: `other-${index}`, partitions: 1 }));
  await client.admin.createTopics([{ name: TOPIC, partitions }]);
  await client.admin.createTopics(others);
  const producer = client.producer({ compression });
  const some = events(RECORDS_PER_SEND).map((event) => ({ topic: TOPIC, ...event }));
  some[0]!.value += NEEDLE;
  for (let sent = 0; sent < records; sent += some.length) await producer.send(some);
  const commit = (_: unknown, index: number): Promise<void> =>
    client.admin.setGroupOffsets(`group-${index}`, [{ topic: TOPIC, partition: index % partitions, offset: 0 }]);
  await Promise.all(Array.from({ length: names }, commit));
}

/** Each figure is of a first call, which no earlier measurement can serve. */
async function visit(url: string, { names, records }: Shape): Promise<Figures> {
  const call = async <Reply>(path: string, body?: object): Promise<Reply> => {
    const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
    const response = await fetch(url + path, body && post);
    if (!response.ok) throw new Error(`${path} gave status ${response.status}: ${await response.text()}`);
    return (await response.json()) as Reply;
  };
  const read = (query: RecordQuery): Promise<RecordPage> => call(`/topics/${TOPIC}/read`, query);
  const search = async (start: "oldest" | "newest"): Promise<boolean> => {
    let found = 0;
    for (let from: RecordQuery["from"] | undefined = start; from !== undefined;) {
      const page = await read({ from, filter: NEEDLE.toUpperCase() });
      found += page.records.length;
      const cursor = start === "newest" ? page.olderCursor : page.isAtEnd ? null : page.cursor;
      from = cursor === null ? undefined : { cursor };
    }
    return found === records / RECORDS_PER_SEND;
  };
  const steps: Record<string, () => Promise<boolean>> = {
    async groupsMs() {
      const { total, items } = await call<Page<GroupSummary>>("/groups?order=lag");
      return total === names && items[0]!.lag! > 0;
    },
    async topicsMs() {
      const { total, items } = await call<Page<TopicSummary>>("/topics?order=size");
      return total === names && items[0]!.records === records;
    },
    overviewMs: async () => (await call<{ brokers: unknown[] }>("/cluster")).brokers.length === 1,
    newestMs: async () => (await read({ from: "newest", limit: 50 })).records.length === 50,
    forwardMs: () => search("oldest"),
    backwardMs: () => search("newest"),
  };

  // The first request loads the console's code.
  await call("/transactions");
  const figures: Figures = {};
  for (const [metric, step] of Object.entries(steps)) {
    const startMs = performance.now();
    if (!(await step())) throw new Error(`The console gave a wrong result for ${metric}.`);
    figures[metric] = performance.now() - startMs;
  }
  return figures;
}
