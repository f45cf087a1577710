import { decodeRecords } from "../../../src/metadata/encoding.ts";
import { type MetadataImage, WritableImage } from "../../../src/metadata/image.ts";
import { Keys, unstamped } from "../../../src/metadata/shared/layout.ts";
import type { SimulatedEtcd } from "../world/etcd.ts";

const { log } = new Keys("/tailrace");

/** The entries of the metadata log among the store's puts, from that put on. */
export function entriesIn({ puts }: SimulatedEtcd, first = 0) {
  return puts
    .slice(first)
    .filter(({ key }) => key.startsWith(log.from))
    .map(({ atMs, address, value }) => ({ atMs, address, records: decodeRecords(unstamped(value).bytes) }));
}

/** The metadata as the store has it, which no broker need know yet. Faults aim by it. */
export class Truth {
  readonly #etcd: SimulatedEtcd;
  readonly #image = new WritableImage();
  #seenCount = 0;

  constructor(etcd: SimulatedEtcd) {
    this.#etcd = etcd;
  }

  get image(): MetadataImage {
    for (const { records } of entriesIn(this.#etcd, this.#seenCount)) this.#image.apply(records);
    this.#seenCount = this.#etcd.puts.length;
    return this.#image;
  }

  stateOf({ topic, index }: { topic: { name: string }; index: number }) {
    return this.image.topicsByName.get(topic.name)!.partitions[index]!;
  }
}
