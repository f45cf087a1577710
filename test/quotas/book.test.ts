import { expect, test } from "vitest";
import { canonicalAddress } from "../../src/base/ip-address.ts";
import { decodeRecords, encodeRecords } from "../../src/metadata/encoding.ts";
import { WritableImage } from "../../src/metadata/image.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { Accounts } from "../../src/security/quotas/accounts.ts";
import { decideQuotas } from "../../src/security/quotas/changes.ts";
import { change } from "./rig.ts";

const KEY = "producer_byte_rate";

function alter(image: WritableImage, ...changes) {
  const { records, result } = decideQuotas(image.quotas, changes);
  image.apply(decodeRecords(encodeRecords(records)));
  return result.map((refusal) => refusal?.error ?? Errors.NONE);
}

test("the most specific of Kafka's eight levels applies, and says who shares it", () => {
  const levels = ["ada", null, undefined]
    .flatMap((user) => ["app", null, undefined].map((id) => ({ user, "client-id": id })))
    .map((parts) => Object.fromEntries(Object.entries(parts).filter(([, name]) => name !== undefined)))
    .slice(0, 8);
  const image = new WritableImage();
  alter(image, ...levels.map((parts, at) => change(parts, { [KEY]: at + 1 })));
  for (const [at, parts] of levels.entries()) {
    const accountOf = (user, clientId) => image.quotas.limitFor(KEY, user, clientId)?.account;
    expect(image.quotas.limitFor(KEY, "ada", "app")!.value).toBe(at + 1);
    expect(accountOf("ada", "other") === accountOf("ada", "app")).toBe(!("client-id" in parts));
    expect(accountOf("bob", "app") === accountOf("ada", "app")).toBe(!("user" in parts));
    expect(image.quotas.limitFor("consumer_byte_rate", "ada", "app")).toBeUndefined();
    alter(image, change(parts, { [KEY]: null }));
  }
  expect(image.quotas.limitsClients).toBe(false);
});

test("a snapshot holds the quotas, and replaces those before it", () => {
  const [image, other] = [new WritableImage(), new WritableImage()];
  alter(
    image,
    change({ user: null }, { request_percentage: 0.5 }),
    change({ ip: "0::1" }, { connection_creation_rate: 3 }),
  );
  alter(other, change({ user: "gone" }, { [KEY]: 1 }));
  other.reset(decodeRecords(encodeRecords(image.snapshot())));
  expect([...other.quotas.records()]).toEqual([...image.quotas.records()]);
  expect(other.quotas.limitForAddress("connection_creation_rate", "::1")!.value).toBe(3);
  expect(other.quotas.limitFor(KEY, "gone", "")).toBeUndefined();
});

test.each([
  [{ user: "a" }, { [KEY]: NaN }],
  [{ user: "a" }, { request_percentage: Infinity }],
  [{ user: "a" }, { [KEY]: 5, controller_mutation_rate: 1 }],
  [{ ip: "localhost" }, { connection_creation_rate: 1 }],
])("%o with %o is refused whole", (parts, values) => {
  const image = new WritableImage();
  expect(alter(image, change(parts, values))).toEqual([Errors.INVALID_REQUEST]);
  expect([...image.quotas.records()]).toEqual([]);
});

test("an entity that a request names twice is refused", () => {
  const twice = ["::1", "0::1"].map((ip) => change({ ip }, { connection_creation_rate: 1 }));
  expect(alter(new WritableImage(), ...twice)).toEqual([Errors.INVALID_REQUEST, Errors.INVALID_REQUEST]);
});

test.each([
  ["10.0.0.1", "10.0.0.1"],
  ["[2001:DB8:0:0:0:0:0:1]", "2001:db8::1"],
  ["::ffff:10.0.0.1", "10.0.0.1"],
  ...["10.0.0", "10.0.0.256", "10.0.0.1.", "010.0.0.1", "cafe", ":::", ""].map((text) => [text, undefined]),
])("the address %s is %s", (text, address) => expect(canonicalAddress(text)).toBe(address));

test("any number of names takes bounded memory, and an account in use is kept", () => {
  const accounts = new Accounts();
  const busy = accounts.get("busy");
  let lostCount = 0;
  for (let n = 0; n < 300_000; n++) {
    accounts.get(`client-${n}`);
    if (n % 1000 === 0 && accounts.get("busy") !== busy) lostCount++;
  }
  expect(lostCount).toBe(0);
  expect(accounts.size).toBeLessThan(60_000);
  for (let n = 0; n < 1000; n++) accounts.get(String(n).padEnd(30_000));
  expect(accounts.size).toBeLessThan(150);
});
