import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { locate } from "../../src/cli/doctor/data-directory.ts";
import { judgeDisk } from "../../src/cli/doctor/disk-speed.ts";
import { shellWord } from "../../src/cli/doctor/finding.ts";
import { descriptors, dirtyPages, socketBuffers, swappiness } from "../../src/cli/doctor/kernel.ts";
import { mountOf } from "../../src/cli/doctor/machine.ts";
import { fileSystem, freeSpace, readAhead } from "../../src/cli/doctor/storage.ts";
import { freePorts } from "../../src/cli/free-ports.ts";
import { loadConfig } from "../../src/config/load.ts";
import { realDisk } from "../../src/host/disk.ts";
import { hasSystemCalls } from "../../src/host/system-calls.ts";
import { startBroker, startCluster } from "../../src/index.ts";
import { spawnBroker } from "../support/broker-process.ts";
import { Child } from "../support/child.ts";
import { CLI } from "../support/stored-log.ts";

const machineWith = (files) => ({ text: (path) => files[path], holdersOf: () => [] });
const settingsWith = (overrides = {}) => loadConfig({ overrides }).broker;
const levelsOf = (findings) => Object.fromEntries(findings.map(({ check, level }) => [check, level]));

function folder() {
  const path = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "tailrace-")));
  onTestFinished(() => fs.rmSync(path, { recursive: true }));
  return path;
}

async function doctor(...args) {
  const child = new Child(process.execPath, [CLI, "doctor", ...args]);
  const { code } = await child.exited;
  const report = args.includes("--json") ? JSON.parse(child.stdout) : undefined;
  const of = (check) => report.findings.filter((finding) => finding.check === check);
  return { code, stdout: child.stdout, stderr: child.stderr, report, of };
}

describe("the checks", () => {
  const all = (machine, settings = settingsWith()) => [
    descriptors(machine, settings, undefined),
    swappiness(machine),
    ...dirtyPages(machine),
    ...socketBuffers(machine, settings),
    ...fileSystem("/data/x", mountOf(machine, "/data/x")),
    readAhead(machine, mountOf(machine, "/data/x")),
  ];
  const tuned = {
    "/proc/self/limits": "Max processes  10  10  processes\nMax open files   524288   524288   files\n",
    "/proc/sys/vm/swappiness": "1\n",
    "/proc/swaps": "Filename Type Size Used Priority\n/swap file 100 0 -2\n",
    "/proc/sys/vm/dirty_background_ratio": "5\n",
    "/proc/sys/vm/dirty_ratio": "0\n",
    "/proc/sys/vm/dirty_bytes": "4000000000\n",
    "/proc/sys/net/ipv4/tcp_rmem": "4096\t131072\t6291456\n",
    "/proc/sys/net/ipv4/tcp_wmem": "4096\t16384\t4194304\n",
    "/proc/sys/net/core/rmem_max": "212992\n",
    "/proc/self/mountinfo":
      "1 0 8:1 / / rw,relatime - ext4 /dev/a rw\n2 1 8:17 / /data rw,noatime shared:1 - xfs /dev/b rw\n",
    "/sys/dev/block/8:17/../queue/read_ahead_kb": "4096\n",
  };

  test("a tuned machine gets no advice, and one that tells nothing gets no verdict", () => {
    expect(new Set(all(machineWith(tuned)).map(({ level }) => level))).toEqual(new Set(["ok"]));
    expect(new Set(all(machineWith({})).map(({ level }) => level))).toEqual(new Set(["unknown"]));
  });

  test.each([
    ["/proc/self/limits", "Max open files 1024 1024 files", "descriptors", "advice", "prlimit"],
    ["/proc/self/limits", "Max open files 256 256 files", "descriptors", "problem", "prlimit"],
    ["/proc/sys/vm/swappiness", "60", "swappiness", "advice", "sysctl -w vm.swappiness=1"],
    ["/proc/sys/vm/dirty_background_ratio", "30", "dirty-background-ratio", "advice", "vm.dirty_background_ratio=5"],
    ["/proc/sys/vm/dirty_bytes", "0", "dirty-ratio", "advice", "vm.dirty_ratio=40"],
    ["/proc/sys/net/ipv4/tcp_wmem", "4096 16384 65536", "wmem", "advice", "-w 'net.ipv4.tcp_wmem=4096 "],
    ["/sys/dev/block/8:17/../queue/read_ahead_kb", "128", "read-ahead", "advice", "tee /sys/dev/block/8:17/../queue/"],
    ["/proc/self/mountinfo", "2 1 8:17 / /data rw,relatime - xfs b rw", "noatime", "advice", "remount,noatime /data"],
    ["/proc/self/mountinfo", "2 1 8:17 / /data rw,noatime - tmpfs b rw", "file-system", "problem", "findmnt"],
    ["/proc/self/mountinfo", "2 1 8:17 / /data rw,noatime - nfs4 b rw", "file-system", "advice", "findmnt"],
    [
      "/proc/self/mountinfo",
      "2 1 8:17 / /data rw,noatime - ext4 b rw,nobarrier",
      "barriers",
      "problem",
      "remount,barrier",
    ],
    ["/proc/self/mountinfo", "2 1 8:17 / /data ro,noatime - ext4 b ro", "read-only", "problem", "remount,rw"],
  ])("%s as %j is the one finding, with its reason and its fix", (path, text, check, level, command) => {
    const found = all(machineWith({ ...tuned, [path]: text })).filter((finding) => finding.level !== "ok");
    expect(found).toMatchObject([{ check, level, why: expect.any(String), fix: [expect.stringContaining(command)] }]);
  });

  test("swappiness does not matter without swap", () => {
    const machine = machineWith({ "/proc/sys/vm/swappiness": "60", "/proc/swaps": "Filename Type\n" });
    expect(swappiness(machine).level).toBe("ok");
  });

  test("a buffer size that the kernel would cut is reported", () => {
    const [receiving] = socketBuffers(machineWith(tuned), settingsWith({ "socket.receive.buffer.bytes": 1_048_576 }));
    expect(receiving).toMatchObject({ level: "advice", fix: [expect.stringContaining("net.core.rmem_max=1048576")] });
  });

  test("the mount is the last and deepest that holds the path, whatever its name", () => {
    const points = ["/", "/my\\040disk", "/my\\040disk", "/my\\040disk/data2"];
    const mountinfo = points.map((point, index) => `1 0 8:${index} / ${point} rw - ext4 a rw`).join("\n");
    const mount = mountOf(machineWith({ "/proc/self/mountinfo": mountinfo }), "/my disk/data");
    expect(mount).toMatchObject({ device: "8:2", point: "/my disk" });
    expect(fileSystem("/my disk/data", mount).at(-1).fix[0]).toContain("noatime '/my disk'");
  });

  test.skipIf(process.platform === "win32")("a path stays one word of a command", () => {
    const path = '/it\'s $(a) `b`; "c" *';
    expect(execFileSync("sh", ["-c", `printf %s ${shellWord(path)}`], { encoding: "utf8" })).toBe(path);
  });

  test("space and sync time are judged by their limits", () => {
    const levelAt = (freeBytes) =>
      freeSpace("/d", { totalBytes: 1e11, usedBytes: 1e11 - freeBytes, freeBytes }, -1).level;
    expect([5e10, 1e10, 1e8].map(levelAt)).toEqual(["ok", "advice", "problem"]);
    const speed = { sequentialBytesPerSecond: 1e8, randomBytesPerSecond: 1e6, syncMedianMs: 9, syncP99Ms: 20 };
    expect(levelsOf(judgeDisk("/d", speed))).toEqual({ "disk-writes": "ok", "disk-sync": "advice" });
  });
});

describe("the command", () => {
  test("changes nothing, not even to measure a directory that does not exist yet", async () => {
    const parent = folder();
    const { report, of } = await doctor("--data-dir", join(parent, "a/b"), "--disk", "--json");
    expect(fs.readdirSync(parent)).toEqual([]);
    expect(of("free-space")).toHaveLength(1);
    for (const figure of ["sequentialBytesPerSecond", "randomBytesPerSecond", "syncMedianMs"]) {
      expect(report.disks[0][figure]).toBeGreaterThan(0);
    }
  });

  test.runIf(hasSystemCalls)("finds a running broker's own limit, and says whether sendfile is in use", async () => {
    const broker = await spawnBroker({ launcher: ["sh", "-c", 'ulimit -n 300 && exec "$@"', "sh"] });
    onTestFinished(() => broker.stop());
    const { code, stdout } = await doctor("--data-dir", broker.dataDir);
    expect(stdout).toContain(`problem  The broker (process ${broker.pid}) may open 300 files.`);
    expect(stdout).toContain("sendfile is in use");
    expect(code).toBe(3);
    const { of } = await doctor("--override", "socket.sendfile.enable=false", "--json");
    expect(of("sendfile")).toMatchObject([{ level: "advice" }]);
  });

  test.runIf(hasSystemCalls)("tells how much of each topic is in the page cache", async ({ skip }) => {
    const dataDir = folder();
    for (const name of ["cold-topic-0", "warm-0", "warm-1"]) {
      fs.mkdirSync(join(dataDir, name));
      const fd = fs.openSync(join(dataDir, name, `${"0".repeat(20)}.log`), "w+");
      fs.writeSync(fd, Buffer.alloc(1 << 20, 1));
      fs.fsyncSync(fd);
      if (name.startsWith("cold")) realDisk.evict(fd);
      const isKept = name.startsWith("cold") && realDisk.isCached(fd, 0, 1);
      fs.closeSync(fd);
      if (isKept) skip("this file system is in memory");
    }
    expect((await doctor("--data-dir", dataDir, "--json")).report.topics).toEqual([
      { topic: "warm", sizeBytes: 2 << 20, cachedBytes: 2 << 20 },
      { topic: "cold-topic", sizeBytes: 1 << 20, cachedBytes: 0 },
    ]);
  });

  test("a data directory that is a file, or is under one, is a problem", async () => {
    const file = join(folder(), "file");
    fs.writeFileSync(file, "");
    for (const path of [file, join(file, "data")]) {
      expect(locate(path)).toMatchObject({ folder: undefined, findings: [{ check: "data-dir", level: "problem" }] });
    }
    expect((await doctor("--data-dir", file)).code).toBe(3);
  });

  test.runIf(process.getuid?.() > 0)(
    "a directory that is out of this user's reach is not judged by its parent's disk",
    () => {
      const parent = folder();
      fs.chmodSync(parent, 0);
      const place = locate(join(parent, "data"));
      fs.chmodSync(parent, 0o700);
      expect(place).toMatchObject({ folder: undefined, findings: [{ check: "data-dir", level: "unknown" }] });
    },
  );

  test("the addresses are checked with a client's file alone", async () => {
    const broker = await startBroker();
    onTestFinished(() => broker.stop());
    const file = join(folder(), "client.properties");
    fs.writeFileSync(file, `bootstrap.servers=${broker.bootstrap}`);
    expect((await doctor("--command-config", file, "--json")).of("address")).toMatchObject([{ level: "ok" }]);
  });

  test("a setting that is wrong is named", async () => {
    expect(await doctor("--override", "num.partitions=x")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("num.partitions"),
    });
  });

  test("every broker of a cluster is tried, and one that is down is a problem", async () => {
    const cluster = await startCluster({ brokers: 3 });
    onTestFinished(() => cluster.stop());
    const levels = async () =>
      (await doctor("-b", cluster.bootstrap, "--json")).of("address").map(({ level }) => level);
    expect(await levels()).toEqual(["ok", "ok", "ok"]);
    await cluster.kill(cluster.brokers[2].nodeId);
    expect(await levels()).toEqual(["ok", "ok", "problem"]);
  });

  test("an advertised address that leads nowhere, or to another cluster, is a problem", async () => {
    const other = await startBroker();
    onTestFinished(() => other.stop());
    const [unused] = await freePorts(1);
    for (const [address, words] of [
      [`127.0.0.1:${unused}`, "ECONNREFUSED"],
      [other.bootstrap, "another cluster"],
    ]) {
      const broker = await startBroker({ config: { "advertised.listeners": `PLAINTEXT://${address}` } });
      onTestFinished(() => broker.stop());
      const { code, of } = await doctor("-b", broker.bootstrap, "--json");
      expect(of("address")).toMatchObject([{ level: "problem", found: expect.stringContaining(words) }]);
      expect(code).toBe(3);
    }
    expect((await doctor("-b", `127.0.0.1:${unused}`, "--json")).of("bootstrap")).toMatchObject([{ level: "problem" }]);
  });
});
