/** First in, first out, at constant cost however long it grows. */
export class Queue<T> {
  #items: (T | undefined)[] = [undefined, undefined];
  #head = 0;
  #length = 0;

  get length(): number {
    return this.#length;
  }

  peek(): T | undefined {
    return this.#items[this.#head];
  }

  push(item: T): void {
    if (this.#length === this.#items.length) this.#grow();
    this.#items[(this.#head + this.#length++) & (this.#items.length - 1)] = item;
  }

  shift(): T | undefined {
    if (this.#length === 0) return undefined;
    const item = this.#items[this.#head];
    this.#items[this.#head] = undefined;
    this.#head = (this.#head + 1) & (this.#items.length - 1);
    this.#length--;
    return item;
  }

  toArray(): T[] {
    return Array.from({ length: this.#length }, (_, i) => this.#items[(this.#head + i) & (this.#items.length - 1)]!);
  }

  #grow(): void {
    const items = this.#items;
    this.#items = Array.from({ length: items.length * 2 }, (_, i) =>
      i < items.length ? items[(this.#head + i) & (items.length - 1)] : undefined,
    );
    this.#head = 0;
  }
}
