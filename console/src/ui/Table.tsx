import type { ComponentChildren } from "preact";
import { get } from "../api/client";
import type { Paged } from "../api/types";
import { useResource } from "../lib/resource";
import { hrefWith, useRoute, type Query } from "../lib/router";
import { Loaded } from "./states";

export const PAGE_ROWS = 50;

export interface Column<Row> {
  title: ComponentChildren;
  cell: (row: Row) => ComponentChildren;
  /** Any of: number, minor (a phone leaves it out), wide, widest, tight and actions. */
  style?: string;
}

interface TableProps<Row> {
  rows: Row[];
  rowKey: (row: Row) => string;
  columns: (Column<Row> | false)[];
  empty?: ComponentChildren;
}

export function Table<Row>({ rows, rowKey, columns, empty }: TableProps<Row>) {
  const shown = columns.filter((column) => column !== false);
  if (rows.length === 0) return <>{empty}</>;
  return (
    <table>
      <thead>
        <tr>
          {shown.map(({ title, style }) => (
            <th scope="col" class={style}>
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={rowKey(row)}>
            {shown.map(({ cell, style }) => (
              <td class={style}>{cell(row)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function actionsColumn<Row>(cell: Column<Row>["cell"]): Column<Row> {
  return {
    title: <span class="unseen">Actions</span>,
    cell: (row) => <div class="buttons">{cell(row)}</div>,
    style: "actions",
  };
}

export function Pager({ cursor }: Paged) {
  const isFirst = !useRoute().query.cursor;
  if (isFirst && !cursor) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {!isFirst && <a href={hrefWith({})}>First page</a>}
      {cursor && <a href={hrefWith({ cursor })}>Next page</a>}
    </nav>
  );
}

interface InPagesProps<Row> {
  rows: Row[];
  children: (page: Row[]) => ComponentChildren;
}

/** For rows that the API gives all at once. A page past the last shows the last. */
export function InPages<Row>({ rows, children }: InPagesProps<Row>) {
  const last = Math.floor((rows.length - 1) / PAGE_ROWS) * PAGE_ROWS;
  const first = Math.max(0, Math.min(Number(useRoute().query.cursor) || 0, last));
  const end = first + PAGE_ROWS;
  return (
    <>
      {children(rows.slice(first, end))}
      <Pager cursor={end < rows.length ? String(end) : null} />
    </>
  );
}

interface ListingProps<Row> extends Omit<TableProps<Row>, "rows"> {
  path: string;
  /** The array in the answer. */
  member: string;
  query?: Query;
  everyMs?: number;
}

/** A listing of the API, a page at a time. */
export function Listing<Row>({ path, member, query, everyMs, ...table }: ListingProps<Row>) {
  const asked = { ...query, limit: PAGE_ROWS, cursor: useRoute().query.cursor };
  const page = useResource(
    [path, asked],
    (signal) => get<Paged & Record<string, Row[]>>(path, asked, signal),
    { everyMs },
  );
  return (
    <Loaded from={page}>
      {(data) => (
        <>
          <Table {...table} rows={data[member] ?? []} />
          <Pager cursor={data.cursor} />
        </>
      )}
    </Loaded>
  );
}
