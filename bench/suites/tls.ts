import { KAFKA, type Setup, TAILRACE, TAILRACE_PAGE_CACHE } from "../runner/setups.ts";
import type { Load, Suite } from "../runner/suite.ts";
import { consume } from "./consume.ts";
import { produce } from "./produce.ts";

const KAFKA_TLS = withTls(KAFKA);
/** Kafka chooses AES-256, and Tailrace AES-128. This takes the cipher out of the comparison. */
const SAME_CIPHER: Setup = {
  ...withTls(TAILRACE_PAGE_CACHE),
  name: "Tailrace page-cache, AES-256",
  brokerSettings: { "ssl.cipher.suites": "TLS_AES_256_GCM_SHA384" },
};

/** The plain suites' loads, over TLS 1.3. */
export const tls: Suite = {
  name: "tls",
  title: "TLS",
  metrics: {
    megabytesPerSecond: { title: "MB/s", showsRange: true },
    megabytesPerCpuSecond: { title: "MB/CPU-s", showsRange: true },
    brokerCores: { title: "Broker cores" },
    generatorCores: { title: "Generator cores" },
  },
  loads: [
    overTls(produce, "100b", [TAILRACE_PAGE_CACHE, TAILRACE], 100),
    overTls(produce, "1kb", [TAILRACE_PAGE_CACHE, TAILRACE], 1000),
    overTls(produce, "single", [TAILRACE_PAGE_CACHE, TAILRACE], 100),
    overTls(produce, "bulk", [TAILRACE_PAGE_CACHE, TAILRACE], 1000),
    overTls(consume, "cached", [TAILRACE], 1),
  ],
};

function withTls(setup: Setup): Setup {
  return { ...setup, hasTls: true };
}

/** `unitBytes` is the payload of what the load counts: a record, or a byte. */
function overTls(suite: Suite, name: string, ours: Setup[], unitBytes: number): Load {
  const load = suite.loads.find((each) => each.name === name)!;
  const [first, ...others] = [...ours.map(withTls), SAME_CIPHER];
  const metric = "megabytesPerCpuSecond";
  return {
    name: `${suite.name}-${name}`,
    title: `${suite.title}: ${load.title}`,
    setups: [first!, KAFKA_TLS, ...others],
    comparisons: [
      { metric, of: first!, to: KAFKA_TLS, atLeast: 1.5 },
      ...others.map((of) => ({ metric, of, to: KAFKA_TLS })),
    ],
    async run(trial) {
      const figures = await load.run(trial);
      return {
        ...figures,
        megabytesPerSecond: (figures.perSecond! * unitBytes) / 1e6,
        megabytesPerCpuSecond: (figures.perCpuSecond! * unitBytes) / 1e6,
      };
    },
  };
}
