// Messages made from their schemas. Values are mostly those that were last seen under the same name, so that a request
// finds its topic, member or producer and gets past the first check.
import { INT32_MAX, INT64_MAX } from "../../src/base/bytes.ts";
import { entryOf } from "../../src/base/maps.ts";
import { ZERO_UUID } from "../../src/base/uuid.ts";
import { BROKER_SETTINGS } from "../../src/config/broker-settings.ts";
import { TOPIC_SETTINGS } from "../../src/config/topic-settings.ts";
import { writeAssignment, writeSubscription } from "../../src/protocol/groups/consumer-protocol.ts";
import { EntityType, QuotaKey } from "../../src/protocol/quotas.ts";
import type { FieldSpec, Shape } from "../../src/protocol/schema.ts";
import type { Random } from "../simulation/world/random.ts";
import { anyBatch } from "./batches.ts";
import { damaged, garbled } from "./damage.ts";

export const TOPICS = ["t", "u"];

const ODD_TEXTS = [
  "",
  ".",
  "..",
  "../x",
  "*",
  "__proto__",
  "__consumer_offsets",
  "__transaction_state",
  "a\0b",
  "é",
].concat("(a+)+$", "x".repeat(250), "y".repeat(32_767), "é".repeat(16_383));
const SETTING_VALUES = ["0", "1", "-1", "1000", "9223372036854775807", "true", "compact", "lz4", "*", "0:1", "0.5"];
const DYNAMIC_SETTINGS = [...BROKER_SETTINGS].filter(([, row]) => row.dynamic).map(([name]) => name);

/** By the end of the field's path. The first match counts. */
const USUAL: [RegExp, readonly unknown[]][] = [
  [/configs\.name$|configurationKeys$/, [...TOPIC_SETTINGS.keys(), ...DYNAMIC_SETTINGS, "consumer.session.timeout.ms"]],
  [/configs\.value$/, SETTING_VALUES],
  [/resourceType$/, [2, 2, 4, 32, 3]],
  [/resourceName$/, [...TOPICS, "1", "", "g"]],
  [/entityType$/, Object.values(EntityType)],
  [/entityName$|match$/, ["test", "ANONYMOUS", "127.0.0.100", "::1"]],
  [/ops\.key$/, Object.values(QuotaKey)],
  [/principal(Filter)?$/, ["User:alice", "User:*"]],
  [/host(Filter)?$/, ["*", "127.0.0.100"]],
  [/(operation|permissionType|patternType\w*)$/i, [2, 3, 3, 4]],
  [/iterations$/, [4096]],
  [/\.mechanism$/, [1, 2, "PLAIN", "SCRAM-SHA-256"]],
  [/protocolType$/, ["consumer"]],
  [/protocols\.name$|protocolName$|serverAssignor$/, ["range"]],
  [/Regex$|Pattern$/, ["t.*", ""]],
  [/[iI]nstanceId$/, [null, null, null, "i"]],
  [/Produce\.transactionalId$/, [null, null, "x"]],
  [/[tT]ransactionalIds?$/, ["x"]],
  [/group\w*$|[kK]eys?$/, ["g", "h"]],
  [/path$/, ["/a", "/b"]],
  [/(\.name|[tT]opic|[nN]ames)$/, [...TOPICS, ...TOPICS, ...TOPICS, ...TOPICS, "v"]],
  [/\.count$|numPartitions$/, [1, 3, 4]],
  [/acks$/, [-1, -1, 1, 0]],
  [/(session|rebalance|transaction)TimeoutMs$/, [6000, 10_000]],
  [/(timeout|Wait)Ms$/, [0, 100, 1000]],
  [/[mM]axBytes$|Limit$/, [1, 1000, 1_000_000]],
  [/[lL]eaderEpoch$|replicaId$|lastFetchedEpoch$/, [-1, -1, -1, 0, 1]],
  [/timestamp$/, [-1, -2, -3, -4, -5, 0]],
  [/([pP]artition(Index(es)?|s)?|index|sessionEpoch)$/, [0, 0, 1]],
];

/** Names in requests for what replies call otherwise. */
const ALIASES = { generationIdOrMemberEpoch: "generationId", v3AndBelowProducerId: "producerId" };
const REMEMBERED = /^(memberId|memberEpoch|generationId|producerId|producerEpoch|topicId|sessionId)$/;

const edgesOf = (bits: number) => [0, 1, -1, -2, 2 ** (bits - 1) - 1, -(2 ** (bits - 1))];

export class Messages {
  /** How often a value is odd. */
  oddChance = 0.05;
  readonly #random: Random;
  readonly #nowMs: () => number;
  readonly #seen = new Map<string, unknown[]>();

  constructor(random: Random, nowMs: () => number) {
    this.#random = random;
    this.#nowMs = nowMs;
  }

  make(shape: Shape, version: number, path: string): object {
    const fields = Object.entries(shape).map(([name, { spec }]) => [
      name,
      this.#value(spec, version, `${path}.${name}`),
    ]);
    return Object.fromEntries(fields);
  }

  /** A copy in which some values are made anew. */
  alter(shape: Shape, version: number, message: object, chance: number): object {
    const altered = (spec: FieldSpec, value, path: string) => {
      if (this.#random.chance(chance)) return this.#value(spec, version, path);
      if (value === null) return null;
      if (spec.kind.is === "array" && this.#random.chance(chance)) return [...value, ...value];
      if (spec.kind.is === "array") return value.map((item) => altered(spec.kind.of, item, path));
      return spec.kind.is === "struct" ? this.alter(spec.kind.shape, version, value, chance) : value;
    };
    const fields = Object.entries(shape).map(([name, { spec }]) => [name, altered(spec, message[name], `.${name}`)]);
    return Object.fromEntries(fields);
  }

  learn(reply: unknown): void {
    if (typeof reply !== "object" || reply === null || reply instanceof Uint8Array) return;
    for (const [name, value] of Object.entries(reply)) {
      if (!REMEMBERED.test(name)) this.learn(value);
      else if (![null, "", -1, ZERO_UUID].includes(value)) entryOf(this.#seen, name, () => []).unshift(value);
    }
  }

  #recall(name: string): unknown {
    return this.#seen.get(ALIASES[name] ?? name)?.[this.#random.pick([0, 0, 0, 1, 2])];
  }

  #value(spec: FieldSpec, version: number, path: string): unknown {
    const random = this.#random;
    const { kind } = spec;
    const isOdd = random.chance(this.oddChance);
    if (version >= spec.nullableFrom && random.chance(isOdd ? 0.5 : 0.1)) return null;
    if (kind.is === "struct")
      return spec.tag === undefined || isOdd ? this.make(kind.shape, version, path) : spec.fallback;
    if (kind.is === "array") {
      const length = isOdd ? random.pick([0, 0, 3, 12]) : random.pick([0, 1, 1, 1, 1, 1, 1, 1, 2, 2]);
      return Array.from({ length }, () => this.#value(kind.of, version, path));
    }
    if (isOdd) return this.#odd(kind.is);
    if (kind.is === "records") return this.#batch();
    const known = random.chance(0.8) ? this.#recall(path.slice(path.lastIndexOf(".") + 1)) : undefined;
    const usual = known ?? random.pick(USUAL.find(([pattern]) => pattern.test(path))?.[1] ?? [undefined]);
    const type = typeof this.#plain(kind.is);
    return usual === null || typeof usual === type ? usual : this.#plain(kind.is);
  }

  #plain(scalar: string): unknown {
    const random = this.#random;
    if (scalar === "bool") return random.chance(0.3);
    if (scalar === "string") return random.pick(["", "", "a"]);
    if (scalar === "uuid") return ZERO_UUID;
    if (scalar !== "bytes") return random.pick([0, 0, 1, 1, 2, -1]);
    const assigned = [{ topic: random.pick(TOPICS), partitions: [0] }];
    return random.pick([writeSubscription(TOPICS, null), writeAssignment(assigned, 1), random.bytes(32)]);
  }

  #odd(scalar: string): unknown {
    const random = this.#random;
    switch (scalar) {
      case "bool":
        return random.chance(0.5);
      case "string":
        return random.chance(0.7)
          ? random.pick(ODD_TEXTS)
          : garbled(random, random.pick(SETTING_VALUES)).slice(0, 8000);
      case "uuid":
        return random.bytes(16).toString("base64url");
      case "bytes":
        return damaged(random, this.#plain(scalar) as Buffer);
      case "records":
        return random.pick([Buffer.alloc(0), Buffer.concat([this.#batch(), this.#batch()]), this.#batch(1)]);
      case "float64":
        return random.pick([NaN, Infinity, -0, Number.MIN_VALUE, Number.MAX_VALUE, 0.5, 1e6]);
      case "int64":
        return random.pick([...edgesOf(64), INT64_MAX, INT32_MAX, 2 ** 32, 2 ** 53, this.#nowMs()]);
      default:
        return random.pick([...edgesOf(Number(scalar.slice("int".length))), random.integer(-8, 100)]);
    }
  }

  #batch(damageChance = 0.15): Buffer {
    const random = this.#random;
    const producer = random.chance(0.4) && {
      producerId: this.#recall("producerId") as number,
      producerEpoch: this.#recall("producerEpoch") as number,
      baseSequence: random.pick([0, 0, 1, 2, INT32_MAX]),
      transactional: random.chance(0.5),
    };
    return anyBatch(random, { timestampMs: this.#nowMs(), ...producer }, damageChance);
  }
}
