// A cluster that is only its metadata, with short names for the decisions that move it.
import { atOnce } from "../../src/base/steps.ts";
import type { LiveConfig } from "../../src/config/live-config.ts";
import { decideRemoval } from "../../src/metadata/broker-removal.ts";
import { moveBrokers } from "../../src/metadata/broker-states.ts";
import { decideElections } from "../../src/metadata/elections.ts";
import { type MetadataImage, WritableImage } from "../../src/metadata/image.ts";
import { changeIsrs, type IsrChange } from "../../src/metadata/isr-changes.ts";
import { decideReassignments } from "../../src/metadata/reassignment.ts";
import type { Decision } from "../../src/metadata/records.ts";
import { registerBroker, type Registration } from "../../src/metadata/registration.ts";
import { decideCreation, type NewTopic } from "../../src/metadata/topic-creation.ts";
import { commit, configOf, newId, registration } from "../metadata/fixtures.ts";

export class Model {
  readonly image = new WritableImage();
  readonly config: LiveConfig;

  /** Brokers are numbered from 1, and given as a count or by their racks. */
  constructor(brokers: number | string[], settings: Record<string, string> = {}) {
    this.config = configOf(settings);
    const racks = typeof brokers === "number" ? Array.from({ length: brokers }, () => null) : brokers;
    for (const [i, rack] of racks.entries()) this.start(i + 1, { rack });
  }

  commit<T>(decide: (image: MetadataImage, config: LiveConfig) => Decision<T>): T {
    return commit(this.image, (image) => decide(image, this.config));
  }

  create(topic: NewTopic) {
    const creations = this.commit((image, config) => atOnce(decideCreation(image, [topic], config, newId)));
    return Array.isArray(creations) ? creations[0]!.outcome : creations;
  }

  partitions(name = "t") {
    return this.image.topicsByName.get(name)!.partitions;
  }

  state(partition = 0, name = "t") {
    return this.partitions(name)[partition]!;
  }

  id(partition = 0, name = "t") {
    return { topicId: this.image.topicsByName.get(name)!.id, partition };
  }

  holder(nodeId: number) {
    return { nodeId, brokerEpoch: this.image.brokers.get(nodeId)?.epoch ?? -1 };
  }

  register(nodeId: number, more: Partial<Registration> = {}, isLeased = false) {
    return this.commit((image, config) => registerBroker(image, config, registration(nodeId, more), isLeased));
  }

  move(state: Parameters<typeof moveBrokers>[3], ...nodeIds: number[]) {
    const brokers = nodeIds.map((id) => this.image.brokers.get(id)!);
    return this.commit((image, config) => moveBrokers(image, config, brokers, state));
  }

  start(nodeId: number, more: Partial<Registration> = {}) {
    this.register(nodeId, more);
    return this.move("serving", nodeId);
  }

  /** What the partition's leader would propose now. */
  proposal(isr: readonly number[], partition = 0, name = "t"): IsrChange {
    const { leaderEpoch, partitionEpoch } = this.state(partition, name);
    return { ...this.id(partition, name), leaderEpoch, partitionEpoch, isr: isr.map((id) => this.holder(id)) };
  }

  propose(isr: readonly number[], partition = 0, name = "t"): boolean {
    const leader = this.holder(this.state(partition, name).leader);
    return this.commit((image, config) => changeIsrs(image, config, leader, [this.proposal(isr, partition, name)]))
      .accepted[0]!;
  }

  reassign(replicas: number[] | null, partitionIndex = 0, allowReplicationFactorChange = true) {
    const request = {
      topics: [{ name: "t", partitions: [{ partitionIndex, replicas }] }],
      allowReplicationFactorChange,
    };
    return this.commit((image, config) => decideReassignments(image, config, request)).topics[0]!.partitions[0]!
      .refusal;
  }

  elect(kind: "preferred" | "unclean", partition = 0) {
    const asked = [{ topic: "t", partitions: [partition] }];
    return this.commit((image, config) => decideElections(image, config, kind, asked)).topics[0]!.partitions[0]!
      .refusal;
  }

  remove(nodeId: number) {
    return this.commit((image, config) => decideRemoval(image, config, nodeId));
  }
}

/** How often each value occurs, in the order of the values. */
export function histogram(values: readonly number[]): number[] {
  return [...new Set(values)].sort((a, b) => a - b).map((value) => values.filter((other) => other === value).length);
}
