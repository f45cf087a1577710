import type { Handler } from "../handler.ts";

/** What brokers ask of each other beyond Kafka's protocol. ApiVersions does not list these. */
export const PRIVATE_HANDLERS: readonly Handler[] = [];
