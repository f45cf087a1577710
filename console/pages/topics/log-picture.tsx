// One partition as lanes over a common axis of offsets: its tiers, its replicas and its groups.
import type { ComponentChildren, VNode } from "preact";
import type { LogShape, PartitionLog, Replica, Segment } from "../../../src/http/api/types.ts";
import { count, grouped, plural, size, sumOf } from "../../lib/format.ts";
import { href } from "../../lib/place.ts";
import { Badge, type Parent } from "../../ui/layout.tsx";
import { NameLink } from "../../ui/links.tsx";

const MAX_GROUPS = 6;

export function LogKey(): VNode {
  return (
    <ul class="log-key wide-only" aria-hidden="true">
      <li class="key-segment">Segment</li>
      <li class="key-replica">Replicated</li>
      <li class="key-unread">Unread</li>
      <li class="key-watermark">High watermark</li>
    </ul>
  );
}

export function LogPicture({ topic, partition }: { topic: string; partition: PartitionLog }): VNode {
  const { log, leader, replicas } = partition;
  const inSync = replicas.filter(({ isInSync }) => isInSync).length;
  const groups = partition.groups.toSorted((a, b) => a.offset - b.offset).slice(0, MAX_GROUPS);
  groups.sort((a, b) => a.group.localeCompare(b.group));
  const title = `Partition ${partition.partition}`;
  return (
    <article class="log card" aria-label={title}>
      <header>
        <h2>
          <a href={href(["topics", topic, "records"], { partition: partition.partition })}>{title}</a>
        </h2>
        {leader === null && <Badge tone="critical">No leader</Badge>}
        {leader !== null && log === null && <Badge tone="warning">The leader does not answer</Badge>}
        <span class={inSync < replicas.length ? "badge warning" : "note"}>
          {inSync} of {replicas.length} in sync
        </span>
        <span class="note">Epoch {partition.leaderEpoch}</span>
      </header>
      <div class="lanes">
        {log && log.remote.length > 0 && <Tier name="Remote" log={log} segments={log.remote} />}
        {log && <Tier name="Local" log={log} segments={log.local} />}
        {replicas.map((replica) => (
          <ReplicaLane key={replica.nodeId} log={log} replica={replica} isLeader={replica.nodeId === leader} />
        ))}
        {groups.map(({ group, offset }) => (
          <GroupLane key={group} log={log} group={group} offset={offset} />
        ))}
        {log && <Axis log={log} />}
      </div>
      {partition.groups.length > groups.length && (
        <a class="note" href={href(["topics", topic, "groups"])}>
          And {plural(partition.groups.length - groups.length, "group")} further on
        </a>
      )}
    </article>
  );
}

function percentAt({ startOffset, endOffset }: LogShape, offset: number): number {
  if (endOffset <= startOffset) return 0;
  return 100 * Math.min(1, Math.max(0, (offset - startOffset) / (endOffset - startOffset)));
}

function Span(props: { log: LogShape; from: number; to: number; class: string; title?: string }): VNode | null {
  const { log, from, to, ...rest } = props;
  const [left, right] = [percentAt(log, from), percentAt(log, to)];
  return right > left ? <span style={{ left: `${left}%`, width: `${right - left}%` }} {...rest} /> : null;
}

interface LaneProps extends Parent {
  log: LogShape | null;
  class: string;
  label: ComponentChildren;
  figure: ComponentChildren;
}

function Lane({ log, class: kind, label, figure, children }: LaneProps): VNode {
  return (
    <div class={`lane ${kind}`}>
      <span class="clipped">{label}</span>
      <span class="track">
        {children}
        {log && <span class="watermark" style={{ left: `${percentAt(log, log.highWatermark)}%` }} />}
      </span>
      <span class="lane-figure">{figure}</span>
    </div>
  );
}

function Tier({ name, log, segments }: { name: string; log: LogShape; segments: readonly Segment[] }): VNode {
  const label = (
    <>
      {name}{" "}
      <span class="muted">
        {plural(
          sumOf(segments, (it) => it.count),
          "segment",
        )}
      </span>
    </>
  );
  return (
    <Lane
      log={log}
      class={`tier ${name.toLowerCase()}`}
      label={label}
      figure={size(sumOf(segments, (it) => it.sizeBytes))}
    >
      {segments.map(({ baseOffset, endOffset, sizeBytes, count: joined }) => (
        <Span
          key={baseOffset}
          log={log}
          from={baseOffset}
          to={endOffset}
          class="segment"
          title={`${plural(joined, "segment")} from offset ${grouped(baseOffset)}, ${size(sizeBytes)}`}
        />
      ))}
    </Lane>
  );
}

function ReplicaLane({ log, replica, isLeader }: { log: LogShape | null; replica: Replica; isLeader: boolean }): VNode {
  const { nodeId, isInSync, isOffline, endOffset } = replica;
  const role = isLeader ? "leader" : isOffline ? "offline" : isInSync ? "in sync" : "out of sync";
  const label = (
    <>
      Broker {nodeId} <span class="role">{role}</span>
    </>
  );
  return (
    <Lane
      log={log}
      class={`replica ${isOffline ? "critical" : isInSync ? "" : "warning"}`}
      label={label}
      figure={count(endOffset)}
    >
      {log && endOffset !== null && <Span log={log} from={log.startOffset} to={endOffset} class="held" />}
    </Lane>
  );
}

function GroupLane({ log, group, offset }: { log: LogShape | null; group: string; offset: number }): VNode {
  const lag = log && Math.max(0, log.highWatermark - Math.max(offset, log.startOffset));
  const figure = lag === null ? grouped(offset) : lag === 0 ? "caught up" : `${grouped(lag)} behind`;
  return (
    <Lane log={log} class="group" label={<NameLink list="groups" name={group} />} figure={figure}>
      {log && (
        <>
          <Span log={log} from={offset} to={log.highWatermark} class="unread" />
          <span class="place" style={{ left: `${percentAt(log, offset)}%` }} title={`Offset ${grouped(offset)}`} />
        </>
      )}
    </Lane>
  );
}

function Axis({ log }: { log: LogShape }): VNode {
  return (
    <p class="axis note">
      <span>{grouped(log.startOffset)}</span>
      <span>
        {log.lastStableOffset < log.highWatermark && `stable to ${grouped(log.lastStableOffset)} · `}
        high watermark {grouped(log.highWatermark)}
      </span>
    </p>
  );
}
