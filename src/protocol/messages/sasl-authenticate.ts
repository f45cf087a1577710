import { api } from "../api.ts";
import { bytes, errorCode, int64, string } from "../schema.ts";

export const SaslAuthenticate = api({
  name: "SaslAuthenticate",
  key: 36,
  versions: [0, 2],
  flexibleFrom: 2,
  request: { authBytes: bytes },
  response: { error: errorCode, errorMessage: string.optional(), authBytes: bytes, sessionLifetimeMs: int64.since(1) },
});
