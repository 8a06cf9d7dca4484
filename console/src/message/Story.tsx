/** What has happened to a message, what waits for it, and who has touched it. */
import type { ComponentChildren } from "preact";
import { get, HIDDEN, pathOf, placeOf } from "../api/client";
import { listMessages } from "../api/messages";
import { can } from "../api/session";
import type { AuditEntry, Destination, Message, Paged, Place } from "../api/types";
import { capitalized, number, plural } from "../lib/format";
import { useResource } from "../lib/resource";
import { href } from "../lib/router";
import { Card, messageHref, placeHref, PlaceLink, QueueLink, Time, type Tone } from "../ui/parts";
import { Loaded } from "../ui/states";
import { nameOf } from "./MessageTable";

const COUNTED_BEHIND = 200;
const SHOWN_BEHIND = 5;
const SHOWN_TOUCHES = 20;
/** Past this many, an audit entry knows only the range of its messages' ids. */
const AUDITED_IDS = 500;

interface StepProps {
  tone: Tone;
  at?: number;
  title: ComponentChildren;
  detail?: ComponentChildren;
}

function Step({ tone, at, title, detail }: StepProps) {
  return (
    <li class={tone}>
      <div>
        <span>{title}</span>
        {at !== undefined && <Time at={at} exact />}
      </div>
      {detail}
    </li>
  );
}

export function Attempts({ message }: { message: Message }) {
  const { attempts = [], timestamp, origin, arrivedAt, ending, endedAt, waitingFor } = message;
  return (
    <Card title="Attempts">
      <ol class="timeline">
        <Step tone="info" at={timestamp} title="Sent" />
        {attempts.map(({ at, error }) => (
          <Step
            tone="warn"
            at={at}
            title="Failed"
            detail={<code class="block">{error || "No error was given"}</code>}
          />
        ))}
        {origin && !ending && <Step tone="bad" at={arrivedAt} title="Dead-lettered" />}
        {waitingFor === "retry" && <Step tone="plain" at={message.dueAt} title="Next attempt" />}
        {ending && (
          <Step
            tone={ending === "completed" ? "good" : "plain"}
            at={endedAt}
            title={capitalized(ending)}
          />
        )}
      </ol>
    </Card>
  );
}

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

const DEEDS: Record<string, string> = {
  download: "read the body",
  edit: "edited it",
  retry: "retried it",
  replay: "replayed it",
  move: "moved it",
  purge: "deleted it",
};

/** With those of the message that it is an edit of. Of each user's readings, only the latest. */
async function findTouches(ids: string[], signal: AbortSignal) {
  const pages = await Promise.all(
    ids.map((message) =>
      get<Paged & { entries: AuditEntry[] }>("/audit", { message, limit: 1000 }, signal),
    ),
  );
  const unique = new Map<string, AuditEntry>();
  for (const entry of pages
    .flatMap((page) => page.entries)
    .sort((a, b) => b.id.localeCompare(a.id))) {
    const key = entry.action === "download" ? `${entry.user ?? ""} read` : entry.id;
    if (!unique.has(key)) unique.set(key, entry);
  }
  return [...unique.values()];
}

function Touch({ entry }: { entry: AuditEntry }) {
  const { user, action = "", at, count = 1, via, peer, destination = "", detail = "" } = entry;
  const [, old, next] = /^id (\d+) replaced by (\d+)$/.exec(detail) ?? [];
  return (
    <Step
      tone={action === "download" ? "plain" : "info"}
      at={at}
      title={
        <>
          <b>{user ?? "Someone"}</b> {count > AUDITED_IDS && "may have "}
          {DEEDS[action] ?? action}
          {count > 1 && `, among ${number(count)}`}
        </>
      }
      detail={
        <small>
          In {destination}, through {via} from {peer}
          {old && next && (
            <>
              {" · "}
              <a href={messageHref(old)}>before</a> and <a href={messageHref(next)}>after</a>
            </>
          )}
        </small>
      }
    />
  );
}

export function Touches({ id, replaces }: { id: string; replaces?: string }) {
  const ids = replaces ? [id, replaces] : [id];
  const found = useResource(ids, (signal) => findTouches(ids, signal));
  const log = <a href={href(["audit"], { message: id })}>Audit log</a>;
  return (
    <Card title="Who touched it" aside={log}>
      <Loaded from={found}>
        {(entries) =>
          entries.length === 0 ? (
            <p class="note">Nobody, as far back as the audit log goes.</p>
          ) : (
            <ol class="timeline">
              {entries.slice(0, SHOWN_TOUCHES).map((entry) => (
                <Touch key={entry.id} entry={entry} />
              ))}
            </ol>
          )
        }
      </Loaded>
    </Card>
  );
}

/** Where it is, and why, in a sentence. */
export function Whereabouts({ message }: { message: Message }) {
  const { waitingFor = "consumer", ending, endedAt = 0, dueAt, blockedBy, origin = "" } = message;
  const place = <PlaceLink place={placeOf(message)} />;
  const due = dueAt && <Time at={dueAt} />;
  const blocker = (text: string) =>
    blockedBy ? <a href={messageHref(blockedBy)}>{text}</a> : text;
  if (ending)
    return (
      <p>
        It left {place} <Time at={endedAt} />. Its body is no longer kept.
      </p>
    );
  const reasons = {
    consumer: message.store ? "." : ", waiting for a receiver.",
    resume: ", where delivery is paused.",
    schedule: <>. Its sender has delayed it, and it is due {due}.</>,
    retry: <>. It has failed, and will be tried again {due}.</>,
    verdict: ", and a receiver is working on it.",
    "earlier-message": <>, behind {blocker("an earlier message")}.</>,
    "dead-letter": <>, held until {blocker("a dead letter")} is replayed or deleted.</>,
    operator: (
      <>
        . It failed in <QueueLink name={origin} />, and waits for someone to replay or delete it.
      </>
    ),
  };
  return (
    <p>
      It is in {message.store && "the store "}
      {place}
      {reasons[waitingFor]}
    </p>
  );
}
