// Clients' regular expressions, in RE2's syntax as in Kafka. Matching takes linear time, which RegExp does not promise.
import { createRequire } from "node:module";
import { messageOf } from "../base/errors.ts";
import { Errors, Refusal } from "./errors.ts";

/** Whether the whole of the text matches. */
export type Matcher = (text: string) => boolean;

/** In characters, with counted repeats written out. It bounds the time to compile, and to match one name. */
const MAX_PATTERN_SIZE = 4096;

/** Quoted text, an escape, a class, a counted repeat or any other character. */
const TOKEN = /\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]?|\{(\d+)(?:,(\d*))?\}|./gs;

export function compilePattern(pattern: string): Matcher | Refusal {
  if (pattern.length > MAX_PATTERN_SIZE || !(writtenOutSize(pattern) <= MAX_PATTERN_SIZE)) {
    const problem = `The pattern has over ${MAX_PATTERN_SIZE} characters, once its counted repeats are written out.`;
    return new Refusal(Errors.INVALID_REGULAR_EXPRESSION, problem);
  }
  const { RE2JS } = createRequire(import.meta.url)("re2js") as typeof import("re2js");
  try {
    const compiled = RE2JS.compile(pattern);
    return (text) => compiled.matches(text);
  } catch (error) {
    return new Refusal(Errors.INVALID_REGULAR_EXPRESSION, `The pattern is not valid: ${messageOf(error)}`);
  }
}

function writtenOutSize(pattern: string): number {
  const groupStarts: number[] = [];
  let size = 0;
  let lastStart = 0;
  for (const [token, least, most] of pattern.matchAll(TOKEN)) {
    if (least !== undefined) {
      size += (size - lastStart) * Math.max(0, Number(most || least) - 1);
      continue;
    }
    if (token === "(") groupStarts.push(size);
    lastStart = token === ")" ? (groupStarts.pop() ?? 0) : size;
    size += token.startsWith("[") ? 1 : token.length;
  }
  return size;
}
