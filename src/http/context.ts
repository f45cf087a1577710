// What the routes behind the login share.
import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Services } from "../api/services.ts";
import type { HostedClient } from "../client/client.ts";

/** Whose ACLs apply to a request. */
export interface Asker {
  readonly principal: string;
  readonly remoteHost: string;
}

export interface HttpEnv {
  Bindings: HttpBindings;
  Variables: {
    /** Every broker treats its requests as the asker's. */
    client: HostedClient;
    /** This broker's own state, which no ACL guards. */
    services: Services;
    asker: Asker;
  };
}

export function failure(context: Context, status: ContentfulStatusCode, code: string, message: string): Response {
  return context.json({ error: { code, message } }, status);
}
