import { realpathSync } from "node:fs";
import { MIB } from "../base/bytes.ts";
import { unlessMissing } from "../base/files.ts";
import { silentLogger } from "../base/logger.ts";
import { realHost } from "../host/host.ts";
import { type Finding, isDamage } from "../log/inspection/finding.ts";
import type { Hole } from "../log/inspection/holes.ts";
import { repair } from "../log/inspection/repair.ts";
import { dataPathOf, type Target } from "../log/inspection/snapshot.ts";
import { type Verdict, verify, VerifyProgress } from "../log/inspection/verify.ts";
import { REPAIR_ADVICE } from "../log/damage/survey.ts";
import { describeRange, readingDisk, runCommand, say } from "./log-output.ts";
import { verifyStore } from "./log-verify-remote.ts";
import { logsPlacedIn } from "./placed-logs.ts";

const PROGRESS_MS = 200;
const CLEAR_LINE = "\r\x1b[K";

export interface VerifyFlags {
  readonly repair?: boolean;
  readonly remote?: string;
}

export function verifyLogs(givenPath: string, { repair: repairs = false, remote }: VerifyFlags): Promise<number> {
  return runCommand(async () => {
    const path = unlessMissing(() => realpathSync(givenPath)) ?? givenPath;
    const dataPath = dataPathOf(readingDisk, path);
    const target = { path, dataPath, placedLogs: () => logsPlacedIn(readingDisk, dataPath!) };
    const progress = new VerifyProgress();
    const hideProgress = showProgress(progress);
    const report = ({ findings }: Pick<Verdict, "findings">): void => {
      hideProgress();
      for (const finding of findings) say(describeFinding(finding));
      const { logCount, batchCount, sizeBytes } = progress;
      const sound = `${count(batchCount, "sound batch", "sound batches")} (${count(sizeBytes, "byte")})`;
      const damages = findings.filter(isDamage).length;
      say(
        `${count(logCount, "partition")}, ${sound}, ${damages === 0 ? "no damage" : `damage in ${count(damages, "place")}`}.`,
      );
    };
    try {
      if (remote !== undefined) {
        const findings = await verifyStore(target, remote, progress);
        report({ findings });
        return findings.length > 0 ? 1 : 0;
      }
      return await (repairs ? repairAll(target, progress, report) : verifyAll(target, progress, report));
    } finally {
      hideProgress();
    }
  });
}

async function verifyAll(target: Target, progress: VerifyProgress, report: (it: Verdict) => void): Promise<number> {
  const verdict = await verify(readingDisk, target, progress);
  report(verdict);
  if ([...verdict.suspects].some(([log, findings]) => log.known !== undefined && findings.some(isDamage))) {
    say("To set the damaged bytes aside and keep the rest, stop the broker and run this again with --repair.");
  }
  return verdict.findings.some(isDamage) ? 1 : 0;
}

async function repairAll(target: Target, progress: VerifyProgress, verified: (it: Verdict) => void): Promise<number> {
  // Recovery's own word on the damage would only repeat the findings.
  const sayNews = (message: string): void => {
    if (!message.includes(REPAIR_ADVICE)) say(message);
  };
  const host = realHost({ ...silentLogger, info: sayNews, warn: sayNews, error: sayNews });
  const left = await repair(host, target, { verified, filled }, progress);
  if (left.length === 0) return 0;
  say(
    `Damage in ${count(left.length, "place")} is left, since a repair needs the checkpoint. Start the broker once, stop it, and run this again.`,
  );
  return 1;
}

function filled(hole: Hole, asidePath: string | undefined): void {
  const kept = asidePath === undefined ? "there were no bytes to keep" : `the bytes are kept in ${asidePath}`;
  say(`REPAIRED ${hole.segment.file.path}: ${describeRange(hole)}: ${kept}.`);
  for (const { producerId, committed } of hole.markers) {
    say(`  Producer ${producerId}'s transaction ends there with ${committed ? "a commit" : "an abort"} marker.`);
  }
}

/** Returns how to take the line away. */
function showProgress(progress: VerifyProgress): () => void {
  const { stderr } = process;
  if (!stderr.isTTY) return () => {};
  const timer = setInterval(() => {
    const [done, total] = [progress.sizeBytes, progress.totalBytes].map((bytes) => Math.round(bytes / MIB));
    stderr.write(`${CLEAR_LINE}Checked ${done} of ${total} MiB`);
  }, PROGRESS_MS);
  return () => {
    clearInterval(timer);
    stderr.write(CLEAR_LINE);
  };
}

function describeFinding({ severity, path, range, reason }: Finding): string {
  return `${severity.toUpperCase()} ${path}: ${range === undefined ? "" : `${describeRange(range)}: `}${reason}.`;
}

function count(amount: number, one: string, many = `${one}s`): string {
  return `${amount} ${amount === 1 ? one : many}`;
}
