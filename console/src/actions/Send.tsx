import { useState } from "preact/hooks";
import { request, segment } from "../api/client";
import type { Kind } from "../api/types";
import { randomHex } from "../lib/bytes";
import { DURATION } from "../lib/format";
import { isJsonDocument, parseTyped } from "../lib/json";
import { looksLikeXml } from "../lib/xml";
import { Dialog } from "../ui/dialog";
import { Input, REQUIRED, TextArea, type Values } from "../ui/fields";

interface Props {
  /** Without it, the dialog asks for a queue. */
  to?: { kind: Kind | "topic"; name: string };
}

function guessType(text: string): string {
  if (isJsonDocument(text)) return "application/json";
  return looksLikeXml(text) ? "application/xml" : "text/plain; charset=utf-8";
}

function readDelay(text: string): string {
  try {
    return text && String(DURATION.parse(text));
  } catch (cause) {
    throw new Error(`Delay: ${(cause as Error).message}`, { cause });
  }
}

function headersOf(values: Values, body: File | string): Record<string, string> {
  const properties = values.text("properties");
  if (properties) parseTyped(properties, "Properties");
  const ownType = typeof body === "string" ? guessType(body) : body.type;
  return {
    "Content-Type": values.text("contentType") || ownType || "application/octet-stream",
    "Holdfast-Correlation-Id": values.text("correlationId"),
    "Holdfast-Key": values.text("key"),
    "Holdfast-Priority": values.text("priority"),
    "Holdfast-Delay-Ms": readDelay(values.text("delay")),
    "Holdfast-Properties": properties.replace(/[\r\n]/g, " "),
  };
}

export function SendDialog({ to }: Props) {
  // Pressing Send again after a lost answer sends nothing twice.
  const [idempotencyKey] = useState(() => randomHex(16));
  const isEntry = to?.kind === "store";
  const submit = async (values: Values) => {
    const { kind, name } = to ?? { kind: "queue", name: values.text("queue") };
    const body = values.file("file") ?? values.raw("body");
    const headers = headersOf(values, body);
    const path = `/${kind}s/${segment(name)}`;
    if (isEntry) {
      await request("PUT", `${path}/entries/${segment(values.text("entryKey"))}`, {
        body,
        headers,
      });
      return `Wrote an entry to ${name}`;
    }
    headers["Idempotency-Key"] = idempotencyKey;
    const reply = await request("POST", `${path}/messages`, { body, headers });
    return reply.status === 201 ? `Sent a message to ${name}` : "The first try had arrived";
  };
  const verb = isEntry ? "Write" : "Send";
  return (
    <Dialog
      title={to ? `${verb} to ${to.name}` : "Send a message"}
      verb={verb}
      wide
      submit={submit}
    >
      {!to && <Input label="Queue" name="queue" input={REQUIRED} />}
      {isEntry && <Input label="Entry key" name="entryKey" input={REQUIRED} />}
      <TextArea label="Body" name="body" rows={7} />
      <div class="grid">
        <Input label="Or a file" name="file" input={{ type: "file" }} />
        <Input label="Content type" name="contentType" input={{ placeholder: "From the body" }} />
        <Input label="Correlation id" name="correlationId" />
        <Input label="Ordering key" name="key" />
        <Input
          label="Priority"
          name="priority"
          input={{ type: "number", min: 0, max: 9, placeholder: "4" }}
        />
        <Input label="Delay" name="delay" input={{ placeholder: "Such as 90s" }} />
      </div>
      <TextArea label="Properties" name="properties" rows={2} hint='JSON: {"region": "EU"}' />
    </Dialog>
  );
}
