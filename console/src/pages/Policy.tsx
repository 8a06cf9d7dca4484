import { useState } from "preact/hooks";
import { pathOf, request } from "../api/client";
import { can } from "../api/session";
import type { Place, Policy, RetryPolicy } from "../api/types";
import { capitalized, duration, number, plural } from "../lib/format";
import {
  POLICY_FIELDS,
  scheduleOf,
  setAt,
  valueAt,
  type PolicyField,
  type Run,
} from "../lib/policy";
import { asError } from "../lib/resource";
import { announce, useTask } from "../ui/dialog";
import { Input, Select, submitted } from "../ui/fields";
import { Card } from "../ui/parts";
import { Failure } from "../ui/states";
import { Table } from "../ui/Table";

function span({ first, last }: Run): string {
  if (last === Infinity) return `${first} and on`;
  return first === last ? String(first) : `${first} to ${number(last)}`;
}

function Schedule({ retry }: { retry: RetryPolicy }) {
  const { runs, totalMs, retries, complete } = scheduleOf(retry);
  const longestMs = runs.at(-1)?.delayMs ?? 0;
  let outcome = `A message that keeps failing is parked after ${plural(retries + 1, "attempt")}, ${
    complete ? "about" : "more than"
  } ${duration(totalMs)} after the first.`;
  if (retries === 0) outcome = "A message is parked at its first failure.";
  if (retries === Infinity) outcome = "A message that keeps failing is retried without end.";
  return (
    <Card title="Retry schedule">
      <p class="padded" role="status">
        {outcome}
        {retry.jitter > 0 &&
          retries > 0 &&
          ` Jitter adds up to ${Math.round(retry.jitter * 100)}%.`}
      </p>
      <Table
        rows={runs}
        rowKey={span}
        columns={[
          { title: "Retry", style: "nowrap", cell: span },
          {
            title: "Waits",
            style: "wide",
            cell: ({ delayMs }) => (
              <div class="bar">
                <span>{duration(delayMs)}</span>
                <i style={{ width: `${longestMs && (60 * delayMs) / longestMs}%` }} />
              </div>
            ),
          },
          {
            title: "In all",
            style: "number",
            cell: (run) => (run.totalMs === Infinity ? "" : duration(run.totalMs)),
          },
        ]}
      />
    </Card>
  );
}

/** What was typed, by path. */
type Drafts = Record<string, string | undefined>;

function readDrafts(policy: Policy, drafts: Drafts) {
  const changes: Record<string, unknown> = {};
  const faults: Drafts = {};
  for (const { path, show, parse } of Object.values(POLICY_FIELDS).flat()) {
    const text = drafts[path];
    if (text === undefined || text === show(valueAt(policy, path))) continue;
    try {
      setAt(changes, path, parse(text.trim()));
    } catch (fault) {
      faults[path] = capitalized(asError(fault).message);
    }
  }
  return { changes, faults };
}

export function PolicyEditor({ place, policy }: { place: Place; policy: Policy }) {
  const [drafts, setDrafts] = useState<Drafts>({});
  const { busy, error, run } = useTask();
  const { changes, faults } = readDrafts(policy, drafts);
  const isSavable = Object.keys(changes).length > 0 && Object.keys(faults).length === 0;
  const mayChange = (path: string) => can(path.endsWith("Enabled") ? "activate" : "admin");

  const save = async () => {
    await request("PATCH", pathOf(place), { body: changes });
    setDrafts({});
    announce("Saved the policy");
  };
  const control = ({ path, label, show, blank, options }: PolicyField) => {
    const stored = valueAt(policy, path);
    if (stored === undefined) return null;
    const common = { label, name: path, hint: faults[path], invalid: path in faults };
    const input = {
      value: drafts[path] ?? show(stored),
      disabled: !mayChange(path),
      onInput: ({ target }: Event) =>
        setDrafts({ ...drafts, [path]: (target as HTMLInputElement).value }),
    };
    return options ? (
      <Select {...common} options={options} select={input} />
    ) : (
      <Input {...common} input={{ ...input, placeholder: blank }} />
    );
  };
  return (
    <div class="columns">
      <form class="card padded stack" onSubmit={submitted(() => isSavable && run(save))}>
        {Object.entries(POLICY_FIELDS).map(([title, fields]) => (
          <fieldset key={title}>
            <legend>{title}</legend>
            <div class="grid">{fields.map(control)}</div>
          </fieldset>
        ))}
        {error && <Failure error={error} />}
        {can("activate") && (
          <div class="buttons">
            <button class="primary" disabled={!isSavable || busy}>
              Save the policy
            </button>
            <button
              type="button"
              disabled={Object.keys(drafts).length === 0}
              onClick={() => setDrafts({})}
            >
              Discard changes
            </button>
          </div>
        )}
      </form>
      <Schedule retry={{ ...policy.retry, ...(changes.retry as Partial<RetryPolicy>) }} />
    </div>
  );
}
