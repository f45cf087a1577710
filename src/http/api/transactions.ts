import { Hono } from "hono";
import * as v from "valibot";
import { INT32_MAX } from "../../base/bytes.ts";
import { ReportTransactions } from "../../protocol/private/reports.ts";
import type { HttpEnv } from "../context.ts";
import { askAll, gapIn } from "./asking.ts";
import { PAGE, queryOf } from "./input.ts";
import { pageOf } from "./paging.ts";
import type { Page, Transaction } from "./types.ts";

const QUERY = v.strictObject(PAGE);

export const transactionRoutes = new Hono<HttpEnv>().get("/transactions", async (context) => {
  const page = queryOf(context, QUERY);
  const answers = await askAll(context.var, ReportTransactions, { limit: Math.min(INT32_MAX, page.skip + page.limit) });
  const oldest = [...answers.replies]
    .flatMap(([coordinator, { transactions }]) => transactions.map((it) => ({ ...it, coordinator })))
    .sort((a, b) => b.ageMs - a.ageMs);
  const total = [...answers.replies.values()].reduce((sum, reply) => sum + reply.total, 0);
  const missing = gapIn(answers, context.var.services.transactions.coordinator.topic, "transactions");
  return context.json({ ...pageOf(oldest, page, missing), total } satisfies Page<Transaction>);
});
