import { entryOf } from "../../base/maps.ts";
import type { ReadonlyAclSet } from "./acl-set.ts";
import type { Asker } from "./denial-log.ts";

/** For all clients together. When it is full, it starts afresh. */
const MAX_ENTRIES = 50_000;
/** No topic has a longer name. */
const MAX_NAME_LENGTH = 249;

/** What each client may do to the topics that it uses, for as long as the ACLs stay the same. */
export class VerdictCache {
  readonly #acls: ReadonlyAclSet;
  readonly #byAsker = new Map<string, Map<string, number>>();
  #aclVersion = -1;
  #entryCount = 0;

  constructor(acls: ReadonlyAclSet) {
    this.#acls = acls;
  }

  /** Gives `judge` with a memory, which all connections of that principal and host share. */
  remembering({ principal, remoteHost }: Asker, judge: (topic: string) => number): (topic: string) => number {
    const key = `${remoteHost} ${principal}`;
    let verdicts: Map<string, number> | undefined;
    return (topic) => {
      if (this.#aclVersion !== this.#acls.version || this.#entryCount >= MAX_ENTRIES) this.#clear();
      const known = verdicts?.get(topic);
      if (known !== undefined) return known;
      if (topic.length > MAX_NAME_LENGTH) return judge(topic);
      verdicts = entryOf(this.#byAsker, key, () => new Map());
      return entryOf(verdicts, topic, () => {
        this.#entryCount++;
        return judge(topic);
      });
    };
  }

  /** Each map is emptied too, since connections still hold them. */
  #clear(): void {
    for (const verdicts of this.#byAsker.values()) verdicts.clear();
    this.#byAsker.clear();
    this.#entryCount = 0;
    this.#aclVersion = this.#acls.version;
  }
}
