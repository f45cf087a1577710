import assert from "node:assert/strict";
import { isInternalTopic } from "../../../src/metadata/topic-names.ts";
import { type Partition, Topic } from "./ledger.ts";
import { alterTopic, type Client, createTopic, deleteTopic, type Settings, topicIdsByName } from "./requests.ts";

/** Changes topics through the broker, and knows which ones it must have. */
export class Catalog {
  readonly topics = new Map<string, Topic>();
  readonly #idsSeen = new Set<string>();

  get partitions(): Partition[] {
    return [...this.topics.values()].flatMap((topic) => (topic.state === "live" ? topic.partitions : []));
  }

  async create(client: Client, name: string, partitionCount: number, settings: Settings = {}): Promise<Topic> {
    const topic = new Topic(name, partitionCount, settings);
    this.topics.set(name, topic);
    const { error, errorMessage, topicId } = await createTopic(client, name, partitionCount, settings);
    assert.equal(error, 0, `${name} cannot be created: ${errorMessage}`);
    this.#created(topic, topicId);
    return topic;
  }

  async delete(client: Client, topic: Topic): Promise<void> {
    topic.state = "deleting";
    const { error } = await deleteTopic(client, topic.name);
    assert.equal(error, 0, `${topic.name} cannot be deleted: error ${error}`);
    this.#deleted(topic);
  }

  async alter(client: Client, topic: Topic, settings: Settings): Promise<void> {
    topic.wanted = settings;
    const { error, errorMessage } = await alterTopic(client, topic.name, settings);
    assert.equal(error, 0, `${topic.name} cannot be altered: ${errorMessage}`);
    topic.settings = { ...topic.settings, ...settings };
    topic.wanted = undefined;
    topic.firmFromEra = ++topic.era;
  }

  /** After a restart: checks the changes that were answered, and settles those that were not. */
  async reconcile(client: Client): Promise<void> {
    const ids = await topicIdsByName(client);
    for (const name of ids.keys())
      assert(this.topics.has(name) || isInternalTopic(name), `The broker lost the deletion of ${name}`);
    for (const topic of this.topics.values()) {
      const id = ids.get(topic.name);
      if (id === undefined && topic.state !== "live") {
        this.#deleted(topic);
        continue;
      }
      if (topic.state === "creating") this.#created(topic, id!);
      assert.equal(id, topic.id, `The broker lost the topic ${topic.name}`);
      topic.state = "live";
      if (topic.wanted) await this.alter(client, topic, topic.wanted);
      // Recovery syncs all that it keeps.
      topic.firmFromEra = 0;
    }
  }

  #created(topic: Topic, id: string): void {
    assert(!this.#idsSeen.has(id), `The broker lost the deletion of ${topic.name}`);
    this.#idsSeen.add(id);
    topic.id = id;
    topic.state = "live";
  }

  #deleted(topic: Topic): void {
    topic.state = "deleted";
    this.topics.delete(topic.name);
  }
}
