// Every request at every version, through live brokers. They must answer or hang up, log no error, let go of closed
// connections, stop cleanly, and start again on whatever they stored.
import assert from "node:assert/strict";
import { HANDLERS } from "../../src/api/handlers.ts";
import { PRIVATE_HANDLERS } from "../../src/api/private/handlers.ts";
import type { Api } from "../../src/protocol/api.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { simulate } from "../simulation/world/world.ts";
import { decodeResponse, requestFrame } from "../support/wire-client.ts";
import { withinCpuLimit } from "./cpu-limit.ts";
import { damaged } from "./damage.ts";
import { framed, Line } from "./line.ts";
import { Messages, TOPICS } from "./messages.ts";
import { Stage } from "./stage.ts";
import { widen } from "./widen.ts";

export const APIS = [...HANDLERS, ...PRIVATE_HANDLERS].map(({ api }) => api);

const REQUESTS = 1500;
const WIDE_ELEMENTS = 30_000;
/** Longer than any wait of a broker's own choosing. */
const PATIENCE_MS = 120_000;
/** These wait for as long as the request, or another member, says. */
const MAY_WAIT = /^(Fetch|JoinGroup|SyncGroup)$/;
/** A round dwells on one of these, so that its requests build on each other. */
const THEMES = [
  /Acls|Quotas|Scram|Configs|Reassign|Elect|LogDirs|Partitions$/,
  /./,
  /Group|Heartbeat|Offset|Coordinator/,
  /Txn|Produce|Transaction|Coordinator/,
  /Produce$|Fetch|Offset|Records|Config/,
];

const ACLS = { "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer" };

export function fuzzBrokers(seed: number, kind: "lone" | "cluster"): Promise<number> {
  return simulate(seed, async (world) => {
    const hasAcls = kind === "lone" && world.random.chance(0.2);
    const stage = new Stage(
      world,
      kind === "lone" ? 1 : 3,
      hasAcls ? { ...ACLS, "allow.everyone.if.no.acl.found": "true" } : {},
    );
    await stage.start();
    const waitingCount = await new Caller(stage).run();
    await world.scheduler.sleep(kind === "lone" ? 60_000 : 10_000);
    await stage.checkConnectionsAreGone(waitingCount);
    await stage.restartAndStop();
    return REQUESTS;
  });
}

class Caller {
  readonly #stage: Stage;
  readonly #messages: Messages;
  #line: Line | undefined;
  /** The connections that were given up with a request that may still be under way. */
  #waitingCount = 0;

  constructor(stage: Stage) {
    this.#stage = stage;
    this.#messages = new Messages(stage.world.random, () => stage.world.machines[0]!.nowMs());
  }

  async run(): Promise<number> {
    const { random, scheduler } = this.#stage.world;
    const theme = random.pick(THEMES);
    const themed = APIS.filter(({ name }) => theme.test(name));
    await this.#restoreTopics();
    for (let left = REQUESTS; left > 0; left--) {
      const api = random.pick(random.chance(0.8) ? themed : APIS);
      const version = random.integer(api.minVersion, api.maxVersion);
      this.#messages.oddChance = random.pick([0, 0, 0.03, 0.1, 0.3]);
      const body = this.#messages.make(api.request.shape, version, api.name);
      if (random.chance(0.2)) await this.#garble(api, requestFrame(api, version, body));
      else if (random.chance(0.002)) await this.#askWide(api, version, body);
      else await this.#ask(api, version, body);
      if (api === DeleteTopics) await this.#restoreTopics();
      if (random.chance(0.01)) await scheduler.sleep(random.magnitude(10, 10_000));
    }
    this.#hangUp();
    return this.#waitingCount;
  }

  async #restoreTopics(): Promise<void> {
    const topics = TOPICS.map((name) => ({
      name,
      numPartitions: 2,
      replicationFactor: -1,
      assignments: [],
      configs: [],
    }));
    await this.#ask(CreateTopics, 7, { topics, timeoutMs: 1000, validateOnly: false });
  }

  /** Work that grows with the square of an array's length shows as time. */
  async #askWide(api: Api, version: number, body: object): Promise<void> {
    widen(this.#stage.world.random, body, WIDE_ELEMENTS);
    await withinCpuLimit(`A wide ${api.name} v${version}`, () => this.#ask(api, version, body));
  }

  async #ask(api: Api, version: number, body): Promise<void> {
    const line = this.#send(requestFrame(api, version, body));
    const mayWait = MAY_WAIT.test(api.name) || body.acks === 0 || body.timeoutMs > 1000;
    const frame = await line.next(this.#stage.world.scheduler, mayWait ? 300 : PATIENCE_MS);
    if (frame === undefined) {
      assert.ok(
        mayWait || line.isClosed,
        `No answer to ${api.name} v${version}: ${JSON.stringify(body).slice(0, 1000)}`,
      );
      return this.#giveUp(api);
    }
    const reply = decodeResponse(api, version, frame);
    this.#messages.learn(reply);
    if (reply.throttleMs > 0) this.#hangUp();
  }

  /** Sends a damaged request, whose size may be wrong too, and perhaps a sound one behind it. */
  async #garble(api: Api, frame: Buffer): Promise<void> {
    const { random, scheduler } = this.#stage.world;
    const bad = random.chance(0.8) ? framed(damaged(random, frame.subarray(4))) : damaged(random, frame);
    await this.#send(random.chance(0.3) ? Buffer.concat([bad, frame]) : bad).next(scheduler, random.pick([0, 50]));
    this.#giveUp(api);
  }

  #send(bytes: Buffer): Line {
    this.#line ??= this.#stage.connect((socket) => new Line(socket));
    this.#line.socket.write(bytes);
    return this.#line;
  }

  #giveUp({ name, request }: Api): void {
    if (!this.#line!.isClosed && (name.endsWith("Group") || "timeoutMs" in request.shape)) this.#waitingCount++;
    this.#hangUp();
  }

  #hangUp(): void {
    this.#line?.socket.close();
    this.#line = undefined;
  }
}
