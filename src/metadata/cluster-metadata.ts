import { type Clock, yieldTurn } from "../base/clock.ts";
import { messageOf, StartError } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import { atOnce, inSlices, type Steps } from "../base/steps.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { CLAIM, release, RivalClaim } from "./claim.ts";
import { decodeInSteps, decodeRecords, encodeInSteps, encodeRecords } from "./encoding.ts";
import { type MetadataDelta, type MetadataImage, WritableImage } from "./image.ts";
import type { Leases } from "./leases.ts";
import type { Decision, MetadataRecord } from "./records.ts";
import { isCurrent, isUp } from "./standing.ts";
import { type MetadataStore, type StoreEntry, StoreError } from "./store.ts";

/** Outlasts an election in etcd, and is well within the 30 s that clients wait for a reply. */
const REQUEST_DEADLINE_MS = 5000;
/** How long a stop waits for a shared store to take the changes under way. */
const CLOSING_DEADLINE_MS = 1000;
/** A change that is prepared sooner than this has as good a chance in a race as a claim would. */
const LONG_PREPARATION_MS = 5;
/** A long change that others have overtaken this often claims the next entry. */
const TRIES_UNCLAIMED = 2;
/** After this many it has outlasted a claim, and is made without pauses. */
const TRIES_IN_SLICES = 3;
/** To apply this many is enough for one turn, so what follows from the change waits for another. */
const TURNFUL_OF_RECORDS = 2000;

/** A long decision may come in steps. The image is the same in all of them. */
type Decide<T> = (image: MetadataImage) => Decision<T> | Steps<Decision<T>>;
type Complete = (records: readonly MetadataRecord[]) => Steps<MetadataRecord[]>;

/** A change that is ready to be stored. Its records are those that its bytes decode to. */
interface Entry {
  readonly bytes: Buffer;
  readonly records: readonly MetadataRecord[];
}

/** Keeps an image in step with a store, and runs changes against it one at a time. */
export class ClusterMetadata {
  readonly #clock: Clock;
  readonly #store: MetadataStore;
  readonly #rivalClaim: RivalClaim;
  readonly #image = new WritableImage();
  readonly #listeners: ((delta: MetadataDelta) => void)[] = [];
  #complete: Complete | undefined;
  /** The one being appended, which was decoded beforehand to shorten the turn that applies it. */
  #own: Entry | undefined;
  #sequence = 0;
  /** In order; the first may be running. One that is given up leaves, so an outage piles up nothing. */
  readonly #tasks = new Set<() => Promise<void>>();
  #isWorking = false;

  /** Takes over the store, and closes it too if this throws `StartError`. */
  static async open(host: Pick<Host, "clock">, store: MetadataStore): Promise<ClusterMetadata> {
    const metadata = new ClusterMetadata(host.clock, store);
    try {
      await store.follow({
        apply: (entry, isSnapshot) => metadata.#apply(entry, isSnapshot),
        capture: () => encodeInSteps(metadata.#image.snapshot()),
      });
      return metadata;
    } catch (cause) {
      await store.close();
      if (cause instanceof StartError) throw cause;
      throw new StartError("DATA_DIR_UNUSABLE", `Cannot use ${store.location}: ${messageOf(cause)}.`, { cause });
    }
  }

  private constructor(clock: Clock, store: MetadataStore) {
    this.#clock = clock;
    this.#store = store;
    this.#rivalClaim = new RivalClaim(clock);
  }

  /**
   * Resolves if no change can be stored until a restart: to the disk's error, or to why a shared store cannot be
   * trusted. The image of a shared store no longer follows the cluster then, so the broker must stop.
   */
  get failure(): Promise<Error> {
    return this.#store.failure;
  }

  /** Whether this broker is in a cluster that others can join. */
  get isShared(): boolean {
    return this.#store.isShared;
  }

  get leases(): Leases {
    return this.#store.leases;
  }

  /** Holds only what is durable. */
  get image(): MetadataImage {
    return this.#image;
  }

  /**
   * The oldest holder of a lease among the brokers that are up. Clients send admin requests there, and any broker can
   * serve those, so while there is none it is any broker that is up.
   */
  get controllerId(): number {
    const image = this.#image;
    const holder = this.leases.holders.find((held) => isCurrent(image, held) && isUp(image.brokers.get(held.nodeId)));
    return (holder ?? [...image.brokers.values()].find(isUp))?.nodeId ?? -1;
  }

  /** The listener is called right after each later change is applied. */
  subscribe(listener: (delta: MetadataDelta) => void): void {
    this.#listeners.push(listener);
  }

  /** Has each change stored together with the records that this function adds. Like a decision, it has no effects. */
  completeWith(complete: Complete): void {
    this.#complete = complete;
  }

  /**
   * Resolves once the decision's records are durable and applied, and listeners have run. `decide` is called again
   * if another broker's change came first, so it must have no effects. It waits for a shared store for as long as
   * that is away. Rejects with `StoreError`.
   */
  change<T>(decide: Decide<T>): Promise<T> {
    return new Promise((resolve, reject) => this.#enqueue(() => this.#commit(decide).then(resolve, reject)));
  }

  /**
   * As `change`, for a request: a store that cannot be written, or not in time, is an error code in the reply. After
   * the deadline only an append that was already sent can land. A decision with no records is made on an image that
   * has all that the store had at the call.
   */
  async tryChange<T>(decide: Decide<T>, timeoutMs = REQUEST_DEADLINE_MS): Promise<T | Refusal> {
    try {
      return await (this.isShared ? this.#changeWithin(timeoutMs, decide) : this.change(decide));
    } catch (error) {
      if (error instanceof StoreError) return new Refusal(Errors.KAFKA_STORAGE_ERROR, error.message);
      throw error;
    }
  }

  /** Resolves once the image has all that the store had at the call, or to why not. */
  catchUp(timeoutMs?: number): Promise<Refusal | undefined> {
    return this.tryChange(() => ({ records: [], result: undefined }), timeoutMs);
  }

  /** Lets the changes already asked for finish, if the store answers. Later ones are refused by the closed store. */
  close(): Promise<void> {
    return new Promise((resolve, reject) => {
      const close = (): Promise<void> => {
        timer?.cancel();
        this.#rivalClaim.end();
        return this.#store.close().then(resolve, reject);
      };
      const timer = this.isShared ? this.#clock.after(CLOSING_DEADLINE_MS, () => void close()) : undefined;
      this.#enqueue(close);
    });
  }

  #enqueue(task: () => Promise<void>): void {
    this.#tasks.add(task);
    if (this.#isWorking) return;
    this.#isWorking = true;
    // Never at once: the caller may be a listener, in the middle of a change.
    void Promise.resolve().then(async () => {
      for (const next of this.#tasks) {
        await next();
        this.#tasks.delete(next);
      }
      this.#isWorking = false;
    });
  }

  #changeWithin<T>(timeoutMs: number, decide: Decide<T>): Promise<T | Refusal> {
    return new Promise((resolve, reject) => {
      let isLate = false;
      const decideInTime: Decide<T | undefined> = (image) =>
        isLate ? { records: [], result: undefined } : decide(image);
      const task = (): Promise<void> =>
        this.#commit(decideInTime, "fresh", () => isLate)
          .then((result) => resolve(result as T), reject)
          .finally(() => timer.cancel());
      const timer = this.#clock.after(timeoutMs, () => {
        isLate = true;
        this.#tasks.delete(task);
        resolve(new Refusal(Errors.REQUEST_TIMED_OUT, "The cluster's metadata store did not answer in time."));
      });
      this.#enqueue(task);
    });
  }

  async #commit<T>(decide: Decide<T>, wanted?: "fresh", isLate = () => false): Promise<T> {
    let mayBeStale = wanted === "fresh";
    for (let overtaken = 0; ;) {
      const claimed = overtaken < TRIES_UNCLAIMED ? undefined : await this.#claim(isLate);
      const [sequence, startMs] = [this.#sequence, this.#clock.elapsedMs()];
      const steps = this.#prepare(decide);
      const isWanted = (): boolean => this.#sequence === sequence && !isLate();
      const prepared = overtaken < TRIES_IN_SLICES ? await inSlices(this.#clock, steps, isWanted) : atOnce(steps);
      if (prepared?.entry === undefined && claimed === this.#sequence) {
        await this.#store.append(claimed, encodeRecords(release(this.#image)));
      }
      if (prepared === undefined) overtaken++;
      else if (prepared.entry === undefined) {
        // To append a claim is to catch up.
        if (!mayBeStale || claimed !== undefined) return prepared.result;
        await this.#store.catchUp();
        mayBeStale = false;
      } else if (this.#rivalClaim.stands) await this.#rivalClaim.ended();
      else {
        if (this.#clock.elapsedMs() - startMs >= LONG_PREPARATION_MS) overtaken++;
        if (await this.#append(sequence, prepared.entry)) return prepared.result;
        mayBeStale = false;
      }
    }
  }

  /** Resolves to the claim's sequence number, or to undefined once it is too late. */
  async #claim(isLate: () => boolean): Promise<number | undefined> {
    while (!isLate()) {
      const sequence = this.#sequence + 1;
      if (this.#rivalClaim.stands) await this.#rivalClaim.ended();
      else if (await this.#store.append(sequence - 1, encodeRecords(CLAIM))) {
        if (this.#sequence === sequence) this.#rivalClaim.end();
        return sequence;
      }
    }
    return undefined;
  }

  *#prepare<T>(decide: Decide<T>): Steps<{ entry?: Entry; result: T }> {
    const decision = decide(this.#image);
    const { records, result } = "records" in decision ? decision : yield* decision;
    if (records.length === 0) return { result };
    const added = this.#complete === undefined ? [] : yield* this.#complete(records);
    const bytes = yield* encodeInSteps(records.concat(added));
    return { entry: { bytes, records: yield* decodeInSteps(bytes) }, result };
  }

  async #append(lastSequence: number, entry: Entry): Promise<boolean> {
    this.#own = entry;
    try {
      if (!(await this.#store.append(lastSequence, entry.bytes))) return false;
    } finally {
      this.#own = undefined;
    }
    // The first pause only reaches the end of the turn that has applied them.
    if (entry.records.length >= TURNFUL_OF_RECORDS) for (let i = 0; i < 2; i++) await yieldTurn(this.#clock);
    return true;
  }

  #apply({ sequence, bytes }: StoreEntry, isSnapshot: boolean): void {
    const records = this.#own?.bytes.equals(bytes) ? this.#own.records : decodeRecords(bytes);
    const delta = isSnapshot ? this.#image.reset(records) : this.#image.apply(records);
    this.#sequence = sequence;
    this.#rivalClaim.note(records);
    for (const listener of this.#listeners) listener(delta);
  }
}
