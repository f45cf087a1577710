// What a broker may report when the faults give it cause. Anything else of the kind fails the run.

/** A wiped machine, while its last start's lease lasts. */
const FAILED_START = /^A running broker with other data directories has node\.id/;

/** No fault here damages a file, and only a lossy topic may lose what was committed. */
const ALARMING_WARNING = /loses its committed records|has lost records|lacks records|takes back|damage/;

export const isAboutBadDisk = (message: string) => /\b(EIO|ENOSPC)\b| (is|are) offline|has no room/.test(message);

export const explainsFailedStart = (message: string) => FAILED_START.test(message);

export function explainsLogLine(level: string, message: string): boolean {
  if (level === "warn")
    return !ALARMING_WARNING.test(message) || /^lossy-0 (loses its committed|lacks records)/.test(message);
  return level !== "error" || message.includes("with the loss of the records that it lacks (lossy-0)");
}
