import assert from "node:assert/strict";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { Beliefs, Router } from "./clients/router.ts";
import { Node } from "./node.ts";
import { PATIENCE_MS, type Stage } from "./stage.ts";

const CLIENT_MACHINES = 2;

/** The machines of a run: the brokers', the clients', and that of an observer whom no fault touches. */
export class Fleet {
  readonly stage: Stage;
  readonly nodes: Node[];
  readonly clientSites: { address: string; beliefs: Beliefs }[];
  readonly observer: Router;
  readonly #addresses: Map<number, string>;

  constructor(stage: Stage) {
    this.stage = stage;
    this.nodes = Array.from({ length: stage.plan.brokerCount }, (_, index) => new Node(stage, index + 1));
    this.#addresses = new Map(this.nodes.map(({ nodeId, machine }) => [nodeId, machine.address]));
    const newSite = () => {
      const machine = stage.world.addMachine();
      return { address: machine.address, beliefs: new Beliefs(machine.boot()) };
    };
    this.clientSites = Array.from({ length: CLIENT_MACHINES }, newSite);
    this.observer = new Router("observer", stage, newSite().beliefs, this.#addresses);
  }

  newClient(name: string): Router {
    const { beliefs } = this.stage.world.random.pick(this.clientSites);
    return new Router(name, this.stage, beliefs, this.#addresses);
  }

  /** One that no fault cuts off, and that shares its beliefs with nobody. */
  newPrivateClient(name: string): Router {
    return new Router(name, this.stage, new Beliefs(this.observer.beliefs.host), this.#addresses);
  }

  /**
   * The partitions if every replica is in sync, or else why not. Every broker is asked, as only its own view is sure
   * to know that it has restarted.
   */
  async survey() {
    const brokers = this.nodes.map(({ broker }) => broker);
    const views = brokers.includes(undefined) ? [] : await Promise.all(this.nodes.map((it) => this.#partitionsOn(it)));
    const down = this.nodes.find(({ broker }, index) => !broker || broker !== brokers[index]);
    if (down) return `broker ${down.nodeId} does not serve`;
    for (const [index, partitions] of views.entries()) {
      if (!partitions) return `broker ${index + 1} does not answer`;
      const short = partitions.find((it) => it.leaderId < 0 || it.isrNodes.length < it.replicaNodes.length);
      if (short) return `${short.name} has [${short.isrNodes.join()}] of ${short.replicaNodes.join()} in sync`;
    }
    return views[0]!;
  }

  async partitionsOnceWhole() {
    const { stage } = this;
    for (const startMs = stage.nowMs; ; await stage.sleep(50 + (stage.nowMs - startMs) / 3)) {
      const found = await this.survey();
      if (typeof found !== "string") return found;
      assert(stage.nowMs < startMs + PATIENCE_MS / 2, `The cluster is stuck: ${found}`);
    }
  }

  async #partitionsOn({ nodeId }: Node) {
    const { topics } = await this.observer.toBroker(nodeId, (client) => client.call(Metadata, 13, { topics: null }));
    return topics?.flatMap(({ name, topicId, partitions }) =>
      partitions.map((it) => ({
        ...it,
        topic: { name: name!, id: topicId },
        index: it.partitionIndex,
        name: `${name}-${it.partitionIndex}`,
      })),
    );
  }
}
