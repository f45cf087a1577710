import type { History, Transaction } from "./history.ts";

interface Part {
  readonly transaction?: string;
}

/** Which transactions committed: those that were acknowledged, and those of which a consumer was shown any part. */
export class Fates {
  readonly #transactions: Map<string, Transaction>;
  readonly #committed = new Set<string | undefined>();

  constructor({ transactions, sends, reads, commits, groupReads }: History) {
    this.#transactions = new Map(transactions.map((transaction) => [transaction.name, transaction]));
    const idsShown = new Set(reads.flatMap((read) => (read.isCommittedOnly ? read.records.map(({ id }) => id) : [])));
    const offsetsShown = new Set(groupReads.flatMap(({ group, offsets }) => offsets.map((it) => `${it} ${group}`)));
    const partsShown = [
      ...sends.filter(({ id }) => idsShown.has(id)),
      ...commits.filter(({ group, offset }) => offsetsShown.has(`${offset} ${group}`)),
    ];
    for (const part of partsShown) if (this.mayBeShown(part, Infinity)) this.#committed.add(part.transaction);
    for (const { name, isCommitAcknowledged } of transactions) if (isCommitAcknowledged) this.#committed.add(name);
  }

  /** True of what is outside any transaction too. */
  isCommitted({ transaction }: Part): boolean {
    return transaction === undefined || this.#committed.has(transaction);
  }

  mayBeShown({ transaction }: Part, atMs: number): boolean {
    if (transaction === undefined) return true;
    const askedAtMs = this.#transactions.get(transaction)?.commitAskedAtMs;
    return askedAtMs !== undefined && askedAtMs <= atMs;
  }
}
