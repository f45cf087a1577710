import { Refusal } from "../../protocol/errors.ts";
import { compilePattern, type Matcher } from "../../protocol/patterns.ts";
import type { Surroundings } from "../world.ts";

/** Finds the topics that match a pattern, a slice of time at a go, and again whenever the topics change. */
export class PatternScan {
  readonly #matches: Matcher;
  #topicsVersion = -1;
  #unseen: string[] = [];
  #finding: string[] = [];
  #found: readonly string[] | undefined;

  /** A stored pattern that this release would refuse matches nothing. */
  constructor(pattern: string) {
    const matcher = compilePattern(pattern);
    this.#matches = matcher instanceof Refusal ? () => false : matcher;
  }

  /** The sorted names, as the same array while the topics stay the same; or undefined if there is more to do. */
  advance(world: Surroundings, untilMs: number): readonly string[] | undefined {
    // A pass is finished before the next begins, so that topics which keep changing cannot starve it.
    if (this.#unseen.length === 0) {
      if (this.#topicsVersion === world.topicsVersion()) return this.#found;
      this.#topicsVersion = world.topicsVersion();
      this.#unseen = [...world.image.topicsByName.keys()];
      this.#finding = [];
    }
    for (let name; (name = this.#unseen.pop()) !== undefined;) {
      if (this.#matches(name)) this.#finding.push(name);
      if (this.#unseen.length > 0 && world.elapsedMs() > untilMs) return undefined;
    }
    return (this.#found = this.#finding.sort());
  }
}
