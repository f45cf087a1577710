import { api } from "../api.ts";
import { errorCode, string } from "../schema.ts";

/** From then on, the connection has that principal's rights and quotas in place of its own. */
export const ActAs = api({
  name: "ActAs",
  key: 1000,
  versions: [0, 0],
  flexibleFrom: 0,
  request: { principal: string, remoteHost: string },
  response: { error: errorCode },
});
