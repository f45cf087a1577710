// Bundles src/ and console/ into dist/ and writes the type declarations. Run it through `npm run build`.
import { execFileSync } from "node:child_process";
import { chmodSync, rmSync, writeFileSync } from "node:fs";
import { buildConsole } from "./build-console.js";
import { buildServer } from "./build-server.js";
import { precompile } from "./precompile.js";

rmSync("dist", { recursive: true, force: true });
await Promise.all([buildConsole(), buildServer()]);
chmodSync("dist/cli.cjs", 0o755);
precompile("dist/parts/broker/start.cjs");
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--emitDeclarationOnly", "--noCheck"], {
  stdio: "inherit",
});
// TypeScript lets both kinds of module import CommonJS declarations, but under `node16` only one kind those of ESM.
writeFileSync("dist/types/package.json", '{ "type": "commonjs" }\n');
