// What src/host/socket.ts asks of the kernel, as Linux reports it.
import { createRequire } from "node:module";
import { expect, onTestFinished, test, vi } from "vitest";
import { KIB } from "../../src/base/bytes.ts";
import { hasSystemCalls, systemCalls } from "../../src/host/system-calls.ts";
import { read } from "../support/records.ts";
import { embedded, fill } from "./rig.ts";

const SOL_SOCKET = 1;
const SO_SNDBUF = 7;
const SO_RCVBUF = 8;

function watch<Name extends "sendFile" | "setSocketOption">(name: Name) {
  const spy = vi.spyOn(systemCalls()!, name as "sendFile");
  onTestFinished(() => spy.mockRestore());
  return spy;
}

test.runIf(hasSystemCalls).each([true, false])(
  "socket.sendfile.enable=%s decides how records go",
  async (isEnabled) => {
    const sendFile = watch("sendFile");
    const { client } = await embedded({ config: { "socket.sendfile.enable": isEnabled } });
    await fill(client, "t", 2);
    const { records } = await read(client, "t");
    const sentBytes = sendFile.mock.results.reduce((sum, { value }) => sum + Math.max(0, value), 0);
    if (isEnabled) expect(sentBytes).toBeGreaterThan(0.8 * records!.length);
    else expect(sendFile).not.toHaveBeenCalled();
  },
);

test.runIf(hasSystemCalls)("the buffer settings reach the socket, and by default the kernel decides", async () => {
  const setOption = watch("setSocketOption");
  await embedded();
  expect(setOption).not.toHaveBeenCalled();
  await embedded({ config: { "socket.send.buffer.bytes": 20 * KIB, "socket.receive.buffer.bytes": 30 * KIB } });
  const libc = createRequire(import.meta.url)("koffi").load(null);
  const getsockopt = libc.func("int getsockopt(int, int, int, void *, void *)");
  const sizes = [SO_SNDBUF, SO_RCVBUF].map((option) => {
    const value = Int32Array.of(0);
    getsockopt(setOption.mock.calls[0][0], SOL_SOCKET, option, value, Uint32Array.of(4));
    return value[0];
  });
  // Linux doubles them, for its own bookkeeping.
  expect(sizes).toEqual([40 * KIB, 60 * KIB]);
});
