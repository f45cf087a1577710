import { andThen, type MaybePromise } from "../base/maybe-promise.ts";
import type { Api, RequestOf, ResponseOf } from "../protocol/api.ts";
import type { Exchange } from "../transport/exchange.ts";
import type { Services } from "./services.ts";

export interface Handler<A extends Api = Api> {
  readonly api: A;
  /** Whether it may start while earlier requests of its kind on the connection await their replies. */
  readonly overlaps?: boolean;
  readonly unknownVersionResponse?: ResponseOf<A>;
  /** Takes on a request, and ends the exchange now or later. */
  start(request: RequestOf<A>, services: Services, exchange: Exchange<ResponseOf<A>>): MaybePromise<void>;
}

/** What a handler may know of who asks, and how. */
export type Caller = Pick<Exchange<unknown>, "version" | "clientId" | "origin">;

/** A handler that returns its response. */
export function serve<A extends Api>(
  api: A,
  handle: (request: RequestOf<A>, services: Services, caller: Caller) => MaybePromise<ResponseOf<A>>,
): Handler<A> {
  return {
    api,
    start: (request, services, exchange) =>
      andThen(handle(request, services, exchange), (response) => exchange.respond(response)),
  };
}
