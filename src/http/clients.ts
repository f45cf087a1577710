// The console is a client like any other, so that the brokers' own handlers decide what its user may do.
import { formatAddress } from "../base/address.ts";
import type { Timer } from "../base/clock.ts";
import type { Network } from "../base/network.ts";
import { HostedClient } from "../client/client.ts";
import { Connection } from "../client/connection.ts";
import { check } from "../client/errors.ts";
import type { ClientHost } from "../client/settings.ts";
import { ActAs } from "../protocol/private/act-as.ts";
import { peerSecurity } from "../replication/peer-connection.ts";
import type { Asker } from "./context.ts";
import { pipe } from "./pipe.ts";
import type { Inside } from "./status.ts";

const IDLE_MS = 60_000;
/** A page would rather show what is missing than wait for it. */
const TIMEOUTS = { connectTimeoutMs: 2000, requestTimeoutMs: 15_000, retryTimeoutMs: 5000 };
const LOCAL_HOST = "localhost";

interface Loan {
  readonly client: HostedClient;
  users: number;
  idle?: Timer;
}

/** One client for each asker, kept for a while after its last request. */
export class Clients {
  readonly #inside: Inside;
  readonly #loans = new Map<string, Loan>();

  constructor(inside: Inside) {
    this.#inside = inside;
  }

  borrow(asker: Asker): { client: HostedClient; giveBack: () => void } {
    const key = `${asker.remoteHost} ${asker.principal}`;
    const loan = this.#loans.get(key) ?? { client: clientFor(this.#inside, asker), users: 0 };
    this.#loans.set(key, loan);
    loan.idle?.cancel();
    loan.users++;
    const giveBack = (): void => {
      if (--loan.users > 0 || this.#loans.get(key) !== loan) return;
      loan.idle = this.#inside.services.host.clock.after(IDLE_MS, () => void this.#end(key));
    };
    return { client: loan.client, giveBack };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#loans.keys()].map((key) => this.#end(key)));
  }

  async #end(key: string): Promise<void> {
    const { client, idle } = this.#loans.get(key)!;
    this.#loans.delete(key);
    idle?.cancel();
    await client.close().catch(() => {});
  }
}

function clientFor(inside: Inside, asker: Asker): HostedClient {
  const { host, metadata, nodeId, config } = inside.services;
  const listenerName = config.interBrokerListener.name;
  const endpoint = metadata.image.brokers.get(nodeId)!.endpoints.find(({ name }) => name === listenerName)!;
  const own = formatAddress({ host: endpoint.host ?? LOCAL_HOST, port: endpoint.port });
  // Its own broker is reached without the network, which needs neither credentials nor a reachable address.
  const inProcess: Pick<Network, "connect"> = {
    async connect(_host, _port, _signal, accept) {
      const hosts = { localHost: LOCAL_HOST, remoteHost: asker.remoteHost };
      pipe(host.clock, hosts, (socket) => inside.attach(socket, listenerName, asker.principal), accept);
    },
  };
  const open: ClientHost["open"] = async (address, options) => {
    if (formatAddress(address) === own) return Connection.open({ ...host, network: inProcess }, address, options);
    const connection = await Connection.open(host, address, { ...options, security: peerSecurity({ host, config }) });
    try {
      const { error } = await connection.call(ActAs, asker, { version: 0, timeoutMs: options.connectTimeoutMs });
      check(error, `This broker may not act for its console's users at ${formatAddress(address)}`);
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  };
  return new HostedClient({ ...host, open }, { bootstrap: own, clientId: "tailrace-console", ...TIMEOUTS });
}
