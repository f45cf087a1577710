// The value of `sasl.jaas.config`: a login module, a flag, options and a semicolon. It holds passwords, so nothing
// that is said of it here quotes it.

export interface JaasEntry {
  /** The class's name without its package. */
  readonly module: string;
  readonly options: ReadonlyMap<string, string>;
}

const FLAGS = ["required", "requisite", "sufficient", "optional"];
const TOKEN = /\s+|\/\/.*|\/\*[^]*?\*\/|("(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)*'|[=;]|[^\s"'=;/]+)/y;
const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** The entry, or what is wrong with the text, as the rest of a sentence that begins with the setting's name. */
export function parseJaas(text: string): JaasEntry | string {
  const tokens: string[] = [];
  for (TOKEN.lastIndex = 0; TOKEN.lastIndex < text.length;) {
    const match = TOKEN.exec(text);
    if (match === null) return "has a quote that is not closed, or a value that needs quotes";
    if (match[1] !== undefined) tokens.push(match[1]);
  }
  if (tokens.some((token) => /^[\u201c\u201d\u2018\u2019]/.test(token)))
    return "has typographic quotes; write plain ones";
  const [module = "", flag = ""] = tokens;
  if (!/^[\w.$]+$/.test(module) || !FLAGS.includes(flag.toLowerCase())) {
    return "must begin with a login module's class and the word required";
  }
  const end = tokens.indexOf(";");
  if (end < 0) return "must end with a semicolon; in a file, each of its lines but the last must end with a backslash";
  if (end < tokens.length - 1 && !tokens[end + 1]!.startsWith("#")) return "must have nothing after its semicolon";
  const options = new Map<string, string>();
  for (let at = 2; at < end; at += 3) {
    if (at + 2 >= end || tokens[at + 1] !== "=" || tokens[at] === "=" || tokens[at + 2] === "=") {
      return `has an option, number ${(at + 1) / 3}, that is not of the form name="value"`;
    }
    options.set(unquote(tokens[at]!), unquote(tokens[at + 2]!));
  }
  return { module: module.slice(module.lastIndexOf(".") + 1), options };
}

/** With the escapes of Java's StreamTokenizer. */
function unquote(token: string): string {
  if (!/^["']/.test(token)) return token;
  return token
    .slice(1, -1)
    .replaceAll(/\\(?:([0-3][0-7]{2}|[0-7]{1,2})|(.))/g, (_, octal: string | undefined, other: string) =>
      octal === undefined ? (ESCAPES[other] ?? other) : String.fromCharCode(Number.parseInt(octal, 8)),
    );
}
