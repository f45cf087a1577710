import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { delay } from "../base/clock.ts";
import { StartError, systemCode } from "../base/errors.ts";
import { only } from "../base/key-value.ts";
import { realClock } from "../host/clock.ts";
import { openEtcd } from "../host/etcd/etcd.ts";
import { ChildServer } from "./child-server.ts";
import { freePorts } from "./free-ports.ts";

const POLL_MS = 50;
const NOT_INSTALLED = `etcd is not on the PATH. Install version 3.4 or later:
  Debian, Ubuntu   sudo apt-get install etcd-server
  macOS            brew install etcd
  Elsewhere        https://github.com/etcd-io/etcd/releases`;

/** One etcd member on free loopback ports, with its data and its log in a folder. */
export class LocalEtcd {
  readonly url: string;
  readonly server: ChildServer;
  readonly logPath: string;

  static async start(folder: string): Promise<LocalEtcd> {
    const [url, peerUrl] = (await freePorts(2)).map((port) => `http://127.0.0.1:${port}`);
    return new LocalEtcd(folder, url!, peerUrl!);
  }

  private constructor(folder: string, url: string, peerUrl: string) {
    const command = [
      "etcd",
      "--name=tailrace",
      `--data-dir=${join(folder, "etcd")}`,
      `--listen-client-urls=${url}`,
      `--advertise-client-urls=${url}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=tailrace=${peerUrl}`,
    ];
    // The user's ETCD_* variables are meant for another etcd, and it refuses those that a flag repeats.
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("ETCD_")));
    if (process.arch === "arm64") env["ETCD_UNSUPPORTED_ARCH"] = "arm64";
    this.url = url;
    this.logPath = join(folder, "etcd.log");
    // A log that cannot be written is no reason to stop.
    const log = createWriteStream(this.logPath).on("error", () => {});
    this.server = new ChildServer("etcd", command, env, (line) => log.write(`${line}\n`));
  }

  /** Resolves once it answers, or at the signal. Throws `StartError` if it ends first. */
  async ready(signal: AbortSignal): Promise<void> {
    const access = { endpoints: [this.url], caFile: null, certificateFile: null, keyFile: null, user: undefined };
    const store = await openEtcd(access);
    const answers = (): Promise<boolean> => store.read([only("/")]).then(Boolean, () => false);
    while (!signal.aborted && !this.server.hasEnded && !(await answers())) {
      await delay(realClock, POLL_MS);
    }
    store.close();
    if (!this.server.hasEnded) return;
    const cause = await this.server.ended;
    const message = `etcd did not start (${cause?.message ?? "exit code 0"}); see ${this.logPath}.`;
    throw new StartError("STORE_UNUSABLE", systemCode(cause) === "ENOENT" ? NOT_INSTALLED : message, { cause });
  }
}
