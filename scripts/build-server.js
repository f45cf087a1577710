// Rolldown keeps each module's constants `const`, so that V8 compiles their values into hot loops. esbuild would make
// them `var`. What the source imports only on first use becomes a file of its own, which a start need not parse.
import { build } from "rolldown";

function bundle(name, input, format) {
  const extension = format === "cjs" ? "cjs" : "js";
  return build({
    input,
    platform: "node",
    external: (id) => !/^[./]/.test(id) && id !== input,
    transform: { target: "node20.19" },
    preserveEntrySignatures: "allow-extension",
    output: {
      format,
      dir: "dist",
      entryFileNames: `${name}.${extension}`,
      chunkFileNames: `parts/${name}/[name].${extension}`,
      comments: false,
      strict: true,
      charset: "ascii",
    },
  });
}

/** CommonJS starts the server sooner and in less memory, and serves test runners such as Jest. */
export function buildServer() {
  return Promise.all([
    ...["index", "client"].flatMap((name) => ["esm", "cjs"].map((format) => bundle(name, `src/${name}.ts`, format))),
    bundle("worker", "src/host/worker.ts", "esm"),
    bundle("cli", "src/cli/main.ts", "cjs"),
    bundle("broker", "src/cli/start-command.ts", "cjs"),
    bundle("server-commands", "src/cli/server-commands.ts", "cjs"),
    bundle("client-commands", "src/cli/client/commands.ts", "cjs"),
    bundle("doctor", "src/cli/doctor/command.ts", "cjs"),
  ]);
}
