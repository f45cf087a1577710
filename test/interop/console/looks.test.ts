// Every page of a cluster in use.
// With TAILRACE_SCREENSHOTS set to a folder, each look is saved there, after a wait that fills the charts.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, it } from "vitest";
import { HURRIED, press, soon, textOf, useBrowser } from "./browser.ts";
import { inspect, SCREENSHOTS } from "./inspect.ts";
import { openShop } from "./shop.ts";
import { useSite } from "./site.ts";

const site = useSite({
  config: ({ folder }) => ({
    "remote.log.storage.url": pathToFileURL(join(folder, "store")).href,
    "remote.log.manager.task.interval.ms": 200,
    "log.retention.check.interval.ms": 500,
  }),
});
const open = useBrowser();

let closeShop: () => Promise<void>;
beforeAll(async () => {
  closeShop = await openShop(site);
});
afterAll(() => closeShop?.());

const VIEWS: { name: string; place: string; shows: string; buttons?: string[]; fillMs?: number }[] = [
  { name: "overview", place: "", shows: "canvas", fillMs: 32_000 },
  { name: "topics", place: "topics", shows: "td" },
  { name: "create", place: "topics", shows: "dialog", buttons: ["Create topic", "Add a setting"] },
  { name: "partitions", place: "topics/orders", shows: ".place" },
  { name: "settings", place: "topics/orders/settings", shows: "td" },
  { name: "records", place: "topics/orders/records", shows: "td" },
  { name: "record", place: "topics/orders/records?record=1-5000", shows: ".json-key" },
  { name: "produce", place: "topics/shipments/records", shows: "dialog", buttons: ["Produce"] },
  { name: "empty", place: "topics/shipments/records", shows: ".command" },
  { name: "groups", place: "groups", shows: "td", fillMs: 10_000 },
  { name: "group", place: "groups/billing", shows: "table[aria-label=Members]", fillMs: 10_000 },
  { name: "reset", place: "groups/nightly-export", shows: "dialog td", buttons: ["Reset offsets", "Preview"] },
  { name: "transactions", place: "transactions", shows: "td" },
];

it("draws what has left the disk in the remote tier alone", async () => {
  const page = await open(site.url("topics/orders"), HURRIED);
  const picture = page.getByRole("article", { name: "Partition 0" });
  const leftOf = async (part: string) => (await picture.locator(part).first().boundingBox())!.x;
  await soon(async () => (await leftOf(".local .segment")) - (await leftOf(".remote .segment"))).toBeGreaterThan(10);
  await textOf(page.locator(".figures")).toMatch(/Remote size\s+[\d.]+ MB/);
});

it.each(VIEWS)("$name", async ({ name, place, shows, buttons = [], fillMs = 0 }) => {
  const page = await open(site.url(place));
  for (const button of buttons) await press(page, button);
  await page.locator(shows).first().waitFor();
  if (SCREENSHOTS) await page.waitForTimeout(fillMs);
  await inspect(page, name);
});

it("with a broker down", async () => {
  await site.kill(2);
  const page = await open(site.url(), HURRIED);
  await page.getByText("Down", { exact: true }).waitFor({ state: "attached" });
  await inspect(page, "overview-down");
  await page.goto(site.url("topics/orders"));
  await page.getByText("2 of 3 in sync").first().waitFor();
  await inspect(page, "partitions-down");
});
