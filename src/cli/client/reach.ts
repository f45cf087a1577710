import { subscribe } from "node:diagnostics_channel";
import type { DiagnosticEvents } from "../../client/diagnostics.ts";

/** An address that has never answered is most likely a mistake. This is still enough for a broker that is starting. */
const FIRST_CONTACT_MS = 2000;
/** After this many tries of one call, about two seconds have passed. */
const NOTABLE_ATTEMPT = 8;

interface Watcher {
  readonly timeoutMs: number;
  /** Whether the user chose that. */
  readonly isChosen: boolean;
  delayed(error: Error): void;
  giveUp(error: Error): void;
}

function on<Name extends keyof DiagnosticEvents>(name: Name, listener: (event: DiagnosticEvents[Name]) => void): void {
  subscribe(name, listener as (event: unknown) => void);
}

/** A consumer waits for its brokers for ever. A command gives up once it has had no connection for long enough. */
export function watchReach(watcher: Watcher): void {
  let limitMs = watcher.isChosen ? watcher.timeoutMs : FIRST_CONTACT_MS;
  let [open, lostAtMs] = [0, performance.now()];
  on("tailrace:connection:open", () => {
    open++;
    limitMs = watcher.timeoutMs;
  });
  on("tailrace:connection:close", () => {
    open--;
    lostAtMs = performance.now();
  });
  on("tailrace:connection:fail", ({ error }) => {
    if (open === 0 && performance.now() - lostAtMs >= limitMs) watcher.giveUp(error);
  });
  on("tailrace:retry", ({ error, attempt }) => {
    if (attempt === NOTABLE_ATTEMPT && limitMs > FIRST_CONTACT_MS) watcher.delayed(error);
  });
}
