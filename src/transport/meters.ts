import { Durations } from "../base/durations.ts";
import { entryOf } from "../base/maps.ts";
import type { Api } from "../protocol/api.ts";

/** The requests of one API that have been answered. */
export class RequestMeter {
  readonly apiName: string;
  /** From when a request is taken up until its reply is next to go. */
  readonly durations = new Durations();
  /** By error code. A reply counts once for each partition, topic or group that it reports an error for. */
  readonly errors = new Map<number, number>();

  constructor(apiName: string) {
    this.apiName = apiName;
  }
}

/** What a broker's connections have done since it started. */
export class Meters {
  /** By API key, for those that have been used. */
  readonly requests: (RequestMeter | undefined)[] = [];
  /** By listener. */
  readonly authentications = new Map<string, { successes: number; failures: number }>();

  of(api: Api): RequestMeter {
    return (this.requests[api.key] ??= new RequestMeter(api.name));
  }

  authenticated(listenerName: string, isSuccess: boolean): void {
    const counts = entryOf(this.authentications, listenerName, () => ({ successes: 0, failures: 0 }));
    counts[isSuccess ? "successes" : "failures"]++;
  }
}
