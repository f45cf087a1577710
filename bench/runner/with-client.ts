import { Client } from "../../src/client.ts";
import { tlsOptions } from "../../test/support/certificates.ts";
import type { Server } from "./servers.ts";

/** Lends our own client, over TLS if the server's set-up has it. */
export async function withClient<T>(
  server: Pick<Server, "bootstrap" | "tlsBootstrap">,
  use: (client: Client) => Promise<T>,
): Promise<T> {
  const { bootstrap, tlsBootstrap } = server;
  const client = new Client({ bootstrap: tlsBootstrap ?? bootstrap, tls: tlsBootstrap !== undefined && tlsOptions() });
  try {
    return await use(client);
  } finally {
    await client.close();
  }
}
