// Makes a clone runnable: installs the locked packages and builds, each only if its inputs changed.
// It runs before anything is installed, so it uses Node's own modules alone.
import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

function digest(paths) {
  const hash = createHash("sha256");
  for (const path of paths) if (statSync(path).isFile()) hash.update(path).update(readFileSync(path));
  return hash.digest("hex");
}

async function whenChanged(stampPath, inputs, force, step) {
  const stamp = digest(inputs);
  if (!force && existsSync(stampPath) && readFileSync(stampPath, "utf8") === stamp) return;
  await step();
  writeFileSync(stampPath, stamp);
}

await whenChanged("node_modules/.tailrace-stamp", ["package-lock.json"], false, () => {
  // As the `prepare` step of an install, npm has just put the packages in place.
  if (["install", "ci"].includes(process.env.npm_command) && existsSync("node_modules/esbuild")) return;
  // The flags undo what an outer `npm install --global` or `npm pack --dry-run` passes down.
  execSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund --no-global --no-dry-run", {
    stdio: ["ignore", process.stderr, process.stderr],
  });
});

const sources = ["src", "console", "scripts"].flatMap((folder) =>
  readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
);
await whenChanged(
  "dist/.stamp",
  [...sources.sort((a, b) => (a < b ? -1 : 1)), "package.json", "package-lock.json", "tsconfig.json"],
  process.argv.includes("--force"),
  () => import("./build.js"),
);
