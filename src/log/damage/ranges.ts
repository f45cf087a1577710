import type { Damage } from "../checkpoint/saved-state.ts";

/** The damaged range that holds a position in the file. */
export function damageAt(damages: readonly Damage[], position: number): Damage | undefined {
  return damages.find((it) => it.fromPosition <= position && position < it.toPosition);
}
