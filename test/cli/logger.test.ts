import { expect, test } from "vitest";
import { asText } from "../../src/cli/logger.ts";

test("a terminal gets local time, level and message", () => {
  const time = new Date(2030, 0, 1, 9, 5, 7).toISOString();
  expect(asText(JSON.stringify({ level: "warn", time, msg: "The disk is full." }))).toBe(
    "09:05:07 WARN  The disk is full.\n",
  );
});
