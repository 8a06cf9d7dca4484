/** The same fix in many bodies. Each is an edit, so each original is kept. */
import { useState } from "preact/hooks";
import { post, Refusal } from "../api/client";
import { listMessages, messagePath, readMessage } from "../api/messages";
import { canEdit } from "../api/session";
import type { Place } from "../api/types";
import { number, plural } from "../lib/format";
import { useResource } from "../lib/resource";
import { allOf } from "../lib/selector";
import { useSettled } from "../lib/typing";
import { Dialog, Opens } from "../ui/dialog";
import { Input } from "../ui/fields";
import { Loaded } from "../ui/states";
import { Scope, type Target } from "./Bulk";
import { useProgress } from "./progress";

const MAX_MESSAGES = 10_000;
const MAX_BODY_BYTES = 1024 * 1024; // The API gives no larger one with its message.
const AT_ONCE = 6;
const CONTEXT = 40;

async function idsHolding({ place, selection }: Target, contains: string, signal: AbortSignal) {
  const filter = "filter" in selection ? selection.filter : {};
  const picked = "ids" in selection ? `HoldfastId IN (${selection.ids.join(",")})` : undefined;
  const query = { ...filter, selector: allOf(filter.selector, picked), contains, limit: 1000 };
  const ids: string[] = [];
  let [seen, cursor]: [number, string?] = [0];
  do {
    const page = await listMessages(place, { ...query, cursor }, signal);
    for (const { id, kind, bodySize = 0 } of page.messages)
      if (kind === "text" && bodySize <= MAX_BODY_BYTES) ids.push(id);
    seen += page.messages.length;
    cursor = page.cursor ?? undefined;
    if (cursor && seen >= MAX_MESSAGES)
      throw new Error(`more than ${number(MAX_MESSAGES)} bodies hold that; narrow the filter`);
  } while (cursor);
  return { ids, unfit: seen - ids.length };
}

/** A listing takes one text to look for, so a filter on bodies has to be a listing of its own. */
async function findMatches(target: Target, text: string, signal: AbortSignal) {
  const found = await idsHolding(target, text, signal);
  const also = "filter" in target.selection ? target.selection.filter.contains : undefined;
  const admitted = also && new Set((await idsHolding(target, also, signal)).ids);
  const ids = admitted ? found.ids.filter((id) => admitted.has(id)) : found.ids;
  const first = ids[0] && (await readMessage(target.place, ids[0], true, signal));
  return { ids, unfit: found.unfit, text, sample: first ? (first.body ?? "") : "" };
}

/** False if the message has left or is with a consumer. */
async function replaceIn(place: Place, id: string, text: string, replacement: string) {
  try {
    const { body } = await readMessage(place, id, true);
    if (!body?.includes(text)) return false;
    await post(`${messagePath(place, id)}/edit`, { body: body.split(text).join(replacement) });
    return true;
  } catch (error) {
    if (error instanceof Refusal && [404, 409].includes(error.status)) return false;
    throw error;
  }
}

function Preview({ sample, text, replacement }: Record<"sample" | "text" | "replacement", string>) {
  const at = sample.indexOf(text);
  return (
    <code class="block">
      {sample.slice(Math.max(0, at - CONTEXT), at)}
      <del>{text}</del>
      <ins>{replacement}</ins>
      {sample.slice(at + text.length, at + text.length + CONTEXT)}
    </code>
  );
}

function ReplaceDialog(target: Target) {
  const [typed, setTyped] = useState("");
  const text = useSettled(typed);
  const [replacement, setReplacement] = useState("");
  const matches = useResource(
    [text],
    async (signal) => (text ? findMatches(target, text, signal) : undefined),
    { fixed: true },
  );
  const plan = matches.data?.text === typed ? matches.data : undefined;
  const ids = plan?.ids ?? [];
  const progress = useProgress(ids.length);

  const submit = async () => {
    const left = [...ids];
    let count = 0;
    await progress.run(async () => {
      const batch = left.splice(0, AT_ONCE);
      const edited = await Promise.all(
        batch.map((id) => replaceIn(target.place, id, text, replacement)),
      );
      count += edited.filter(Boolean).length;
      return [batch.length, left.length > 0];
    });
    return `Edited ${count < ids.length ? `${number(count)} of ` : ""}${plural(ids.length, "message")}`;
  };
  const field = (set: (value: string) => void) => ({
    readOnly: progress.begun,
    onInput: (event: Event) => set((event.target as HTMLInputElement).value),
  });
  return (
    <Dialog
      title="Replace text in bodies"
      verb={ids.length > 0 ? `Edit ${plural(ids.length, "message")}` : "Edit"}
      disabled={ids.length === 0 || progress.begun}
      submit={submit}
      stop={progress.stop}
    >
      <Scope {...target} />
      <div class="grid">
        <Input label="Find" name="find" input={field(setTyped)} />
        <Input label="Replace with" name="replacement" input={field(setReplacement)} />
      </div>
      {typed && (
        <Loaded from={{ ...matches, data: plan }}>
          {({ sample, unfit }) => (
            <div class="stack">
              <p>
                <b>{plural(ids.length, "message")}.</b> Each keeps its place, and its original is
                kept. Nothing is resent until you replay or retry.
              </p>
              {sample && <Preview sample={sample} text={text} replacement={replacement} />}
              {unfit > 0 && (
                <p class="muted">
                  {plural(unfit, "message")} will be left alone: not text, or larger than 1 MiB.
                </p>
              )}
            </div>
          )}
        </Loaded>
      )}
      {progress.bar}
    </Dialog>
  );
}

export const ReplaceButton = (target: Target) =>
  canEdit() ? <Opens dialog={<ReplaceDialog {...target} />}>Replace text</Opens> : null;
