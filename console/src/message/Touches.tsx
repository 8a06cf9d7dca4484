/** Who has touched a message, by the audit log. */
import { get } from "../api/client";
import type { AuditEntry, Paged } from "../api/types";
import { number } from "../lib/format";
import { useResource } from "../lib/resource";
import { href } from "../lib/router";
import { Card, messageHref } from "../ui/parts";
import { Loaded } from "../ui/states";
import { Step } from "./Step";

const SHOWN_TOUCHES = 20;
/** Past this many, an audit entry knows only the range of its messages' ids. */
const AUDITED_IDS = 500;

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
