import type { Route, Routes } from "../transport/exchange.ts";
import { HANDLERS } from "./handlers.ts";
import { gateOf } from "./permission.ts";
import { PRIVATE_HANDLERS } from "./private/handlers.ts";
import type { Services } from "./services.ts";

/** Binds the handlers to one broker. */
export function routesFor(services: Services): Routes {
  const routes: Route[] = [];
  for (const handler of [...HANDLERS, ...PRIVATE_HANDLERS]) {
    const gate = gateOf(handler.permission);
    routes[handler.api.key] = {
      api: handler.api,
      overlaps: handler.overlaps ?? false,
      unknownVersionResponse: handler.unknownVersionResponse,
      start: (request, exchange) => {
        const access = services.authorizer.accessOf(exchange.origin);
        const refused = access.isUnlimited ? undefined : gate?.(request, exchange.version, access);
        return refused === undefined ? handler.start(request, services, exchange, access) : exchange.respond(refused);
      },
    };
  }
  return routes;
}
