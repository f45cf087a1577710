// Pages under docs/ whose tables come from the code. `npx vitest run <test> -u` rewrites them.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { REPO_ROOT } from "./child.ts";

export function table(head: string[], rows: string[][]): string {
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

/** Each section lies between `<!-- generated: name -->` and `<!-- end -->`. */
export async function expectPageToHold(file: string, sections: Record<string, string>): Promise<void> {
  const path = join(REPO_ROOT, "docs", file);
  let page = readFileSync(path, "utf8");
  for (const [name, text] of Object.entries(sections)) {
    const section = new RegExp(`(?<=<!-- generated: ${name} -->\n)[^]*?(?=<!-- end -->)`);
    expect(page).toMatch(section);
    page = page.replace(section, () => `\n${text}\n\n`);
  }
  await expect(page).toMatchFileSnapshot(path);
}
