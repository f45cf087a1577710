import { KIB, MIB } from "../../base/bytes.ts";
import { type Compression, COMPRESSIONS } from "../../protocol/compression/names.ts";
import { invalidArgument } from "../errors.ts";
import { bytes, type Serializer } from "../serializers.ts";
import { choiceOption, integerOption, refuseUnknownOptions } from "../settings.ts";

export interface ProducerOptions<Key = Uint8Array | string, Value = Uint8Array | string> {
  /** By default, `bytes`, which takes text too. */
  readonly key?: Serializer<Key>;
  readonly value?: Serializer<Value>;
  /** By default, "none". */
  readonly compression?: Compression;
  /** For gzip (1 to 9) and zstd (1 to 22). */
  readonly compressionLevel?: number;
  /** By default, "all", the only one under which a retry cannot store a record twice. */
  readonly acks?: "all" | 1 | 0;
  /** How long a batch waits for more records. By default 0: until the end of the event loop's turn. */
  readonly lingerMs?: number;
  /** The size, before compression, at which a batch goes without waiting. By default, 128 KiB. */
  readonly batchBytes?: number;
  /** Memory for records that are not yet stored. By default, 32 MiB. */
  readonly bufferBytes?: number;
  /** How long a record waits for room in that memory. By default, 60 s. */
  readonly bufferTimeoutMs?: number;
  /** How long a record may take in all, retries included. By default, 120 s. */
  readonly deliveryTimeoutMs?: number;
  /** Whether to ask for a missing topic to be made, which the broker may refuse. By default, true. */
  readonly createTopics?: boolean;
  /** Makes the producer transactional, and fences any earlier one with this id. */
  readonly transactionalId?: string;
  /** By default, 60 s. */
  readonly transactionTimeoutMs?: number;
}

type Unset = "compressionLevel" | "transactionalId";

export type ProducerSettings = Required<Omit<ProducerOptions<never, never>, Unset>> & Pick<ProducerOptions, Unset>;

const MAX_LEVELS: Partial<Record<Compression, number>> = { gzip: 9, zstd: 22 };

export function producerSettings(options: ProducerOptions<never, never>): ProducerSettings {
  const compression = choiceOption("compression", options.compression, "none", COMPRESSIONS);
  const settings: ProducerSettings = {
    key: serializerOption("key", options.key),
    value: serializerOption("value", options.value),
    compression,
    compressionLevel: levelOption(compression, options.compressionLevel),
    acks: choiceOption("acks", options.acks, "all", ["all", 1, 0]),
    lingerMs: integerOption("lingerMs", options.lingerMs, 0),
    batchBytes: integerOption("batchBytes", options.batchBytes, 128 * KIB, 1, 64 * MIB),
    bufferBytes: integerOption("bufferBytes", options.bufferBytes, 32 * MIB, KIB),
    bufferTimeoutMs: integerOption("bufferTimeoutMs", options.bufferTimeoutMs, 60_000),
    deliveryTimeoutMs: integerOption("deliveryTimeoutMs", options.deliveryTimeoutMs, 120_000, 1),
    createTopics: choiceOption("createTopics", options.createTopics, true, [true, false]),
    transactionalId: options.transactionalId,
    transactionTimeoutMs: integerOption("transactionTimeoutMs", options.transactionTimeoutMs, 60_000, 1),
  };
  refuseUnknownOptions("A producer", options, settings);
  const { transactionalId } = settings;
  if (settings.lingerMs >= settings.deliveryTimeoutMs)
    throw invalidArgument("lingerMs must be under deliveryTimeoutMs.");
  if (transactionalId === undefined) {
    if (options.transactionTimeoutMs === undefined) return settings;
    throw invalidArgument("transactionTimeoutMs needs a transactionalId.");
  }
  if (typeof transactionalId !== "string" || transactionalId === "") {
    throw invalidArgument("transactionalId must be text, and not empty.");
  }
  if (settings.acks !== "all") throw invalidArgument('Transactions need acks: "all".');
  return settings;
}

function serializerOption(name: string, serializer: Serializer<never> = bytes): Serializer<never> {
  if (typeof serializer?.serialize === "function") return serializer;
  throw invalidArgument(`${name} must be a serializer, such as string, bytes or json().`);
}

function levelOption(compression: Compression, level: number | undefined): number | undefined {
  if (level === undefined) return undefined;
  const max = MAX_LEVELS[compression];
  if (max === undefined) throw invalidArgument("compressionLevel is for gzip and zstd only.");
  return integerOption("compressionLevel", level, level, 1, max);
}
