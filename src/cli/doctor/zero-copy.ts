import fs from "node:fs";
import { messageOf } from "../../base/errors.ts";
import { usesTls } from "../../config/listener-syntax.ts";
import type { StaticConfig } from "../../config/static-config.ts";
import { systemCalls } from "../../host/system-calls.ts";
import type { Finding } from "./finding.ts";

const check = "sendfile";
const why =
  "Without sendfile, every fetched byte is copied twice, which more than doubles the processor time of a fetch.";

/** Makes the call as a broker would, so that a missing library or a sandbox that forbids it shows. */
export function zeroCopy({ broker, listeners }: StaticConfig): Finding {
  if (!broker["socket.sendfile.enable"]) {
    const fix = ["tailrace start --override socket.sendfile.enable=true"];
    return { check, level: "advice", found: "socket.sendfile.enable is false.", why, fix };
  }
  try {
    const calls = systemCalls();
    if (calls === undefined)
      return { check, level: "unknown", found: "sendfile is used only on Linux, on x64 and arm64.", why };
    const [from, to] = [fs.openSync(process.execPath, "r"), fs.openSync("/dev/null", "w")];
    const sentBytes = calls.sendFile(to, from, 0, 1);
    for (const fd of [from, to]) fs.closeSync(fd);
    if (sentBytes !== 1) {
      const fix = ["grep Seccomp /proc/self/status  # 2 is a filter, which must allow sendfile"];
      return { check, level: "advice", found: "The kernel refuses sendfile.", why, fix };
    }
  } catch (error) {
    const found = `The library that calls sendfile does not load (${messageOf(error).split("\n")[0]}).`;
    return {
      check,
      level: "problem",
      found,
      why: "The broker needs it to serve fetches.",
      fix: ["npm install --include=optional"],
    };
  }
  const encrypted = listeners.filter(({ protocol }) => usesTls(protocol)).map(({ name }) => name);
  if (encrypted.length === listeners.length)
    return { check, level: "ok", found: "sendfile is not in use: every listener has TLS." };
  const except = encrypted.length > 0 ? `, except on ${encrypted.join(" and ")}, with TLS` : "";
  return { check, level: "ok", found: `sendfile is in use for large fetches${except}.` };
}
