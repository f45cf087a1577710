// Parsing is a good part of a broker's start, so the routes of the console and the metrics are a file of their own,
// which is read at their first use. It borrows every module that the broker has, so that no class or cache exists twice.
import { join, relative, resolve } from "node:path";
import { build } from "esbuild";

const ENTRY = "src/cli/start-command.ts";
const ROUTES = "src/http/broker-app.ts";

/** A plug-in that puts an expression in the place of each source file for which `expressionFor` gives one. */
function replacing(expressionFor) {
  const namespace = "replaced";
  const setup = (bundler) => {
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir }) => {
      const name = relative(".", join(resolveDir, path)).replaceAll("\\", "/");
      return expressionFor(name) && { path: name, namespace };
    });
    bundler.onLoad({ filter: /./, namespace }, ({ path }) => ({
      contents: `module.exports = ${expressionFor(path)};`,
    }));
  };
  return { name: namespace, setup };
}

export async function buildBroker({ outdir, ...common }) {
  const options = { ...common, external: ["./broker.cjs", "./broker-app.cjs"] };
  const apart = replacing((name) => (name === ROUTES ? 'require("./broker-app.cjs")' : undefined));
  const brokerOptions = { ...options, outfile: `${outdir}/broker.cjs`, plugins: [apart] };
  const { metafile } = await build({ ...brokerOptions, entryPoints: [ENTRY], metafile: true, write: false });

  const borrowed = new Set();
  const borrowing = replacing((name) => {
    if (!(name in metafile.inputs)) return undefined;
    borrowed.add(name);
    return `require("./broker.cjs").modules["${name}"]()`;
  });
  await build({ ...options, entryPoints: [ROUTES], outfile: `${outdir}/broker-app.cjs`, plugins: [borrowing] });

  const lent = [...borrowed].sort((a, b) => (a < b ? -1 : 1)).map((name) => `"${name}": () => require("./${name}")`);
  const contents = `export * from "./${ENTRY}"; export const modules = { ${lent.join(", ")} };`;
  await build({ ...brokerOptions, stdin: { contents, resolveDir: resolve(".") } });
}
