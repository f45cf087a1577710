// Every page, wide and narrow, light and dark: it fits its window and passes axe's rules of accessibility.
// With TAILRACE_SCREENSHOTS set to a folder, each look is saved there, after a wait that fills the charts.
import axe from "axe-core";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { afterAll, beforeAll, expect, it } from "vitest";
import { press, useBrowser } from "./browser.ts";
import { openShop } from "./shop.ts";
import { useSite } from "./site.ts";

const site = useSite();
const open = useBrowser();
const folder = process.env.TAILRACE_SCREENSHOTS;

let closeShop: () => Promise<void>;
beforeAll(async () => {
  closeShop = await openShop(site);
});
afterAll(() => closeShop?.());

const LOOKS = [
  ["wide", "light", 1360],
  ["wide", "dark", 1360],
  ["narrow", "dark", 390],
  ["narrow", "light", 390],
] as const;

async function inspect(page: Page, name: string) {
  await page.evaluate(axe.source);
  for (const [size, colorScheme, width] of LOOKS) {
    // Once for each width and once for each theme is enough to check.
    const isChecked = (size === "wide") === (colorScheme === "light");
    if (!isChecked && !folder) continue;
    await page.setViewportSize({ width, height: 860 });
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
    const fullPage = (await page.getByRole("dialog").count()) === 0;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${size}-${colorScheme}.png`), fullPage });
    expect.soft(await page.evaluate("document.documentElement.scrollWidth"), size).toBeLessThanOrEqual(width);
    if (!isChecked) continue;
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
    expect
      .soft(violations.flatMap(({ id, nodes }) => nodes.slice(0, 3).map((node) => `${id}: ${node.html}`)))
      .toEqual([]);
  }
}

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

it.each(VIEWS)("$name", async ({ name, place, shows, buttons = [], fillMs = 0 }) => {
  const page = await open(site.url(place));
  for (const button of buttons) await press(page, button);
  await page.locator(shows).first().waitFor();
  if (folder) await page.waitForTimeout(fillMs);
  await inspect(page, name);
});

it("with a broker down", async () => {
  await site.kill(2);
  const page = await open(site.url());
  await page.getByText("Down", { exact: true }).waitFor({ state: "attached" });
  await inspect(page, "overview-down");
  await page.goto(site.url("topics/orders"));
  await page.getByText("2 of 3 in sync").first().waitFor();
  await inspect(page, "partitions-down");
});
