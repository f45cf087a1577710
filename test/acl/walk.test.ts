// To rewrite the table in docs/acls.md: npx vitest run --project default acl/walk -u
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HANDLERS } from "../../src/api/handlers.ts";
import { PRIVATE_HANDLERS } from "../../src/api/private/handlers.ts";
import { type RunningBroker, startBroker } from "../../src/index.ts";
import { expectPageToHold, table } from "../support/generated-page.ts";
import { type Scene, setScene, WALKERS } from "./scene.ts";
import { Site } from "./site.ts";
import { CLOSED, verdictsIn, walk } from "./walk.ts";

const BEFORE_LOGIN = ["ApiVersions", "SaslAuthenticate", "SaslHandshake"];
/** These answer a user without rights with nothing in them. */
const LISTINGS = [
  "DescribeCluster",
  "ListGroups",
  "ListTransactions",
  "ReportGroups",
  "ReportPartitions",
  "ReportTopics",
  "ReportTransactions",
];

let site: Site;
let broker: RunningBroker;
let scene: Scene;

beforeAll(async () => {
  site = await Site.plan();
  broker = await startBroker({ config: site.settings });
  scene = await setScene(site);
});
afterAll(() => broker?.stop());

describe.each(
  [...HANDLERS, ...PRIVATE_HANDLERS].map(({ api }) => api).filter(({ name }) => !BEFORE_LOGIN.includes(name)),
)("$name", (api) => {
  test("is not served before a login", async () => {
    for (const { reply } of await walk(site, scene, api, undefined)) expect(reply).toBe(CLOSED);
  });

  test("is refused to a user without rights", async () => {
    const verdicts = (await walk(site, scene, api, "nobody")).flatMap(({ reply }) => verdictsIn(reply, scene));
    const errors = verdicts
      // The older API serves loggers, which are resource type 8, to nobody.
      .filter((line) => !(api.name === "AlterConfigs" && line.startsWith("8 ")))
      .flatMap((line) => /: ([A-Z_]+)$/.exec(line)?.[1] ?? [])
      .filter((it) => it !== "UNKNOWN_TOPIC_ID");
    expect(errors.filter((error) => !error.endsWith("AUTHORIZATION_FAILED"))).toEqual([]);
    if (LISTINGS.includes(api.name)) expect(verdicts.filter((line) => !line.endsWith("operations 0"))).toEqual([]);
    else expect(errors).not.toEqual([]);
  });

  test.each(Object.keys(WALKERS))("tells %s of no hidden topic but what was asked", async (user) => {
    const textOf = (value: unknown) =>
      JSON.stringify(value, (_, it) => (it?.type === "Buffer" ? Buffer.from(it.data).toString() : it));
    for (const { request, reply } of await walk(site, scene, api, user)) {
      for (const clue of [/secret(?!-)/, scene.secret.id, "__consumer_offsets"]) {
        if (!textOf(request).match(clue)) expect(textOf(reply)).not.toMatch(clue);
      }
    }
  });
});

test("the page lists what each API needs", () => {
  const list = (rights: readonly string[]) => rights.map((right) => right.replace(" ", " on ")).join(", ");
  const rows = HANDLERS.map(({ api, permission }) => [
    api.name,
    "isOpen" in permission ? "Nothing" : list(Object.keys(permission.requires ?? {})),
    "isOpen" in permission ? "" : list(permission.judges ?? []),
  ]);
  rows.sort((a, b) => a[0]!.localeCompare(b[0]!, "en"));
  return expectPageToHold("acls.md", { rights: table(["API", "For the whole request", "Item by item"], rows) });
});
