import { api } from "../api.ts";
import { arrayOf, errorCode, string } from "../schema.ts";

export const SaslHandshake = api({
  name: "SaslHandshake",
  key: 17,
  versions: [0, 1],
  flexibleFrom: Infinity,
  request: { mechanism: string },
  response: { error: errorCode, mechanisms: arrayOf(string) },
});
