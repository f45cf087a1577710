// The built package, in processes of its own.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as client from "../../src/client.ts";
import * as server from "../../src/index.ts";
import { REPO_ROOT, run } from "../support/child.ts";
import { valuesOf } from "./producer/support.ts";
import { useBroker } from "./rig/brokers.ts";

const site = useBroker();

const LOADERS = {
  module: 'import { Client } from "tailrace/client";',
  commonjs: 'const { Client } = require("tailrace/client");',
};

function runScript(type: keyof typeof LOADERS, script: string) {
  const source = `${LOADERS[type]} const client = new Client({ bootstrap: "${site.bootstrap}" }); ${script}`;
  const options = { cwd: REPO_ROOT, timeoutMs: 30_000, allowFailure: true };
  return run(process.execPath, [`--input-type=${type}`, "--eval", source], options);
}

test.each(["client.js", "client.cjs"])("%s holds none of the server", (name) => {
  const bundle = readFileSync(join(REPO_ROOT, "dist/parts/client", name), "utf8");
  const sources = Array.from(bundle.matchAll(/^\/\/ src\/(\S+)$/gm), ([, path]) => path);
  expect(sources).toContain("client/producer/producer.ts");
  const allowed = [
    /^(client\.ts|(base|protocol|client)\/)/,
    /^host\/(tls\/|(client-host|client-properties|clock|connect|socket|system-calls|web)\.ts)/,
    /^config\/(listener-syntax|properties|setting|tls-access|tls-settings|value-types)\.ts/,
    /^security\/(tls\/(?!keeper|server)|sasl\/(jaas|login-settings|mechanisms|scram)\.ts)/,
  ];
  expect(sources.filter((path) => !allowed.some((pattern) => pattern.test(path)))).toEqual([]);
});

test.each([
  ["tailrace", server],
  ["tailrace/client", client],
])("%s exports what its source does, and no internals", async (name, source) => {
  const script = `import("${name}").then((it) => console.log(JSON.stringify([it, require("${name}")].map((all) => Object.keys(all).sort()))))`;
  const { stdout } = await run(process.execPath, ["--input-type=commonjs", "--eval", script], { cwd: REPO_ROOT });
  const names = Object.keys(source).sort();
  expect(JSON.parse(stdout)).toEqual([names, names]);
});

test("TLS loads no second copy of the package after the module cache is cleared, as Jest can do", async () => {
  const script = `
    const { startBroker } = require("tailrace");
    const own = () => Object.keys(require.cache).filter((path) => path.startsWith(require("node:path").resolve("dist")));
    for (const path of own()) delete require.cache[path];
    const config = { listeners: "SSL://127.0.0.1:0", "ssl.keystore.location": "missing.pem" };
    startBroker({ config }).catch((error) => console.log(own(), error.message));`;
  expect((await runScript("commonjs", script)).stdout).toMatch(/^\[\] .*missing\.pem/);
});

test.each(["module", "commonjs"] as const)("a %s script with no close stores its records, then exits", async (type) => {
  const topic = await site.createTopic();
  const script = `
    const producer = client.producer({ lingerMs: 50 });
    const send = (value) => producer.send({ topic: "${topic}", value });
    send("a").then(() => setTimeout(send, 100, "b"));`;
  expect(await runScript(type, script)).toMatchObject({ code: 0, stderr: "" });
  expect(await valuesOf(site, topic)).toEqual(["a", "b"]);
});

test("a failed send that nobody awaits ends the process with its error", async () => {
  const topic = await site.createTopic({ configs: { "max.message.bytes": "100" } });
  const script = `client.producer().send({ topic: "${topic}", value: "x".repeat(200) });`;
  expect(await runScript("module", script)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("MESSAGE_TOO_LARGE"),
  });
});
