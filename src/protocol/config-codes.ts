// The numbers in the requests that describe and alter settings.

/** What a set of settings belongs to. */
export const ResourceType = { TOPIC: 2, BROKER: 4, BROKER_LOGGER: 8, CLIENT_METRICS: 16, GROUP: 32 } as const;

/** Where a value comes from. */
export const Source = {
  TOPIC: 1,
  THIS_BROKER: 2,
  CLUSTER_DEFAULT: 3,
  STATIC: 4,
  DEFAULT: 5,
  LOGGER: 6,
  GROUP: 8,
} as const;
export type Source = (typeof Source)[keyof typeof Source];

export const Operation = { SET: 0, DELETE: 1, APPEND: 2, SUBTRACT: 3 } as const;
