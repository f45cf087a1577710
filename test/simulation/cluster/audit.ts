import assert from "node:assert/strict";
import { basename } from "node:path/posix";
import { isDamage } from "../../../src/log/inspection/finding.ts";
import { isInternalTopic } from "../../../src/metadata/topic-names.ts";
import { Errors } from "../../../src/protocol/errors.ts";
import { READ_COMMITTED } from "../../../src/protocol/messages/fetch.ts";
import { findings } from "../workload/inspector.ts";
import { EARLIEST, fetch, LATEST, listOffset, type Target } from "../workload/requests.ts";
import { auditBucket, remoteDigests } from "./bucket-audit.ts";
import { digestsOf } from "./digests.ts";
import type { Copy } from "./checker/history.ts";
import { batchesOf, listed, RACK, recordsShown } from "./clients/consumer.ts";
import { readGroup } from "./clients/groups.ts";
import type { Router } from "./clients/router.ts";
import type { Fleet } from "./fleet.ts";
import type { Node } from "./node.ts";

interface Partition extends Target {
  readonly name: string;
  readonly replicaNodes: readonly number[];
}

/** Adds the final reads to the history. Then it stops the brokers, and adds each replica as its files have it. */
export async function audit(fleet: Fleet): Promise<void> {
  const { observer, stage, nodes } = fleet;
  const { history, plan, world } = stage;
  observer.beliefs.placements.clear();
  const ends = new Map<Partition, number>();
  for (const partition of await fleet.partitionsOnceWhole()) {
    const isInternal = isInternalTopic(partition.topic.name);
    if (isInternal) history.allowances[partition.name] = { isCompacted: true };
    if (!(partition.name in history.allowances)) continue;
    const endOffset = await settledEnd(observer, partition);
    ends.set(partition, endOffset);
    // A follower cannot be asked where its log starts, which may be later than the leader's.
    const readsFollowers = plan.readsByRack && !plan.isTiered && !history.allowances[partition.name]!.trimmedUpTo;
    const readers = isInternal ? [] : readsFollowers ? partition.replicaNodes : [undefined];
    await Promise.all(readers.map((nodeId) => readToEnd(observer, partition, endOffset, nodeId)));
  }
  for (const group of new Set(history.commits.map(({ group }) => group))) {
    await observer.persist(`Reading ${group}`, () => readGroup(observer, group, true));
  }

  if (plan.isTiered) await auditBucket(fleet);
  const last = await fleet.partitionsOnceWhole();
  stage.note("observer", "stops the brokers");
  for (const node of nodes) node.downMs = Infinity;
  await Promise.all(nodes.map((node) => node.stop()));
  for (const [{ name }, endOffset] of ends) {
    const { replicaNodes } = last.find((it) => it.name === name)!;
    for (const nodeId of replicaNodes) history.copies.push(copyOn(nodes[nodeId - 1]!, plan.dataDirs, name, endOffset));
  }
  for (const [name, digests] of plan.isTiered ? remoteDigests(fleet) : []) {
    const remote = new Map(digests);
    for (const { nodeId, digests: local } of history.copies.filter(({ partition }) => partition === name)) {
      const odd = local.find(([offset, digest]) => (remote.get(offset) ?? digest) !== digest);
      assert(!odd, `Broker ${nodeId} has ${odd?.join(": ")} in ${name}, and the bucket ${remote.get(odd?.[0] ?? -1)}`);
    }
  }
  for (const { machine, nodeId } of world.random.chance(0.1) ? nodes : []) {
    const [damage] = (await findings({ machine, world })).filter(isDamage);
    assert(!damage, `Broker ${nodeId} has a damaged log: ${JSON.stringify(damage)}`);
  }
}

/** The partition's end, once no transaction is open in it. */
async function settledEnd(router: Router, partition: Partition): Promise<number> {
  const ask = async (client, _nodeId, { leaderEpoch: currentLeaderEpoch }) => {
    const end = await listOffset(client, partition, LATEST, { currentLeaderEpoch });
    if (end.error !== Errors.NONE) return end;
    const stable = await listOffset(client, partition, LATEST, { currentLeaderEpoch, isolationLevel: READ_COMMITTED });
    const isOpen = stable.offset < end.offset;
    return { ...stable, error: stable.error || (isOpen ? Errors.CONCURRENT_TRANSACTIONS : Errors.NONE) };
  };
  const attempt = () => router.toPartition(partition, ask);
  return (await router.persist(`Awaiting the end of ${partition.name}`, attempt)).offset;
}

/** From that replica, or else from the leader. */
async function readToEnd(router: Router, partition: Partition, endOffset: number, nodeId: number | undefined) {
  const { name } = partition;
  const reader = `the audit on ${nodeId ?? "the leader"}`;
  const shown = [true, false].map((isCommittedOnly) => ({
    isCommittedOnly,
    records: [] as { id: string; offset: number }[],
  }));
  let fromOffset = 0;
  for (let offset = 0; offset < endOffset;) {
    const ask = (client) =>
      fetch(client, partition, offset, 2 ** 20, 0, { isolationLevel: READ_COMMITTED, rackId: RACK });
    const fetched = await router.toPartition(partition, ask, ({ leaderId }) => nodeId ?? leaderId);
    const more = fetched.error ? [] : batchesOf(name, fetched, true).filter(({ baseOffset }) => baseOffset < endOffset);
    const error = fetched.error || (more.length === 0 ? Errors.OFFSET_NOT_AVAILABLE : Errors.NONE);
    await router.digest(`${reader} reads ${name} from ${offset} to ${endOffset}`, error, [Errors.OFFSET_OUT_OF_RANGE]);
    if (error === Errors.NONE) {
      for (const it of shown) it.records.push(...recordsShown(more, fetched, offset, it.isCommittedOnly));
      offset = more.at(-1)!.lastOffset + 1;
    } else {
      const start = await router.toPartition(partition, (client) => listOffset(client, partition, EARLIEST));
      if (start.error === Errors.NONE && start.offset > offset) offset = fromOffset = start.offset;
    }
  }
  const read = {
    partition: name,
    reader,
    fromOffset,
    untilOffset: endOffset,
    answeredAtMs: router.stage.nowMs,
    isFinal: true,
  };
  router.stage.history.reads.push(...shown.map((it) => ({ ...read, ...it })));
  router.note(`${reader} finds in ${name}: ${listed(shown[1]!.records)}`);
}

function copyOn({ nodeId, machine }: Node, dataDirs: readonly string[], partition: string, endOffset: number): Copy {
  const { files } = machine.drive;
  const segments = dataDirs
    .flatMap((path) => files.files(`${path}/${partition}`))
    .filter((path) => path.endsWith(".log"));
  const digests = segments.flatMap((path) => digestsOf(files.read(path), endOffset));
  const startOffset = segments[0] ? Number.parseInt(basename(segments[0]), 10) : 0;
  return { partition, nodeId, startOffset, digests };
}
