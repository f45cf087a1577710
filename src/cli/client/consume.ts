import { type Command, Option } from "commander";
import type { ConsumerOptions } from "../../client.ts";
import { keyOf, type TopicPartition } from "../../client/admin/partitions.ts";
import { OUT_OF_RANGE_ADVICE } from "../../client/consumer/errors.ts";
import { hasCode } from "../../client/errors.ts";
import { abortable } from "../../client/waiting.ts";
import { partitionList, positiveCount, separator, signedOffset, timestampMs } from "./arguments.ts";
import { command } from "./command.ts";
import { partitionsOf } from "./partitions.ts";
import { formatter, type OutputFlags } from "./record-formats.ts";
import type { Session } from "./session.ts";
import { CommandError, misuse } from "./status.ts";
import { viewer } from "./viewer.ts";

interface ConsumeFlags extends OutputFlags {
  readonly group?: string;
  readonly fromBeginning?: boolean;
  readonly offset?: number;
  readonly time?: number;
  readonly partition?: number[];
  readonly maxMessages?: number;
  readonly toEnd?: boolean;
  readonly uncommitted?: boolean;
}

export function addConsumeCommand(program: Command): void {
  command(
    program,
    "consume <topic...>",
    "Print records' values, one a line; by default those that arrive from now on",
    consume,
  )
    .option("--group <id>", "share the partitions with this group, and keep offsets there")
    .addOption(
      new Option("--from-beginning", "start at the first record, where the group has no offset").conflicts([
        "offset",
        "time",
      ]),
    )
    .addOption(
      new Option("--offset <number>", "start here in each partition; -5 is five before its end")
        .argParser(signedOffset)
        .conflicts("time"),
    )
    .option("--time <time>", "start at 2027-01-31T09:00:00Z, or 15m ago", timestampMs)
    .option("--partition <0,1>", "read only these", partitionList)
    .option("-n, --max-messages <count>", "stop after this many records", positiveCount)
    .option("-e, --to-end", "stop where the topic ends now; by default it then starts at the beginning")
    .option("--uncommitted", "print records of open and aborted transactions too")
    .addOption(
      new Option("--key-separator <text>", "print the key and this before each value")
        .argParser(separator)
        .conflicts("json"),
    )
    .addOption(
      new Option("--null-marker <text>", "print this for a null key or value (default: nothing)").conflicts("json"),
    )
    .option("--delimiter <text>", "print this after each record (default: \\n)", separator);
}

async function consume(session: Session, topics: string[], flags: ConsumeFlags): Promise<void> {
  const { signal } = session;
  const isolation = flags.uncommitted ? "uncommitted" : "committed";
  const source = await sourceOf(session, [...new Set(topics)], flags, isolation);
  const raw = { deserialize: viewer() };
  const consumer = session.client.consumer({
    ...source,
    key: raw,
    value: raw,
    group: flags.group,
    isolation,
    stopAtEnd: flags.toEnd,
    maxBatchRecords: 2000,
  });
  const format = formatter(flags, process.stdout.isTTY);
  let left = flags.maxMessages ?? Infinity;
  try {
    // A batch counts as finished, and so can be committed, only when the loop comes round: after its write.
    for await (const batch of consumer.batches({ signal })) {
      const records = batch.records.length > left ? batch.records.slice(0, left) : batch.records;
      await abortable(session.write(format(records)), signal);
      left -= records.length;
      if (left === 0) return consumer.finish(records.at(-1)!);
    }
  } catch (error) {
    // With no end of its own, a signal is the way that it ends.
    const isEndless = !flags.toEnd && flags.maxMessages === undefined;
    if (isEndless && session.signalled !== undefined && hasCode(error, "ABORTED")) return;
    if (!hasCode(error, "OFFSET_OUT_OF_RANGE", "LOG_TRUNCATED")) throw error;
    const advice =
      flags.group === undefined
        ? "`tailrace topics describe` shows the offsets that exist."
        : "`tailrace groups reset` moves the group to records that exist.";
    throw new CommandError(error.message.replace(OUT_OF_RANGE_ADVICE, advice));
  }
}

async function sourceOf(
  session: Session,
  topics: string[],
  flags: ConsumeFlags,
  isolation: "committed" | "uncommitted",
): Promise<Pick<ConsumerOptions, "topics" | "partitions" | "from">> {
  const { group, offset, time, toEnd } = flags;
  const { admin, signal } = session;
  if (group !== undefined && (offset ?? time) !== undefined) {
    throw misuse("A group goes on from its offsets: move them with `tailrace groups reset`, or leave out --group.");
  }
  const partitions = (await Promise.all(topics.map((topic) => partitionsOf(session, topic, flags.partition)))).flat();
  // The consumer would wait for ever, and in silence, for a leader that it cannot reach.
  const ends = await admin.listOffsets(partitions, "latest", { isolation, signal });
  if (offset !== undefined) {
    const starts = await admin.listOffsets(partitions, "earliest", session);
    return {
      partitions: partitions.map((it, at) => ({
        ...it,
        from: within(it, offset, starts[at]!.offset, ends[at]!.offset),
      })),
    };
  }

  const from = time !== undefined ? { timestampMs: time } : flags.fromBeginning || toEnd ? "beginning" : "end";
  if (from === "end" && group === undefined && process.stderr.isTTY && ends.some((end) => end.offset > 0)) {
    session.note("Waiting for new records; --from-beginning prints the earlier ones too.");
  }
  if (!toEnd && flags.partition === undefined) return { topics, from };
  if (group !== undefined) await requireIdle(session, group);
  return { partitions, from };
}

function within(partition: TopicPartition, offset: number, start: number, end: number): { offset: number } {
  if (offset < 0) return { offset: Math.max(start, end + offset) };
  if (offset >= start && offset <= end) return { offset };
  throw new CommandError(
    `${keyOf(partition)} has no offset ${offset}: give one from ${start} to ${end}, or another --partition.`,
  );
}

/** A reader of chosen partitions does not join its group, and the group takes its commits only while it has no members. */
async function requireIdle(session: Session, group: string): Promise<void> {
  const found = await session.admin.describeGroup(group, session).catch((error) => {
    if (!hasCode(error, "GROUP_ID_NOT_FOUND")) throw error;
  });
  if (found?.members.length) {
    throw new CommandError(
      `Group ${group} has members: stop them, or join them by leaving out --to-end and --partition.`,
    );
  }
}
