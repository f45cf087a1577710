// Bundles src/ and console/ into dist/ and writes the type declarations. Run it through `npm run build`.
import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { buildBroker } from "./build-broker.js";
import { buildConsole } from "./build-console.js";

const common = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  packages: "external",
  outdir: "dist",
  logLevel: "warning",
};
// CommonJS starts the server sooner and in less memory, and serves test runners such as Jest.
const commonJs = { ...common, format: "cjs", define: { "import.meta.url": "__filename" } };

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  buildConsole(),
  build({
    ...common,
    entryPoints: { index: "src/index.ts", client: "src/client.ts", worker: "src/host/worker.ts" },
    format: "esm",
  }),
  buildBroker(commonJs),
  build({
    ...commonJs,
    entryPoints: {
      cli: "src/cli/main.ts",
      "server-commands": "src/cli/server-commands.ts",
      doctor: "src/cli/doctor/command.ts",
      "client-commands": "src/cli/client/commands.ts",
      index: "src/index.ts",
      client: "src/client.ts",
    },
    outExtension: { ".js": ".cjs" },
  }),
]);
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--emitDeclarationOnly", "--noCheck"], {
  stdio: "inherit",
});
// TypeScript lets both kinds of module import CommonJS declarations, but under `node16` only one kind those of ESM.
writeFileSync("dist/types/package.json", '{ "type": "commonjs" }\n');
