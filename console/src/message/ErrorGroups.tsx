import { BulkButton } from "../actions/Bulk";
import { ReplaceButton } from "../actions/Replace";
import { get, pathOf } from "../api/client";
import type { ErrorGroup, Place } from "../api/types";
import { number, plural } from "../lib/format";
import { useResource } from "../lib/resource";
import { placeHref, QueueLink, Time } from "../ui/parts";
import { Empty, Loaded } from "../ui/states";
import { actionsColumn, Table } from "../ui/Table";

/** Grouping takes time by the message, so the oldest few are shown while the rest are counted. */
const SAMPLE = 2000;

export function ErrorGroups({ place }: { place: Place }) {
  const load = (signal: AbortSignal, sample?: number) =>
    get<{ count: number; groups: ErrorGroup[] }>(`${pathOf(place)}/errors`, { sample }, signal);
  const first = useResource([place], (signal) => load(signal, SAMPLE));
  const hasMore = first.data?.count === SAMPLE;
  const whole = useResource([place, hasMore], async (signal) =>
    hasMore ? load(signal) : undefined,
  );
  const isPartial = hasMore && !whole.data;
  const errors = hasMore ? { ...first, data: whole.data ?? first.data, error: whole.error } : first;
  return (
    <Loaded from={errors}>
      {({ count, groups }) => {
        const rest = groups.reduce((left, group) => left - group.count, count);
        return (
          <>
            <Table
              rows={groups}
              rowKey={(group) => group.selector}
              columns={[
                {
                  title: "Count",
                  style: "number",
                  cell: (row) => (
                    <b>
                      {number(row.count)}
                      {isPartial && "+"}
                    </b>
                  ),
                },
                {
                  title: "Latest error",
                  style: "wide",
                  cell: ({ error, selector }) => (
                    <a class="clamp" href={placeHref(place, { selector })}>
                      {error || "No error was given"}
                    </a>
                  ),
                },
                {
                  title: "Failed in",
                  style: "minor",
                  cell: ({ origin }) => <QueueLink name={origin ?? place.name} />,
                },
                { title: "Last seen", style: "minor", cell: (row) => <Time at={row.lastAt} /> },
                actionsColumn<ErrorGroup>(({ origin, selector }) => (
                  <>
                    <ReplaceButton place={place} selection={{ filter: { selector } }} />
                    <BulkButton
                      verb={origin ? "replay" : "retry"}
                      place={place}
                      selection={{ filter: { selector } }}
                    />
                  </>
                )),
              ]}
              empty={<Empty icon="check" title="No message here has failed" />}
            />
            {isPartial && (
              <p class="note">These are the oldest {number(SAMPLE)}. Counting the rest…</p>
            )}
            {!isPartial && rest > 0 && (
              <p class="note">Rarer errors account for {plural(rest, "more message")}.</p>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
