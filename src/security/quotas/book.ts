import { canonicalAddress } from "../../base/ip-address.ts";
import { entryOf } from "../../base/maps.ts";
import { type Entity, entityKey, EntityType, nameIn, type QuotaKey } from "../../protocol/quotas.ts";

/** All of an entity's quotas. With no values, it has none. */
export interface QuotaRecord {
  readonly type: "quota";
  readonly entity: Entity;
  readonly values: readonly { readonly key: string; readonly value: number }[];
}

/** The quota that applies to a client. All clients with the same `account` draw on it together. */
export interface Limit {
  readonly value: number;
  readonly account: string;
}

/** A name, null for the default, or undefined where the entity has no such part. */
type Name = string | null | undefined;

export type Quotas = Omit<QuotaBook, "apply" | "clear">;

/** The quotas that are set. */
export class QuotaBook {
  readonly #records = new Map<string, QuotaRecord>();
  readonly #byUserAndClient = new Map<Name, Map<Name, QuotaRecord>>();
  readonly #byAddress = new Map<string | null, QuotaRecord>();

  get limitsClients(): boolean {
    return this.#byUserAndClient.size > 0;
  }

  records(): Iterable<QuotaRecord> {
    return this.#records.values();
  }

  /** An address is the same entity however it is spelt. */
  of(entity: Entity): QuotaRecord | undefined {
    return this.#records.get(identityOf(entity));
  }

  /** Kafka's order: the user's own, the default user's, and no user's; and within each, the same for the client id. */
  limitFor(key: QuotaKey, user: string, clientId: string): Limit | undefined {
    for (const userName of [user, null, undefined]) {
      const byClient = this.#byUserAndClient.get(userName);
      if (byClient === undefined) continue;
      for (const clientName of [clientId, null, undefined]) {
        const value = valueIn(byClient.get(clientName), key);
        if (value === undefined) continue;
        const ofUser = userName === undefined ? "" : `${user.length}:${user}`;
        return { value, account: clientName === undefined ? ofUser : `${ofUser}/${clientId}` };
      }
    }
    return undefined;
  }

  limitForAddress(key: QuotaKey, address: string): Limit | undefined {
    const value = valueIn(this.#byAddress.get(address), key) ?? valueIn(this.#byAddress.get(null), key);
    return value === undefined ? undefined : { value, account: address };
  }

  apply(record: QuotaRecord): void {
    const { entity, values } = record;
    const put = <Key>(map: Map<Key, QuotaRecord>, key: Key): unknown =>
      values.length === 0 ? map.delete(key) : map.set(key, record);
    put(this.#records, identityOf(entity));
    const address = nameIn(entity, EntityType.IP);
    if (address !== undefined) return void put(this.#byAddress, address && canonicalAddress(address)!);
    const user = nameIn(entity, EntityType.USER);
    const byClient = entryOf(this.#byUserAndClient, user, () => new Map());
    put(byClient, nameIn(entity, EntityType.CLIENT_ID));
    if (byClient.size === 0) this.#byUserAndClient.delete(user);
  }

  clear(): void {
    for (const map of [this.#records, this.#byUserAndClient, this.#byAddress]) map.clear();
  }
}

export function identityOf(entity: Entity): string {
  const address = nameIn(entity, EntityType.IP);
  return (entity.length === 1 && address && canonicalAddress(address)) || entityKey(entity);
}

function valueIn(record: QuotaRecord | undefined, key: QuotaKey): number | undefined {
  return record?.values.find((it) => it.key === key)?.value;
}
