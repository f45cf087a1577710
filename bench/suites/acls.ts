import { type Acl, creationOf } from "../../src/protocol/acls.ts";
import { CreateAcls } from "../../src/protocol/messages/create-acls.ts";
import { ask } from "../runner/servers.ts";
import { type Setup, TAILRACE_PAGE_CACHE } from "../runner/setups.ts";
import type { Load, Suite } from "../runner/suite.ts";
import { consume } from "./consume.ts";
import { produce } from "./produce.ts";

const ACL_COUNT = 1000;
const CLIENT = "User:ANONYMOUS";

/** No ACL is on the cluster, so the benchmark's client may create them. It is no super user. */
const GUARDED: Setup = {
  ...TAILRACE_PAGE_CACHE,
  name: "Tailrace page-cache with 1,000 ACLs",
  brokerSettings: {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
  },
};

/** The first lets the client in. The rest are literal and prefixed, of many lengths, and a tenth are the client's. */
const ACLS = Array.from({ length: ACL_COUNT }, (_, i): Acl => ({
  resourceType: "topic",
  resourceName: i % 100 === 0 ? "*" : `${"team-".repeat(i % 7)}${i}`,
  patternType: i % 2 === 0 ? "literal" : "prefixed",
  principal: i === 0 || i % 10 === 1 ? CLIENT : `User:service-${i}`,
  host: "*",
  operation: i === 0 ? "all" : i % 3 === 0 ? "read" : "write",
  permission: i % 11 === 5 ? "deny" : "allow",
}));

export const acls: Suite = {
  name: "acls",
  title: "The cost of ACLs",
  metrics: {
    perSecond: { title: "k records or kB/s", per: 1000, showsRange: true },
    perCpuSecond: { title: "k records or kB/CPU-s", per: 1000, showsRange: true },
  },
  loads: [guarded(produce, "100b"), guarded(produce, "single"), guarded(consume, "cached")],
};

function guarded(suite: Suite, name: string): Load {
  const load = suite.loads.find((each) => each.name === name)!;
  return {
    name,
    title: `${suite.title}: ${load.title}`,
    setups: [TAILRACE_PAGE_CACHE, GUARDED],
    comparisons: ["perSecond", "perCpuSecond"].map((metric) => ({
      metric,
      of: GUARDED,
      to: TAILRACE_PAGE_CACHE,
      atLeast: 0.95,
    })),
    async run(trial) {
      if (trial.setup === GUARDED) {
        const creations = ACLS.map(creationOf);
        const { results } = await ask(await trial.servers.shared(GUARDED), CreateAcls, { creations });
        if (results.some(({ error }) => error !== 0)) throw new Error("The ACLs were not created.");
      }
      return load.run(trial);
    },
  };
}
