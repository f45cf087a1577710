import { readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { Script } from "node:vm";

/**
 * Replaces a CommonJS file with a stub that runs its text with V8's cache of it, which spares a start the parsing.
 * Any other Node finds no cache of its own, or has V8 reject it, and parses the text as usual.
 */
export function precompile(path) {
  const text = readFileSync(path, "utf8");
  if (/\bimport\(/.test(text)) throw new Error(`${path} calls import(), which a cached script cannot do.`);
  const source = `(function (exports, require, module, __filename, __dirname) {${text}\n})`;
  const stem = path.replace(/\.cjs$/, "");
  writeFileSync(`${stem}.source.cjs`, source);
  writeFileSync(
    `${stem}.${process.platform}-${process.arch}-${process.version}.cache`,
    new Script(source).createCachedData(),
  );
  writeFileSync(
    path,
    `const { existsSync, readFileSync } = require("node:fs");
const stem = require("node:path").join(__dirname, "${basename(stem)}");
const filename = stem + ".source.cjs";
const cache = \`\${stem}.\${process.platform}-\${process.arch}-\${process.version}.cache\`;
const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
const script = new (require("node:vm").Script)(readFileSync(filename, "utf8"), { filename, cachedData });
script.runInThisContext()(exports, require, module, __filename, __dirname);
`,
  );
}
