/** One message. Its address has only the id, so a link follows it from queue to queue. */
import { BulkButton } from "../actions/Bulk";
import { EditDialog } from "../actions/Edit";
import { get, placeOf, request } from "../api/client";
import { parseExact, readMessage, type Exact } from "../api/messages";
import { can, canEdit, canSeeBodies } from "../api/session";
import type { Messages, Place } from "../api/types";
import { size } from "../lib/format";
import { rawMember, rawMembers } from "../lib/json";
import { LIVE, useResource } from "../lib/resource";
import { Attempts } from "../message/Attempts";
import { Behind } from "../message/Behind";
import { Body } from "../message/Body";
import { nameOf, Status } from "../message/MessageTable";
import { Touches } from "../message/Touches";
import { Whereabouts } from "../message/Whereabouts";
import { Opens } from "../ui/dialog";
import { Card, Facts, Heading, messageHref, PlaceLink, Time } from "../ui/parts";
import { Empty, Failure, Loaded } from "../ui/states";

/** Among the live messages, or else the finished ones. */
async function locate(id: string, signal: AbortSignal): Promise<Exact | null> {
  const query = { id, limit: 1 };
  const [found] = (await get<Messages>("/messages", query, signal)).messages;
  const place = found && placeOf(found);
  if (place)
    return { ...(await readMessage(place, found.id, false, signal)), [place.kind]: place.name };
  const history = await (await request("GET", "/history", { query, signal })).text();
  const finished = rawMember(history, "messages")?.slice(1, -1);
  return finished ? parseExact(finished) : null;
}

function Details({ message }: { message: Exact }) {
  const { bodySize, expiresAt, replaces } = message;
  const properties = rawMembers(message.propertiesJson);
  return (
    <div class="stack last">
      <Card title="Properties">
        {properties.length === 0 ? (
          <p class="note">It has none.</p>
        ) : (
          <Facts facts={properties.map(([name, json]) => [name, <code>{json}</code>])} />
        )}
      </Card>
      <Card title="Headers">
        <Facts
          facts={[
            ["Id", <code>{message.id}</code>],
            ["Message id", <code>{message.messageId}</code>],
            ["Correlation id", message.correlationId],
            ["Entry key", message.entryKey],
            ["Ordering key", message.key],
            ["Type", message.type],
            ["Topic", message.topic],
            ["Reply to", message.replyTo],
            ["Priority", message.priority],
            ["Content type", message.contentType],
            ["Body", bodySize === undefined ? undefined : `${size(bodySize)}, ${message.kind}`],
            ["Expires", expiresAt && <Time at={expiresAt} exact />],
            ["An edit of", replaces && <a href={messageHref(replaces)}>{replaces}</a>],
          ]}
        />
      </Card>
    </div>
  );
}

function Actions({ place, message, whole }: { place: Place; message: Exact; whole?: Exact }) {
  const target = { place, selection: { ids: [message.id] } };
  if (message.state === "leased") return null;
  return (
    <>
      {canEdit() && whole && (
        <Opens dialog={<EditDialog place={place} message={whole} />}>Edit</Opens>
      )}
      <BulkButton verb="move" {...target} />
      <BulkButton verb="purge" {...target} />
      {message.state === "delayed" && <BulkButton verb="retry" style="primary" {...target} />}
      {message.origin && <BulkButton verb="replay" style="primary" {...target} />}
    </>
  );
}

function Found({ message, error }: { message: Exact; error?: Error }) {
  const { id, ending, lastError } = message;
  const place = ending ? undefined : placeOf(message);
  // Once only: each reading is audited, and a body never changes.
  const whole = useResource(
    [id],
    async (signal) => (place && canSeeBodies() ? readMessage(place, id, true, signal) : undefined),
    { fixed: true },
  );
  return (
    <>
      <Heading title={nameOf(message)} above={<PlaceLink place={placeOf(message)} />}>
        {place && <Actions place={place} message={message} whole={whole.data} />}
      </Heading>
      {error && <Failure error={error} />}
      <section class="card padded stack" aria-label="Status">
        <div class="inline">
          <Status of={message} />
          <Whereabouts message={message} />
        </div>
        {lastError && !ending && <code class="block error">{lastError}</code>}
      </section>
      <div class="columns">
        <div class="stack">
          {place && canSeeBodies() && <Body place={place} from={whole} />}
          <Details message={message} />
        </div>
        <div class="stack">
          {!ending && <Behind message={message} />}
          <Attempts message={message} />
          {can("admin") && <Touches id={id} replaces={message.replaces} />}
        </div>
      </div>
    </>
  );
}

export function MessagePage({ id }: { id: string }) {
  const located = useResource([], (signal) => locate(id, signal), LIVE);
  if (located.data) return <Found message={located.data} error={located.error} />;
  return (
    <>
      <Heading title={`Message ${id}`} />
      <Loaded from={located}>
        {() => (
          <div class="stack">
            <Card>
              <Empty icon="search" title="It is in no queue or store that you can see">
                It may have been completed or deleted. The history keeps only messages that failed,
                unless the policy of their queue says otherwise.
              </Empty>
            </Card>
            {can("admin") && /^\d+$/.test(id) && <Touches id={id} />}
          </div>
        )}
      </Loaded>
    </>
  );
}
