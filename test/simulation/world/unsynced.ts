/** Changes that the device has not been told to keep, oldest first. */
export class Unsynced<T> {
  changes: T[] = [];
  #taken = 0;

  /** Names all the changes so far. A sync takes a mark when it is called, and covers nothing later. */
  mark(): number {
    return this.#taken + this.changes.length;
  }

  takeUpTo(mark: number): T[] {
    const taken = this.changes.splice(0, Math.max(0, mark - this.#taken));
    this.#taken += taken.length;
    return taken;
  }
}
