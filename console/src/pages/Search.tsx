/** One box for the whole tenant. It looks in several ways at once, and shows each as it answers. */
import { get } from "../api/client";
import { can, canSeeBodies } from "../api/session";
import type { Kind, Message, Messages, Overview, Topic } from "../api/types";
import { useResource, type Resource } from "../lib/resource";
import { href, useRoute, type Query } from "../lib/router";
import { asSelector } from "../lib/selector";
import { MessageTable } from "../message/MessageTable";
import { Card, Heading, placeHref } from "../ui/parts";
import { Empty, Failure, Loading } from "../ui/states";
import { PAGE_ROWS } from "../ui/Table";

const SHOWN_NAMES = 12;
const MAX_WORDS = 8;

interface Way {
  label: string;
  path: string;
  /** Undefined where it does not apply. */
  query?: Query;
}

/** From the most exact. Always the same number, since each has a hook. */
function waysFor(text: string): Way[] {
  const selector = asSelector(text);
  const words = text.split(/\s+/);
  // Of "order 4711", a body is likely to hold only the number as it is.
  const [needle = text, ...others] = words.filter((word) => /\d/.test(word));
  const contains = words.length === 2 && others.length === 0 ? needle : text;
  const isId = /^(\d{15,19}|ID:\S+)$/.test(text);
  const mentions = words.length <= MAX_WORDS && text.length <= 256 ? words.join(" ") : undefined;
  const headers = selector ? { selector } : mentions ? { mentions } : undefined;
  const headersLabel = selector ? "Selector" : "Header or property";
  const unless = (excluded: unknown, query: Query) => (excluded ? undefined : query);
  return [
    { label: "Id", path: "/messages", query: unless(!isId, { id: text }) },
    { label: "Id", path: "/history", query: unless(!isId, { id: text }) },
    { label: "Correlation id", path: "/messages", query: { correlationId: text } },
    { label: headersLabel, path: "/messages", query: headers },
    { label: headersLabel, path: "/history", query: headers },
    { label: "Error", path: "/messages", query: unless(selector, { error: text }) },
    { label: "Body", path: "/messages", query: unless(selector ?? !canSeeBodies(), { contains }) },
  ];
}

function useWay({ path, query }: Way): Resource<Messages> {
  return useResource([path, query], async (signal) =>
    query
      ? get<Messages>(path, { ...query, limit: PAGE_ROWS }, signal)
      : { messages: [], cursor: null },
  );
}

async function findNames(search: string, signal: AbortSignal) {
  if (!can("read")) return [];
  const ofKind = async (kind: Kind) => {
    const page = await get<Overview>("/overview", { kind, search, limit: SHOWN_NAMES }, signal);
    return page.destinations.map(({ name }) => ({ kind, name, target: placeHref({ kind, name }) }));
  };
  const topics = async () => {
    const page = await get<{ topics: Topic[] }>(
      "/topics",
      { prefix: search, limit: SHOWN_NAMES },
      signal,
    );
    return page.topics.map(({ name }) => ({ kind: "topic", name, target: href(["topics", name]) }));
  };
  return (await Promise.all([ofKind("queue"), ofKind("store"), topics()])).flat();
}

function Hints({ title }: { title: string }) {
  return (
    <Empty icon="search" title={title}>
      Search for an id, part of a header, property, error or body, the name of a queue, or a
      condition such as <code>orderId=4711</code>. A message that was completed without failing
      leaves no trace, unless its queue keeps a full history.
    </Empty>
  );
}

function Results({ text }: { text: string }) {
  const names = useResource([], (signal) => findNames(text, signal));
  const answers = waysFor(text).map((way) => ({ label: way.label, ...useWay(way) }));
  const rows = new Map<string, Message & { foundBy: string }>();
  for (const { label, data } of answers)
    for (const message of data?.messages ?? [])
      if (!rows.has(message.id)) rows.set(message.id, { ...message, foundBy: label });
  const searching = answers.some((answer) => answer.loading);
  const error = [...answers, names].find((answer) => answer.error)?.error;
  return (
    <>
      {error && <Failure error={error} />}
      {names.data && names.data.length > 0 && (
        <Card title="Queues, stores and topics">
          <ul class="chips padded">
            {names.data.map(({ kind, name, target }) => (
              <li key={target}>
                <a href={target}>{name}</a> <small>{kind}</small>
              </li>
            ))}
          </ul>
        </Card>
      )}
      <Card title="Messages">
        <MessageTable
          located
          rows={[...rows.values()]}
          last={{ title: "Found by", style: "minor nowrap", cell: (row) => row.foundBy }}
          empty={
            !searching && (
              <Hints title={error ? "The search is incomplete" : "No message matches"} />
            )
          }
        />
        {searching && <Loading label="Searching…" />}
        {answers.some((answer) => answer.data?.cursor) && (
          <p class="note">There are more. Narrow the search, or filter within one queue.</p>
        )}
      </Card>
    </>
  );
}

export function Search() {
  const text = useRoute().query.q?.trim();
  return (
    <>
      <Heading title={text ? `Search for “${text}”` : "Search"} />
      {text ? (
        <Results key={text} text={text} />
      ) : (
        <Card>
          <Hints title="Type in the box above" />
        </Card>
      )}
    </>
  );
}
