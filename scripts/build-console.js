import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

/** The packages that end up in the page, whose licences must go with it. */
const BUNDLED = ["preact", "uplot", "@fontsource-variable/inter"];

/** Bundles console/ into dist/console/. */
export async function buildConsole() {
  await build({
    entryPoints: ["console/main.tsx", "console/styles/style.css", "console/icon.svg"],
    outdir: "dist/console/assets",
    entryNames: "[name]",
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2023",
    loader: { ".svg": "copy", ".woff2": "file" },
    logLevel: "warning",
  });
  copyFileSync("console/index.html", "dist/console/index.html");
  const licences = BUNDLED.map((name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`);
  writeFileSync("dist/console/assets/licences.txt", licences.join("\n\n"));
}
