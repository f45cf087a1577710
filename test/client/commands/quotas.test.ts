import { expect, it } from "vitest";
import { eventually, unique, useBroker } from "../rig/brokers.ts";
import { cells, commandsFor } from "./tailrace.ts";

const { ok, json, attempt } = commandsFor(useBroker());

it("sets, lists and removes quotas", async () => {
  const user = unique("u");
  const alter = `quotas alter --user ${user} --default-client-id`;
  expect(await ok(`${alter} --set producer_byte_rate=1MB/s --set request_percentage=12.5`)).toBe(
    "Set producer_byte_rate to 1000000.\nSet request_percentage to 12.5.\n",
  );
  await ok(`${alter} --unset producer_byte_rate`);
  await eventually(async () =>
    expect(await json(`quotas list --user ${user}`)).toEqual([
      { entity: { user, clientId: null }, values: { request_percentage: 12.5 } },
    ]),
  );
  expect(cells(await ok("quotas list"))).toContainEqual([user, "(default)", "-", "request_percentage", "12.5"]);
});

it("says that a user is named without its principal's type", async () => {
  const { stderr } = await attempt(`quotas alter --user User:${unique("u")} --set request_percentage=1`);
  expect(stderr).toContain('without "User:"');
});

it.each([
  ["--set request_percentage=1", 2, "whose quotas"],
  ["--user a --unset producer_rate", 2, "must be one of"],
  ["--user a --default-user --set request_percentage=1", 2, "not both"],
  ["--user a --set connection_creation_rate=1", 1, "connection_creation_rate"],
])("refuses %s", async (flags, code, words) => {
  expect(await attempt(`quotas alter ${flags}`)).toMatchObject({ code, stderr: expect.stringContaining(words) });
});
