import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { atOnce } from "../../src/base/steps.ts";
import { loadConfig } from "../../src/config/load.ts";
import { checkAcl, decideAclCreation, decideAclDeletion, MAX_ACLS } from "../../src/metadata/acl-changes.ts";
import { decodeRecords, encodeRecords } from "../../src/metadata/encoding.ts";
import { WritableImage } from "../../src/metadata/image.ts";
import { type Acl, creationOf } from "../../src/protocol/acls.ts";
import { Errors, Refusal } from "../../src/protocol/errors.ts";
import { Authorizer } from "../../src/security/acl/authorizer.ts";
import { acl, AUTHORIZER } from "./site.ts";

const ALICE = { principal: "User:alice", remoteHost: "10.0.0.1" };
const load = (overrides: object) => loadConfig({ overrides: { ...AUTHORIZER, ...overrides } });

function rig(acls: Acl[], overrides = {}) {
  const image = new WritableImage();
  image.apply(acls.map((acl) => ({ type: "acl", acl })));
  const lines: string[] = [];
  const log = (line: string) => void lines.push(line);
  const time = { ms: 0 };
  const host = { clock: { elapsedMs: () => time.ms }, logger: { info: log, warn: log } };
  return { image, lines, time, authorizer: new Authorizer(host as never, load(overrides).broker, image.acls) };
}

describe("verdicts", () => {
  const OPERATIONS = ["read", "write", "alter", "describe", "describe-configs", "alter-configs"] as const;
  const NAMES = ["a", "ab", "abc", "b", "*"];
  const anyAcl = fc.record<Acl>({
    resourceType: fc.constantFrom("topic", "topic", "group"),
    resourceName: fc.constantFrom(...NAMES),
    patternType: fc.constantFrom("literal", "prefixed"),
    principal: fc.constantFrom("User:alice", "User:bob", "User:*"),
    host: fc.constantFrom("*", "10.0.0.1", "10.0.0.2"),
    operation: fc.constantFrom("all", ...OPERATIONS),
    permission: fc.constantFrom("allow", "allow", "deny"),
  });

  function model(acls: Acl[], operation: string, name: string, isOpen: boolean) {
    const covering = acls.filter(
      (it) =>
        it.resourceType === "topic" &&
        (it.patternType === "prefixed" ? name.startsWith(it.resourceName) : [name, "*"].includes(it.resourceName)),
    );
    const mine = covering.filter((it) => it.principal !== "User:bob" && it.host !== "10.0.0.2");
    const implying = { describe: ["read", "write", "alter"], "describe-configs": ["alter-configs"] }[operation] ?? [];
    const has = (permission: string, operations: string[]) =>
      mine.some((it) => it.permission === permission && operations.includes(it.operation));
    if (covering.length === 0) return isOpen;
    return !has("deny", ["all", operation]) && has("allow", ["all", operation, ...implying]);
  }

  test("an open connection is judged as a plain scan would, while ACLs come and go", () =>
    fc.assert(
      fc.property(fc.array(anyAcl, { maxLength: 8 }), fc.boolean(), (acls, isOpen) => {
        const { image, authorizer } = rig([], { "allow.everyone.if.no.acl.found": isOpen });
        const access = authorizer.accessOf(ALICE);
        const live = new Map<string, Acl>();
        for (const each of [...acls, ...acls]) {
          const isGone = live.delete(JSON.stringify(each));
          if (!isGone) live.set(JSON.stringify(each), each);
          image.apply([{ type: isGone ? "acl-deleted" : "acl", acl: { ...each } }]);
          const names = [...NAMES, "az", "abz", "abcz", "bz", "*z", "z"];
          const verdicts = (judge: (operation: (typeof OPERATIONS)[number], name: string) => boolean) =>
            names.flatMap((name) => OPERATIONS.map((operation) => judge(operation, name))).join();
          const expected = (operation: string, name: string) => model([...live.values()], operation, name, isOpen);
          expect(verdicts((operation, name) => access.holds(`${operation} topic`, name))).toBe(verdicts(expected));
          const other = { principal: "User:bob", remoteHost: "10.0.0.2" };
          expect(authorizer.describableByAll([ALICE, other], names)).toEqual(
            names.filter((name) => expected("describe", name) && authorizer.allows(other, "describe", "topic", name)),
          );
          expect(access.writesSomeTopic()).toBe(names.some((name) => expected("write", name)));
        }
        expect(image.acls.size).toBe(0);
      }),
      { seed: 7, numRuns: 200 },
    ));

  test("a lost right is lost on every connection, also after the cache has filled", () => {
    const { image, authorizer } = rig([acl("allow alice read topic *")]);
    const connections = [authorizer.accessOf({ ...ALICE }), authorizer.accessOf({ ...ALICE })];
    const verdicts = () => connections.map((access) => access.holds("read topic", "a"));
    expect(verdicts()).toEqual([true, true]);
    for (let i = 0; i < 60_000; i++) connections[0]!.holds("read topic", `t${i}`);
    expect(verdicts()).toEqual([true, true]);
    image.apply([{ type: "acl", acl: acl("deny alice read topic a") }]);
    expect(verdicts()).toEqual([false, false]);
  });

  test("a super user is above denials, and a connection that changes its principal is judged anew", () => {
    const { authorizer } = rig([acl("deny * all topic *")], { "super.users": "User:CN=a,O=b ; User:alice;" });
    const origin = { ...ALICE };
    expect(authorizer.accessOf(origin).may("read topic", "a")).toBe(true);
    origin.principal = "User:bob";
    expect(authorizer.accessOf(origin).may("read topic", "a")).toBe(false);
    expect(authorizer.allows({ ...ALICE, principal: "User:CN=a,O=b" }, "read", "topic", "a")).toBe(true);
  });

  test.each([
    ["0:0:0:0:0:0:0:1", "::1", true],
    ["::ffff:10.0.0.1", "10.0.0.1", true],
    ["10.0.0.0/30", "10.0.0.3", true],
    ["10.0.0.0/30", "10.0.0.4", false],
    ["fd00::/8", "fd12::5", true],
    ["::/0", "10.0.0.1", false],
    ["localhost", "127.0.0.1", false],
    ["0.0.0.0/0", "", false],
  ])("the host %s holds %s: %s", (host, remoteHost, holds) => {
    const { authorizer } = rig([acl("allow alice read topic a", host)]);
    expect(authorizer.allows({ ...ALICE, remoteHost }, "read", "topic", "a")).toBe(holds);
  });
});

test("denials are logged once each, and a flood is counted without crowding out others", () => {
  const { authorizer, lines, time } = rig([]);
  const access = authorizer.accessOf(ALICE);
  access.holds("read topic", "quiet");
  for (let i = 0; i < 1000; i++) access.may("read topic", `t\n${i >> 1}`);
  authorizer.accessOf({ ...ALICE, principal: "User:broker" }).may("cluster-action cluster");
  expect(lines).toHaveLength(21);
  expect(lines[0]).toBe('"User:alice" from 10.0.0.1 is denied read on topic "t\\n0".');
  expect(lines[20]).toContain("super.users");
  time.ms += 60_000;
  access.may("alter cluster");
  expect(lines.slice(21)).toEqual([
    "980 earlier denials were not logged.",
    expect.stringContaining("alter on the cluster"),
  ]);
});

describe("settings", () => {
  test.each([
    { "authorizer.class.name": "com.example.StandardAuthorizer" },
    { "super.users": "admin" },
    { "super.users": "User:a,User:b" },
    { "allow.everyone.if.no.acl.found": "yes" },
  ])("%j stops the start", (overrides) => expect(() => load(overrides)).toThrow(Object.keys(overrides)[0]));

  test("ZooKeeper's authorizer turns ACLs on too", () =>
    expect(rig([], { "authorizer.class.name": "kafka.security.authorizer.AclAuthorizer" }).authorizer.isEnabled).toBe(
      true,
    ));

  test("ACLs and settings that are idle for want of an authorizer are pointed out", () => {
    const off = { "authorizer.class.name": "" };
    expect(rig([], off).lines).toEqual([]);
    expect(rig([], { ...off, "super.users": "User:a" }).lines).toEqual([expect.stringContaining("super.users")]);
    expect(rig([acl("deny * all topic *")], off).lines).toEqual([expect.stringContaining("ACLs")]);
  });
});

describe("changes", () => {
  const many = (count: number, from = 0) =>
    Array.from({ length: count }, (_, i) => acl(`allow alice read topic t${from + i}`));

  test("a snapshot replaces the ACLs", () => {
    const acls = [acl("deny bob write topic a*", "10.0.0.0/8"), acl("allow * all cluster")];
    const { image } = rig([acl("allow alice all topic *")]);
    image.reset(decodeRecords(encodeRecords(rig(acls).image.snapshot())));
    expect(image.acls.candidates({})).toEqual(acls);
  });

  test("the stored form stays readable", () => {
    const stored = Buffer.from(
      "0000" + "14" + "02" + "0274" + "04" + "07557365723a61" + "022a" + "04" + "02" + "00",
      "hex",
    );
    expect(decodeRecords(stored)).toEqual([{ type: "acl", acl: acl("deny a write topic t*") }]);
  });

  test("past a limit nothing changes", () => {
    const { image } = rig(many(MAX_ACLS - 1));
    const refused = (error: number) => ({ records: [], result: expect.objectContaining({ error }) });
    expect(atOnce(decideAclCreation(image, many(2, MAX_ACLS - 2))).records).toHaveLength(1);
    expect(atOnce(decideAclCreation(image, many(2, MAX_ACLS)))).toEqual(refused(Errors.POLICY_VIOLATION));
    expect(atOnce(decideAclCreation(new WritableImage(), many(10_001)))).toEqual(refused(Errors.POLICY_VIOLATION));
    expect(atOnce(decideAclDeletion(image, [{}]))).toEqual(refused(Errors.INVALID_REQUEST));
    expect(atOnce(decideAclDeletion(image, Array(100_000).fill({ host: "10.0.0.1" })))).toEqual(
      refused(Errors.INVALID_REQUEST),
    );
    expect(atOnce(decideAclDeletion(image, Array(1000).fill({ principal: "User:x" }))).result).toHaveLength(1000);
    expect(atOnce(decideAclDeletion(image, many(10_000))).records).toHaveLength(10_000);
  });

  test.each([
    { operation: 1 },
    { operation: 99 },
    { resourcePatternType: 2 },
    { resourceType: -1 },
    { principal: `User:${"x".repeat(2048)}` },
  ])("an ACL is refused (%#)", (fields) =>
    expect(checkAcl({ ...creationOf(acl("allow alice read topic a")), ...fields })).toBeInstanceOf(Refusal),
  );
});
