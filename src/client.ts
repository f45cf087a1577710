// The entry point `tailrace/client`. It must load none of the server.
import { HostedClient } from "./client/client.ts";
import type { ClientOptions } from "./client/settings.ts";
import { realClientHost } from "./host/client-host.ts";

export type * from "./client/admin/types.ts";
export type { Consumer } from "./client/consumer/consumer.ts";
export { PartitionError } from "./client/consumer/errors.ts";
export type { ConsumerOptions } from "./client/consumer/options.ts";
export type * from "./client/consumer/types.ts";
export type { DiagnosticEvents } from "./client/diagnostics.ts";
export { TailraceError, type TailraceErrorCode } from "./client/errors.ts";
export type { ProducerOptions } from "./client/producer/options.ts";
export type { Producer } from "./client/producer/producer.ts";
export type { ProducerHeaders, ProducerRecord, Receipt, SendOptions, Transaction } from "./client/producer/types.ts";
export { bytes, type Deserializer, json, type Serde, type Serializer, string } from "./client/serializers.ts";
export type { TlsAccess } from "./base/tls.ts";
export { type ClientProperties, readClientProperties } from "./host/client-properties.ts";
export type { SaslOptions } from "./security/sasl/login-options.ts";
export type { ClientOptions };

/** Connects at first need. It keeps the process alive only while it has work to do. */
export class Client extends HostedClient {
  constructor(options: ClientOptions) {
    super(realClientHost, options);
  }
}
