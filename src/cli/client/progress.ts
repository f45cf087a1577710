import { printable } from "../text.ts";

const CLEAR_LINE = "\r\x1b[K";
const TERMINAL_PERIOD_MS = 250;
const LOG_PERIOD_MS = 2000;

/** A line on standard error that is drawn again and again on a terminal, and repeated now and then elsewhere. */
export async function withProgress<T>(describe: () => string, work: () => Promise<T>): Promise<T> {
  const { stderr } = process;
  const draw = (): void => {
    const line = printable(describe());
    stderr.write(stderr.isTTY ? CLEAR_LINE + line.slice(0, (stderr.columns || 80) - 1) : `${line}\n`);
  };
  const timer = setInterval(draw, stderr.isTTY ? TERMINAL_PERIOD_MS : LOG_PERIOD_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    if (stderr.isTTY) stderr.write(CLEAR_LINE);
  }
}
