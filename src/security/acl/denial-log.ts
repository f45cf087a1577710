import type { Host } from "../../base/host.ts";
import { quoted } from "../../config/setting.ts";
import type { AclOperation, AclResourceType } from "../../protocol/acls.ts";

/** Who asks. */
export interface Asker {
  readonly principal: string;
  readonly remoteHost: string;
}

const PERIOD_MS = 60_000;
const LINES_PER_PERIOD = 100;
/** So that one client cannot use up the lines of all. */
const LINES_PER_PRINCIPAL = 20;

/** Logs each different denial once a minute, up to a limit, and counts the rest. */
export class DenialLog {
  readonly #host: Pick<Host, "clock" | "logger">;
  /** By principal. */
  readonly #lines = new Map<string, Set<string>>();
  #lineCount = 0;
  #unloggedCount = 0;
  #endsAtMs = -Infinity;

  constructor(host: Pick<Host, "clock" | "logger">) {
    this.#host = host;
  }

  note({ principal, remoteHost }: Asker, operation: AclOperation, type: AclResourceType, name: string): void {
    const { clock, logger } = this.#host;
    if (clock.elapsedMs() >= this.#endsAtMs) this.#beginPeriod();
    this.#unloggedCount++;
    const lines = this.#lines.get(principal) ?? new Set();
    if (this.#lineCount >= LINES_PER_PERIOD || lines.size >= LINES_PER_PRINCIPAL) return;
    const resource = type === "cluster" ? "the cluster" : `${type} ${quoted(name)}`;
    const line = `${quoted(principal)} from ${remoteHost} is denied ${operation} on ${resource}.`;
    if (lines.has(line)) return;
    this.#lines.set(principal, lines.add(line));
    this.#lineCount++;
    this.#unloggedCount--;
    if (operation !== "cluster-action") logger.info(line);
    else
      logger.warn(`${line} If that is a broker, it cannot replicate or end transactions until it is in super.users.`);
  }

  #beginPeriod(): void {
    if (this.#unloggedCount > 0) this.#host.logger.info(`${this.#unloggedCount} earlier denials were not logged.`);
    this.#lines.clear();
    this.#lineCount = this.#unloggedCount = 0;
    this.#endsAtMs = this.#host.clock.elapsedMs() + PERIOD_MS;
  }
}
