import type { Clock } from "./clock.ts";
import type { Disk } from "./disk.ts";
import type { Jobs } from "./jobs.ts";
import type { EtcdAccess, KeyValueStore } from "./key-value.ts";
import type { Logger } from "./logger.ts";
import type { Network } from "./network.ts";
import type { ObjectStore } from "./object-store.ts";
import type { StoreLocation } from "./object-store-url.ts";
import type { TlsHost } from "./tls.ts";
import type { ReadUrl } from "./web.ts";

/** All that a broker knows of the world. The entry points pass the real one; simulations pass their own. */
export interface Host {
  readonly disk: Disk;
  readonly clock: Clock;
  readonly network: Network;
  readonly jobs: Jobs;
  readonly logger: Logger;
  /** Makes no call yet. Throws `StartError` if a certificate or key cannot be read. */
  openKeyValues(access: EtcdAccess): Promise<KeyValueStore>;
  /** Makes no call yet. Throws `StartError` if there are no credentials, or the AWS settings cannot be used. */
  openObjectStore(location: StoreLocation): Promise<ObjectStore>;
  /** Absent in a world without TLS. */
  openTls?(): Promise<TlsHost>;
  readonly readUrl: ReadUrl;
  randomBytes(sizeBytes: number): Buffer;
}
