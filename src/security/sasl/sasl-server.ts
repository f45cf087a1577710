import { messageOf, StartError } from "../../base/errors.ts";
import type { Host } from "../../base/host.ts";
import { placeOf } from "../../base/web.ts";
import type { MechanismConfig, SaslListener } from "../../config/sasl-config.ts";
import type { OpenGate } from "../../transport/gate.ts";
import type { Authenticator, Identity } from "./identity.ts";
import { KeySet } from "./key-set.ts";
import { plainVerifier } from "./plain-verifier.ts";
import { type GateRules, type Offer, SaslGate } from "./sasl-gate.ts";
import { type ScramBook, scramVerifier } from "./scram-verifier.ts";
import { tokenVerifier } from "./token-verifier.ts";
import type { Verifier } from "./verifier.ts";

/** The mechanisms of all of a broker's SASL listeners. */
export class SaslServer implements Authenticator {
  readonly #host: Host;
  readonly #rules = new Map<string, GateRules>();
  readonly #verifiers: Verifier[] = [];

  /** Throws `StartError`. */
  static async open(host: Host, listeners: readonly SaslListener[], book: ScramBook): Promise<SaslServer> {
    const server = new SaslServer(host);
    for (const listener of listeners) {
      const offers = new Map<string, Offer>();
      for (const config of listener.mechanisms) {
        const verifier = await verifierFor(host, config, book);
        server.#verifiers.push(verifier);
        offers.set(config.name, { verifier, maxSessionMs: config.maxSessionMs });
      }
      server.#rules.set(listener.name, { ...listener, offers });
    }
    return server;
  }

  private constructor(host: Host) {
    this.#host = host;
  }

  readonly openGate: OpenGate = (passage) => {
    const rules = this.#rules.get(passage.origin.listenerName);
    return rules && new SaslGate(this.#host, rules, passage);
  };

  checkPassword(user: string, password: string): Promise<Identity | undefined> {
    return this.#firstIdentity(async (verifier) => verifier.checkPassword?.(user, password));
  }

  checkToken(token: string): Promise<Identity | undefined> {
    return this.#firstIdentity(async (verifier) => verifier.checkToken?.(token));
  }

  async #firstIdentity(check: (verifier: Verifier) => Promise<Identity | undefined>): Promise<Identity | undefined> {
    for (const verifier of this.#verifiers) {
      const identity = await check(verifier);
      if (identity !== undefined) return identity;
    }
    return undefined;
  }
}

async function verifierFor(host: Host, config: MechanismConfig, book: ScramBook): Promise<Verifier> {
  if (config.name === "PLAIN") return plainVerifier(config.passwords);
  if (config.name !== "OAUTHBEARER") return scramVerifier(host, config.name, book);
  const keys = new KeySet(host, config.keys);
  const place = placeOf(config.keys.url);
  // A missing file is a mistake. A provider that is away must not keep the broker from its other clients.
  if (place.startsWith("file:")) {
    await keys.read().catch((cause: unknown) => {
      throw new StartError("INVALID_CONFIG", `The keys at ${place} cannot be read: ${messageOf(cause)}.`, { cause });
    });
  }
  return tokenVerifier(host, keys, config.rules);
}
