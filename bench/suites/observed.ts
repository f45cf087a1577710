// What being looked at costs: produce, with and without a scrape each second and the console's polling.
import { once } from "node:events";
import { Agent, get, type IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "../../src/client.ts";
import { type Setup, TAILRACE_PAGE_CACHE } from "../runner/setups.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import type { Topic } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";
import { produce, produceTo, type Shape, SHAPES } from "./produce.ts";

/** A broker goes on sampling after it has been looked at, so a setting that changes nothing gives this one its own process. */
const OBSERVED: Setup = {
  ...TAILRACE_PAGE_CACHE,
  name: "Tailrace page-cache observed",
  brokerSettings: { "http.host": "127.0.0.1" },
};

/** The warm-up polls this much faster, to compile the code as the first minutes of being observed would. */
const WARMUP_HASTE = 50;

export const observed: Suite = {
  name: "observed",
  title: "Produce while observed",
  metrics: produce.metrics,
  loads: [
    load("100b", "100 B, 16 KB batches", SHAPES["100b"]),
    load("single", "One record a request", SHAPES.single),
    load("partitions", "2,000 partitions", SHAPES.partitions),
  ],
};

function load(name: string, title: string, shape: Shape): Load {
  return {
    name,
    title,
    setups: [TAILRACE_PAGE_CACHE, OBSERVED],
    comparisons: [
      { metric: "perSecond", of: OBSERVED, to: TAILRACE_PAGE_CACHE, atLeast: 0.97 },
      { metric: "perCpuSecond", of: OBSERVED, to: TAILRACE_PAGE_CACHE },
    ],
    run: (trial) => trial.withTopic(shape.partitions, (topic) => run(trial, topic, shape)),
  };
}

async function run(trial: Trial, topic: Topic, shape: Shape): Promise<Figures> {
  // A group that has read nothing, so that there is lag to measure in every partition.
  const client = new Client({ bootstrap: topic.server.bootstrap });
  const offsets = topic.partitions.map((partition) => ({ topic: topic.name, partition, offset: 0 }));
  await client.admin.setGroupOffsets("behind", offsets).finally(() => client.close());
  return produceTo(trial, topic, shape, (send) =>
    trial.setup === OBSERVED ? whileObserved(topic, trial.isWarmup ? WARMUP_HASTE : 1, send) : send(),
  );
}

/** As a scraper and three of the console's pages at once: the overview, the groups and the topic's partitions. */
async function whileObserved<T>({ server, name }: Topic, haste: number, work: () => Promise<T>): Promise<T> {
  const url = await server.httpUrl!();
  const agent = new Agent({ keepAlive: true });
  const over = new AbortController();
  const poll = async (periodMs: number, pathOf: () => string): Promise<void> => {
    // A run may be shorter than a period. Each poll then comes in the right share of the runs.
    for (let dueMs = performance.now() + (periodMs / haste) * Math.random(); ; dueMs += periodMs / haste) {
      await sleep(Math.max(0, dueMs - performance.now()), undefined, { signal: over.signal }).catch(() => {});
      if (over.signal.aborted) return;
      const [response] = (await once(get(url + pathOf(), { agent }), "response")) as [IncomingMessage];
      if (response.statusCode !== 200) throw new Error(`${pathOf()} gave status ${response.statusCode}.`);
      await once(response.resume(), "end");
    }
  };
  const polls = [
    poll(1000, () => "/metrics"),
    poll(2000, () => "/api/cluster"),
    poll(2000, () => `/api/samples?afterMs=${Date.now() - 3000}`),
    poll(3000, () => "/api/groups"),
    poll(3000, () => `/api/topics/${name}`),
    poll(3000, () => `/api/topics/${name}/partitions?limit=25`),
  ];
  const [result] = await Promise.all([work().finally(() => over.abort()), ...polls]).finally(() => agent.destroy());
  return result;
}
