import { StartError } from "../../base/errors.ts";
import { decodeRecords, encodeRecords } from "../encoding.ts";
import { type MetadataImage, WritableImage } from "../image.ts";
import { MARGIN, PRODUCER_ID_MARGIN } from "../margins.ts";
import type { MetadataRecord } from "../records.ts";
import type { StoredImage } from "../stored-image.ts";
import type { Connection } from "./connection.ts";
import type { Stamp } from "./layout.ts";
import type { View } from "./shared-log.ts";

export interface RestoreOptions {
  /** Uses the newest of the copies even if the store has something newer, or another cluster. */
  readonly force?: boolean;
  /** Every broker's copy is given. No broker has then acted on anything newer, so the epochs stay as they are. */
  readonly isComplete?: boolean;
}

/**
 * Begins a new history from the newest of the brokers' copies and of what the store has, and returns that one.
 * Throws `StartError`, with nothing changed.
 */
export async function restore(
  connection: Connection,
  copies: readonly StoredImage[],
  { force = false, isComplete = false }: RestoreOptions = {},
): Promise<StoredImage> {
  const { view, stored } = await readStore(connection);
  if (view.holders.length > 0) {
    const ids = view.holders.map(({ nodeId }) => nodeId).join(", ");
    throw connection.refusal(`has leases for node.id ${ids}. Stop every broker, and wait until their leases run out`);
  }
  const [first = stored] = copies;
  if (first === undefined) throw connection.refusal("is empty, and no broker's copy was given");
  const { clusterId } = first.image;
  const stranger = copies.find(({ image }) => image.clusterId !== clusterId);
  if (stranger !== undefined) {
    throw new StartError("DATA_DIR_UNUSABLE", `${first.source} and ${stranger.source} belong to different clusters.`);
  }
  if (stored !== undefined && stored.image.clusterId !== clusterId && !force) {
    throw connection.refusal(
      `holds another cluster, ${stored.image.clusterId}. Check etcd.prefix, or overwrite it with --force`,
    );
  }

  const known = stored?.image.clusterId === clusterId ? [...copies, stored] : copies;
  const chosen = newestOf(force && copies.length > 0 ? copies : known);
  const supersedes = newestOf(known).sequence;
  const records = Array.from(chosen.image.snapshot());
  const bytes = encodeRecords(isComplete ? records : records.map(beyond(known.map(({ image }) => image))));
  const history = await connection.log.begin(
    view,
    { clusterId, supersedes },
    supersedes + (isComplete ? 1 : MARGIN),
    bytes,
  );
  if ((await connection.log.look()).log?.origin.history !== history) {
    throw connection.refusal("was written to meanwhile. Stop every broker, and try again");
  }
  return chosen;
}

function newestOf(images: readonly StoredImage[]): StoredImage {
  return images.reduce((newest, other) => (other.sequence > newest.sequence ? other : newest));
}

async function readStore({ log, location }: Connection): Promise<{ view: View; stored?: StoredImage }> {
  const image = new WritableImage();
  for (let last: Stamp | undefined; ;) {
    const view = await log.look(last?.sequence ?? 0);
    if (view.log === undefined) return { view };
    if (view.log.head.id === last?.id) return { view, stored: { source: location, image, sequence: last.sequence } };
    const next = await log.next(view, last);
    for (const { stamp, bytes } of next?.entries ?? []) {
      if (next!.isSnapshot) image.reset(decodeRecords(bytes));
      else image.apply(decodeRecords(bytes));
      last = stamp;
    }
  }
}

/** Puts each counter in a snapshot's records a margin beyond the highest of its kind in any of the images. */
function beyond(images: readonly MetadataImage[]): (record: MetadataRecord) => MetadataRecord {
  let [brokerEpoch, leaderEpoch, partitionEpoch, producerId] = [0, 0, 0, 0];
  for (const image of images) {
    producerId = Math.max(producerId, image.nextProducerId);
    brokerEpoch = Math.max(brokerEpoch, image.lastBrokerEpoch);
    for (const state of Array.from(image.topicsById.values()).flatMap(({ partitions }) => partitions)) {
      leaderEpoch = Math.max(leaderEpoch, state.leaderEpoch);
      partitionEpoch = Math.max(partitionEpoch, state.partitionEpoch);
    }
  }
  const epochs = { leaderEpoch: leaderEpoch + MARGIN, partitionEpoch: partitionEpoch + MARGIN };
  return (record) => {
    if (record.type === "producer-ids") return { ...record, nextProducerId: producerId + PRODUCER_ID_MARGIN };
    if (record.type === "broker-epochs") return { ...record, lastBrokerEpoch: brokerEpoch + MARGIN };
    if (record.type !== "topic") return record;
    return { ...record, runs: record.runs.map((run) => ({ ...run, state: { ...run.state, ...epochs } })) };
  };
}
