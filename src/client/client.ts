import { Admin } from "./admin/admin.ts";
import { Cluster } from "./cluster.ts";
import { Consumer } from "./consumer/consumer.ts";
import type { ConsumerOptions } from "./consumer/options.ts";
import type { ProducerOptions } from "./producer/options.ts";
import { Producer } from "./producer/producer.ts";
import { type ClientHost, type ClientOptions, clientSettings } from "./settings.ts";

/** A client on any host. The entry point gives it the real one. */
export class HostedClient {
  readonly admin: Admin;
  /** @internal */
  readonly cluster: Cluster;

  constructor(host: ClientHost, options: ClientOptions) {
    this.cluster = new Cluster(host, clientSettings(host, options));
    this.admin = new Admin(this.cluster);
  }

  consumer<Key = Buffer, Value = Buffer>(options: ConsumerOptions<Key, Value>): Consumer<Key, Value> {
    return new Consumer(this.cluster, options);
  }

  producer<Key = Uint8Array | string, Value = Uint8Array | string>(
    options: ProducerOptions<Key, Value> = {},
  ): Producer<Key, Value> {
    return new Producer(this.cluster, options);
  }

  /** Closes its producers and consumers, and then its connections. It can be called more than once. */
  close(): Promise<void> {
    return this.cluster.close();
  }
}
