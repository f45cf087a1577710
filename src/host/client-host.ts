import { randomBytes } from "node:crypto";
import type { ClientHost } from "../client/settings.ts";
import { realClock } from "./clock.ts";
import { connect } from "./connect.ts";
import { readUrl } from "./web.ts";

export const realClientHost: ClientHost = { network: { connect }, clock: realClock, randomBytes, readUrl };
