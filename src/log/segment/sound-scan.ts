import type { Damage } from "../checkpoint/saved-state.ts";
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
  const damageAt = (position: number): Damage | undefined =>
    damages.find((it) => it.fromPosition <= position && position < it.toPosition);
  let goesOn = true;
  for (let position = from; goesOn && position < to;) {
    const damage = damageAt(position);
    if (damage !== undefined) {
      goesOn = await visitor.damage(damage);
      position = damage.toPosition;
      continue;
    }
    const end = segment.soundUntil(position, to);
    position = await scanBatches(file, position, end, (bytes, at, place) => (goesOn = visitor.batch(bytes, at, place)));
    if (!goesOn || position === end) continue;
    await vetting.vetAll();
    if (damageAt(position) === undefined) throw new DamageError(`${file.path} could not be read at byte ${position}.`);
  }
}
