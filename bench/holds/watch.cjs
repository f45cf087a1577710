// Preloaded into a broker. It times the gaps between the ticks of a 1 ms timer, and tells whoever connects the longest
// since the last connection: by the clock, and less the time in which the thread was ready but had no core.
const { openSync, readSync } = require("node:fs");
const { createServer } = require("node:net");
const { isMainThread } = require("node:worker_threads");

if (isMainThread) {
  const schedstat = openSync("/proc/thread-self/schedstat", "r");
  const text = Buffer.alloc(64);
  const waitedMs = () => Number(text.latin1Slice(0, readSync(schedstat, text, 0, text.length, 0)).split(" ")[1]) / 1e6;

  let longest = { holdMs: 0, clockMs: 0 };
  let last;
  const tick = () => {
    const now = { atMs: performance.now(), waitedMs: waitedMs() };
    const clockMs = now.atMs - (last ?? now).atMs;
    longest.clockMs = Math.max(longest.clockMs, clockMs);
    longest.holdMs = Math.max(longest.holdMs, clockMs - (now.waitedMs - (last ?? now).waitedMs));
    last = now;
  };
  setInterval(tick, 1).unref();

  const server = createServer((socket) => {
    tick();
    socket.end(JSON.stringify(longest));
    longest = { holdMs: 0, clockMs: 0 };
  });
  server.listen(`\0tailrace-holds-${process.pid}`).unref();
}
