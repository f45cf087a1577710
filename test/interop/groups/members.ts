// Programs that host the members of one group, which reads one topic. The members share a process, so that it can
// tell exactly whether one was given a partition that another still had.
//
//   join { name, bootstrap, group, topic, protocol }   the protocol is "eager", "cooperative" or "consumer"
//   leave { name }                                     returns once it has left
//   look
//
// Each prints { owners, conflicts, seen }: the member that has each partition, and how many distinct values were read.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { run } from "../../support/child.ts";
import { CACHE_DIR, javaArguments } from "../../support/kafka.ts";
import { Program } from "../clients/program.ts";

const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const SLOW = { timeoutMs: 600_000 };
const GO_BINARY = join(CACHE_DIR, "go-members");
const VENV = join(CACHE_DIR, "python");

export async function buildMembers(): Promise<void> {
  await run("go", ["build", "-buildvcs=false", "-o", GO_BINARY, "."], { cwd: here("go"), ...SLOW });
  await pythonWithClients();
}

/** The system's librdkafka may be older than the consumer protocol. confluent-kafka brings its own. */
export async function pythonWithClients(): Promise<string> {
  if (!existsSync(join(VENV, "bin/pip"))) await run("python3", ["-m", "venv", VENV], SLOW);
  const python = join(VENV, "bin/python");
  await run(python, ["-m", "pip", "install", "--quiet", "--requirement", here("requirements.txt")], SLOW);
  return python;
}

export const LIBRARIES = {
  Java: async () => new Program("java", await javaArguments(here("Members.java"), [])),
  librdkafka: async () => new Program(join(VENV, "bin/python"), [here("members.py")]),
  "franz-go": async () => new Program(GO_BINARY, ["franz-go"]),
  Sarama: async () => new Program(GO_BINARY, ["sarama"]),
};
