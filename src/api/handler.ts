import { andThen, type MaybePromise } from "../base/maybe-promise.ts";
import type { Api, RequestOf, ResponseOf } from "../protocol/api.ts";
import type { Access, Right } from "../security/acl/access.ts";
import type { Exchange } from "../transport/exchange.ts";
import type { Permission } from "./permission.ts";
import type { Services } from "./services.ts";

export interface Handler<A extends Api = Api, R extends Right = Right> {
  readonly api: A;
  readonly permission: Permission<A, R>;
  /** Whether it may start while earlier requests of its kind on the connection await their replies. */
  readonly overlaps?: boolean;
  readonly unknownVersionResponse?: ResponseOf<A>;
  /** Takes on a request, and ends the exchange now or later. */
  start(
    request: RequestOf<A>,
    services: Services,
    exchange: Exchange<ResponseOf<A>>,
    access: Access<R>,
  ): MaybePromise<void>;
}

/** What a handler may know of who asks, and how. */
export type Caller = Pick<Exchange<unknown>, "version" | "clientId" | "origin">;

/** A handler that returns its response. */
export function serve<A extends Api, R extends Right = never>(
  api: A,
  permission: Permission<NoInfer<A>, R>,
  handle: (
    request: RequestOf<A>,
    services: Services,
    caller: Caller,
    access: Access<NoInfer<R>>,
  ) => MaybePromise<ResponseOf<A>>,
): Handler<A, R> {
  return {
    api,
    permission,
    start: (request, services, exchange, access) =>
      andThen(handle(request, services, exchange, access), (response) => exchange.respond(response)),
  };
}
