/** The list of queues, and of stores. */
import { create, get, pathOf } from "../api/client";
import { can } from "../api/session";
import type { Counts, Kind, Overview, Summary } from "../api/types";
import { age, capitalized, number, plural } from "../lib/format";
import { LIVE, useResource } from "../lib/resource";
import { go, hrefWith, replace, useRoute } from "../lib/router";
import { Dialog, Opens } from "../ui/dialog";
import { Input, REQUIRED, type Values } from "../ui/fields";
import { Badge, Card, Count, Heading, placeHref, PlaceLink } from "../ui/parts";
import { Empty, Loaded } from "../ui/states";
import { PAGE_ROWS, Pager, Table } from "../ui/Table";

const SORTS = { attention: "Attention first", name: "By name", depth: "Deepest", age: "Oldest" };

const PURPOSES = {
  queue: "A queue holds messages until a receiver has dealt with them.",
  store: "A store holds entries by key. The first write makes it.",
};

type Condition = Counts & Pick<Summary, "sendEnabled" | "deliverEnabled">;

export function Conditions({ of }: { of: Condition }) {
  return (
    <>
      {of.held > 0 && <Badge tone="bad">Held</Badge>}
      {of.deadLetters > 0 && <Badge tone="bad">{plural(of.deadLetters, "dead letter")}</Badge>}
      {of.overdue > 0 && <Badge tone="warn">{number(of.overdue)} overdue</Badge>}
      {!of.deliverEnabled && <Badge tone="warn">Paused</Badge>}
      {!of.sendEnabled && <Badge tone="warn">Refuses sends</Badge>}
    </>
  );
}

export function SummaryTable({
  kind,
  rows,
  search,
}: {
  kind: Kind;
  rows: Summary[];
  search?: string;
}) {
  const minor = (title: string, count: keyof Counts) => ({
    title,
    style: "number minor",
    cell: (row: Summary) => <Count of={row[count] ?? 0} />,
  });
  return (
    <Table
      rows={rows}
      rowKey={(row) => row.name}
      columns={[
        {
          title: "Name",
          style: "wide",
          cell: (row) => (
            <div class="inline">
              <PlaceLink place={{ kind, name: row.name }} />
              <Conditions of={row} />
            </div>
          ),
        },
        { ...minor("Depth", "depth"), style: "number" },
        minor("Ready", "ready"),
        minor("Delayed", "delayed"),
        minor("In progress", "leased"),
        kind === "queue" && minor("Blocked", "blocked"),
        {
          title: "Oldest",
          style: "number",
          cell: (row) => (row.oldestAt ? age(row.oldestAt) : ""),
        },
      ]}
      empty={
        search ? (
          <Empty icon="search" title={`No ${kind} has “${search}” in its name`} />
        ) : (
          <Empty icon={kind} title={`No ${kind}s yet`}>
            {PURPOSES[kind]}
          </Empty>
        )
      }
    />
  );
}

export function NewDestination({ kind }: { kind: Kind }) {
  const submit = async (values: Values) => {
    const place = { kind, name: values.text("name") };
    await create(pathOf(place));
    go(placeHref(place));
    return `Created ${place.name}`;
  };
  const dialog = (
    <Dialog title={`New ${kind}`} verb="Create" submit={submit}>
      <Input label="Name" name="name" input={REQUIRED} hint="Letters, digits and . _ - / %" />
    </Dialog>
  );
  return can("admin") ? (
    <Opens style="primary" dialog={dialog}>
      New {kind}
    </Opens>
  ) : null;
}

export function Destinations({ kind }: { kind: Kind }) {
  const { search = "", sort = "attention", cursor } = useRoute().query;
  const asked = { kind, search: search.trim(), sort, cursor, limit: PAGE_ROWS };
  const page = useResource([asked], (signal) => get<Overview>("/overview", asked, signal), LIVE);
  return (
    <>
      <Heading title={`${capitalized(kind)}s`}>
        <NewDestination kind={kind} />
      </Heading>
      <Card>
        <div class="toolbar">
          <input
            type="search"
            aria-label="Filter by name"
            placeholder="Filter by name"
            value={search}
            onInput={({ currentTarget }) => replace(hrefWith({ search: currentTarget.value }))}
          />
          <select
            aria-label="Order"
            value={sort}
            onChange={({ currentTarget }) => replace(hrefWith({ sort: currentTarget.value }))}
          >
            {Object.entries(SORTS).map(([value, label]) => (
              <option value={value}>{label}</option>
            ))}
          </select>
          <span class="muted last">{page.data && plural(page.data.count, kind)}</span>
        </div>
        <Loaded from={page}>
          {(data) => (
            <>
              <SummaryTable kind={kind} rows={data.destinations} search={asked.search} />
              <Pager cursor={data.cursor} />
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}
