import type { Clock } from "./clock.ts";
import type { Disk } from "./disk.ts";
import type { Jobs } from "./jobs.ts";
import type { Logger } from "./logger.ts";
import type { Network } from "./network.ts";

/** All that a broker knows of the world. The entry points pass the real one; simulations pass their own. */
export interface Host {
  readonly disk: Disk;
  readonly clock: Clock;
  readonly network: Network;
  readonly jobs: Jobs;
  readonly logger: Logger;
  randomBytes(sizeBytes: number): Buffer;
}
