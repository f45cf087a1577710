// A broker under ACLs. On one listener everybody is a super user, and on the other users log in.
import { expect, onTestFinished, vi } from "vitest";
import { startBroker } from "../../src/index.ts";
import { type Acl, creationOf, numberedFilter } from "../../src/protocol/acls.ts";
import { CreateAcls } from "../../src/protocol/messages/create-acls.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteAcls } from "../../src/protocol/messages/delete-acls.ts";
import { freeAddresses } from "../support/kafka.ts";
import { logIn, passwordOf, PLAIN_MODULE, plainToken } from "../support/sasl.ts";
import { WireClient } from "../support/wire-client.ts";

export const AUTHORIZER = { "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer" };
const USERS = ["nobody", "watcher", "worker", "maker", "alice", "bob"];

export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 30_000, interval: 20 });

/** Such as `acl("allow alice read topic orders*")`, where a last * after a name makes it a prefix. */
export function acl(words: string, host = "*") {
  const [permission, user, operation, resourceType, name = "kafka-cluster"] = words.split(" ");
  const isPrefix = name.length > 1 && name.endsWith("*");
  const pattern = { resourceName: isPrefix ? name.slice(0, -1) : name, patternType: isPrefix ? "prefixed" : "literal" };
  return { resourceType, ...pattern, principal: `User:${user}`, host, operation, permission } as Acl;
}

export class Site {
  readonly bootstrap: string;
  readonly userBootstrap: string;
  readonly #clients: WireClient[] = [];

  static async plan() {
    return new Site(...((await freeAddresses(2)) as [string, string]));
  }

  private constructor(bootstrap: string, userBootstrap: string) {
    this.bootstrap = bootstrap;
    this.userBootstrap = userBootstrap;
  }

  /** Kafka takes these too. */
  get settings() {
    const users = USERS.map((user) => `user_${user}="${passwordOf(user)}"`).join(" ");
    return {
      ...AUTHORIZER,
      "super.users": "User:ANONYMOUS",
      listeners: `PLAINTEXT://${this.bootstrap},SASL_PLAINTEXT://${this.userBootstrap}`,
      "sasl.enabled.mechanisms": "PLAIN",
      "listener.name.sasl_plaintext.plain.sasl.jaas.config": `${PLAIN_MODULE} required ${users};`,
      "offsets.topic.num.partitions": 1,
      "transaction.state.log.num.partitions": 1,
      "connection.failed.authentication.delay.ms": 0,
      // The scene's members send no heartbeats.
      "group.consumer.session.timeout.ms": 900_000,
      "group.consumer.max.session.timeout.ms": 900_000,
      "group.initial.rebalance.delay.ms": 0,
      "group.consumer.assignment.interval.ms": 0,
    };
  }

  async connect(address: string) {
    this.#clients.push(await WireClient.connect(address));
    return this.#clients.at(-1)!;
  }

  asAdmin() {
    return this.connect(this.bootstrap);
  }

  async as(user: string) {
    const client = await this.connect(this.userBootstrap);
    expect(await logIn(client, "PLAIN", plainToken(user))).toMatchObject({ error: 0 });
    return client;
  }

  async grant(...lines: string[]) {
    const creations = lines.map((line) => creationOf(acl(line)));
    const { results } = await (await this.asAdmin()).call(CreateAcls, 3, { creations });
    expect(results.map(({ error }) => error)).toEqual(lines.map(() => 0));
  }

  async revoke(line: string) {
    const { filterResults } = await (
      await this.asAdmin()
    ).call(DeleteAcls, 3, { filters: [numberedFilter(acl(line))] });
    expect(filterResults[0]!.matchingAcls).toHaveLength(1);
  }

  async createTopic(name: string) {
    const topics = [{ name, numPartitions: 1, replicationFactor: 1, assignments: [], configs: [] }];
    const [created] = (await (await this.asAdmin()).call(CreateTopics, 7, { topics, validateOnly: false })).topics;
    expect(created!.error).toBe(0);
    return { name, id: created!.topicId };
  }

  async hangUp() {
    await Promise.all(this.#clients.splice(0).map((client) => client.close()));
  }
}

/** For one test. */
export async function startSite(dataDir?: string) {
  const site = await Site.plan();
  const broker = await startBroker({ dataDir, config: site.settings });
  onTestFinished(() => site.hangUp().then(broker.stop));
  return { site, broker };
}
