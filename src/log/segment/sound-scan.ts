import type { Damage } from "../checkpoint/saved-state.ts";
import { damageAt } from "../damage/ranges.ts";
import { type BatchVisitor, scanBatches } from "./batch-scan.ts";
import { DamageError } from "./segment-file.ts";
import type { Segment } from "./segment.ts";

/** Each returns false to end the scan. */
export interface SoundVisitor {
  readonly batch: BatchVisitor;
  damage(damage: Damage): boolean | Promise<boolean>;
}

/** Visits a segment's batches and damaged ranges between two positions. New damage becomes known on the way. */
export async function scanSound(segment: Segment, from: number, to: number, visitor: SoundVisitor): Promise<void> {
  const { file, damages, vetting } = segment;
  let goesOn = true;
  for (let position = from; goesOn && position < to;) {
    const damage = damageAt(damages, position);
    if (damage !== undefined) {
      goesOn = await visitor.damage(damage);
      position = damage.toPosition;
      continue;
    }
    const end = segment.soundUntil(position, to);
    position = await scanBatches(file, position, end, (bytes, at, place) => (goesOn = visitor.batch(bytes, at, place)));
    if (!goesOn || position === end) continue;
    await vetting.vetAll();
    if (damageAt(damages, position) === undefined)
      throw new DamageError(`${file.path} could not be read at byte ${position}.`);
  }
}
