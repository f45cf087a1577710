import type { Failure, Routes, Session } from "../../src/http/api/types.ts";
import { Store } from "./store.ts";

export class ApiError extends Error {
  /** 0 if no answer came. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }

  /** Asking again may well succeed. */
  get isPassing(): boolean {
    return this.status === 0 || this.status >= 500;
  }
}

export function asApiError(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError(400, error instanceof Error ? error.message : String(error));
}

/** Undefined until the broker has said. */
export const session = new Store<Session | "logged-out" | undefined>(undefined);
export const isLoggedIn = (): boolean => typeof session.value === "object" && session.value.login === "required";

/** When the broker stopped answering, for as long as that lasts. */
export const awaySinceMs = new Store<number | null>(null);

const TIMEOUT_MS = 20_000;

type Input<Route extends keyof Routes> = Omit<Routes[Route], "reply"> &
  (Route extends `${string}:topic${string}` ? { topic: string } : unknown);

/** Throws `ApiError`, unless `signal` ended it. */
export async function call<Route extends keyof Routes>(
  route: Route,
  input: Input<Route>,
  signal?: AbortSignal,
): Promise<Routes[Route]["reply"]> {
  const { topic = "", query = {}, body } = input as { topic?: string; query?: Query; body?: unknown };
  const [method, path] = route.split(" ") as [string, string];
  let response: Response;
  let text: string;
  try {
    // Relative, so that a proxy can put the console under a path.
    response = await fetch(`.${path.replace(":topic", encodeURIComponent(topic))}${queryText(query)}`, {
      method,
      signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
      ...(body !== undefined && { headers: { "content-type": "application/json" }, body: JSON.stringify(body) }),
    });
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    awaySinceMs.set(awaySinceMs.value ?? Date.now());
    throw new ApiError(0, "The broker did not answer.");
  }
  awaySinceMs.set(null);
  const reply: unknown = response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : undefined;
  if (response.ok) return reply as Routes[Route]["reply"];
  if (response.status === 401) session.set("logged-out");
  const error = (reply as Partial<Failure> | undefined)?.error;
  throw new ApiError(response.status, error ? inWords(error) : `The answer had status ${response.status}.`);
}

/** The client writes "What failed: CODE (Why.).", and a person needs only the two sentences. */
function inWords({ code, message }: Failure["error"]): string {
  const [what, why, ...rest] = message.split(`: ${code} (`);
  return why?.endsWith(").") && rest.length === 0 ? `${what}. ${why.slice(0, -2).replace(/\.?$/, ".")}` : message;
}

export type Query = Readonly<Record<string, string | number | boolean | undefined>>;

/** Leaves out what is undefined or false. */
export function queryText(query: Query): string {
  const pairs = Object.entries(query).filter(([, value]) => value !== undefined && value !== false);
  return pairs.length === 0 ? "" : `?${new URLSearchParams(pairs.map(([name, value]) => [name, String(value)]))}`;
}
