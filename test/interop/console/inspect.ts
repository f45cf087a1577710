import axe from "axe-core";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect } from "vitest";

export const SCREENSHOTS = process.env.TAILRACE_SCREENSHOTS;

const LOOKS = [
  ["wide", "light", 1360],
  ["wide", "dark", 1360],
  ["narrow", "dark", 390],
  ["narrow", "light", 390],
] as const;

/** The page fits its window and passes axe's rules of accessibility, wide and narrow, light and dark. */
export async function inspect(page: Page, name: string) {
  await page.evaluate(axe.source);
  for (const [size, colorScheme, width] of LOOKS) {
    // Once for each width and once for each theme is enough to check.
    const isChecked = (size === "wide") === (colorScheme === "light");
    if (!isChecked && !SCREENSHOTS) continue;
    await page.setViewportSize({ width, height: 860 });
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
    const fullPage = (await page.getByRole("dialog").count()) === 0;
    if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${name}-${size}-${colorScheme}.png`), fullPage });
    expect.soft(await page.evaluate("document.documentElement.scrollWidth"), size).toBeLessThanOrEqual(width);
    if (!isChecked) continue;
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
    expect
      .soft(violations.flatMap(({ id, nodes }) => nodes.slice(0, 3).map((node) => `${id}: ${node.html}`)))
      .toEqual([]);
  }
}
