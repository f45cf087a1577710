// Client programs in other languages. Each reads one JSON command a line and prints one JSON result a line, so that
// one process serves a whole test file. A failure ends the program. Keys and values are base64, or null.
//
//   produce { bootstrap, topic, compression, records }   the offsets, after writing to partition 0
//   consume { bootstrap, topic }                         all the records of partition 0
//   transact { bootstrap, topic }                        franz-go only; see transact.go
//   exchange                                             franz-go only; see ../security/clients.ts
//   place { bootstrap, topic, keys }                     Java only; the partition that each key was written to
//   startCounting { bootstrap, topic }, stopCounting     Java only; see Client.java
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { Child, run } from "../../support/child.ts";
import { CACHE_DIR, javaArguments } from "../../support/kafka.ts";

export class Program {
  readonly #child: Child;
  readonly #lines: AsyncIterator<string>;

  constructor(command: string, args: string[] = []) {
    this.#child = new Child(command, args);
    this.#lines = createInterface(this.#child.process.stdout)[Symbol.asyncIterator]();
  }

  async ask(command: string, parameters: object = {}): Promise<any> {
    this.#child.process.stdin.write(`${JSON.stringify({ command, ...parameters })}\n`);
    const { done, value } = await this.#lines.next();
    if (done) throw this.#child.failure(await this.#child.exited, `during ${command}`);
    return JSON.parse(value);
  }

  /** What the client library has logged. */
  get warnings(): string {
    return this.#child.stderr;
  }

  async stop(): Promise<void> {
    await this.#child.end("SIGKILL");
  }
}

export async function startJavaClient(): Promise<Program> {
  return new Program("java", await javaArguments(fileURLToPath(new URL("java/Client.java", import.meta.url)), []));
}

export async function startFranzGo(): Promise<Program> {
  const binary = join(CACHE_DIR, "franz-go-client");
  const cwd = fileURLToPath(new URL("franz-go", import.meta.url));
  await run("go", ["build", "-buildvcs=false", "-o", binary, "."], { cwd, timeoutMs: 600_000 });
  return new Program(binary);
}
