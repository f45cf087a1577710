// Chromium from PATH, and pages that fail their test on any error or any request to another place.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

const PATIENCE_MS = 40_000;
/** A test that waits for news need not sit out the seconds between a page's polls. */
const HURRY = "{ const real = setTimeout; setTimeout = (run, ms) => real(run, ms >= 2000 ? ms / 8 : ms); }";
export const HURRIED = { isHurried: true };

export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    const executablePath = process.env
      .PATH!.split(delimiter)
      .map((folder) => join(folder, "chromium"))
      .find(existsSync);
    if (executablePath === undefined) throw new Error("These tests need chromium on PATH.");
    const args = [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ];
    browser = await chromium.launch({ executablePath, args });
  });
  afterAll(() => browser?.close());

  return async function open(
    url: string,
    { isHurried, ...options }: BrowserContextOptions & { isHurried?: boolean } = {},
  ): Promise<Page> {
    const context = await browser.newContext({ viewport: { width: 1360, height: 900 }, ...options });
    context.setDefaultTimeout(PATIENCE_MS);
    if (isHurried) await context.addInitScript(HURRY);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    // Refusals and outages are logged as failures to load.
    page.on(
      "console",
      (it) => it.type() === "error" && !it.text().startsWith("Failed to load") && faults.push(it.text()),
    );
    page.on("request", (it) => new URL(it.url()).origin === new URL(url).origin || faults.push(it.url()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

/** Asks until the matcher that follows is content. */
export const soon = <T>(read: () => T | Promise<T>) => expect.poll(read, { timeout: PATIENCE_MS, interval: 100 });

export const textOf = (locator: Locator) => soon(() => locator.innerText());

/** Each row of a table's body, as the texts of its cells. */
export function rowsOf(page: Page, name: string): Promise<string[][]> {
  return page
    .locator(`table[aria-label="${name}"] tbody tr`)
    .evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent.trim())));
}

export const press = (within: Page | Locator, name: string) =>
  within.getByRole("button", { name, exact: true }).click();
export const follow = (within: Page | Locator, name: string) => within.getByRole("link", { name, exact: true }).click();
export const field = (within: Page | Locator, label: string) => within.getByLabel(label, { exact: true });
