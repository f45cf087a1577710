import type { Command } from "commander";
import { keyOf, type TopicPartition } from "../../client/admin/partitions.ts";
import { planReset, type ResetTarget } from "../../client/admin/reset.ts";
import { integer, partitionList, repeated, signedOffset, timestampMs } from "./arguments.ts";
import { command } from "./command.ts";
import { plural, table } from "./format.ts";
import { partitionsOf } from "./partitions.ts";
import type { Session } from "./session.ts";
import { CommandError, misuse } from "./status.ts";

interface Selection {
  readonly topic: string;
  readonly partitions: number[] | undefined;
}

interface ResetFlags {
  readonly topic?: Selection[];
  readonly toEarliest?: boolean;
  readonly toLatest?: boolean;
  readonly toOffset?: number;
  readonly toTime?: number;
  readonly shiftBy?: number;
  readonly execute?: boolean;
}

export function addResetCommand(groups: Command): void {
  command(groups, "reset <group>", "Preview new offsets for a group that has no members; --execute sets them", reset)
    .option("--topic <name[:0,1]>", "may be repeated (default: all that it has offsets for)", repeated(selection))
    .option("--to-earliest", "to the first record")
    .option("--to-latest", "to the end")
    .option("--to-offset <offset>", "to this offset", integer(0, Number.MAX_SAFE_INTEGER))
    .option("--to-time <time>", "to the first record since 2027-01-31T09:00:00Z, or of the last 15m", timestampMs)
    .option("--shift-by <count>", "forward, or back if negative", signedOffset)
    .option("--execute", "make the change");
}

function selection(text: string): Selection {
  const [topic, ...rest] = text.split(":");
  return { topic: topic!, partitions: rest.length === 0 ? undefined : partitionList(rest.join(":")) };
}

async function reset(session: Session, group: string, flags: ResetFlags): Promise<void> {
  const { admin } = session;
  const { toEarliest, toLatest, toOffset, toTime, shiftBy, execute = false } = flags;
  if ([toEarliest, toLatest, toOffset, toTime, shiftBy].filter((it) => it !== undefined).length !== 1) {
    throw misuse("Give exactly one of --to-earliest, --to-latest, --to-offset, --to-time and --shift-by.");
  }
  const committed = await admin.groupOffsets(group, session);
  const partitions = flags.topic === undefined ? committed : await selected(session, flags.topic);
  if (partitions.length === 0) throw new CommandError(`Group ${group} has no offsets: name a topic with --topic.`);

  const offsets = await planReset(admin, partitions, committed, targetOf(flags), session);
  if (execute) await admin.setGroupOffsets(group, offsets, session);
  await session.print({ group, executed: execute, offsets }, () =>
    table(offsets, {
      TOPIC: (it) => it.topic,
      PARTITION: (it) => it.partition,
      FROM: (it) => it.previous,
      TO: (it) => it.offset,
      LAG: (it) => it.lag,
    }),
  );
  const clamped = offsets.filter(({ isClamped }) => isClamped).length;
  if (clamped > 0)
    session.note(`In ${plural(clamped, "partition")} that is outside the log, so its nearest end is used.`);
  session.note(execute ? `Reset group ${group}.` : "This is a preview. Add --execute to make the change.");
}

function targetOf({ toEarliest, toOffset, toTime, shiftBy }: ResetFlags): ResetTarget {
  if (toOffset !== undefined) return { offset: toOffset };
  if (toTime !== undefined) return { timestampMs: toTime };
  if (shiftBy !== undefined) return { shiftBy };
  return toEarliest ? "earliest" : "latest";
}

async function selected(session: Session, selections: readonly Selection[]): Promise<TopicPartition[]> {
  const lists = await Promise.all(selections.map(({ topic, partitions }) => partitionsOf(session, topic, partitions)));
  return [...new Map(lists.flat().map((it) => [keyOf(it), it])).values()];
}
