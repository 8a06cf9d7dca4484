import { DeleteDialog, type Deletion } from "../actions/Delete";
import { create, find, placeOf, request, segment } from "../api/client";
import type { Listener, Subscription } from "../api/types";
import { plural } from "../lib/format";
import { parseTyped } from "../lib/json";
import { LIVE } from "../lib/resource";
import { Dialog, Opens, perform } from "../ui/dialog";
import { Input, REQUIRED, TextArea, type Values } from "../ui/fields";
import { Badge, Card, Count, Heading, PlaceLink, Time, type Tone } from "../ui/parts";
import { Empty } from "../ui/states";
import { actionsColumn, Listing } from "../ui/Table";

const STATES = {
  running: ["Running", "good"],
  down: ["Breaker open", "bad"],
  blocked: ["Blocked", "bad"],
  paused: ["Source paused", "warn"],
  scheduled: ["Scheduled", "info"],
  disabled: ["Disabled", "plain"],
} satisfies Record<Listener["status"]["state"], [string, Tone]>;

const listenerPath = (name: string) => `/listeners/${segment(name)}`;

/** Only what was changed, since the API shows no secret and takes none of its masks back. */
function changesOf(values: Values, old?: Listener): object {
  const changes: Record<string, unknown> = {};
  for (const name of [
    "queue",
    "topic",
    "url",
    "selector",
    "maxConcurrency",
    "ratePerSecond",
  ] as const) {
    const text = values.text(name);
    const isNumber = name === "maxConcurrency" || name === "ratePerSecond";
    if (text !== String(old?.[name] ?? "")) changes[name] = text ? (isNumber ? +text : text) : null;
  }
  if (values.raw("secret")) changes.secret = values.raw("secret");
  return { ...changes, ...parseTyped(values.text("more") || "{}", "Other fields") };
}

function ListenerDialog({ old }: { old?: Listener }) {
  const submit = async (values: Values) => {
    const name = old?.name ?? values.text("name");
    const body = changesOf(values, old);
    await (old
      ? request("PATCH", listenerPath(name), { body })
      : create(listenerPath(name), { body }));
    return `Saved ${name}`;
  };
  const amount = { type: "number", min: 0, step: "any" } as const;
  return (
    <Dialog title={old ? `Edit ${old.name}` : "New listener"} verb="Save" wide submit={submit}>
      <div class="grid">
        {!old && <Input label="Name" name="name" input={REQUIRED} />}
        <Input label="Push to the URL" name="url" initial={old?.url} />
        <Input label="Take from the queue" name="queue" initial={old?.queue} />
        <Input label="Or from the topic" name="topic" initial={old?.topic} />
        <Input label="Selector" name="selector" initial={old?.selector} />
        <Input
          label={old ? "New signing secret" : "Signing secret"}
          name="secret"
          input={{ type: "password", autocomplete: "new-password" }}
        />
        <Input
          label="Most at once"
          name="maxConcurrency"
          initial={old?.maxConcurrency.toString()}
          input={amount}
        />
        <Input
          label="Most a second"
          name="ratePerSecond"
          initial={old?.ratePerSecond?.toString()}
          input={amount}
        />
      </div>
      <TextArea
        label="Other fields"
        name="more"
        hint='JSON, as the API takes it: {"timeoutMs": 5000, "headers": {"X-Api-Key": "…"}}'
      />
    </Dialog>
  );
}

/** A listener on a topic has a subscription of its own, which is deleted with it. */
async function planDeletion({ name, topic }: Listener, signal: AbortSignal): Promise<Deletion> {
  const carryOut = () => request("DELETE", listenerPath(name));
  const kept = "No message is deleted. They stay where they are, and are no longer pushed.";
  if (!topic) return { effect: kept, carryOut };
  const own = { clientId: "holdfast-listeners" };
  const lost =
    (await find<Subscription>(`/subscriptions/${segment(name)}`, own, signal))?.depth ?? 0;
  const effect = `This also deletes its subscription and ${plural(lost, "message")}. It cannot be undone.`;
  return { effect, lost, carryOut };
}

function Actions({ listener }: { listener: Listener }) {
  const { name, enabled } = listener;
  const toggle = () =>
    perform(
      () => request("PATCH", listenerPath(name), { body: { enabled: !enabled } }),
      `${enabled ? "Disabled" : "Enabled"} ${name}`,
    );
  return (
    <>
      <button onClick={toggle}>{enabled ? "Disable" : "Enable"}</button>
      <Opens dialog={<ListenerDialog old={listener} />}>Edit</Opens>
      <Opens
        dialog={<DeleteDialog name={name} plan={(signal) => planDeletion(listener, signal)} />}
      >
        Delete
      </Opens>
    </>
  );
}

function State({ status }: Listener) {
  const [label, tone] = STATES[status.state];
  const moment = (text: string, at?: number) =>
    at && (
      <small class="clamp nowrap">
        {text} <Time at={at} />
      </small>
    );
  return (
    <>
      <Badge tone={tone}>{label}</Badge>
      {moment("Began", status.downSince)}
      {moment("Probes", status.nextProbeAt)}
      {moment("Runs", status.nextRunAt)}
    </>
  );
}

function End(end: Pick<Listener, "queue" | "store" | "topic" | "subscription">) {
  if (end.subscription) return <>subscription {end.subscription.name}</>;
  return end.topic ? <>topic {end.topic}</> : <PlaceLink place={placeOf(end)} />;
}

function Route(listener: Listener) {
  const { name, url, to, status } = listener;
  return (
    <>
      <b>{name}</b>
      <div>
        <End {...listener} /> → {url ?? (to ? <End {...to} /> : "where each one failed")}
      </div>
      {status.lastError && (
        <small class="clamp">
          {status.lastFailedAt && <Time at={status.lastFailedAt} />}: {status.lastError}
        </small>
      )}
    </>
  );
}

export function Listeners() {
  const count = (title: string, name: "inFlight" | "delivered" | "failed") => ({
    title,
    style: "number minor",
    cell: ({ status }: Listener) => <Count of={status[name]} />,
  });
  return (
    <>
      <Heading title="Listeners">
        <Opens style="primary" dialog={<ListenerDialog />}>
          New listener
        </Opens>
      </Heading>
      <Card>
        <Listing<Listener>
          path="/listeners"
          member="listeners"
          {...LIVE}
          rowKey={(listener) => listener.name}
          columns={[
            { title: "Listener", style: "wide", cell: (listener) => <Route {...listener} /> },
            { title: "State", cell: (listener) => <State {...listener} /> },
            count("In flight", "inFlight"),
            count("Delivered", "delivered"),
            count("Failed", "failed"),
            actionsColumn((listener) => <Actions listener={listener} />),
          ]}
          empty={
            <Empty icon="listener" title="No listeners yet">
              A listener pushes the messages of a queue to a URL, and retries what fails.
            </Empty>
          }
        />
      </Card>
    </>
  );
}
