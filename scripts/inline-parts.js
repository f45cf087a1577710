const REQUIRED_PART = /\brequire\(("\.\/[\w-]+\.cjs")\)/g;

/**
 * A plug-in that moves a CommonJS bundle's parts into its entry, as functions that still run at first use. After Jest's
 * `resetModules`, a part in a file of its own would load a second copy of the entry, and with it of every class.
 */
export const inlineParts = {
  name: "inline-parts",
  generateBundle(_, files) {
    const chunks = Object.values(files);
    const entry = chunks.find((chunk) => chunk.isEntry);
    const parts = chunks.filter((chunk) => chunk !== entry);
    const keyOf = ({ fileName }) => `"./${fileName.split("/").at(-1)}"`;
    const codeOf = ({ code }) => code.replaceAll(REQUIRED_PART, "loadPart($1)");
    entry.code = `"use strict";
const loadedParts = { ${keyOf(entry)}: exports };
const partLoaders = {
${parts.map((part) => `${keyOf(part)}(exports) {\n${codeOf(part)}},`).join("\n")}
};
function loadPart(name) {
  if (name in loadedParts) return loadedParts[name];
  try {
    partLoaders[name]((loadedParts[name] = {}));
  } catch (error) {
    delete loadedParts[name];
    throw error;
  }
  return loadedParts[name];
}
${codeOf(entry)}`;
    for (const { fileName } of parts) delete files[fileName];
  },
};
