// Each example of the client's guide is type-checked, and run as a program of its own against a fresh broker.
import { transformSync } from "esbuild";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import * as exported from "../../src/client.ts";
import { startBroker } from "../../src/index.ts";
import { REPO_ROOT, run } from "../support/child.ts";

/** An example's loop may have no end, so its client is closed once no batch has been stored for a while. */
const CLOSE_WHEN_IDLE = `
import { subscribe as onChannel } from "node:diagnostics_channel";
const idle = setTimeout(() => client.close(), 3000).unref();
onChannel("tailrace:producer:batch", () => idle.refresh());
`;

/** The guide declares `client`, and imports the serializers, only in its first example. */
function completed(code: string): string {
  const imported = /import \{(.*)\} from "tailrace\/client"/.exec(code)?.[1].match(/\w+/g) ?? [];
  const missing = Object.keys(exported).filter((name) => !imported.includes(name));
  return [
    `import { ${missing.join(", ")} } from "tailrace/client";`,
    /const client\b/.test(code) ? "" : 'const client = new Client({ bootstrap: "localhost:9092" });',
    code.includes(".consumer(") ? CLOSE_WHEN_IDLE : "",
    code,
  ].join("\n");
}

const guide = readFileSync(join(REPO_ROOT, "docs/client.md"), "utf8");
const examples = [...guide.matchAll(/^```ts\n([^]*?)^```$/gm)].map((match) => ({
  line: guide.slice(0, match.index).split("\n").length,
  code: completed(match[1]),
}));

let project: string;
beforeAll(() => {
  project = mkdtempSync(join(tmpdir(), "tailrace-guide-"));
  mkdirSync(join(project, "node_modules"));
  symlinkSync(REPO_ROOT, join(project, "node_modules/tailrace"));
  symlinkSync(join(REPO_ROOT, "node_modules/@types"), join(project, "node_modules/@types"));
});
afterAll(() => rmSync(project, { recursive: true }));

it("has examples that pass the type checker", async () => {
  expect(examples.length).toBeGreaterThan(3);
  for (const { line, code } of examples) writeFileSync(join(project, `line-${line}.mts`), code);
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: "nodenext",
    target: "es2023",
    types: ["node"],
    skipLibCheck: true,
  };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  await run(process.execPath, [join(REPO_ROOT, "node_modules/typescript/bin/tsc"), "-p", project]);
});

it.each(examples)("runs the example at line $line", async ({ line, code }) => {
  const broker = await startBroker();
  try {
    const client = new exported.Client({ bootstrap: broker.bootstrap });
    await client.admin.createTopics([{ name: "orders", partitions: 2 }]);
    const orders = ["ada", "bob", "eve"].map((key, total) => ({
      topic: "orders",
      key,
      value: JSON.stringify({ total }),
    }));
    await client.producer().send(orders);
    await client.close();

    const file = join(project, `line-${line}.mjs`);
    writeFileSync(file, transformSync(code.replaceAll("localhost:9092", broker.bootstrap), { loader: "ts" }).code);
    expect(await run(process.execPath, [file], { timeoutMs: 50_000 })).toMatchObject({ code: 0, stderr: "" });
  } finally {
    await broker.stop();
  }
});
