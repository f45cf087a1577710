// Tables and figures for people.
import { printable } from "../text.ts";

export { grouped, plural, size, sumOf } from "../../base/figures.ts";

/** Null is shown as a dash, and a list with commas. */
export type Cell = string | number | null | readonly (string | number)[];
export type Columns<Row> = Readonly<Record<string, (row: Row) => Cell>>;

/** Longer cells overflow, so that one long value does not push a whole column off the screen. */
const MAX_COLUMN_WIDTH = 60;

function textOf(cell: Cell): string {
  return printable(cell === null ? "" : typeof cell === "object" ? cell.join(",") : String(cell)) || "-";
}

/** One line a row, under the columns' names. */
export function table<Row>(rows: readonly Row[], columns: Columns<Row>): string[] {
  const readers = Object.values(columns);
  const lines = [Object.keys(columns), ...rows.map((row) => readers.map((read) => textOf(read(row))))];
  const widths = readers.map((_, column) =>
    lines.reduce((width, line) => Math.max(width, Math.min(line[column]!.length, MAX_COLUMN_WIDTH)), 0),
  );
  return lines.map((line) =>
    line
      .map((text, column) => text.padEnd(widths[column]!))
      .join("  ")
      .trimEnd(),
  );
}
