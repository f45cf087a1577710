import assert from "node:assert/strict";
import type { MetadataImage } from "../../../src/metadata/image.ts";
import { KEEP_NAME, objectKey, partitionFolder, segmentNamedBy } from "../../../src/tiering/layout.ts";
import type { MemoryObjects } from "../../support/memory-objects.ts";
import { digestsOf } from "./digests.ts";
import type { Fleet } from "./fleet.ts";
import { BUCKET } from "./tiered-plan.ts";
import { Truth } from "./truth.ts";

const MOST_LEASES = 15;

/** Once the sweeps have had their time, the bucket has every recorded segment, whole, and nothing that should have gone. */
export async function auditBucket({ stage }: Fleet): Promise<void> {
  const { world, plan } = stage;
  const bucket = world.buckets.named(BUCKET);
  const truth = new Truth(world.etcd);
  for (let leases = 0; strayIn(bucket, truth.image) !== undefined; leases++) {
    assert(leases < MOST_LEASES, `The bucket still has ${strayIn(bucket, truth.image)}`);
    await stage.sleep(plan.leaseMs);
  }
  for (const { name, folder, remote } of partitionsIn(truth.image, bucket.objects)) {
    let nextOffset = remote.count > 0 ? remote.segment(0).baseOffset : 0;
    for (let index = 0; index < remote.count; index++) {
      const segment = remote.segment(index);
      const key = objectKey(folder, segment, ".log");
      const object = bucket.objects.get(key);
      assert(object && bucket.objects.has(objectKey(folder, segment, ".index")), `${name} has lost ${key}`);
      const offsets = digestsOf(object.bytes).flatMap(([offset]) => (offset >= segment.baseOffset ? offset : []));
      const due = Array.from({ length: segment.endOffset - nextOffset }, (_, i) => nextOffset + i);
      assert.deepEqual(offsets, due, `${key} has offsets ${offsets.join()}`);
      nextOffset = segment.endOffset;
    }
  }
}

/** The records in the bucket, by partition. */
export function remoteDigests({ stage: { world } }: Fleet): Map<string, ReturnType<typeof digestsOf>> {
  const { objects } = world.buckets.named(BUCKET);
  const digests = partitionsIn(new Truth(world.etcd).image, objects).map(({ name, folder, remote }) => {
    const keys = Array.from({ length: remote.count }, (_, index) => objectKey(folder, remote.segment(index), ".log"));
    return [name, keys.flatMap((key) => digestsOf(objects.get(key)!.bytes))] as const;
  });
  return new Map(digests);
}

/** The entries of the metadata log do not have the cluster's id, and every key begins with it. */
function partitionsIn({ tiers, topicsById }: MetadataImage, objects: MemoryObjects["objects"]) {
  const [clusterId = ""] = [...objects.keys()][0]?.split("/") ?? [];
  return tiers.topicIds().flatMap((topicId) => {
    const { name, partitions } = topicsById.get(topicId)!;
    return partitions.map((_, partition) => ({
      name: `${name}-${partition}`,
      folder: partitionFolder(clusterId, { topicId, partition, generation: tiers.generationOf(topicId)! }),
      remote: tiers.logOf({ topicId, partition })!,
    }));
  });
}

/** An orphan past the remote log's end must wait for that to pass it, and a lossy topic's may be kept on purpose. */
function strayIn({ objects, uploads }: MemoryObjects, image: MetadataImage): string | undefined {
  const partitions = partitionsIn(image, objects);
  const isStray = (key: string) => {
    const owner = partitions.find(({ folder }) => key.startsWith(folder));
    if (!owner) return !key.includes("/store-");
    if (owner.name === "lossy-0" && objects.has(owner.folder + KEEP_NAME)) return false;
    const name = segmentNamedBy(owner.folder, key);
    return !name || (name.endOffset <= owner.remote.endOffset && !owner.remote.has(name));
  };
  return [...objects.keys()].find(isStray) ?? [...uploads.values()][0]?.key;
}
