import type { Logger } from "../base/logger.ts";
import type { TopicImage } from "./image.ts";
import { NO_LEADER, type PartitionImage, type PartitionRun } from "./records.ts";
import { isReassigning, type Wish } from "./transition.ts";

const PHRASES = {
  elected: "given a new leader",
  reassigned: "no longer being reassigned",
  leaderless: "left without a leader",
  lastLeader: "given back to the last leader, which may lack what was only in its page cache",
  unclean: "given to a replica that was not in sync, with the loss of the records that it lacks",
};

type Event = keyof typeof PHRASES;

/** What a decision did to how many partitions, so that an operator reads one line for all of it. */
export class Tally {
  readonly #events = new Map<Event, { count: number; example: string }>();

  count(event: Event): number {
    return this.#events.get(event)?.count ?? 0;
  }

  /** The run's partitions are all in one state in the topic. */
  note(topic: TopicImage, run: PartitionRun, wish: Wish): void {
    const before = topic.partitions[run.first]!;
    if (run.state.leader !== before.leader) this.#add(electionOf(before, run.state.leader, wish), topic, run);
    if (isReassigning(before) && !isReassigning(run.state)) this.#add("reassigned", topic, run);
  }

  /** Logs the sentences in `cause` and what came of it, at a level that fits the worst. Silent if there is neither. */
  report(logger: Logger, cause = "", least: "info" | "warn" = "info"): void {
    const parts = Array.from(this.#events, ([event, { count, example }]) =>
      count === 1 ? `1 ${PHRASES[event]} (${example})` : `${count} ${PHRASES[event]} (such as ${example})`,
    );
    const line = parts.length === 0 ? cause : `${cause} Partitions: ${parts.join("; ")}.`.trimStart();
    if (this.#events.has("unclean")) logger.error(line);
    else if (this.#events.has("leaderless") || this.#events.has("lastLeader")) logger.warn(line);
    else if (line !== "") logger[least](line);
  }

  /** For a cause that is no news unless something came of it. */
  reportIfAny(logger: Logger, cause: string): void {
    if (this.#events.size > 0) this.report(logger, cause);
  }

  #add(event: Event, { name }: TopicImage, { first, count }: PartitionRun): void {
    const known = this.#events.get(event);
    if (known === undefined) this.#events.set(event, { count, example: `${name}-${first}` });
    else known.count += count;
  }
}

function electionOf(before: PartitionImage, leader: number, { isr = before.isr, doubted, lost }: Wish): Event {
  const { elr, lastLeader } = before;
  if (leader === NO_LEADER) return "leaderless";
  if (isr.includes(leader) || elr.includes(leader)) return "elected";
  const isAnyEligible = elr.some((id) => id !== doubted && id !== lost);
  return leader === lastLeader && !isAnyEligible ? "lastLeader" : "unclean";
}
