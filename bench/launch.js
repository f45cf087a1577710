// Bundles the benchmark, since Node 20 does not run TypeScript, and runs it. Use it through `npm run bench`.
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const bundle = new URL("../.cache/bench/main.mjs", import.meta.url);
await build({
  entryPoints: [fileURLToPath(new URL("main.ts", import.meta.url))],
  outfile: fileURLToPath(bundle),
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
  sourcemap: "inline",
  logLevel: "warning",
});
process.setSourceMapsEnabled(true);
await import(bundle.href);
