import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** Bundles a TypeScript program into .cache/<name>, since Node 20 cannot run it as it is, and runs it. */
export async function runBundled(entry, name) {
  const bundle = new URL(`../.cache/${name}/main.mjs`, import.meta.url);
  await build({
    entryPoints: [fileURLToPath(entry)],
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
}
