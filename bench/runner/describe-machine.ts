import { closeSync, fdatasyncSync, openSync, readdirSync, writeSync } from "node:fs";
import { availableParallelism, cpus, release, totalmem } from "node:os";
import { join } from "node:path";
import { GIB, KIB } from "../../src/base/bytes.ts";
import { REPO_ROOT, run } from "../../test/support/child.ts";
import { kafkaJars } from "../../test/support/kafka.ts";
import type { Options } from "./options.ts";
import { median } from "./statistics.ts";

/** The hardware, versions and options that a reader needs in order to judge the figures. */
export async function describeMachine(directory: string, options: Options): Promise<Record<string, string>> {
  const fileSystem = (await run("df", ["--output=fstype", directory])).stdout.trim().split("\n").at(-1);
  const memoryGib = Math.round(totalmem() / GIB);
  return {
    Machine: `${availableParallelism()} cores (${cpus()[0]?.model}, ${process.arch}), ${memoryGib} GiB, Linux ${release()}`,
    Disk: `${fileSystem}; a 4 KiB append and its fdatasync take ${Math.round(syncMs(directory) * 1000)} µs`,
    ...(options.brokers.includes("tailrace") && { Tailrace: await describeTailrace(options) }),
    ...(options.brokers.includes("kafka") && { Kafka: await describeKafka() }),
    Runs: `medians of ${options.runs}, with \`--seconds ${options.seconds} --warmup ${options.warmup}\``,
  };
}

async function describeTailrace({ nodeOption = [], override = {} }: Options): Promise<string> {
  const version = (await run(process.execPath, [join(REPO_ROOT, "dist/cli.cjs"), "--version"])).stdout.trim();
  const settings = Object.entries(override).map(([name, value]) => `${name}=${value}`);
  return [`${version} on Node ${process.versions.node}`, ...nodeOption, ...settings].join(", ");
}

async function describeKafka(): Promise<string> {
  const version = /kafka-clients-(\S+)\.jar/.exec(readdirSync(await kafkaJars()).join("\n"))![1];
  return `${version} on ${(await run("java", ["--version"])).stdout.split("\n")[0]}`;
}

function syncMs(directory: string): number {
  const fd = openSync(join(directory, "sync-probe"), "w");
  const page = Buffer.alloc(4 * KIB, 1);
  const samples = Array.from({ length: 100 }, () => {
    const startMs = performance.now();
    writeSync(fd, page);
    fdatasyncSync(fd);
    return performance.now() - startMs;
  });
  closeSync(fd);
  return median(samples);
}
