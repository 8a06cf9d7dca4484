import { DeleteDialog, type Deletion } from "../actions/Delete";
import { create, get, request, segment } from "../api/client";
import { can } from "../api/session";
import type { Subscription } from "../api/types";
import { plural } from "../lib/format";
import { LIVE } from "../lib/resource";
import { Dialog, Opens } from "../ui/dialog";
import { Input, REQUIRED, type Values } from "../ui/fields";
import { Badge, Card, Count, Heading, QueueLink } from "../ui/parts";
import { Empty } from "../ui/states";
import { actionsColumn, Listing, Table, type Column } from "../ui/Table";

const subscriptionPath = (name: string) => `/subscriptions/${segment(name)}`;

export function NewSubscription({ topic }: { topic?: string }) {
  const submit = async (values: Values) => {
    const body = {
      topic: values.text("topic"),
      selector: values.text("selector") || undefined,
      queue: values.text("queue") || undefined,
    };
    await create(subscriptionPath(values.text("name")), { body });
    return `Created ${values.text("name")}`;
  };
  const dialog = (
    <Dialog title="New subscription" verb="Create" submit={submit}>
      <Input label="Name" name="name" input={REQUIRED} />
      <Input
        label="Topic"
        name="topic"
        initial={topic}
        input={REQUIRED}
        hint="The level + stands for any one level, and # for any number."
      />
      <Input label="Selector" name="selector" hint="Leave it blank to take every message." />
      <Input label="Queue to fill" name="queue" hint="Leave it blank for a queue of its own." />
    </Dialog>
  );
  return can("admin") ? (
    <Opens style={topic ? undefined : "primary"} dialog={dialog}>
      New subscription
    </Opens>
  ) : null;
}

function Delete({ name, clientId }: { name: string; clientId?: string }) {
  const plan = async (signal: AbortSignal): Promise<Deletion> => {
    const path = subscriptionPath(name);
    const { ownsQueue, queue, depth = 0 } = await get<Subscription>(path, { clientId }, signal);
    const force = String(ownsQueue && depth > 0);
    return {
      effect: ownsQueue
        ? `This also deletes its queue and ${plural(depth, "message")}. It cannot be undone.`
        : `The queue ${queue} keeps its messages, and gets no more from this subscription.`,
      carryOut: () => request("DELETE", path, { query: { clientId, force } }),
    };
  };
  return <Opens dialog={<DeleteDialog name={name} plan={plan} />}>Delete</Opens>;
}

function layout() {
  const columns: (Column<Subscription> | false)[] = [
    {
      title: "Name",
      cell: ({ name, clientId, durable }) => (
        <>
          {name} {!durable && <Badge>Not durable</Badge>}
          {clientId && <small class="clamp">Client {clientId}</small>}
        </>
      ),
    },
    {
      title: "Topic",
      style: "minor",
      cell: ({ topic, selector }) => (
        <>
          {topic}
          {selector && <small class="clamp">{selector}</small>}
        </>
      ),
    },
    { title: "Queue", cell: ({ queue }) => <QueueLink name={queue} /> },
    {
      title: "Depth",
      style: "number",
      cell: ({ depth }) => depth !== undefined && <Count of={depth} />,
    },
    { title: "Consumers", style: "number minor", cell: (row) => <Count of={row.consumers} /> },
    can("admin") &&
      actionsColumn(
        ({ name, clientId, durable }) =>
          durable && name && <Delete name={name} clientId={clientId} />,
      ),
  ];
  return {
    columns,
    rowKey: (row: Subscription) => JSON.stringify([row.clientId, row.name, row.queue]),
    empty: (
      <Empty icon="subscription" title="No subscriptions yet">
        A subscription copies what is published on a topic to a queue.
      </Empty>
    ),
  };
}

export const SubscriptionTable = ({ rows }: { rows: Subscription[] }) => (
  <Table rows={rows} {...layout()} />
);

export function Subscriptions() {
  return (
    <>
      <Heading title="Subscriptions">
        <NewSubscription />
      </Heading>
      <Card>
        <Listing path="/subscriptions" member="subscriptions" {...LIVE} {...layout()} />
      </Card>
    </>
  );
}
