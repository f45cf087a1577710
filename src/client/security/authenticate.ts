import type { Api } from "../../protocol/api.ts";
import { Errors } from "../../protocol/errors.ts";
import { SaslAuthenticate } from "../../protocol/messages/sasl-authenticate.ts";
import { SaslHandshake } from "../../protocol/messages/sasl-handshake.ts";
import type { Read, Shape, Written } from "../../protocol/schema.ts";
import { check, TailraceError } from "../errors.ts";
import type { Conversation } from "./conversation.ts";

export type Ask = <Q extends Shape, R extends Shape>(api: Api<Q, R>, body: Written<Q>) => Promise<Read<R>>;

/** Returns how long the session lasts, or 0 if it has no end. */
export async function authenticate(
  ask: Ask,
  brokerName: string,
  mechanism: string,
  conversation: Conversation,
): Promise<number> {
  const failed = `The broker at ${brokerName} refused the login`;
  const { error, mechanisms } = await ask(SaslHandshake, { mechanism });
  if (error === Errors.ILLEGAL_SASL_STATE) {
    throw new TailraceError("ILLEGAL_SASL_STATE", `The listener at ${brokerName} does not use SASL.`);
  }
  check(error, failed, `it does not have ${mechanism}, only ${mechanisms.join(", ")}`);
  let lifetimeMs = 0;
  await conversation(async (token) => {
    const response = await ask(SaslAuthenticate, { authBytes: Buffer.from(token) });
    check(response.error, failed, response.errorMessage);
    lifetimeMs = response.sessionLifetimeMs;
    return response.authBytes.toString();
  });
  return lifetimeMs;
}
