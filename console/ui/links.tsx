import type { VNode } from "preact";
import type { TopicPartitions } from "../../src/http/api/types.ts";
import { ranges, UNKNOWN } from "../lib/format.ts";
import { href } from "../lib/place.ts";

export function NameLink({ list, name }: { list: "topics" | "groups"; name: string }): VNode {
  return (
    <a class="name" href={href([list, name])} title={name}>
      {name === "" ? <em>no name</em> : name}
    </a>
  );
}

const MAX_TOPICS = 8;

export function PartitionList({ topics }: { topics: readonly TopicPartitions[] }): VNode {
  if (topics.length === 0) return <>{UNKNOWN}</>;
  return (
    <ul class="partition-list">
      {topics.slice(0, MAX_TOPICS).map(({ topic, partitions }) => (
        <li key={topic} class="clipped" title={ranges(partitions)}>
          <NameLink list="topics" name={topic} /> <span class="muted">{ranges(partitions)}</span>
        </li>
      ))}
      {topics.length > MAX_TOPICS && <li class="muted">and {topics.length - MAX_TOPICS} more</li>}
    </ul>
  );
}
