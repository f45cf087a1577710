import { expect, test } from "vitest";
import { KIB } from "../../src/base/bytes.ts";
import { StartError } from "../../src/base/errors.ts";
import type { Host } from "../../src/base/host.ts";
import { FileMetadataStore } from "../../src/metadata/file-store.ts";
import { StoreError } from "../../src/metadata/store.ts";
import type { DiskCall } from "../simulation/world/drive.ts";
import type { Crash, Machine } from "../simulation/world/machine.ts";
import { simulate } from "../simulation/world/world.ts";
import { DIRECTORY, LOG_FILE } from "./fixtures.ts";

const APPENDS_PER_RUN = 4;
/** More than a run takes, so that some runs finish. */
const MOST_STEPS = 26;

/** Each entry is a word, padded to span sectors. A snapshot holds all the words so far. */
const encode = (words: string[]) => Buffer.from(words.join(" ").padEnd(1.3 * KIB));
const decode = (bytes: Buffer) => bytes.toString().trim().split(" ");

/** Checks that whatever a follower has once been given, every later follower is given too. */
class Witness {
  seen: string[] = [];
  #wordsMade = 0;

  async run(host: Host, appends: number): Promise<void> {
    const store = await FileMetadataStore.open(host, DIRECTORY);
    const words: string[] = [];
    await store.follow({
      apply({ sequence, bytes }, isSnapshot) {
        if (isSnapshot) words.length = 0;
        expect(words.push(...decode(bytes))).toBe(sequence);
      },
      *capture() {
        yield;
        return encode(words);
      },
    });
    expect(words.slice(0, this.seen.length)).toEqual(this.seen);
    this.seen = words;
    for (let i = 0; i < appends; i++) {
      await store.append(words.length, encode([`w${this.#wordsMade++}`])).catch(ignoring(StoreError));
      if (i !== 1 || words.length === 0) continue;
      await store.restart({ sequence: words.length, bytes: encode(words) }, "lone").catch(ignoring(StoreError));
    }
  }
}

function ignoring(kind: new (...args: never[]) => Error) {
  return (error: unknown) => {
    if (!(error instanceof kind)) throw error;
  };
}

/** Crashes a run at each of the steps, and then checks what a power cut leaves. */
function crashes(seed: number, plan: [step: number, how: Crash][], prepare: (machine: Machine) => void = () => {}) {
  return simulate(seed, async (world) => {
    const machine = world.addMachine();
    const witness = new Witness();
    prepare(machine);
    for (const [step, how] of plan) {
      const host = machine.boot();
      machine.crashAtStep(step, how);
      await Promise.race([witness.run(host, APPENDS_PER_RUN), machine.crashed]);
      if (machine.running) machine.crash(how);
    }
    machine.crash("power-cut");
    await witness.run(machine.boot(), 0);
    return witness.seen.length;
  });
}

/** Every pair of steps, so that the second crash also lands in the recovery from the first. */
async function crashEverywhere(prepare?: (machine: Machine) => void) {
  let seed = 0;
  let mostWords = 0;
  for (let first = 1; first <= MOST_STEPS; first++) {
    for (let second = 1; second <= MOST_STEPS; second++) {
      for (const how of ["kill", "power-cut"] as const) {
        const plan: [number, Crash][] = [
          [first, how],
          [second, "power-cut"],
        ];
        mostWords = Math.max(mostWords, await crashes(seed++, plan, prepare));
      }
    }
  }
  return mostWords;
}

test("a crash at any step loses nothing that a follower has seen", async () => {
  expect(await crashEverywhere()).toBe(2 * APPENDS_PER_RUN);
});

test.each<[string, (call: DiskCall, earlier: DiskCall[]) => boolean]>([
  ["the directory's name", ({ path }) => path === "/"],
  ["the file's name", ({ path }) => path === DIRECTORY],
  ["a new file and its entries", ({ path }) => path === `${LOG_FILE}.tmp`],
  ["a recovered file and its entries", ({ path }) => path === LOG_FILE],
  ["what recovery keeps", ({ path }, earlier) => path === LOG_FILE && !earlier.some((call) => call.path === path)],
])("the check fails without the sync of %s", async (_, skips) => {
  const sabotage = ({ drive }: Machine) => {
    drive.skipsSync = (call) => skips(call, drive.syncs.slice(0, -1));
  };
  await expect(crashEverywhere(sabotage)).rejects.toThrow(/^Seed \d+: (expected|Cannot use)/);
});

test("nor do failing writes and syncs among the crashes", async () => {
  let words = 0;
  for (let seed = 0; seed < 400; seed++) {
    await simulate(seed, async (world) => {
      const { random } = world;
      const machine = world.addMachine();
      const witness = new Witness();
      machine.drive.fault = () => (random.chance(0.08) ? random.pick(["EIO", "ENOSPC"]) : undefined);
      for (let run = 0; run < 8; run++) {
        const host = machine.boot();
        machine.crashAtStep(random.integer(1, MOST_STEPS), random.pick(["kill", "kill", "power-cut"]));
        await Promise.race([witness.run(host, APPENDS_PER_RUN).catch(ignoring(StartError)), machine.crashed]);
      }
      machine.drive.fault = () => undefined;
      machine.crash("power-cut");
      await witness.run(machine.boot(), 0);
      words += witness.seen.length;
    });
  }
  expect(words).toBeGreaterThan(2000);
});
