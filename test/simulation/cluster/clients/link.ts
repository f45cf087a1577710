import type { Host } from "../../../../src/base/host.ts";
import { ConnectionClosedError } from "../../../support/wire-client.ts";
import { SimulatedClient } from "../../workload/client.ts";
import type { Client } from "../../workload/requests.ts";

export const PORT = 9092;

/** A client's way to one broker. It connects at need, and gives a connection up when a reply is late. */
export class Link implements Client {
  readonly #host: Host;
  readonly #address: string;
  readonly #timeoutMs: number;
  #attempt: { readonly opened: Promise<SimulatedClient>; readonly close: () => void } | undefined;

  constructor(host: Host, address: string, timeoutMs: number) {
    this.#host = host;
    this.#address = address;
    this.#timeoutMs = timeoutMs;
  }

  /** Calls pipeline. Rejects with `ConnectionClosedError` if there is no answer. */
  readonly call: Client["call"] = async (api, version, body) => {
    const attempt = (this.#attempt ??= this.#open());
    const timer = this.#host.clock.after(this.#timeoutMs, attempt.close);
    try {
      return await (await attempt.opened).call(api, version, body);
    } catch (error) {
      if (this.#attempt === attempt) this.#attempt = undefined;
      throw error;
    } finally {
      timer.cancel();
    }
  };

  #open() {
    const abort = new AbortController();
    let client: SimulatedClient | undefined;
    const accept = (socket) => (client = new SimulatedClient(socket));
    const opened = this.#host.network.connect(this.#address, PORT, abort.signal, accept).then(
      () => client!,
      () => Promise.reject(new ConnectionClosedError("It cannot be reached.")),
    );
    return { opened, close: () => (client ? client.close() : abort.abort("late")) };
  }
}
