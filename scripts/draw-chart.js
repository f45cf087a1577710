// Draws docs/speed.svg from the tables in docs/performance.md.
import { readFileSync, writeFileSync } from "node:fs";

const page = readFileSync(new URL("../docs/performance.md", import.meta.url), "utf8");

/** A label, and the section, row and column that hold its ratio. */
const BARS = [
  ["Produce 100 B in batches, neither syncing", "Produce", "100 B", "Unsynced"],
  ["Produce 100 B in batches, both syncing", "Produce", "100 B", "Synced"],
  ["Produce 100 B in batches, at their defaults", "Produce", "100 B", "Defaults"],
  ["Produce single records, at their defaults", "Produce", "One record", "Defaults"],
  ["Produce to 2,000 partitions, at their defaults", "Produce", "2,000", "Defaults"],
  ["Produce 500 KB batches, at their defaults", "Produce", "1 KB, 500 KB", "Defaults"],
  ["Produce to three replicas, at their defaults", "Three replicas", "100 B", "Defaults"],
  ["Consume", "Reading", "Consume, MB/s", "Ratio"],
  ["Start sooner", "Reading", "Start", "Ratio"],
  ["Use less memory, idle", "Reading", "Resident MiB, idle", "Ratio"],
];

const WIDTH = 720;
const ROW_HEIGHT = 26;
const TOP = 36;
/** Where a ratio of 1 is drawn, and how far a doubling goes. */
const LEVEL_X = 400;
const DOUBLING_X = 72;

/** A time or a size is given as a fraction, such as 1/6, and counts as its inverse. */
function ratioAt(section, row, column) {
  const text = page.split("\n### ").find((part) => part.startsWith(section));
  const rows = text.match(/^\|.*\|$/gm).map((line) => line.split("|").map((cell) => cell.trim()));
  const cell = rows.find((cells) => cells[1].startsWith(row))[rows[0].indexOf(column)];
  return /([\d.]+)x?\**$/.exec(cell)[1];
}

const bars = BARS.map(([label, ...place], index) => {
  const ratio = ratioAt(...place);
  const length = Math.round(Math.log2(Number(ratio)) * DOUBLING_X);
  const y = TOP + index * ROW_HEIGHT;
  const [x, color] = length < 0 ? [LEVEL_X + length, "#c2410c"] : [LEVEL_X, "#0f766e"];
  return `<text x="16" y="${y + 14}">${label}</text>
<rect x="${x}" y="${y}" width="${Math.abs(length)}" height="18" fill="${color}"/>
<text x="${LEVEL_X + Math.max(0, length) + 6}" y="${y + 14}" font-weight="600">${ratio}x</text>`;
});
const height = TOP + BARS.length * ROW_HEIGHT + 6;
writeFileSync(
  new URL("../docs/speed.svg", import.meta.url),
  `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" font-family="system-ui, sans-serif" font-size="14" fill="#1f2937">
<rect width="100%" height="100%" rx="6" fill="#fff"/>
<text x="16" y="22" fill="#6b7280">Tailrace over Kafka, on a log scale</text>
<text x="${LEVEL_X}" y="22" fill="#6b7280" text-anchor="middle">Kafka</text>
${bars.join("\n")}
<path d="M${LEVEL_X} ${TOP - 8}V${height - 6}" stroke="#6b7280"/>
</svg>
`,
);
