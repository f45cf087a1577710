// Uses a broker from the built package, and prints what it did to this process. It never calls `exit`.
import { once } from "node:events";
import { existsSync, readdirSync, readlinkSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { startBroker } from "tailrace";

/** Files and sockets. Node itself opens pipes and event descriptors as it needs them. */
function descriptors() {
  const paths = existsSync("/proc/self/fd") ? readdirSync("/proc/self/fd").map((fd) => `/proc/self/fd/${fd}`) : [];
  const targets = paths.filter((path) => existsSync(path)).map((path) => readlinkSync(path));
  return targets.filter((target) => target.startsWith("socket:") || target.startsWith(tmpdir()));
}

function state() {
  return {
    events: process.eventNames().filter((name) => /^(SIG|exit|beforeExit|un)/.test(String(name))),
    resources: process.getActiveResourcesInfo().filter((it) => !/Req|Pipe|Immediate/.test(it)),
    descriptors: descriptors(),
    files: readdirSync(tmpdir()),
  };
}

const before = state();
const broker = await startBroker();
const running = state();

const [host, port] = broker.bootstrap.split(":");
const socket = connect(Number(port), host);
for (const request of process.argv.slice(2)) {
  socket.write(Buffer.from(request, "base64"));
  await once(socket, "data");
}
const closed = once(socket.resume(), "close");
await broker.stop();
await closed;
await new Promise((resolve) => setImmediate(resolve));
console.log(JSON.stringify({ bootstrap: broker.bootstrap, before, running, after: state() }));
