// A scenario's view of one broker. It keeps a transcript of what the broker answered.
import type { Api } from "../../../src/protocol/api.ts";
import { ApiVersions } from "../../../src/protocol/messages/api-versions.ts";
import type { Read, Shape, Written } from "../../../src/protocol/schema.ts";
import { ConnectionClosedError, decodeResponse, requestFrame, WireClient } from "../../support/wire-client.ts";
import { Normaliser } from "./normalise.ts";

export interface Side {
  readonly name: "Kafka" | "Tailrace";
  readonly bootstrap: string;
  readonly logDir: string;
  /** Waits until the admin changes that have been answered are in force. */
  settle(): Promise<void>;
}

const PROBE_ID = 0x7e57;
const PROBE = requestFrame(ApiVersions, 0, {}, { correlationId: PROBE_ID });

export class Peer {
  /** What is compared: the outcome of each step, by its label. */
  readonly transcript = new Map<string, unknown>();
  /** The key and version of each request under comparison, as "key/version". */
  readonly asked = new Set<string>();
  /** Set it before steps that Kafka never answers, so that the test does not wait long to see that. */
  kafkaHangs = false;
  readonly side: Side;
  readonly #prefix: string;
  readonly #normaliser: Normaliser;
  readonly #clients: WireClient[] = [];
  #forSteps: WireClient | undefined;
  #forSetup: WireClient | undefined;
  #names = 0;

  static async using<T>(side: Side, prefix: string, action: (peer: Peer) => Promise<T>): Promise<T> {
    const peer = new Peer(side, prefix);
    try {
      return await action(peer);
    } finally {
      await Promise.all(peer.#clients.map((client) => client.close()));
    }
  }

  private constructor(side: Side, prefix: string) {
    this.side = side;
    this.#prefix = prefix;
    this.#normaliser = new Normaliser(side, prefix);
  }

  /** A name that nothing else uses. It is the same on both brokers, and later names sort after it. */
  newName(): string {
    return `${this.#prefix}-${String(this.#names++).padStart(3, "0")}`;
  }

  /** Whether the name is one of this scenario's, for picking those out of a list of all that the broker has. */
  owns(name: string | null): boolean {
    return name?.startsWith(`${this.#prefix}-`) ?? false;
  }

  settle(): Promise<void> {
    return this.side.settle();
  }

  /** A connection for the scenario to drive by itself. */
  async connect(): Promise<WireClient> {
    const client = await WireClient.connect(this.side.bootstrap);
    this.#clients.push(client);
    return client;
  }

  /** A request that only sets the scene: at the newest version, on a connection of its own, and not compared. */
  async call<Q extends Shape, R extends Shape>(api: Api<Q, R>, body: Written<Q>): Promise<Read<R>> {
    const reply = await (this.#forSetup ??= await this.connect()).call(api, api.maxVersion, body);
    this.#normaliser.learnTopicIds(reply);
    return reply;
  }

  /** A step: both brokers must give the same reply, or none, or close the connection. `pick` narrows the reply. */
  ask<Q extends Shape, R extends Shape>(
    label: string,
    api: Api<Q, R>,
    version: number,
    body: Written<Q>,
    pick?: (reply: Read<R>) => unknown,
  ): Promise<Read<R> | undefined> {
    return this.askRaw(label, requestFrame(api, version, body), api, version, pick);
  }

  /** A step that sends these bytes, and reads any reply as that API's. A probe behind them shows if none comes. */
  async askRaw<R extends Shape>(
    label: string,
    frame: Buffer,
    api: Api<Shape, R>,
    version: number,
    pick: (reply: Read<R>) => unknown = (reply) => reply,
  ): Promise<Read<R> | undefined> {
    if (frame.length >= 8) this.asked.add(`${frame.readInt16BE(4)}/${frame.readInt16BE(6)}`);
    const client = (this.#forSteps ??= await this.connect());
    client.sendRaw(Buffer.concat([frame, PROBE]));
    const [first, second] = [this.#nextOutcome(client), this.#nextOutcome(client)];
    const outcome = await first;
    if (typeof outcome === "string") {
      this.#forSteps = undefined;
      this.note(label, outcome);
      return undefined;
    }
    const reply = decodeResponse(api, version, outcome);
    this.noteReply(label, api, pick(reply));
    if ((await second) !== "no reply") {
      this.#forSteps = undefined;
      this.note(`after ${label}`, await second);
    }
    return reply;
  }

  /** Compares a reply that the scenario got by itself. */
  noteReply(label: string, api: Api, reply: unknown): void {
    this.note(label, this.#normaliser.normalise(api, reply));
  }

  /** Compares a plain value. */
  note(label: string, value: unknown): void {
    if (this.transcript.has(label)) throw new Error(`Two steps are labelled "${label}".`);
    this.transcript.set(label, value);
  }

  /** The next reply. "no reply" means that the probe's came first, and so the connection is still served. */
  #nextOutcome(client: WireClient): Promise<Buffer | "no reply" | "connection closed" | "connection hangs"> {
    return new Promise((resolve, reject) => {
      const patienceMs = this.kafkaHangs && this.side.name === "Kafka" ? 300 : 45_000;
      const timer = setTimeout(resolve, patienceMs, "connection hangs");
      client
        .nextFrame()
        .finally(() => clearTimeout(timer))
        .then(
          (frame) => resolve(frame.readInt32BE(0) === PROBE_ID ? "no reply" : frame),
          (error) => (error instanceof ConnectionClosedError ? resolve("connection closed") : reject(error)),
        );
    });
  }
}
