/** Retry, replay, move and delete. Each counts first, and then acts once on what it counted. */
import { useState } from "preact/hooks";
import { get, pathOf, post } from "../api/client";
import type { Filter } from "../api/messages";
import { can } from "../api/session";
import type { Kind, Outcome, Overview, Place, Role } from "../api/types";
import { number, plural } from "../lib/format";
import { useResource } from "../lib/resource";
import { useSettled } from "../lib/typing";
import { Dialog, Opens } from "../ui/dialog";
import { Input, Select } from "../ui/fields";
import { Loaded } from "../ui/states";
import { useProgress } from "./progress";

const STEP = 20_000;

export type Selection = { ids: string[] } | { filter: Filter };

export interface Target {
  place: Place;
  selection: Selection;
}

const VERBS = {
  retry: ["retry", "Retry", "Retried", "will be tried again now, without waiting."],
  replay: ["retry", "Replay", "Replayed", "will go back, once, to the queue where it failed."],
  move: ["retry", "Move", "Moved", "will go to the end of the target, with its retries reset."],
  purge: ["delete", "Delete", "Deleted", "will be deleted. This cannot be undone."],
} satisfies Record<string, [needs: Role, label: string, past: string, effect: string]>;

type Props = Target & { verb: keyof typeof VERBS };

function selectionFields(selection: Selection): object {
  if ("ids" in selection) return selection;
  const given = Object.entries(selection.filter).filter(([, value]) => value);
  return { ...Object.fromEntries(given), ...(!selection.filter.selector && { all: true }) };
}

export function Scope({ place, selection }: Target) {
  const { selector, contains, state } = "filter" in selection ? selection.filter : {};
  const conditions = [selector, contains && `body contains ${contains}`, state].filter(Boolean);
  return (
    <p class="muted">
      {"ids" in selection ? `${number(selection.ids.length)} selected` : "All"} in{" "}
      <b>{place.name}</b>
      {conditions.length > 0 && " that match"}
      {conditions.map((condition) => (
        <code class="block">{condition}</code>
      ))}
    </p>
  );
}

function TargetPicker({ to, onPick }: { to: Place; onPick: (to: Place) => void }) {
  const asked = { kind: to.kind, search: to.name, sort: "name", limit: 20 };
  const { data } = useResource([asked], async (signal) =>
    can("read") ? get<Overview>("/overview", asked, signal) : undefined,
  );
  const read = ({ target }: Event) => {
    const { name, value } = target as HTMLInputElement;
    onPick(name === "kind" ? { ...to, kind: value as Kind } : { ...to, name: value.trim() });
  };
  return (
    <div class="grid" onInput={read}>
      <Input label="Move to" name="to" input={{ list: "targets" }} />
      <Select label="Kind" name="kind" options={{ queue: "Queue", store: "Store" }} />
      <datalist id="targets">
        {data?.destinations.map(({ name }) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </div>
  );
}

function BulkDialog({ verb, place, selection }: Props) {
  const [, label, past, effect] = VERBS[verb];
  const [to, setTo] = useState<Place>({ kind: "queue", name: "" });
  const isTyping = useSettled(to.name) !== to.name;
  const lacksTarget = verb === "move" && (!to.name || isTyping);
  const path = `${pathOf(place)}/${verb}`;
  const fields = {
    ...selectionFields(selection),
    limit: STEP,
    to: verb === "move" ? { [to.kind]: to.name } : undefined,
  };
  const counted = useResource(
    [fields, lacksTarget],
    async (signal) =>
      lacksTarget ? null : post<Outcome>(path, { ...fields, dryRun: true }, signal),
    { fixed: true },
  );
  const plan = counted.loading ? null : counted.data;
  const progress = useProgress(plan ? plan.count + plan.skipped : 0);

  const submit = async () => {
    let cursor = plan?.cursor;
    let count = 0;
    const finished = await progress.run(async () => {
      const step = await post<Outcome>(path, { ...fields, cursor });
      count += step.count;
      cursor = step.cursor;
      return [step.count + step.skipped, cursor !== undefined];
    });
    const short =
      finished && plan && count < plan.count ? "; the others had left or were busy" : "";
    return `${past} ${plural(count, "message")}${finished ? short : ", and then stopped"}`;
  };
  return (
    <Dialog
      title={`${label} messages`}
      verb={plan?.count ? `${label} ${plural(plan.count, "message")}` : label}
      danger={verb === "purge"}
      disabled={!plan?.count || progress.begun}
      submit={submit}
      stop={progress.stop}
    >
      <Scope place={place} selection={selection} />
      {verb === "move" && <TargetPicker to={to} onPick={setTo} />}
      {!lacksTarget && (
        <Loaded from={{ ...counted, data: plan ?? undefined }}>
          {({ count, skipped, skipReason }) => (
            <div class="stack">
              <p>
                <b>{plural(count, "message")}.</b> {count > 0 ? `Each ${effect}` : "Nothing to do."}
              </p>
              {skipped > 0 && (
                <p class="muted">
                  {plural(skipped, "message")} will be left alone: {skipReason}.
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

/** Nothing, for a user who lacks the role. */
export function BulkButton({ style, ...props }: Props & { style?: string }) {
  const [needs, label] = VERBS[props.verb];
  return can(needs) ? (
    <Opens style={style} dialog={<BulkDialog {...props} />}>
      {label}
    </Opens>
  ) : null;
}
