/** The messages of a queue or a store: filtering them, picking some, and acting on them. */
import { useLayoutEffect, useState } from "preact/hooks";
import { BulkButton, type Selection } from "../actions/Bulk";
import { ReplaceButton } from "../actions/Replace";
import { listMessages, type Filter } from "../api/messages";
import { can, canSeeBodies } from "../api/session";
import type { Counts, Message, Place } from "../api/types";
import { number } from "../lib/format";
import { useResource } from "../lib/resource";
import { useRoute } from "../lib/router";
import { allOf, equals } from "../lib/selector";
import { Filters, Input, Select } from "../ui/fields";
import { Card } from "../ui/parts";
import { Empty, Loaded } from "../ui/states";
import { PAGE_ROWS, Pager, type Column } from "../ui/Table";
import { MessageTable, nameOf } from "./MessageTable";

const STATES = {
  "": "Any",
  ready: "Ready",
  delayed: "Delayed",
  leased: "In progress",
  blocked: "Blocked",
};

function pickColumn(rows: Message[], picked: string[], pick: (ids: string[]) => void) {
  const all = picked.length === rows.length;
  return {
    style: "tight",
    title: (
      <label class="pick">
        <input
          type="checkbox"
          checked={all}
          indeterminate={!all && picked.length > 0}
          onChange={() => pick(all ? [] : rows.map((row) => row.id))}
        />
        <span class="unseen">Select this page</span>
      </label>
    ),
    cell: (row) => {
      const others = picked.filter((id) => id !== row.id);
      const isPicked = others.length < picked.length;
      return (
        <label class="pick">
          <input
            type="checkbox"
            aria-label={`Select ${nameOf(row)}`}
            checked={isPicked}
            onChange={() => pick(isPicked ? others : [...others, row.id])}
          />
        </label>
      );
    },
  } satisfies Column<Message>;
}

/** Without counts, it offers every action. */
export function Browser({ place, counts }: { place: Place; counts?: Counts }) {
  const { query } = useRoute();
  const { correlationId, key, selector, contains, state, cursor } = query;
  const keyField = place.kind === "store" ? "HoldfastEntryKey" : "JMSXGroupID";
  const filter: Filter = {
    selector: allOf(selector, equals("JMSCorrelationID", correlationId), equals(keyField, key)),
    contains,
    state,
  };
  const isFiltered = Object.values(filter).some(Boolean);
  const page = useResource([filter, cursor], (signal) =>
    listMessages(place, { ...filter, cursor, limit: PAGE_ROWS }, signal),
  );
  const [picked, pick] = useState<string[]>([]);
  useLayoutEffect(() => pick([]), [page.data]);

  const selection: Selection = picked.length > 0 ? { ids: picked } : { filter };
  const target = { place, selection };
  const mayAct = can("retry", "delete");
  const scope = isFiltered ? "All that match" : "All messages";
  return (
    <Card>
      <Filters names={["correlationId", "key", "state", "contains", "selector"]}>
        <Input label="Correlation id" name="correlationId" />
        <Input label="Key" name="key" />
        <Select label="State" name="state" options={STATES} />
        {canSeeBodies() && <Input label="Body contains" name="contains" />}
        <Input label="Selector" name="selector" input={{ placeholder: "region = 'EU'" }} />
      </Filters>
      <Loaded from={page}>
        {({ messages, cursor: next }) => (
          <>
            {mayAct && messages.length > 0 && (
              <div class="toolbar" role="group" aria-label="Actions">
                <b>{picked.length > 0 ? `${number(picked.length)} selected` : scope}</b>
                {counts?.deadLetters !== 0 && <BulkButton verb="replay" {...target} />}
                {counts?.delayed !== 0 && <BulkButton verb="retry" {...target} />}
                <ReplaceButton {...target} />
                <BulkButton verb="move" {...target} />
                <BulkButton verb="purge" {...target} />
              </div>
            )}
            <MessageTable
              rows={messages}
              first={mayAct && pickColumn(messages, picked, pick)}
              empty={
                isFiltered ? (
                  <Empty icon="search" title="No message matches" />
                ) : (
                  <Empty icon={place.kind} title={`This ${place.kind} is empty`} />
                )
              }
            />
            <Pager cursor={next} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
