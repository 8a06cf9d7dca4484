/** Editing one message. Only what the user changed is sent, so the rest stays byte for byte. */
import { post } from "../api/client";
import { messagePath, type Exact } from "../api/messages";
import type { Place } from "../api/types";
import { fromBase64, readableText, toBase64 } from "../lib/bytes";
import { joined, layOutJson, parseTyped, rawMembers, rawObject } from "../lib/json";
import { replace } from "../lib/router";
import { closeDialog, Dialog } from "../ui/dialog";
import { Input, TextArea, type Values } from "../ui/fields";
import { messageHref } from "../ui/parts";

const HEADERS = [
  ["correlationId", "Correlation id"],
  ["key", "Ordering key"],
  ["type", "Type"],
  ["contentType", "Content type"],
] as const;

type Member = [name: string, json: string];

/** The broker sets SAPJMSRetries itself. */
const ownProperties = ({ propertiesJson }: Exact) =>
  joined(
    layOutJson(rawObject(rawMembers(propertiesJson).filter(([name]) => name !== "SAPJMSRetries"))),
  );

/** Undefined for a body that cannot be typed. */
function bodyText({ kind, body, bodyBase64, itemsJson }: Exact): string | undefined {
  if (itemsJson) return joined(layOutJson(itemsJson));
  if (kind === "none") return "";
  return kind === "bytes" && bodyBase64 !== undefined ? readableText(fromBase64(bodyBase64)) : body;
}

/** A text area turns every line end into LF. */
const withLf = (text: string) => text.replace(/\r\n?/g, "\n");

/** The types of those values that are still there. */
function typed(json: string, label: string, types: Record<string, string> = {}): string {
  const values = parseTyped(json, label);
  return JSON.stringify(
    Object.fromEntries(Object.entries(types).filter(([name]) => Object.hasOwn(values, name))),
  );
}

async function bodyChanges(message: Exact, values: Values): Promise<Member[]> {
  const inBase64 = (bytes: Uint8Array): Member[] => [["bodyBase64", `"${toBase64(bytes)}"`]];
  const file = values.file("file");
  if (file) return inBase64(new Uint8Array(await file.arrayBuffer()));
  const old = bodyText(message);
  const text = withLf(values.raw("body"));
  if (old === undefined || text === withLf(old)) return [];
  if (message.itemsJson)
    return [
      ["itemTypes", typed(text, "Body", message.itemTypes)],
      ["items", text],
    ];
  const body = old.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
  if (message.kind !== "bytes") return [["body", JSON.stringify(body)]];
  return [...inBase64(new TextEncoder().encode(body)), ["kind", '"bytes"']];
}

export function EditDialog({ place, message }: { place: Place; message: Exact }) {
  const body = bodyText(message);
  const properties = ownProperties(message);
  const submit = async (values: Values) => {
    const changes = await bodyChanges(message, values);
    for (const [name] of HEADERS)
      if (values.raw(name) !== (message[name] ?? "").replace(/[\r\n]/g, ""))
        changes.push([name, JSON.stringify(values.raw(name))]);
    const json = withLf(values.text("properties")) || "{}";
    if (json !== properties) {
      changes.push(["propertyTypes", typed(json, "Properties", message.propertyTypes)]);
      changes.push(["properties", json]);
    }
    if (changes.length === 0) throw new Error("nothing has been changed");
    const path = `${messagePath(place, message.id)}/edit`;
    const { id } = await post<{ id: string }>(path, rawObject(changes));
    closeDialog();
    replace(messageHref(id));
    return "Saved as a new message, in the same place";
  };
  return (
    <Dialog title="Edit the message" verb="Save" wide submit={submit}>
      <p class="muted">It keeps its place and gets a new id. The original is kept in a store.</p>
      {body !== undefined && <TextArea label="Body" name="body" rows={9} initial={body} />}
      <Input label="Replace the body with a file" name="file" input={{ type: "file" }} />
      <div class="grid">
        {HEADERS.map(([name, label]) => (
          <Input key={name} label={label} name={name} initial={message[name]} />
        ))}
      </div>
      <TextArea label="Properties" name="properties" rows={4} initial={properties} />
    </Dialog>
  );
}
