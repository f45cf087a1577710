import type { Route, Routes } from "../transport/exchange.ts";
import { HANDLERS } from "./handlers.ts";
import { PRIVATE_HANDLERS } from "./private/handlers.ts";
import type { Services } from "./services.ts";

/** Binds the handlers to one broker. */
export function routesFor(services: Services): Routes {
  const routes: Route[] = [];
  for (const handler of [...HANDLERS, ...PRIVATE_HANDLERS]) {
    routes[handler.api.key] = {
      api: handler.api,
      overlaps: handler.overlaps ?? false,
      unknownVersionResponse: handler.unknownVersionResponse,
      start: (request, exchange) => handler.start(request, services, exchange),
    };
  }
  return routes;
}
