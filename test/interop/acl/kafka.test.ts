// The same ACLs on Kafka and on Tailrace, and the same requests to both.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HANDLERS } from "../../../src/api/handlers.ts";
import { startBroker } from "../../../src/index.ts";
import { type AclFilter, creationOf, numberedFilter } from "../../../src/protocol/acls.ts";
import { errorName } from "../../../src/protocol/errors.ts";
import { ConsumerGroupHeartbeat } from "../../../src/protocol/messages/consumer-group-heartbeat.ts";
import { CreateAcls } from "../../../src/protocol/messages/create-acls.ts";
import { DeleteAcls } from "../../../src/protocol/messages/delete-acls.ts";
import { DescribeAcls } from "../../../src/protocol/messages/describe-acls.ts";
import { InitProducerId } from "../../../src/protocol/messages/init-producer-id.ts";
import { JoinGroup } from "../../../src/protocol/messages/join-group.ts";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { SyncGroup } from "../../../src/protocol/messages/sync-group.ts";
import { type Scene, setScene, WALKERS } from "../../acl/scene.ts";
import { acl, Site } from "../../acl/site.ts";
import { verdictsIn, walk } from "../../acl/walk.ts";
import { assignment, consumerJoin, joinRequest, protocol, subscription, syncRequest } from "../../groups/requests.ts";
import { freeAddresses, runKafkaTool, startKafka } from "../../support/kafka.ts";
import type { WireClient } from "../../support/wire-client.ts";
import { kafkaSettler } from "../differential/kafka-settler.ts";

interface Side {
  site: Site;
  scene: Scene;
  settle: () => Promise<void>;
  stop: () => Promise<void>;
}

/** Kafka names topics in these to a client that may not describe them, and Tailrace does not. */
const DISCREET = ["DescribeLogDirs", "ListConfigResources"];
const HIDDEN = /secret|marker|__/;

let kafka: Side;
let tailrace: Side;

async function launchKafka(): Promise<Side> {
  const site = await Site.plan();
  const [controller] = await freeAddresses(1);
  const config = {
    ...site.settings,
    listeners: `${site.settings.listeners},CONTROLLER://${controller}`,
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
    "group.consumer.assignor.offload.enable": false,
    "group.coordinator.append.linger.ms": 0,
    "controller.quorum.append.linger.ms": 0,
  };
  const server = await startKafka({ config, addresses: [site.bootstrap, controller!] });
  return { site, scene: await setScene(site), settle: await kafkaSettler(site.bootstrap), stop: () => server.stop() };
}

async function launchTailrace(): Promise<Side> {
  const site = await Site.plan();
  const { stop } = await startBroker({ config: site.settings });
  return { site, scene: await setScene(site), settle: async () => {}, stop };
}

beforeAll(async () => {
  kafka = await launchKafka();
  tailrace = await launchTailrace();
  await kafka.settle();
});
afterAll(() => Promise.all([kafka?.stop(), tailrace?.stop()]));

const onBoth = <T>(play: (side: Side) => Promise<T>) => Promise.all([play(kafka), play(tailrace)]);

describe.each(HANDLERS.map(({ api }) => api))("$name", (api) => {
  // After a login, a handshake begins another.
  test.each([undefined, ...(api.name === "SaslHandshake" ? [] : Object.keys(WALKERS))])("as %s", async (user) => {
    const [theirs, ours] = await onBoth(async (side) => {
      const steps = await walk(side.site, side.scene, api, user);
      const isExcused = (line: string) => side === kafka && DISCREET.includes(api.name) && HIDDEN.test(line);
      return steps.flatMap(({ label, reply }) =>
        verdictsIn(reply, side.scene).flatMap((line) => (isExcused(line) ? [] : `${label} ${line}`)),
      );
    });
    expect(ours).toEqual(theirs);
  });
});

const onOpen = (type: string, operations: string[]) => operations.map((operation) => `${operation} ${type} open*`);

// The walkers hold several rights each, and so cannot tell which of them an API goes by.
test.each([
  ...onOpen("topic", ["read", "write", "create", "delete", "alter", "describe-configs", "alter-configs"]).map(
    (right) => [right, "all group open*", "write transactional-id open*"],
  ),
  ...onOpen("group", ["read", "delete", "describe-configs", "alter-configs"]).map((right) => [
    right,
    "read topic open*",
    "write transactional-id open*",
  ]),
  ...["alter", "alter-configs", "cluster-action", "create", "describe", "describe-configs", "idempotent-write"].map(
    (operation) => [`${operation} cluster`],
  ),
])("%s opens the same APIs", async (...rights) => {
  const lines = rights.map((right) => `allow bob ${right}`);
  const apis = HANDLERS.map(({ api }) => api).filter(({ name }) => !name.startsWith("Sasl"));
  const [theirs, ours] = await onBoth(async ({ site, scene, settle }) => {
    await site.grant(...lines);
    await settle();
    const refusals = [];
    for (const api of apis) {
      for (const { label, reply } of await walk(site, scene, api, "bob", [api.maxVersion])) {
        const denials = verdictsIn(reply, scene).filter((line) => line.endsWith("AUTHORIZATION_FAILED"));
        refusals.push(...denials.map((line) => `${api.name} ${label} ${line}`));
      }
    }
    for (const line of lines) await site.revoke(line);
    await settle();
    return refusals;
  });
  expect(ours).toEqual(theirs);
});

/** The lists in these replies have no order. */
const unordered = (items: readonly unknown[]) => items.map((item) => JSON.stringify(item)).sort();

async function listed(client: WireClient, version: number, filter: AclFilter) {
  const { error, resources } = await client.call(DescribeAcls, version, numberedFilter(filter));
  return [errorName(error), unordered(resources.map((it) => ({ ...it, acls: unordered(it.acls) })))];
}

test.each([1, 2, 3])("ACLs are validated, listed and deleted alike in version %i", async (version) => {
  const valid = creationOf(acl("allow carol read topic ledger"));
  const lines = ["allow carol read topic ledger", "deny carol write topic led*", "allow * describe topic *"];
  const more = [
    "allow carol all topic ledger*",
    "allow carol read group ledger",
    "allow carol create-tokens user ledger",
  ];
  const oddities = [
    { resourceName: "" },
    { resourceType: 4 },
    { principal: "carol" },
    { principal: "" },
    { principal: ":" },
    ...["", "a.example", "10.0.0.0/8", "10.1.2.3/8", "10.0.0.0/33", "a/8", "fd00::/8", "::ffff:10.0.0.0/104"].map(
      (host) => ({ host }),
    ),
    { operation: 12 },
    { resourceName: "*", resourcePatternType: 4 },
  ];
  const filters: AclFilter[] = [
    ...([undefined, "match", "literal", "prefixed"] as const).flatMap((patternType) =>
      [undefined, "ledger", "led", "*", ""].map((resourceName) => ({
        resourceType: "topic" as const,
        patternType,
        resourceName,
      })),
    ),

    { principal: "User:*" },
    { principal: "" },
    { host: "10.0.0.1" },
    { host: "10.0.0.0/8" },
    { resourceName: "ledger" },
    ...([{ operation: "all" }, { operation: "describe" }, { permission: "deny" }] as const),
  ];
  const [theirs, ours] = await onBoth(async ({ site, settle }) => {
    const admin = await site.asAdmin();
    const seen: unknown[] = [];
    const creations = [
      ...[...lines, ...more].map((line) => creationOf(acl(line))),
      ...oddities.map((it) => ({ ...valid, ...it })),
      valid,
    ];
    const { results } = await admin.call(CreateAcls, version, { creations });
    seen.push(results.map(({ error }, i) => `${JSON.stringify(creations[i])} ${errorName(error)}`));
    await settle();
    for (const filter of filters) seen.push([filter, await listed(admin, version, filter)]);
    const doomed = [
      { resourceName: "ledger", patternType: "match" },
      { principal: "User:carol" },
      { principal: "User:none" },
    ] as const;
    const { filterResults } = await admin.call(DeleteAcls, version, { filters: doomed.map(numberedFilter) });
    seen.push(
      filterResults.map(({ error, matchingAcls }) => [
        error,
        unordered(matchingAcls.map((it) => ({ ...it, errorMessage: null }))),
      ]),
    );
    await settle();
    return [...seen, await listed(admin, version, {})];
  });
  expect(ours).toEqual(theirs);
});

test.each([
  ["allow alice read topic a", "deny alice describe topic a"],
  ["allow alice all topic *", "deny alice read topic a*", "deny * alter-configs topic ab"],
  ["allow alice write topic ab", "deny alice write topic a*"],
  ["allow alice write topic a*", "deny alice write topic a"],
  ["allow * write topic ab*", "deny alice all topic *"],
  ["allow alice alter-configs topic a*", "allow alice delete topic ab", "allow bob write topic a"],
  ["allow alice idempotent-write cluster", "allow alice alter cluster", "allow alice describe topic *"],
  ["allow alice all topic a 127.0.0.0/8", "deny alice read topic a 127.0.0.1", "deny alice all topic a 10.0.0.0/8"],
])("the same verdicts under %s; %s", async (...lines) => {
  const acls = lines.map((line) => acl(line, line.split(" ")[5]));
  const [theirs, ours] = await onBoth(async ({ site, scene, settle }) => {
    const admin = await site.asAdmin();
    await admin.call(CreateAcls, 3, { creations: acls.map(creationOf) });
    await settle();
    const alice = await site.as("alice");
    const asked = {
      allowAutoTopicCreation: false,
      includeClusterAuthorizedOperations: true,
      includeTopicAuthorizedOperations: true,
    };
    const metadata = await alice.call(Metadata, 10, {
      ...asked,
      topics: ["a", "ab", "abc", "b"].map((name) => ({ name })),
    });
    const { error } = await alice.call(InitProducerId, 4, { transactionalId: null, transactionTimeoutMs: 0 });
    await admin.call(DeleteAcls, 3, { filters: acls.map(numberedFilter) });
    return [...verdictsIn(metadata, scene), errorName(error)];
  });
  expect(ours).toEqual(theirs);
});

test("only Kafka lets a classic member with a hidden topic into a consumer group", async () => {
  const [theirs, ours] = await onBoth(async ({ site }) => {
    const worker = await site.as("worker");
    const protocols = [protocol(subscription(["secret"]))];
    const asClassic = (groupId: string) =>
      worker.call(JoinGroup, 3, joinRequest(groupId, { protocolType: "consumer", protocols }));
    const asConsumer = (groupId: string) =>
      worker.call(ConsumerGroupHeartbeat, 1, consumerJoin(groupId, "member", ["open"]));
    await asConsumer("open-joined");
    const { memberId, generationId } = await asClassic("open-converted");
    const member = { groupId: "open-converted", memberId, generationId };
    await worker.call(SyncGroup, 3, syncRequest(member, { [memberId]: assignment({}) }));
    return [await asClassic("open-joined"), await asConsumer("open-converted")].map(({ error }) => errorName(error));
  });
  expect(theirs).toEqual(["NONE", "NONE"]);
  expect(ours).toEqual(["TOPIC_AUTHORIZATION_FAILED", "TOPIC_AUTHORIZATION_FAILED"]);
});

test("kafka-acls adds, lists and removes", async () => {
  const { bootstrap } = tailrace.site;
  const tool = async (words: string) =>
    (await runKafkaTool("org.apache.kafka.tools.AclCommand", ["--bootstrap-server", bootstrap, ...words.split(" ")]))
      .stdout;
  const rights =
    "--allow-principal User:dave --producer --consumer --topic pay --group pay --resource-pattern-type prefixed";
  await tool(`--add ${rights}`);
  const listing = await tool("--list --topic payments --resource-pattern-type match");
  expect(listing.match(/(?<=User:dave, host=\*, operation=)\w+/g)!.sort()).toEqual([
    "CREATE",
    "DESCRIBE",
    "READ",
    "WRITE",
  ]);
  await tool(`--remove --force ${rights}`);
  expect(await listed(await tailrace.site.asAdmin(), 3, { principal: "User:dave" })).toEqual(["NONE", []]);
});
