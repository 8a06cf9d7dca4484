/** A body, formatted. Whatever it holds, it only ever becomes text nodes. */
import { useMemo, useState } from "preact/hooks";
import { request } from "../api/client";
import { messagePath, type Exact } from "../api/messages";
import type { Place } from "../api/types";
import { fromBase64, hexDump, readableText } from "../lib/bytes";
import { size } from "../lib/format";
import { isJsonDocument, joined, layOutJson, type Piece } from "../lib/json";
import type { Resource } from "../lib/resource";
import { layOutXml, looksLikeXml } from "../lib/xml";
import { perform } from "../ui/dialog";
import { Card } from "../ui/parts";
import { Loaded } from "../ui/states";

const MAX_COLOURED_PIECES = 5000;
const MAX_HEX_BYTES = 64 * 1024;

type View = [label: string, layOut: () => Piece[]];

function hexView(bytes: Uint8Array): Piece[] {
  const rest = bytes.length - MAX_HEX_BYTES;
  const more = rest > 0 ? `\n… and ${size(rest)} more; download it to see all` : "";
  return [{ text: hexDump(bytes.subarray(0, MAX_HEX_BYTES)) }, { text: more, kind: "comment" }];
}

/** The best first. None if the body did not come with the message. */
function viewsOf({ body, bodyBase64, itemsJson }: Exact): View[] {
  if (itemsJson) return [["Items", () => layOutJson(itemsJson)]];
  if (!body && !bodyBase64) return [];
  const bytes = bodyBase64 ? fromBase64(bodyBase64) : new TextEncoder().encode(body);
  const text = body ?? readableText(bytes);
  const views: View[] = [];
  if (text && isJsonDocument(text)) views.push(["JSON", () => layOutJson(text)]);
  if (text && looksLikeXml(text)) views.push(["XML", () => layOutXml(text)]);
  if (text) views.push(["Text", () => [{ text }]]);
  return [...views, ["Hex", () => hexView(bytes)]];
}

function Code({ view: [label, layOut] }: { view: View }) {
  const content = useMemo(() => {
    const pieces = layOut();
    if (pieces.length > MAX_COLOURED_PIECES) return joined(pieces);
    return pieces.map(({ text, kind }) => (kind ? <span class={kind}>{text}</span> : text));
  }, [layOut]);
  return (
    <pre class={label === "Hex" ? "code hex" : "code"} tabIndex={0}>
      {content}
    </pre>
  );
}

async function download(place: Place, id: string) {
  const reply = await request("GET", `${messagePath(place, id)}/body`);
  // With its own type, the browser might open it as a page of this origin.
  const bytes = new Blob([await reply.arrayBuffer()], { type: "application/octet-stream" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(bytes);
  link.download = `message-${id}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function absence({ damaged, bodySize = 0 }: Exact): string {
  if (damaged) return "The body could not be read back from disk.";
  return bodySize > 0
    ? `At ${size(bodySize)} it is too large to show. Download it.`
    : "It is empty.";
}

export function Body({ place, from }: { place: Place; from: Resource<Exact | undefined> }) {
  const message = from.data;
  const views = useMemo(() => (message ? viewsOf(message) : []), [message]);
  const [chosen, choose] = useState("");
  const view = views.find(([label]) => label === chosen) ?? views[0];
  const aside = message?.bodySize ? (
    <>
      <div class="switch" role="group" aria-label="View as">
        {views.map((each) => (
          <button aria-pressed={each === view} onClick={() => choose(each[0])}>
            {each[0]}
          </button>
        ))}
      </div>
      <button onClick={() => perform(() => download(place, message.id), "Downloaded the body")}>
        Download
      </button>
    </>
  ) : null;
  return (
    <Card title="Body" aside={aside}>
      <Loaded from={from}>
        {(found) => (view ? <Code view={view} /> : <p class="note">{found && absence(found)}</p>)}
      </Loaded>
    </Card>
  );
}
