// A group machine on a runtime of the test's own: a log in memory, and a clock that moves only when told to.
import { silentLogger } from "../../src/base/logger.ts";
import { loadConfig } from "../../src/config/load.ts";
import type { Decision, MachineContext } from "../../src/coordination/machine.ts";
import type { JoinResponse, SyncResponse } from "../../src/groups/classic/member.ts";
import { decodeRecord, encodeRecord } from "../../src/groups/encoding.ts";
import { GroupMachine } from "../../src/groups/machine.ts";
import * as members from "../../src/groups/members.ts";
import { commitOffsets } from "../../src/groups/offsets/commit.ts";
import { fetchOffsets } from "../../src/groups/offsets/fetch.ts";
import type { GroupRecord } from "../../src/groups/records.ts";
import { sweepDeletedTopics } from "../../src/groups/removal.ts";
import { WritableImage } from "../../src/metadata/image.ts";
import { type ErrorCode, Errors } from "../../src/protocol/errors.ts";
import type { Marker } from "../../src/protocol/records/marker.ts";
import { UNLIMITED } from "../../src/security/acl/authorizer.ts";
import { type consumerBeat, joinRequest, syncRequest } from "./requests.ts";

export const GROUP = "g";

type Stored = { offset: number; producerId: number; key: Buffer; value: Buffer | null };
export type Entry = Stored | { offset: number; marker: Marker };

/** Where a reply lands, whenever it comes. An error is a bare code. */
export type Pending<R> = { reply?: R | ErrorCode };

const CLIENT = { version: 3, clientId: "client", clientHost: "/host" };
const PARTITION = { replicas: [1], isr: [1], leader: 1, leaderEpoch: 0, partitionEpoch: 0 };

export class Rig implements MachineContext<GroupRecord> {
  readonly partitionIndex = 0;
  readonly coordinatorEpoch = 0;
  readonly image = new WritableImage();
  readonly logged: string[] = [];
  log: Entry[] = [];
  machine!: GroupMachine;
  /** While it is set, appends fail. */
  refusal: ErrorCode | undefined;
  /** How long the machine finds that each step of its own work takes. */
  stepMs = 0;
  readonly #settings;
  #timers = new Map<string, { atMs: number; task: () => readonly GroupRecord[] | undefined }>();
  #effects: ((error: ErrorCode) => void)[] = [];
  #nowMs = 1_000_000;
  #elapsedMs = 0;
  #counter = 0;
  #topicsVersion = 0;

  constructor(overrides: Record<string, string | number> = {}) {
    this.#settings = loadConfig({ overrides: { "group.consumer.assignment.interval.ms": 0, ...overrides } }).broker;
    this.restart();
  }

  nowMs = () => this.#nowMs;
  cancelTimer = (key: string) => void this.#timers.delete(key);
  afterCommit = (effect: (error: ErrorCode) => void) => void this.#effects.push(effect);
  setTimer(key: string, delayMs: number, task: () => readonly GroupRecord[] | undefined): void {
    this.#timers.set(key, { atMs: this.#nowMs + delayMs, task });
  }

  /** A machine that has read those entries, and has not started to serve. */
  replay(entries: readonly Entry[]): GroupMachine {
    const surroundings = {
      image: this.image,
      logger: { ...silentLogger, info: (line: string) => void this.logged.push(line) },
      settings: () => this.#settings,
      authorizer: { isEnabled: false, describableByAll: (_, topics) => [...topics] },
      topicsVersion: () => this.#topicsVersion,
      maxBatchBytes: () => 100_000,
      elapsedMs: () => (this.#elapsedMs += this.stepMs),
      newId: () => `id${this.#counter++}`,
    };
    const machine = new GroupMachine(surroundings, this);
    for (const entry of entries) {
      if ("marker" in entry) machine.applyMarker(entry.marker);
      else machine.apply(decodeRecord(entry.key, entry.value)!, { ...entry, timestampMs: 0 });
    }
    return machine;
  }

  restart(): void {
    this.machine?.unload();
    for (const effect of this.#effects.splice(0)) effect(Errors.NOT_COORDINATOR);
    this.#timers.clear();
    this.machine = this.replay(this.log);
    this.run((machine) => ({ result: machine.loaded() }));
  }

  /** The result, or the error with which its records were refused. */
  run<T>(operation: (machine: GroupMachine) => Decision<GroupRecord, T>): T | ErrorCode {
    const { records = [], transaction, result } = operation(this.machine);
    const error = records.length > 0 ? this.refusal : undefined;
    const stored = records
      .map(encodeRecord)
      .map(({ key, value }) => ({ key: Buffer.from(key), value: value && Buffer.from(value) }));
    for (const [i, record] of error ? [] : records.entries()) {
      const source = { offset: this.#counter++, producerId: transaction?.producerId ?? -1 };
      this.log.push({ ...source, ...stored[i]! });
      this.machine.apply(record, { ...source, timestampMs: this.#nowMs });
    }
    for (const effect of this.#effects.splice(0)) effect(error ?? Errors.NONE);
    return error ?? result;
  }

  pass(durationMs: number): void {
    const untilMs = this.#nowMs + durationMs;
    for (;;) {
      const [next] = [...this.#timers].filter(([, { atMs }]) => atMs <= untilMs).sort((a, b) => a[1].atMs - b[1].atMs);
      if (next === undefined) break;
      const [key, { atMs, task }] = next;
      this.#nowMs = Math.max(this.#nowMs, atMs);
      this.#timers.delete(key);
      const isRefused = this.run(() => ({ records: task(), result: undefined })) !== undefined;
      if (isRefused && !this.#timers.has(key)) this.setTimer(key, 1000, task);
    }
    this.#nowMs = untilMs;
  }

  /** Creates the topic or grows it. Returns its id. */
  topic(name: string, count: number): string {
    const known = this.image.topicsByName.get(name)?.id;
    const id = known ?? Buffer.from(String(this.#counter++).padStart(16)).toString("base64url");
    const runs = [{ first: 0, count, state: PARTITION }];
    this.image.apply([known ? { type: "partitions", topicId: id, runs } : { type: "topic", id, name, runs }]);
    this.#topicsVersion++;
    return id;
  }

  deleteTopic(name: string): void {
    this.image.apply([{ type: "topic-deleted", id: this.image.topicsByName.get(name)!.id }]);
    this.#topicsVersion++;
    this.run((machine) => ({ result: sweepDeletedTopics(machine) }));
  }

  join(options: object = {}, version = CLIENT.version): Pending<JoinResponse> {
    const pending: Pending<JoinResponse> = {};
    const request = joinRequest(GROUP, options);
    const outcome = this.run((machine) =>
      members.join(machine, request, { ...CLIENT, version }, (reply) => (pending.reply ??= reply)),
    );
    if (outcome === "again") return this.join(options, version);
    pending.reply ??= outcome;
    return pending;
  }

  sync(memberId: string, generationId: number, assignments: Record<string, Buffer> = {}): Pending<SyncResponse> {
    const pending: Pending<SyncResponse> = {};
    const request = {
      ...syncRequest({ groupId: GROUP, memberId, generationId }, assignments),
      protocolType: null,
      protocolName: null,
    };
    const outcome = this.run((machine) => members.sync(machine, request, (reply) => (pending.reply ??= reply)));
    pending.reply ??= outcome;
    return pending;
  }

  heartbeat(memberId: string, generation: number) {
    return this.run((machine) => members.heartbeat(machine, GROUP, generation, { memberId, groupInstanceId: null }));
  }

  leave(memberId: string, reason: string | null = null) {
    return this.run((machine) => members.leave(machine, GROUP, [{ memberId, groupInstanceId: null, reason }]));
  }

  beat(request: ReturnType<typeof consumerBeat>): any {
    return this.run((machine) => members.consumerHeartbeat(machine, request, { ...CLIENT, version: 1 }));
  }

  commit(
    name: string,
    partitionIndex: number,
    committedOffset: number,
    { producerId = -1, ...who }: Record<string, any> = {},
  ) {
    const committer = { groupId: GROUP, memberId: "", groupInstanceId: null, generationIdOrMemberEpoch: -1, ...who };
    const topic = this.image.topicsByName.get(name)!;
    const commits = [{ topic, partitionIndex, committedOffset, committedLeaderEpoch: -1, committedMetadata: null }];
    const transaction = producerId < 0 ? undefined : { producerId, producerEpoch: 0 };
    const mode = { isTransactional: producerId >= 0, knowsEpochs: true };
    return this.run((machine) => ({ ...commitOffsets(machine, committer, commits, mode), transaction }));
  }

  endTransaction(producerId: number, committed: boolean): void {
    const marker = { producerId, producerEpoch: 0, committed, coordinatorEpoch: 0 };
    this.log.push({ offset: this.#counter++, marker });
    this.machine.applyMarker(marker);
  }

  /** By "topic-partition". An error is given as text. */
  offsets(requireStable = false, machine = this.machine): Record<string, number | string> {
    const topics = fetchOffsets(
      machine,
      { groupId: GROUP, memberId: null, memberEpoch: -1, topics: null },
      false,
      requireStable,
      UNLIMITED,
    );
    return Object.fromEntries(
      (topics as Exclude<typeof topics, number>).flatMap(({ name, partitions }) =>
        partitions.map(({ partitionIndex, committedOffset, error }) => [
          `${name}-${partitionIndex}`,
          error ? `error ${error}` : committedOffset,
        ]),
      ),
    );
  }
}

/** The log as a cleaner may leave it: up to some point, only each key's last record that counts, and maybe no tombstones. */
export function compacted(log: readonly Entry[], share: number, dropsTombstones: boolean): Entry[] {
  const outcomeOf = (record: Stored) =>
    record.producerId < 0 ||
    log.flatMap((e) =>
      "marker" in e && e.offset > record.offset && e.marker.producerId === record.producerId ? e.marker.committed : [],
    )[0];
  const firstOpen = log.findIndex((entry) => "key" in entry && outcomeOf(entry) === undefined);
  const end = Math.min(Math.floor(log.length * share), firstOpen < 0 ? log.length : firstOpen);
  const last = new Map<string, Entry>();
  for (const entry of log.slice(0, end))
    if ("key" in entry && outcomeOf(entry)) last.set(entry.key.toString("hex"), entry);
  const stays = (entry: Entry) =>
    "marker" in entry || (last.get(entry.key.toString("hex")) === entry && (entry.value !== null || !dropsTombstones));
  return [...log.slice(0, end).filter(stays), ...log.slice(end)];
}
