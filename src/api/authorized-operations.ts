// Kafka's ACL operations, by their bit in an `authorizedOperations` field (KIP-430).
const READ = 1 << 3;
const WRITE = 1 << 4;
const CREATE = 1 << 5;
const DELETE = 1 << 6;
const ALTER = 1 << 7;
const DESCRIBE = 1 << 8;
const CLUSTER_ACTION = 1 << 9;
const DESCRIBE_CONFIGS = 1 << 10;
const ALTER_CONFIGS = 1 << 11;
const IDEMPOTENT_WRITE = 1 << 12;
const ADMINISTER = CREATE | ALTER | DESCRIBE | DESCRIBE_CONFIGS | ALTER_CONFIGS;

// With no authorizer, every client may do all that applies to a resource.
export const TOPIC_OPERATIONS = ADMINISTER | READ | WRITE | DELETE;
export const CLUSTER_OPERATIONS = ADMINISTER | CLUSTER_ACTION | IDEMPOTENT_WRITE;
export const GROUP_OPERATIONS = READ | DELETE | DESCRIBE | DESCRIBE_CONFIGS | ALTER_CONFIGS;
