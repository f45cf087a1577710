// To rewrite the tables in docs/compatibility.md: npx vitest run compatibility -u
import { test } from "vitest";
import { HANDLERS } from "../../src/api/handlers.ts";
import { differences } from "../interop/differential/differences.ts";
import { expectPageToHold, table } from "../support/generated-page.ts";

const apis = HANDLERS.map(({ api }) => api).sort((a, b) => a.key - b.key);
const range = (min: number, max: number) => (min === max ? `${min}` : `${min}-${max}`);

test("the compatibility page is up to date", () =>
  expectPageToHold("compatibility.md", {
    apis: table(
      ["Key", "API", "Versions"],
      apis.map(({ key, name, minVersion, maxVersion }) => [`${key}`, name, range(minVersion, maxVersion)]),
    ),
    differences: table(
      ["Difference", "Why"],
      differences.map(({ what, why }) => [what, why]),
    ),
  }));
