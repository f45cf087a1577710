// Bundles src/ into dist/ and writes the type declarations. Run it through `npm run build`.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { build } from "esbuild";

const common = { bundle: true, platform: "node", target: "node20.19", packages: "external", logLevel: "warning" };

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  build({
    ...common,
    entryPoints: { cli: "src/cli/main.ts", index: "src/index.ts", worker: "src/host/worker.ts" },
    format: "esm",
    splitting: true,
    outdir: "dist",
  }),
  // For test runners such as Jest, whose `require` cannot load an ES module.
  build({
    ...common,
    entryPoints: ["src/index.ts"],
    format: "cjs",
    define: { "import.meta.url": "__filename" },
    outfile: "dist/index.cjs",
  }),
]);
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--emitDeclarationOnly", "--noCheck"], {
  stdio: "inherit",
});
