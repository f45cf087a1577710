/// <reference types="node" />
export const PAGE_BYTES = 4096;
export const SECTOR_BYTES = 512;

/** Never changed once it is stored, so that versions of a file share it. Undefined is a hole. */
export type Page = Buffer | undefined;

export const ZERO_PAGE = Buffer.alloc(PAGE_BYTES);

const SLAB_BYTES = 64 * PAGE_BYTES;
let slab = Buffer.alloc(0);

export function copyOfPage(page: Page): Buffer {
  if (slab.length === 0) slab = Buffer.allocUnsafeSlow(SLAB_BYTES);
  const copy = slab.subarray(0, PAGE_BYTES);
  slab = slab.subarray(PAGE_BYTES);
  copy.set(page ?? ZERO_PAGE);
  return copy;
}

/** A file's size, and the pages that changed along with it. */
export interface Change {
  readonly sizeBytes: number;
  readonly pages: ReadonlyMap<number, Page>;
}

/** One version of a file's bytes. All that lies past the size is zero. */
export class Contents {
  sizeBytes = 0;
  pages: Page[] = [];

  clone(): Contents {
    return Object.assign(new Contents(), { sizeBytes: this.sizeBytes, pages: this.pages.slice() });
  }

  read(into: Uint8Array, at: number, length: number, position: number): number {
    const total = Math.max(0, Math.min(length, this.sizeBytes - position));
    for (let done = 0; done < total;) {
      const start = (position + done) % PAGE_BYTES;
      const count = Math.min(total - done, PAGE_BYTES - start);
      const page = this.pages[Math.floor((position + done) / PAGE_BYTES)] ?? ZERO_PAGE;
      page.copy(into, at + done, start, start + count);
      done += count;
    }
    return total;
  }

  writing(bytes: Uint8Array, position: number): Change {
    const pages = new Map<number, Page>();
    for (let done = 0; done < bytes.length;) {
      const index = Math.floor((position + done) / PAGE_BYTES);
      const start = (position + done) % PAGE_BYTES;
      const part = bytes.subarray(done, done + PAGE_BYTES - start);
      const page = ZERO_PAGE.equals(part) ? ZERO_PAGE : copyOfPage(this.pages[index]);
      if (page !== ZERO_PAGE) page.set(part, start);
      pages.set(index, page);
      done += part.length;
    }
    return { sizeBytes: Math.max(this.sizeBytes, position + bytes.length), pages };
  }

  truncating(sizeBytes: number): Change {
    const pages = new Map<number, Page>();
    for (let index = Math.floor(sizeBytes / PAGE_BYTES); index < this.pages.length; index++) {
      const keptBytes = sizeBytes - index * PAGE_BYTES;
      const page = this.pages[index];
      if (page) pages.set(index, keptBytes > 0 ? copyOfPage(page).fill(0, keptBytes) : undefined);
    }
    return { sizeBytes, pages };
  }

  apply(change: Change): void {
    for (const [index, page] of change.pages) this.pages[index] = page;
    this.sizeBytes = change.sizeBytes;
  }

  flipBit(position: number, bit: number): void {
    const index = Math.floor(position / PAGE_BYTES);
    const page = copyOfPage(this.pages[index]);
    page[position % PAGE_BYTES]! ^= 1 << bit;
    this.pages[index] = page;
  }
}
