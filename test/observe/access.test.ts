import { expect, test } from "vitest";
import { clientAs, siteSettings } from "../sasl/rig.ts";
import { clusterSite, eventually, loneSite, valuesOf } from "./site.ts";

const HOUR_MS = 3_600_000;

test("a user sees, on every broker, only what their ACLs allow", async () => {
  const { as, running } = await clusterSite({
    ...(await siteSettings()).settings,
    "sasl.mechanism.inter.broker.protocol": "PLAIN",
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:alice",
  });
  const [alice, bob] = [as("alice"), as("bob")];
  const client = clientAs(running.bootstrap, "PLAIN", "alice");
  const allow = (operation, resourceType, resourceName?) =>
    client.admin.createAcls([{ principal: "User:bob", operation, resourceType, resourceName }]);
  await client.admin.createTopics(["open", "secret"].map((name) => ({ name, partitions: 3 })));
  const places = ["open", "secret"].flatMap((topic) => [0, 1, 2].map((partition) => ({ topic, partition })));
  await client.producer().send(places.map((it) => ({ ...it, value: "v", timestampMs: Date.now() - HOUR_MS })));
  for (const group of ["g", "secret-group"]) {
    await client.admin.setGroupOffsets(
      group,
      places.map((it) => ({ ...it, offset: 0 })),
    );
  }
  await client
    .consumer({ group: "secret-group", topics: ["secret"], autoCommit: false })
    [Symbol.asyncIterator]()
    .next();
  await allow("describe", "topic", "open");
  await allow("read", "group", "g");
  await allow("describe", "transactional-id", "tx");

  const paths = [
    "/cluster",
    "/samples",
    "/topics?internal=true",
    "/topics/open/partitions",
    "/groups",
    "/group?name=g",
    "/transactions",
  ];
  const touchAll = (id: string, then: () => Promise<void>) =>
    client.producer({ transactionalId: id }).transaction(async (transaction) => {
      await transaction.send(places.map((it) => ({ ...it, value: "v" })));
      await then();
    });
  await touchAll("secret-tx", () =>
    touchAll("tx", () =>
      eventually(async () => {
        const replies = await Promise.all(paths.map(bob.get));
        expect(JSON.stringify(replies)).not.toMatch(/secret|__consumer|broker-1/);
        expect(replies).toMatchObject([
          { topics: 1, partitions: 3, concerns: [], brokers: [1, 2, 3].map(() => ({ state: "up", directories: [] })) },
          { samples: [], missing: expect.stringContaining("ACL") },
          { items: [{ name: "open", records: 9, cleanupPolicy: null }] },
          { items: [0, 1, 2].map(() => ({ groups: [{ group: "g" }] })) },
          { items: [{ name: "g", lag: 9 }] },
          { offsets: { total: 3 } },
          { total: 1, items: [{ topics: [{ topic: "open" }] }] },
        ]);
        expect(JSON.stringify((await alice.get("/cluster")).concerns)).toContain("secret-group");
      }),
    ),
  );
  expect((await bob.get("/groups?topic=secret")).items).toEqual([]);

  const refused: [string, unknown?][] = [
    ...["secret", "absent"].flatMap((name) => [
      [`GET /topics/${name}`],
      [`GET /topics/${name}/partitions`],
      [`GET /group?name=${name}`],
    ]),
    ["GET /topics/open/settings"],
    ["PATCH /topics/open/settings", { set: { "retention.ms": "1" } }],
    ["PATCH /topics/open", { partitions: 9 }],
    ["DELETE /topics/open"],
    ["POST /topics", { name: "new" }],
    ["POST /topics/open/read", { from: "oldest" }],
    ["POST /topics/open/records", { value: null }],
    ["POST /group/preview?name=secret-group", { to: "latest" }],
    ["PUT /group/offsets?name=g", { offsets: [{ ...places[0], offset: 1 }] }],
    ["DELETE /group?name=g"],
  ];
  for (const [route, body] of refused) expect((await bob.send(...route.split(" "), body)).status, route).toBe(403);

  await allow("describe", "cluster");
  await allow("read", "topic", "open");
  await eventually(async () => {
    expect((await bob.read("open", { from: "oldest" })).records).toHaveLength(9);
    const text = await bob.scrape();
    expect(text).toContain('topic="open"');
    expect(text).not.toContain("secret");
  });
});

test("logins, throttles and refused connections are counted", async () => {
  const { as, running, services } = await loneSite((await siteSettings()).settings);
  const client = clientAs(running.bootstrap, "PLAIN", "alice");
  await expect(clientAs(running.bootstrap, "PLAIN", "bob", "wrong").admin.listTopics()).rejects.toMatchObject({
    code: "SASL_AUTHENTICATION_FAILED",
  });
  await client.admin.alterQuotas([{ entity: { user: "alice" }, set: { producer_byte_rate: 10_000 } }]);
  await client.producer().send({ topic: "t", value: Buffer.alloc(105_000) });
  await client.admin.alterConfigs([{ type: "broker", nodeId: services.nodeId, set: { "max.connections.per.ip": 1 } }]);
  const giveUp = new AbortController();
  const refused = clientAs(running.bootstrap, "PLAIN", "bob")
    .admin.listTopics(giveUp)
    .catch(() => {});
  await eventually(async () => {
    const values = valuesOf(await as("alice").scrape());
    expect(values['tailrace_authentications_total{listener="SASL_PLAINTEXT",result="failure"}']).toBe(1);
    expect(values['tailrace_throttles_total{quota="producer_byte_rate"}']).toBe(1);
    expect(values['tailrace_throttle_seconds_total{quota="producer_byte_rate"}']).toBeGreaterThan(0);
    expect(values['tailrace_connections_refused_total{limit="max.connections.per.ip"}']).toBeGreaterThan(0);
  });
  giveUp.abort();
  await refused;
});
