// etcd's v3 API through its JSON gateway: bytes are base64, 64-bit integers are strings, and zero values are left out.
import type { Timer } from "../../base/clock.ts";
import type { EtcdAccess, KeyRange, KeyValue, KeyValueStore, LeaseId, Transaction } from "../../base/key-value.ts";
import { realClock } from "../clock.ts";
import { Code, Endpoint, transportFor } from "./endpoint.ts";
import { Member } from "./member.ts";
import { Members } from "./members.ts";

const WATCH_PAUSE_MS = 200;

interface TxnReply {
  readonly header: { readonly revision: string };
  readonly succeeded?: boolean;
  readonly responses?: { response_range: { kvs?: { key: string; value?: string; create_revision: string }[] } }[];
}

const base64 = (bytes: string | Buffer): string => Buffer.from(bytes).toString("base64");
const rangeOf = ({ from, to }: KeyRange): object => ({ key: base64(from), range_end: base64(to) });

/** Throws `StartError`. */
export async function openEtcd(access: EtcdAccess): Promise<KeyValueStore> {
  const transport = await transportFor(access);
  return new Etcd(access.endpoints.map((url) => new Member(new Endpoint(url, transport), access.user)));
}

class Etcd implements KeyValueStore {
  readonly #members: Members;
  /** The watches' streams. Each is opened again when it ends. */
  readonly #streams = new Set<AbortController>();
  readonly #pauses = new Set<Timer>();
  #isClosed = false;

  constructor(members: readonly Member[]) {
    this.#members = new Members(members, () => this.#endStreams());
  }

  async read(ranges: readonly (KeyRange & { limit?: number })[]): Promise<{ revision: number; found: KeyValue[][] }> {
    const success = ranges.map((range) => ({ request_range: { ...rangeOf(range), limit: range.limit } }));
    const { header, responses = [] } = (await this.#members.call("kv/txn", { success })) as TxnReply;
    const found = responses.map(({ response_range: { kvs = [] } }) =>
      kvs.map(({ key, value = "", create_revision }) => ({
        key: Buffer.from(key, "base64").toString(),
        value: Buffer.from(value, "base64"),
        createRevision: Number(create_revision),
      })),
    );
    return { revision: Number(header.revision), found };
  }

  async write({ when = [], puts = [], deletes = [] }: Transaction): Promise<{ revision: number; succeeded: boolean }> {
    const compare = when.map(({ key, value }) => ({
      key: base64(key),
      result: "EQUAL",
      ...(value === undefined ? { target: "CREATE", create_revision: "0" } : { target: "VALUE", value: base64(value) }),
    }));
    const success = [
      ...deletes.map((range) => ({ request_delete_range: rangeOf(range) })),
      ...puts.map(({ key, value, lease }) => ({ request_put: { key: base64(key), value: base64(value), lease } })),
    ];
    const { header, succeeded = false } = (await this.#members.call("kv/txn", { compare, success })) as TxnReply;
    return { revision: Number(header.revision), succeeded };
  }

  /** It starts at the present, and its first message counts as a change, so compaction cannot take its place away. */
  watch(range: KeyRange, listener: () => void): void {
    if (this.#isClosed) return;
    const stream = new AbortController();
    this.#streams.add(stream);
    const follow = async (): Promise<void> => {
      const request = JSON.stringify({ create_request: rangeOf(range) });
      for await (const message of this.#members.preferred.post("watch", request, stream.signal)) {
        if ((message as { result?: { canceled?: boolean } }).result?.canceled) return;
        listener();
      }
    };
    const again = (): void => {
      this.#streams.delete(stream);
      if (this.#isClosed) return;
      const pause = realClock.after(stream.signal.aborted ? 0 : WATCH_PAUSE_MS, () => {
        this.#pauses.delete(pause);
        this.watch(range, listener);
      });
      this.#pauses.add(pause);
    };
    follow().then(again, again);
  }

  async grant(durationMs: number): Promise<LeaseId> {
    return ((await this.#members.call("lease/grant", { TTL: Math.ceil(durationMs / 1000) })) as { ID: string }).ID;
  }

  async renew(lease: LeaseId): Promise<boolean> {
    const { result } = (await this.#members.call("lease/keepalive", { ID: lease })) as { result: { TTL?: string } };
    return Number(result.TTL) > 0;
  }

  async revoke(lease: LeaseId): Promise<void> {
    await this.#members.call("lease/revoke", { ID: lease }, Code.NOT_FOUND);
  }

  async compact(revision: number): Promise<void> {
    await this.#members.call("kv/compaction", { revision }, Code.OUT_OF_RANGE);
  }

  close(): void {
    this.#isClosed = true;
    for (const pause of this.#pauses) pause.cancel();
    this.#endStreams();
    this.#members.close();
  }

  #endStreams(): void {
    for (const stream of this.#streams) stream.abort();
  }
}
