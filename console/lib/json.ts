// JSON is laid out from its own tokens, and never from parsed values: those round large numbers, reorder keys that
// are digits, and drop keys that repeat.

export interface Token {
  readonly kind: "key" | "string" | "literal" | "mark";
  readonly text: string;
}

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s"{}[\],:]+/g;
/** Indentation stops growing here, or its size would be the square of the depth. */
const MAX_DEPTH = 32;

export function isJsonDocument(text: string): boolean {
  if (!/^\s*[{[]/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** `text` must be JSON. White space is added to the marks. */
export function layOut(text: string): Token[] {
  const words = text.match(TOKEN) ?? [];
  const opens = (word: string | undefined): boolean => word === "{" || word === "[";
  const closes = (word: string | undefined): boolean => word === "}" || word === "]";
  const newLine = (depth: number): string => `\n${"  ".repeat(Math.min(depth, MAX_DEPTH))}`;
  let depth = 0;
  return words.map((word, at): Token => {
    if (opens(word)) return { kind: "mark", text: closes(words[at + 1]) ? word : word + newLine(++depth) };
    if (closes(word)) return { kind: "mark", text: opens(words[at - 1]) ? word : newLine(--depth) + word };
    if (word === ",") return { kind: "mark", text: word + newLine(depth) };
    if (word === ":") return { kind: "mark", text: ": " };
    return { kind: words[at + 1] === ":" ? "key" : word.startsWith('"') ? "string" : "literal", text: word };
  });
}
