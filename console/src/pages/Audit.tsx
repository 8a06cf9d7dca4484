import type { AuditEntry } from "../api/types";
import { number } from "../lib/format";
import { useRoute } from "../lib/router";
import { Filters, Input } from "../ui/fields";
import { Badge, Card, Heading, messageHref, Time } from "../ui/parts";
import { Empty } from "../ui/states";
import { Listing } from "../ui/Table";

const COMMON_ACTIONS = ["replay", "retry", "move", "purge", "edit", "download", "change-queue"];

/** With each message's id as a link. */
function Detail({ text }: { text: string }) {
  const parts = text.split(/\b(\d{19})\b/);
  return (
    <small class="detail">
      {parts.map((part, i) => (i % 2 ? <a href={messageHref(part)}>{part}</a> : part))}
    </small>
  );
}

const epochMs = (localTime?: string) => localTime && new Date(localTime).getTime();

export function Audit() {
  const { user, action, destination, message, since, until } = useRoute().query;
  const query = {
    user,
    action,
    destination,
    message,
    since: epochMs(since),
    until: epochMs(until),
  };
  return (
    <>
      <Heading title="Audit" below="Who changed or read what. Sends and receives are not listed." />
      <Card>
        <Filters names={Object.keys(query)}>
          <Input label="User" name="user" />
          <Input label="Action" name="action" input={{ list: "actions" }} />
          <Input label="Destination" name="destination" />
          <Input label="Message id" name="message" />
          <Input label="From" name="since" input={{ type: "datetime-local" }} />
          <Input label="Until" name="until" input={{ type: "datetime-local" }} />
          <datalist id="actions">
            {COMMON_ACTIONS.map((each) => (
              <option key={each} value={each} />
            ))}
          </datalist>
        </Filters>
        <Listing<AuditEntry>
          path="/audit"
          member="entries"
          query={query}
          rowKey={(entry) => entry.id}
          columns={[
            {
              title: "When",
              style: "minor",
              cell: ({ at }) => at !== undefined && <Time at={at} exact />,
            },
            {
              title: "Who",
              cell: ({ at, user: name, via, peer }) =>
                at === undefined ? (
                  <Badge tone="bad">Damaged</Badge>
                ) : (
                  <>
                    <b>{name}</b>
                    <small class="clamp minor">
                      {via} from {peer}
                    </small>
                    <small class="clamp phone">
                      <Time at={at} />
                    </small>
                  </>
                ),
            },
            {
              title: "What",
              style: "widest",
              cell: (entry) => (
                <>
                  <Badge tone={/purge|delete/.test(entry.action ?? "") ? "bad" : "plain"}>
                    {entry.action}
                  </Badge>{" "}
                  {entry.destination}
                  {entry.detail && entry.detail !== "{}" && <Detail text={entry.detail} />}
                </>
              ),
            },
            { title: "Count", style: "number minor", cell: ({ count = 0 }) => number(count) },
          ]}
          empty={
            <Empty
              icon="audit"
              title={Object.values(query).some(Boolean) ? "No entry matches" : "Nothing yet"}
            />
          }
        />
      </Card>
    </>
  );
}
