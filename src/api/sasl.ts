// A connection's gate serves these two wherever they have a meaning (security/sasl/sasl-gate.ts). What reaches a
// handler came on a listener without SASL, or is a token that no handshake announced.
import { NO_BYTES } from "../base/bytes.ts";
import { Errors } from "../protocol/errors.ts";
import { SaslAuthenticate } from "../protocol/messages/sasl-authenticate.ts";
import { SaslHandshake } from "../protocol/messages/sasl-handshake.ts";
import { serve } from "./handler.ts";
import { ANYONE } from "./permission.ts";

export const saslHandshake = serve(SaslHandshake, ANYONE, () => ({ error: Errors.ILLEGAL_SASL_STATE, mechanisms: [] }));

export const saslAuthenticate = serve(SaslAuthenticate, ANYONE, () => ({
  error: Errors.ILLEGAL_SASL_STATE,
  errorMessage: "No authentication is under way on this connection.",
  authBytes: NO_BYTES,
}));
