// Checks of the file system and the device that hold a data directory.
import type { DiskSpace } from "../../base/disk.ts";
import { floorOf, WARNING_SHARES } from "../../log/directory/health.ts";
import { size } from "../../base/figures.ts";
import { type Finding, shellWord } from "./finding.ts";
import type { Machine, Mount } from "./machine.ts";

const WANTED_READ_AHEAD_KIB = 1024;
const FIND_A_DISK = "findmnt --types ext4,xfs  # choose one of these, and pass a folder on it as --data-dir";

const DOUBTFUL_TYPES: readonly [types: RegExp, level: Finding["level"], why: string][] = [
  [/^(tmpfs|ramfs)$/, "problem", "It is memory: a sync does nothing, and a reboot loses every record."],
  [/^overlay$/, "advice", "It is probably a container's own layer, which is deleted with the container."],
  [
    /^(nfs4?|cifs|smb3|9p|virtiofs|ceph|vboxsf|fuse.*)$/,
    "advice",
    "Each sync waits for another machine or process, and locks and syncs are only as sound as it makes them.",
  ],
  [
    /^(btrfs|zfs)$/,
    "advice",
    "It copies on write, which makes the journal's small syncs slow and fragments its files.",
  ],
];

export function fileSystem(path: string, mount: Mount | undefined): Finding[] {
  const check = "file-system";
  if (mount === undefined) return [{ check, level: "unknown", found: `The file system of ${path} cannot be told.` }];
  const { type, point, options } = mount;
  const found = `${path} is on ${type}, mounted at ${point}.`;
  const remount = (option: string): string[] => [
    `sudo mount -o remount,${option} ${shellWord(point)}  # and in /etc/fstab`,
  ];
  const [, level = "ok", why] = DOUBTFUL_TYPES.find(([types]) => types.test(type)) ?? [];
  const findings: Finding[] = [{ check, level, found, why, fix: why === undefined ? undefined : [FIND_A_DISK] }];
  if (options.includes("ro")) {
    const why = "A broker cannot start on it. The kernel does this after a disk error, so read dmesg first.";
    findings.push({ check: "read-only", level: "problem", found: `${point} is read-only.`, why, fix: remount("rw") });
  }
  if (options.includes("nobarrier") || options.includes("barrier=0")) {
    const why = "A sync leaves records in the disk's own cache, where a power cut loses them.";
    const found = `${point} is mounted without write barriers.`;
    findings.push({ check: "barriers", level: "problem", found, why, fix: remount("barrier") });
  }
  findings.push(
    options.includes("noatime")
      ? { check: "noatime", level: "ok", found: `${point} is mounted with noatime.` }
      : {
          check: "noatime",
          level: "advice",
          found: `${point} is mounted without noatime.`,
          why: "Reading a segment that is being appended to also writes its access time, which nothing uses.",
          fix: remount("noatime"),
        },
  );
  return findings;
}

export function readAhead(machine: Machine, mount: Mount | undefined): Finding {
  const check = "read-ahead";
  // A partition shares its disk's queue.
  const paths = mount
    ? ["queue", "../queue"].map((queue) => `/sys/dev/block/${mount.device}/${queue}/read_ahead_kb`)
    : [];
  const path = paths.find((each) => machine.text(each) !== undefined);
  if (path === undefined) return { check, level: "unknown", found: "No block device is known, so no read-ahead is." };
  const kib = Number(machine.text(path));
  const found = `The device of ${mount!.point} reads ${kib} KiB ahead.`;
  if (kib >= WANTED_READ_AHEAD_KIB) return { check, level: "ok", found };
  const why =
    "Recovery, compaction and consumers that catch up read whole segments, and wait for the disk less with more.";
  return { check, level: "advice", found, why, fix: [`echo ${WANTED_READ_AHEAD_KIB} | sudo tee ${path}`] };
}

export function freeSpace(path: string, space: DiskSpace, minFreeBytes: number): Finding {
  const check = "free-space";
  const share = space.usedBytes / (space.usedBytes + space.freeBytes);
  const floorBytes = floorOf(minFreeBytes, space);
  const found = `The disk of ${path} is ${Math.floor(share * 100)}% full, with ${size(space.freeBytes)} free.`;
  const isFull = space.freeBytes <= floorBytes;
  if (!isFull && share < WARNING_SHARES.from) return { check, level: "ok", found };
  return {
    check,
    level: isFull ? "problem" : "advice",
    found,
    why: `Records are refused while less than ${size(floorBytes)} is free.`,
    fix: ["tailrace topics alter TOPIC --set retention.bytes=BYTES  # for the largest topics"],
  };
}
