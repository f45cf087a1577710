// KIP-371: ssl.principal.mapping.rules.
import { createRequire } from "node:module";
import type { RE2JS } from "re2js";

/** Gives a subject's principal, or undefined if the rule is not for it. */
export type MappingRule = (subject: string) => string | undefined;

const RULE = /\s*(?:DEFAULT|RULE:((?:\\.|[^\\/])*)\/((?:\\.|[^\\/])*)\/([LU]?))\s*(?:,\s*|$)/gsy;
/** In a replacement: an escaped character, or a group by number or name. */
const REFERENCE = /\\(.)|\$(\d+)|\$\{(\w+)\}/gs;

/** Undefined if the text is not a list of rules. */
export function parseMappingRules(text: string): MappingRule[] | undefined {
  const matches = [...(text || "DEFAULT").matchAll(RULE)];
  if (text !== "" && matches.map(([whole]) => whole).join("") !== text) return undefined;
  const rules = matches.map(([, pattern, replacement, letterCase]) =>
    pattern === undefined ? (subject: string) => subject : ruleFor(pattern, replacement!, letterCase),
  );
  return rules.every((rule) => rule !== undefined) ? rules : undefined;
}

export function mapSubject(rules: readonly MappingRule[], subject: string): string | undefined {
  for (const rule of rules) {
    const principal = rule(subject);
    if (principal !== undefined) return principal;
  }
  return undefined;
}

function ruleFor(pattern: string, replacement: string, letterCase: string | undefined): MappingRule | undefined {
  const compiled = compile(pattern);
  if (compiled === undefined) return undefined;
  const names = [...replacement.matchAll(REFERENCE)].flatMap(([, , , name]) => name ?? []);
  if (!names.every((name) => Object.hasOwn(compiled.namedGroups(), name))) return undefined;
  return (subject) => {
    if (!compiled.matcher(subject).matches()) return undefined;
    const principal = replaceAll(compiled, subject, replacement);
    return letterCase === "L" ? principal.toLowerCase() : letterCase === "U" ? principal.toUpperCase() : principal;
  };
}

function compile(pattern: string): RE2JS | undefined {
  const { RE2JS } = createRequire(import.meta.url)("re2js") as typeof import("re2js");
  try {
    return RE2JS.compile(pattern);
  } catch {
    return undefined;
  }
}

/** As Java's `String.replaceAll`, but a group that the pattern lacks stays as text, as in Kafka. */
function replaceAll(pattern: RE2JS, subject: string, replacement: string): string {
  const matcher = pattern.matcher(subject);
  const expand = (whole: string, escaped?: string, digits = "", name?: string): string => {
    if (escaped !== undefined) return escaped;
    if (name !== undefined) return matcher.group(name) ?? "";
    let length = digits.length;
    while (length > 0 && Number(digits.slice(0, length)) > pattern.groupCount()) length--;
    return length === 0 ? whole : (matcher.group(Number(digits.slice(0, length))) ?? "") + digits.slice(length);
  };
  let result = "";
  let at = 0;
  while (matcher.find()) {
    result += subject.slice(at, matcher.start()) + replacement.replace(REFERENCE, expand);
    at = matcher.end();
  }
  return result + subject.slice(at);
}
