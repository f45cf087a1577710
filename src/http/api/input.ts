// Every query and body is checked against a schema. A name that the schema lacks is refused, not passed over.
import type { Context } from "hono";
import * as v from "valibot";
import { INT32_MAX } from "../../base/bytes.ts";
import { messageOf } from "../../base/errors.ts";
import { invalidArgument } from "../../client/errors.ts";
import { MAX_STRING_BYTES } from "../../protocol/reader.ts";

const DEFAULT_PAGE_ITEMS = 100;
const MAX_PAGE_ITEMS = 1000;
const MAX_PROBLEM_LENGTH = 300;

export function whole(min: number, max = Number.MAX_SAFE_INTEGER): v.GenericSchema<number> {
  return v.pipe(v.number(), v.integer(), v.minValue(min), v.maxValue(max));
}

/** A number in a query. */
export function digits(min: number, max?: number): v.GenericSchema<string, number> {
  return v.pipe(v.string(), v.digits(), v.transform(Number), whole(min, max));
}

/** Half a surrogate pair has no UTF-8, and would be stored as another character. */
export const text = v.pipe(
  v.string(),
  v.check((it) => !/\p{Surrogate}/u.test(it), "it is not valid Unicode"),
);
/** Text that fits a field of Kafka's protocol. */
export const shortText = v.pipe(text, v.maxBytes(MAX_STRING_BYTES));
export const partitionNumber = whole(0, INT32_MAX);
export const flag = v.optional(
  v.pipe(
    v.picklist(["true", "false"]),
    v.transform((it) => it === "true"),
  ),
  "false",
);

export const PAGE = {
  skip: v.optional(digits(0, INT32_MAX), "0"),
  limit: v.optional(digits(1, MAX_PAGE_ITEMS), String(DEFAULT_PAGE_ITEMS)),
};

export const LIST = { ...PAGE, search: v.optional(v.pipe(shortText, v.toLowerCase()), "") };

export function queryOf<S extends v.GenericSchema>(context: Context, schema: S): v.InferOutput<S> {
  return checked("The query", schema, context.req.query());
}

export async function bodyOf<S extends v.GenericSchema>(context: Context, schema: S): Promise<v.InferOutput<S>> {
  const bytes = await context.req.arrayBuffer();
  return parsed("The body", schema, bytes);
}

export function parsed<S extends v.GenericSchema>(
  what: string,
  schema: S,
  bytes: ArrayBuffer | Buffer,
): v.InferOutput<S> {
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (error) {
    throw invalidArgument(`${what} is not JSON: ${messageOf(error)}`);
  }
  return checked(what, schema, value);
}

function checked<S extends v.GenericSchema>(what: string, schema: S, value: unknown): v.InferOutput<S> {
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const path = v.getDotPath(issue);
  throw invalidArgument(
    `${what} is wrong${path ? ` at ${path}` : ""}: ${problemOf(issue)}`.slice(0, MAX_PROBLEM_LENGTH) + ".",
  );
}

function problemOf({ expected, received, message }: v.BaseIssue<unknown>): string {
  if (expected === "never") return "there is no such field";
  return received === "undefined" ? "it is missing" : message;
}
