import { createInterface } from "node:readline";
import { KIB } from "../../base/bytes.ts";
import { abortable } from "../../client/waiting.ts";
import { printable } from "../text.ts";
import { misuse } from "./status.ts";

const MAX_INPUT_BYTES = 64 * KIB;

/** From the terminal, unseen and twice; or else standard input's one line. */
export async function readPassword(prompt: string, signal: AbortSignal): Promise<string> {
  const password = await (process.stdin.isTTY ? ask(printable(prompt), signal) : abortable(readInput(), signal));
  if (password === "") throw misuse("The password is empty. Type it when asked, or send it to standard input.");
  return password;
}

async function ask(prompt: string, signal: AbortSignal): Promise<string> {
  // With no output, nothing is echoed. The terminal is raw meanwhile, so Ctrl-C comes as a key.
  const terminal = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  terminal.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
  const lines = terminal[Symbol.asyncIterator]();
  const next = async (text: string): Promise<string> => {
    process.stderr.write(text);
    const { value = "" } = await abortable(lines.next(), signal).finally(() => process.stderr.write("\n"));
    return value as string;
  };
  try {
    const password = await next(prompt);
    if (password !== "" && password !== (await next("Again: "))) throw misuse("The two passwords differ.");
    return password;
  } finally {
    terminal.close();
  }
}

async function readInput(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_INPUT_BYTES) throw misuse("Standard input is too long to be a password.");
  }
  const line = new TextDecoder().decode(bytes).replace(/[\r\n]+$/, "");
  if (line.includes("\0") || line.includes("\uFFFD")) throw misuse("The password is not UTF-8 text.");
  if (/[\r\n]/.test(line)) throw misuse("Standard input has several lines; give only the password.");
  return line;
}
