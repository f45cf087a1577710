// Rolldown keeps each module's constants `const`, so that V8 compiles their values into hot loops. esbuild would make
// them `var`. What the source imports only on first use becomes a file of its own, which a start need not parse.
import { writeFileSync } from "node:fs";
import { build } from "rolldown";
import { inlineParts } from "./inline-parts.js";

const EXTENSIONS = { cjs: "cjs", esm: "js" };

function bundle(name, input, format, { folder = "", plugins = [] } = {}) {
  const extension = EXTENSIONS[format];
  return build({
    input,
    plugins,
    platform: "node",
    external: (id) => !/^[./]/.test(id) && id !== input,
    transform: { target: "node20.19" },
    preserveEntrySignatures: "allow-extension",
    output: {
      format,
      dir: "dist",
      entryFileNames: `${folder}${name}.${extension}`,
      chunkFileNames: `parts/${name}/[name].${extension}`,
      comments: false,
      strict: true,
      charset: "ascii",
    },
  });
}

/** A bundle also exports all that its parts borrow from it, so users get a file that passes on only the source's names. */
async function library(name, format) {
  let names;
  const listing = {
    name: "listing",
    buildEnd() {
      const modules = Array.from(this.getModuleIds(), (id) => this.getModuleInfo(id));
      names = modules.find((module) => module?.isEntry).exports;
    },
  };
  const folder = `parts/${name}/`;
  await bundle(name, `src/${name}.ts`, format, {
    folder,
    plugins: format === "cjs" ? [listing, inlineParts] : [listing],
  });
  const file = `${name}.${EXTENSIONS[format]}`;
  const lines =
    format === "cjs"
      ? [`const bundle = require("./${folder}${file}");`, ...names.map((it) => `exports.${it} = bundle.${it};`)]
      : [`export { ${names.join(", ")} } from "./${folder}${file}";`];
  writeFileSync(`dist/${file}`, `${lines.join("\n")}\n`);
}

/** CommonJS starts the server sooner and in less memory, and serves test runners such as Jest. */
export function buildServer() {
  return Promise.all([
    ...["index", "client"].flatMap((name) => ["esm", "cjs"].map((format) => library(name, format))),
    bundle("worker", "src/host/worker.ts", "esm"),
    bundle("cli", "src/cli/main.ts", "cjs"),
    bundle("broker", "src/cli/start-command.ts", "cjs"),
    bundle("server-commands", "src/cli/server-commands.ts", "cjs"),
    bundle("client-commands", "src/cli/client/commands.ts", "cjs"),
    bundle("doctor", "src/cli/doctor/command.ts", "cjs"),
  ]);
}
