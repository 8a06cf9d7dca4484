/** The messages that wait for one. */
import { get, HIDDEN, pathOf } from "../api/client";
import { listMessages } from "../api/messages";
import { can } from "../api/session";
import type { Destination, Message, Place } from "../api/types";
import { plural } from "../lib/format";
import { useResource } from "../lib/resource";
import { Card, messageHref, placeHref } from "../ui/parts";
import { Loaded } from "../ui/states";
import { nameOf } from "./MessageTable";

const COUNTED_BEHIND = 200;
const SHOWN_BEHIND = 5;

async function findBehind(line: Place, message: Message, signal: AbortSignal) {
  const policy = can("read") ? (await get<Destination>(pathOf(line), {}, signal)).policy : null;
  const key = policy?.order === "strict" ? undefined : message.key;
  const query = { state: "blocked", key, limit: COUNTED_BEHIND };
  if (policy?.order === "none" || (policy?.order === "key" && !key))
    return { behind: [], more: false, key, ordered: false };
  // A blocked message names only the head of its line, so those behind it are the later ones.
  const selector = message.state === "blocked" ? `HoldfastId > ${message.id}` : undefined;
  const page = await listMessages(line, { ...query, selector }, signal);
  const behind = page.messages.filter((each) => selector ?? each.blockedBy === message.id);
  return { behind, more: behind.length > 0 && page.cursor !== null, key, ordered: true };
}

export function Behind({ message }: { message: Message }) {
  const name = message.origin ?? message.queue;
  return name && name !== HIDDEN ? <Line line={{ kind: "queue", name }} message={message} /> : null;
}

function Line({ line, message }: { line: Place; message: Message }) {
  const found = useResource([line, message.state], (signal) => findBehind(line, message, signal));
  return (
    <Card title="Stuck behind it">
      <Loaded from={found}>
        {({ behind, more, key, ordered }) =>
          behind.length === 0 ? (
            <p class="note">
              Nothing.{!ordered && ` Other messages in ${line.name} do not wait for this one.`}
            </p>
          ) : (
            <div class="padded stack">
              <p>
                <a href={placeHref(line, { state: "blocked", key })}>
                  {more && "More than "}
                  {plural(behind.length, "message")}
                </a>{" "}
                in {line.name}
                {key && ` with the key ${key}`} cannot go before this one has.
              </p>
              <ul class="chips">
                {behind.slice(0, SHOWN_BEHIND).map((each) => (
                  <li key={each.id}>
                    <a href={messageHref(each.id)}>{nameOf(each)}</a>
                  </li>
                ))}
              </ul>
            </div>
          )
        }
      </Loaded>
    </Card>
  );
}
