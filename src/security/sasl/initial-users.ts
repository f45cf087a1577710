// Users in the form of `kafka-storage format --add-scram`: SCRAM-SHA-256=[name=alice,password=secret].
import { MAX_ITERATIONS, MIN_ITERATIONS, type ScramMechanism } from "./mechanisms.ts";

export interface InitialUser {
  readonly mechanism: ScramMechanism;
  readonly name: string;
  readonly password: string;
  readonly iterations: number;
}

const ENTRY = /\s*(SCRAM-SHA-(?:256|512))\s*=\s*\[((?:"[^"]*"|[^"\]])*)\]\s*(?:,|$)/gy;
const FIELD = /\s*(name|password|iterations)\s*=\s*(?:"([^"]*)"\s*|([^",]*))(?:,|$)/gy;
const FORM = "must be a list of SCRAM-SHA-256=[name=...,password=...] or the same with SCRAM-SHA-512";

/** Undefined unless the matches cover the whole text. */
function cover(text: string, pattern: RegExp): RegExpExecArray[] | undefined {
  const matches = [...text.matchAll(pattern)];
  return matches.reduce((sum, [match]) => sum + match.length, 0) === text.length ? matches : undefined;
}

/** The users, or what is wrong with the text, which is not quoted. */
export function parseInitialUsers(text: string): InitialUser[] | string {
  const entries = cover(text, ENTRY);
  if (entries === undefined) return FORM;
  const users: InitialUser[] = [];
  for (const [, mechanism, inside] of entries) {
    const fields = cover(inside!, FIELD)?.map(([, key, quoted, bare]) => [key!, quoted ?? bare!.trim()] as const);
    const { name, password, iterations: count = MIN_ITERATIONS } = Object.fromEntries(fields ?? []);
    if (!name || !password) return `${FORM}; a value that holds a comma or a bracket needs double quotes`;
    const iterations = Number(count);
    if (!Number.isInteger(iterations) || iterations < MIN_ITERATIONS || iterations > MAX_ITERATIONS) {
      return `must give from ${MIN_ITERATIONS} to ${MAX_ITERATIONS} iterations`;
    }
    users.push({ mechanism: mechanism as ScramMechanism, name, password, iterations });
  }
  return users;
}
