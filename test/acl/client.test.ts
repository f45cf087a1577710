// Our client and command line under ACLs. A client that retried a refusal would outlast the test.
import { describe, expect, onTestFinished, test } from "vitest";
import { Client } from "../../src/client.ts";
import { startBroker } from "../../src/index.ts";
import { cells, commandsFor } from "../client/commands/tailrace.ts";
import { passwordOf } from "../support/sasl.ts";
import { acl, eventually, type Site, startSite } from "./site.ts";

const TOPIC = { code: "TOPIC_AUTHORIZATION_FAILED", retriable: false };
const GROUP = { code: "GROUP_AUTHORIZATION_FAILED", retriable: false };
const CLUSTER = { code: "CLUSTER_AUTHORIZATION_FAILED", retriable: false };
const RECORD = { topic: "t", value: "v" };

function clientOf(site: Site, username?: string) {
  const sasl =
    username === undefined ? undefined : ({ mechanism: "PLAIN", username, password: passwordOf(username) } as const);
  const client = new Client({ bootstrap: sasl ? site.userBootstrap : site.bootstrap, sasl, retryTimeoutMs: 600_000 });
  onTestFinished(() => client.close().catch(() => {}));
  return client;
}

async function aliceWith(...rights: string[]) {
  const { site } = await startSite();
  await site.createTopic("t");
  await clientOf(site).producer().send(RECORD);
  await site.grant(...rights.map((right) => `allow alice ${right}`));
  return { site, alice: clientOf(site, "alice") };
}

describe("the producer", () => {
  test.each([
    [[], TOPIC],
    [["describe topic t"], CLUSTER],
    [["describe topic t", "write topic other"], TOPIC],
  ])("fails with %j, and works once it has the right", async (rights, error) => {
    const { site, alice } = await aliceWith(...rights);
    const producer = alice.producer();
    await expect(producer.send(RECORD)).rejects.toMatchObject(error);
    await site.grant("allow alice write topic t");
    await eventually(async () => expect(await producer.send(RECORD)).toMatchObject({ offset: 1 }));
  });

  test.each([
    [["write topic t"], "TRANSACTIONAL_ID_AUTHORIZATION_FAILED"],
    [["write topic t", "describe transactional-id x"], "TRANSACTIONAL_ID_AUTHORIZATION_FAILED"],
    [["describe topic t", "write transactional-id x"], TOPIC.code],
  ])("fails a transaction with %j", async (rights, code) => {
    const { alice } = await aliceWith(...rights);
    await expect(alice.producer({ transactionalId: "x" }).transaction((tx) => tx.send(RECORD))).rejects.toMatchObject({
      code,
    });
  });
});

describe.each(["classic", "consumer"] as const)("a %s member", (protocol) => {
  const recordsOf = (client: Client) =>
    client.consumer({ group: "g", topics: ["t"], from: "beginning", protocol }).records();

  test.each([
    [["read group g"], TOPIC],
    [["read group g", "describe topic t"], TOPIC],
    [["read topic t"], GROUP],
    [["read topic t", "describe group g"], GROUP],
  ])("fails with %j", async (rights, error) => {
    const { alice } = await aliceWith(...rights);
    await expect(recordsOf(alice).next()).rejects.toMatchObject(error);
  });

  test("reads until it loses the right", async () => {
    const { site, alice } = await aliceWith("read topic t", "read group g");
    const records = recordsOf(alice);
    expect((await records.next()).value).toMatchObject({ offset: 0 });
    await site.revoke("allow alice read topic t");
    await expect(records.next()).rejects.toMatchObject(TOPIC);
  });
});

describe("the admin", () => {
  test("is refused at once", async () => {
    const { admin } = (await aliceWith()).alice;
    await expect(admin.createTopics([{ name: "u" }])).rejects.toMatchObject(TOPIC);
    await expect(admin.describeTopics(["t"])).rejects.toMatchObject(TOPIC);
    await expect(admin.deleteTopics(["t"], { ifExists: true })).rejects.toMatchObject(TOPIC);
    await expect(admin.listOffsets([{ topic: "t", partition: 0 }], "latest")).rejects.toMatchObject(TOPIC);
    await expect(admin.describeGroup("g")).rejects.toMatchObject(GROUP);
    await expect(admin.groupLag("g")).rejects.toMatchObject(GROUP);
    await expect(admin.describeLogDirs()).rejects.toMatchObject(CLUSTER);
    await expect(admin.listAcls()).rejects.toMatchObject(CLUSTER);
    expect(await admin.listTopics()).toEqual([]);
  });

  test("does not wait to see a topic that it may create and not describe", async () => {
    const { admin } = (await aliceWith("create topic u")).alice;
    expect(await admin.createTopics([{ name: "u" }])).toMatchObject([{ name: "u" }]);
  });

  test("creates, lists and deletes ACLs, and takes no misspelt filter for a wider one", async () => {
    const { admin } = clientOf((await startSite()).site);
    const acls = [acl("allow bob describe cluster"), acl("deny bob read topic t*")];
    await admin.createAcls([
      acls[1]!,
      acls[1]!,
      { principal: "User:bob", operation: "describe", resourceType: "cluster" },
    ]);
    const misspelt = [{ name: "t" }, { operation: "READ" }, { principal: null }];
    for (const filter of [...misspelt, { resourceType: "topic", principal: undefined }, {}, [], Promise.resolve()]) {
      await expect(admin.deleteAcls([filter as never])).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
    }
    await expect(admin.createAcls([{ ...acls[0]!, principal: "bob" }])).rejects.toMatchObject({
      code: "INVALID_REQUEST",
    });
    expect(await admin.listAcls()).toEqual(acls);
    expect(await admin.deleteAcls([{ resourceName: "tea", patternType: "match" }, { permission: "deny" }])).toEqual([
      acls[1],
    ]);
  });
});

describe("tailrace acls", () => {
  test("gives a producer and a consumer what they need, lists that, and takes it back", async () => {
    const { site, alice } = await aliceWith();
    const { ok, json } = commandsFor(site);
    const rights = "--principal User:alice --producer --consumer --topic t --group g --transactional-id x --prefixed";
    expect(await ok(`acls add ${rights}`)).toMatch(/^Added 7 ACLs:/);
    await alice.producer({ transactionalId: "x1" }).transaction((tx) => tx.send({ ...RECORD, topic: "t1" }));
    const records = alice.consumer({ group: "g1", topics: ["t1"], from: "beginning" }).records();
    expect((await records.next()).value).toMatchObject({ offset: 0 });
    await ok("acls add --principal User:alice --deny --operation DescribeConfigs --group g1 --host 10.0.0.0/8");
    expect(cells(await ok("acls list --group g1 --match")).slice(1)).toEqual([
      ["User:alice", "*", "allow", "read", "group", "prefixed", "g"],
      ["User:alice", "10.0.0.0/8", "deny", "describe-configs", "group", "literal", "g1"],
    ]);
    expect(await json("acls remove --principal User:alice --matching --dry-run")).toHaveLength(8);
    expect(await json(`acls remove ${rights}`)).toHaveLength(7);
    expect(await json("acls list")).toMatchObject([{ permission: "deny" }]);
  });

  test.each([
    ["add --principal alice --cluster --operation all", "User:name"],
    ["add --principal User:a --consumer --topic t", "--group"],
    ["add --principal User:a --operation write --group g", "no operation write"],
    ["add --principal User:a --operation read --topic t*", "--prefixed"],
    ["add --principal User:a --operation read --topic t --host db1", "IP address"],
    ["add --principal User:a --deny --operation read --topic a,b", "repeat --topic"],
    ["add --principal User:a,User:b --deny --operation read --topic t", "repeat --principal"],
    ["remove --matching", "principal or a resource"],
    ["list", "authorizer.class.name"],
  ])("%s says what is wrong", async (words, hint) => {
    const broker = await startBroker();
    onTestFinished(broker.stop);
    expect((await commandsFor(broker).attempt(`acls ${words}`)).stderr).toContain(hint);
  });
});
