// A cluster with SASL and ACLs: alice may do anything, and bob what he is granted.
import type { Page } from "playwright-core";
import { afterAll, beforeAll, expect, it } from "vitest";
import { startIdentityProvider } from "../../support/identity-provider.ts";
import { passwordOf, saslSettings } from "../../support/sasl.ts";
import { field, follow, press, rowsOf, soon, textOf, useBrowser } from "./browser.ts";
import { inspect } from "./inspect.ts";
import { useSite } from "./site.ts";

const provider = await startIdentityProvider();
afterAll(() => void provider.stop());

const site = useSite({
  config: () => ({
    listeners: "SASL_PLAINTEXT://127.0.0.1:0",
    ...saslSettings("SASL_PLAINTEXT"),
    ...provider.settings,
    "security.inter.broker.protocol": "SASL_PLAINTEXT",
    "sasl.mechanism.inter.broker.protocol": "PLAIN",
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:alice",
  }),
  client: { sasl: { mechanism: "PLAIN", username: "alice", password: passwordOf("alice") } },
});
const open = useBrowser();

beforeAll(async () => {
  const { admin } = site.client;
  const topics = ["listed", "readable", "secret"];
  await admin.createTopics(topics.map((name) => ({ name, partitions: 1 })));
  await site.client.producer().send(topics.map((topic) => ({ topic, value: `in ${topic}` })));
  await admin.createAcls([
    { principal: "User:bob", operation: "describe", resourceType: "topic", resourceName: "listed" },
    { principal: "User:bob", operation: "read", resourceType: "topic", resourceName: "readable" },
  ]);
});

async function logIn(page: Page, user: string, password = passwordOf(user)) {
  await field(page, "User").fill(user);
  await field(page, "Password").fill(password);
  await page.keyboard.press("Enter");
}

const topicsOn = async (page: Page) => (await rowsOf(page, "Topics")).map(([name]) => name);

it("opens a shared link after the login, and keeps nothing for the next user", async () => {
  const page = await open(site.url("topics/secret/records"));
  await logIn(page, "alice", "wrong");
  await textOf(page.getByRole("alert")).toContain("is wrong");
  await inspect(page, "login");
  await logIn(page, "alice");
  await page.getByText("in secret").waitFor();

  await press(page, "Log out");
  await field(page, "User").waitFor();
  await page.reload();
  await logIn(page, "bob");
  await page.getByText("Not allowed").waitFor();
  expect(await page.content()).not.toContain("in secret");
});

it("shows a user what the ACLs allow, and says what they refuse", async () => {
  const page = await open(site.url("topics"));
  const dialog = page.getByRole("dialog");
  await logIn(page, "bob");
  await soon(() => topicsOn(page)).toEqual(["listed", "readable"]);

  await page.goto(site.url("topics/readable/records"));
  await page.getByText("in readable").waitFor();
  await press(page, "Produce");
  await press(dialog, "Produce");
  await textOf(dialog.getByRole("alert")).toContain("Not allowed");
  await press(dialog, "Cancel");
  await press(page, "Delete");
  await dialog.getByRole("textbox").fill("readable");
  await press(dialog, "Delete topic");
  await textOf(dialog.getByRole("alert")).toContain("Not allowed");
  await textOf(dialog.getByRole("alert")).toContain("was not deleted. This needs an ACL");
  await inspect(page, "refused-action");
  expect(await site.client.admin.listTopics()).toContain("readable");

  await page.goto(site.url("topics/listed/records"));
  await textOf(page.locator(".empty")).toContain("Not allowed");
  await inspect(page, "refused-records");
  await follow(page, "Overview");
  await textOf(page.getByRole("region", { name: "Activity" })).toContain("needs an ACL");
  await inspect(page, "refused-overview");
});

it("takes a token, and asks again when the session is gone", async () => {
  const page = await open(site.url("topics"));
  await press(page, "Use an OAuth token");
  await field(page, "Token").fill(provider.token({ sub: "bob" }));
  await press(page, "Log in");
  await soon(() => topicsOn(page)).toEqual(["listed", "readable"]);

  await page.context().clearCookies();
  await logIn(page, "alice");
  await soon(() => topicsOn(page)).toEqual(["listed", "readable", "secret"]);
});
