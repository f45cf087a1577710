import { entryOf } from "../base/maps.ts";

/** Why an import cannot go on, in plain sentences that need no stack trace. */
export class ImportError extends Error {
  override readonly name = "ImportError";
}

/** What an import has to say, by heading. */
export class Findings {
  /** Records or access rules that would be missing. The import stops at these unless it may be partial. */
  readonly losses = new Map<string, string[]>();
  readonly notes = new Map<string, string[]>();

  loss(heading: string, item: string): void {
    entryOf(this.losses, heading, () => []).push(item);
  }

  note(heading: string, item: string): void {
    entryOf(this.notes, heading, () => []).push(item);
  }
}
