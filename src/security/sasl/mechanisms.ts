export const SCRAM_MECHANISMS = ["SCRAM-SHA-256", "SCRAM-SHA-512"] as const;
export const MECHANISMS = ["PLAIN", ...SCRAM_MECHANISMS, "OAUTHBEARER"] as const;

export type ScramMechanism = (typeof SCRAM_MECHANISMS)[number];
export type Mechanism = (typeof MECHANISMS)[number];

/** Kafka's bounds on a SCRAM credential. */
export const MIN_ITERATIONS = 4096;
export const MAX_ITERATIONS = 16_384;

export function isMechanism(name: string): name is Mechanism {
  return MECHANISMS.includes(name as Mechanism);
}

/** The number that stands for it in requests and in stored records. */
export function scramCode(mechanism: ScramMechanism): number {
  return SCRAM_MECHANISMS.indexOf(mechanism) + 1;
}

export function scramMechanismOf(code: number): ScramMechanism | undefined {
  return SCRAM_MECHANISMS[code - 1];
}
