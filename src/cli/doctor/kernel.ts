// Checks of what the whole machine shares.
import { MIB } from "../../base/bytes.ts";
import type { BrokerSettings } from "../../config/broker-settings.ts";
import { grouped, size } from "../../base/figures.ts";
import { type Finding, shellWord } from "./finding.ts";
import { type Machine, sysctl } from "./machine.ts";

const WANTED_CONNECTIONS = 10_000;
/** For the journal, listeners, workers and Node itself. */
const OTHER_DESCRIPTORS = 100;
/** Fills a link of 1 Gbit/s with a round trip of 30 ms. */
const WANTED_BUFFER_BYTES = 4 * MIB;

function unknown(check: string, subject: string): Finding {
  return { check, level: "unknown", found: `${subject} cannot be read on this system.` };
}

/** Sets it now, and for later boots. */
function setSysctl(name: string, value: string | number): string[] {
  const assignment = shellWord(`${name}=${value}`);
  return [`sudo sysctl -w ${assignment} && echo ${assignment} | sudo tee -a /etc/sysctl.d/60-tailrace.conf`];
}

/** Of the broker if one runs. Otherwise our own, which Node has raised to the hard limit as it would a broker's. */
export function descriptors(machine: Machine, settings: BrokerSettings, brokerPid: number | undefined): Finding {
  const check = "descriptors";
  const limitText = /^Max open files\s+(\d+)/m.exec(machine.text(`/proc/${brokerPid ?? "self"}/limits`) ?? "")?.[1];
  if (limitText === undefined) return unknown(check, "The limit on open files");
  const limit = Number(limitText);
  const whose = brokerPid === undefined ? "A broker started from this shell" : `The broker (process ${brokerPid})`;
  const found = `${whose} may open ${grouped(limit)} files.`;
  const connections = limit - settings["log.max.open.files"] - OTHER_DESCRIPTORS;
  if (connections >= WANTED_CONNECTIONS) return { check, level: "ok", found };
  return {
    check,
    level: connections < 100 ? "problem" : "advice",
    found,
    why: `Each connection takes one, so about ${grouped(Math.max(0, connections))} clients can connect. Under systemd, set LimitNOFILE.`,
    fix: [`sudo prlimit --nofile=1048576 --pid ${brokerPid ?? "$$"}`],
  };
}

export function swappiness(machine: Machine): Finding {
  const check = "swappiness";
  const value = sysctl(machine, "vm.swappiness");
  if (value === undefined) return unknown(check, "vm.swappiness");
  const hasSwap = (machine.text("/proc/swaps") ?? "").trim().includes("\n");
  const found = `vm.swappiness is ${value}${hasSwap ? "" : ", and there is no swap"}.`;
  if (!hasSwap || value <= 10) return { check, level: "ok", found };
  const why = "The kernel may swap the broker out to grow the page cache. Every client waits while it is read back.";
  return { check, level: "advice", found, why, fix: setSysctl("vm.swappiness", 1) };
}

export function dirtyPages(machine: Machine): Finding[] {
  /** A ratio reads as 0 while its limit is set in bytes. */
  const judge = (stem: string, isGood: (ratio: number) => boolean, wanted: number, why: string): Finding => {
    const check = `${stem.replaceAll("_", "-")}-ratio`;
    const name = `vm.${stem}_ratio`;
    const [ratio, bytes] = [sysctl(machine, name), sysctl(machine, `vm.${stem}_bytes`)];
    if (ratio === undefined) return unknown(check, name);
    if (bytes) return { check, level: "ok", found: `vm.${stem}_bytes is set, to ${size(bytes)}.` };
    const found = `${name} is ${ratio}.`;
    return isGood(ratio)
      ? { check, level: "ok", found }
      : { check, level: "advice", found, why, fix: setSysctl(name, wanted) };
  };
  return [
    judge(
      "dirty_background",
      (ratio) => ratio <= 5,
      5,
      "That percentage of memory fills with unwritten pages before write-back starts, and a sync can queue behind them.",
    ),
    judge(
      "dirty",
      (ratio) => ratio >= 20,
      40,
      "Near that percentage of memory in unwritten pages the kernel pauses writers, and so every client of the broker.",
    ),
  ];
}

/** With no size set, the kernel tunes a buffer up to `tcp_?mem`. A size that is set is cut to `?mem_max`. */
export function socketBuffers(machine: Machine, settings: BrokerSettings): Finding[] {
  const judge = (stem: "rmem" | "wmem", setting: `socket.${"receive" | "send"}.buffer.bytes`): Finding => {
    const askedBytes = settings[setting];
    const name = askedBytes > 0 ? `net.core.${stem}_max` : `net.ipv4.tcp_${stem}`;
    const limitBytes = sysctl(machine, name);
    if (limitBytes === undefined) return unknown(stem, name);
    const found = `${name} allows ${grouped(limitBytes)} bytes for each socket.`;
    if (limitBytes >= (askedBytes > 0 ? askedBytes : WANTED_BUFFER_BYTES)) return { check: stem, level: "ok", found };
    const advice = { check: stem, level: "advice", found } as const;
    if (askedBytes > 0) {
      const why = `${setting} asks for ${grouped(askedBytes)}, and the kernel gives less without saying so.`;
      return { ...advice, why, fix: setSysctl(name, askedBytes) };
    }
    const why = "A connection moves at most one buffer in each round trip, which slows distant clients and replicas.";
    return { ...advice, why, fix: setSysctl(name, `4096 131072 ${4 * WANTED_BUFFER_BYTES}`) };
  };
  return [judge("rmem", "socket.receive.buffer.bytes"), judge("wmem", "socket.send.buffer.bytes")];
}
