import { MIB } from "../../base/bytes.ts";

/** For each of the two generations. An account counts as its name and about what the map spends on it. */
const GENERATION_BYTES = 4 * MIB;
const ENTRY_BYTES = 128;

/** A token bucket: it fills at the quota's rate up to a burst, and use can take it below zero. */
export class Account {
  #balance = Infinity;
  #settledAtMs = 0;
  #perMs = 1;

  /** What may be used now without a wait. It is negative in debt. */
  get balance(): number {
    return this.#balance;
  }

  /** How long until the debt is paid. */
  get owedMs(): number {
    return this.#balance >= 0 ? 0 : -this.#balance / this.#perMs;
  }

  settle(nowMs: number, perSecond: number, burstMs: number): void {
    this.#perMs = perSecond / 1000;
    this.#balance = Math.min(this.#perMs * burstMs, this.#balance + (nowMs - this.#settledAtMs) * this.#perMs);
    this.#settledAtMs = nowMs;
  }

  /** Debt beyond what `maxOwedMs` would pay is forgiven. */
  spend(amount: number, maxOwedMs = Infinity): void {
    this.#balance = Math.max(this.#balance - amount, -maxOwedMs * this.#perMs);
  }
}

/** Accounts by name, in bounded memory: one that is not used while a whole generation of others is, is forgotten. */
export class Accounts {
  #recent = new Map<string, Account>();
  #older = new Map<string, Account>();
  #recentBytes = 0;

  get size(): number {
    return this.#recent.size + this.#older.size;
  }

  get(name: string): Account {
    let account = this.#recent.get(name);
    if (account !== undefined) return account;
    account = this.#older.get(name) ?? new Account();
    if (this.#recentBytes >= GENERATION_BYTES) {
      this.#older = this.#recent;
      this.#recent = new Map();
      this.#recentBytes = 0;
    }
    this.#recent.set(name, account);
    this.#recentBytes += ENTRY_BYTES + 2 * name.length;
    return account;
  }
}
