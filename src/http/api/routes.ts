import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { MIB } from "../../base/bytes.ts";
import { TailraceError } from "../../client/errors.ts";
import { failure, type HttpEnv } from "../context.ts";
import { clusterRoutes } from "./cluster.ts";
import { statusOf } from "./failures.ts";
import { groupRoutes } from "./groups.ts";
import { partitionRoutes } from "./partitions.ts";
import { recordRoutes } from "./records/routes.ts";
import { resetRoutes } from "./reset.ts";
import { sampleRoutes } from "./samples.ts";
import { topicRoutes } from "./topics.ts";
import { transactionRoutes } from "./transactions.ts";

const MAX_BODY_BYTES = 4 * MIB;

/** The console's API, which `types.ts` describes. */
export function apiRoutes(): Hono<HttpEnv> {
  const app = new Hono<HttpEnv>();
  app.onError((error, context) => {
    if (!(error instanceof TailraceError)) throw error;
    return failure(context, statusOf(error), error.code, error.message);
  });
  const tooLarge = `A request's body may have ${MAX_BODY_BYTES} bytes.`;
  app.on(
    ["POST", "PUT", "PATCH"],
    "*",
    bodyLimit({ maxSize: MAX_BODY_BYTES, onError: (context) => failure(context, 413, "BODY_TOO_LARGE", tooLarge) }),
  );
  const parts = [clusterRoutes, sampleRoutes, topicRoutes, partitionRoutes, recordRoutes, groupRoutes, resetRoutes];
  for (const part of [...parts, transactionRoutes]) app.route("/", part);
  return app;
}
