import type { ComponentChildren, VNode } from "preact";
import { amendList } from "../lib/place.ts";
import { Icon } from "./icon.tsx";

export interface Column<Row> {
  readonly title: string;
  readonly cell: (row: Row) => ComponentChildren;
  /** "number" aligns right, "wide-only" goes on a narrow screen, "main" gets the most room, and "leads" links the row. */
  readonly class?: string;
  /** The value of `order` in the URL that sorts by it. */
  readonly order?: string;
  /** Only a screen reader gets the title. */
  readonly isUntitled?: boolean;
}

interface TableProps<Row> {
  label: string;
  rows: readonly Row[];
  keyOf: (row: Row) => string | number;
  columns: readonly Column<Row>[];
  order?: string;
}

export function Table<Row>({ label, rows, keyOf, columns, order }: TableProps<Row>): VNode {
  return (
    <div class="table card">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <Title key={column.title} column={column} order={order} />
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map((column) => (
                <td key={column.title} class={column.class}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Title<Row>({ column, order }: { column: Column<Row>; order: string | undefined }): VNode {
  const isSorted = column.order !== undefined && column.order === order;
  const ascends = column.order === "name";
  return (
    <th scope="col" class={column.class} aria-sort={isSorted ? (ascends ? "ascending" : "descending") : undefined}>
      {column.order === undefined ? (
        <span class={column.isUntitled ? "unseen" : undefined}>{column.title}</span>
      ) : (
        <button type="button" onClick={() => amendList({ order: column.order })}>
          {column.title}
          {isSorted && <Icon name={ascends ? "up" : "down"} />}
        </button>
      )}
    </th>
  );
}
