import type { ComponentChildren } from "preact";
import { placeOf } from "../api/client";
import type { Message } from "../api/types";
import { size } from "../lib/format";
import { Badge, messageHref, PlaceLink, Time, type Tone } from "../ui/parts";
import { Table, type Column } from "../ui/Table";

const STATUSES = {
  consumer: ["Ready", "info"],
  resume: ["Paused", "warn"],
  schedule: ["Scheduled", "plain"],
  retry: ["Retrying", "warn"],
  verdict: ["In progress", "info"],
  "earlier-message": ["Blocked", "plain"],
  "dead-letter": ["Held", "warn"],
  operator: ["Dead letter", "bad"],
  completed: ["Completed", "good"],
  deleted: ["Deleted", "plain"],
  expired: ["Expired", "warn"],
  stored: ["Stored", "plain"],
} satisfies Record<string, [string, Tone]>;

export function statusOf({ ending, waitingFor = "consumer", entryKey }: Message) {
  return ending ?? (entryKey && waitingFor === "consumer" ? "stored" : waitingFor);
}

export function Status({ of }: { of: Message }) {
  const [label, tone] = STATUSES[statusOf(of)];
  return (
    <>
      <Badge tone={tone}>{label}</Badge>
      {of.overdue && <Badge tone="warn">Overdue</Badge>}
      {of.damaged && <Badge tone="bad">Damaged</Badge>}
    </>
  );
}

/** What a person knows it by. A parked message's key in a store is only its id. */
export const nameOf = ({ id, entryKey, correlationId }: Message) =>
  (entryKey === id ? undefined : entryKey) ?? correlationId ?? id;

interface Props<Row> {
  rows: Row[];
  /** They come from several places. */
  located?: boolean;
  first?: Column<Row> | false;
  last?: Column<Row>;
  empty?: ComponentChildren;
}

export function MessageTable<Row extends Message>(props: Props<Row>) {
  const { rows, located = false, first = false, last = false, empty } = props;
  return (
    <Table<Row>
      rows={rows}
      rowKey={(row) => row.id}
      empty={empty}
      columns={[
        first,
        {
          title: "Message",
          style: located ? undefined : "wide",
          cell: (row) => (
            <>
              <a class="clamp" href={messageHref(row.id)}>
                {nameOf(row)}
              </a>
              {located && <small class="clamp phone">In {placeOf(row)?.name}</small>}
              {row.lastError && <small class="clamp">{row.lastError}</small>}
            </>
          ),
        },
        located && {
          title: "Where",
          style: "minor",
          cell: (row) => <PlaceLink place={placeOf(row)} />,
        },
        {
          title: "Status",
          cell: (row) => (
            <div class="inline">
              <Status of={row} />
            </div>
          ),
        },
        rows.some((row) => row.key) && { title: "Key", style: "minor", cell: (row) => row.key },
        rows.some((row) => row.attemptCount) && {
          title: "Attempts",
          style: "number minor",
          cell: (row) => row.attemptCount,
        },
        !located && {
          title: "Size",
          style: "number minor",
          cell: (row) => size(row.bodySize ?? 0),
        },
        { title: "Sent", style: "number minor", cell: (row) => <Time at={row.timestamp} /> },
        last,
      ]}
    />
  );
}
