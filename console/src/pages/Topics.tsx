import { DeleteDialog, type Deletion } from "../actions/Delete";
import { SendDialog } from "../actions/Send";
import { get, request, segment } from "../api/client";
import { can } from "../api/session";
import type { Topic } from "../api/types";
import { plural } from "../lib/format";
import { LIVE, useResource } from "../lib/resource";
import { go, href, useRoute } from "../lib/router";
import { Dialog, Opens, perform } from "../ui/dialog";
import { Filters, Input, REQUIRED, type Values } from "../ui/fields";
import { Badge, Card, Count, Heading } from "../ui/parts";
import { Empty, Loaded } from "../ui/states";
import { Listing } from "../ui/Table";
import { NewSubscription, SubscriptionTable } from "./Subscriptions";

const topicPath = (name: string) => `/topics/${segment(name)}`;

function Refusing({ topic }: { topic: Topic }) {
  return topic.policy?.sendEnabled === false ? <Badge tone="warn">Refuses sends</Badge> : null;
}

function NewTopic() {
  const submit = async (values: Values) => {
    await request("PUT", topicPath(values.text("name"))); // With no body it replaces nothing.
    go(href(["topics", values.text("name")]));
    return `Declared ${values.text("name")}`;
  };
  return (
    <Dialog title="New topic" verb="Create" submit={submit}>
      <Input label="Name" name="name" input={REQUIRED} hint="Levels with / between: shop/orders" />
    </Dialog>
  );
}

export function Topics() {
  const { prefix } = useRoute().query;
  return (
    <>
      <Heading title="Topics">
        {can("admin") && (
          <Opens style="primary" dialog={<NewTopic />}>
            New topic
          </Opens>
        )}
      </Heading>
      <Card>
        <Filters names={["prefix"]}>
          <Input label="Name starts with" name="prefix" />
        </Filters>
        <Listing<Topic>
          path="/topics"
          member="topics"
          query={{ prefix }}
          rowKey={(topic) => topic.name}
          columns={[
            {
              title: "Name",
              cell: (topic) => (
                <div class="inline">
                  <a href={href(["topics", topic.name])}>{topic.name}</a>
                  <Refusing topic={topic} />
                </div>
              ),
            },
            { title: "Description", style: "minor", cell: (topic) => topic.policy?.description },
            {
              title: "Subscriptions",
              style: "number",
              cell: (topic) => <Count of={topic.subscriptionCount} />,
            },
          ]}
          empty={
            <Empty icon="topic" title={prefix ? "No topic matches" : "No topics yet"}>
              A topic copies each message to its subscriptions. Only declared topics are listed.
            </Empty>
          }
        />
      </Card>
    </>
  );
}

async function planDeletion(name: string, signal: AbortSignal): Promise<Deletion> {
  const { subscriptions = [] } = await get<Topic>(topicPath(name), {}, signal);
  const own = subscriptions.filter(({ topic }) => topic === name);
  const depth = own.reduce((sum, each) => sum + (each.ownsQueue ? (each.depth ?? 0) : 0), 0);
  const lost = `${plural(own.length, "subscription")} and ${plural(depth, "message")}`;
  return {
    effect: `This also deletes ${lost}. It cannot be undone.`,
    async carryOut() {
      await request("DELETE", topicPath(name), { query: { force: String(own.length > 0) } });
      go(href(["topics"]));
    },
  };
}

export function TopicPage({ name }: { name: string }) {
  const topic = useResource([], (signal) => get<Topic>(topicPath(name), {}, signal), LIVE);
  const policy = topic.data?.policy;
  const allow = (sendEnabled: boolean) =>
    perform(
      () => request("PATCH", topicPath(name), { body: { sendEnabled } }),
      `${name} ${sendEnabled ? "takes" : "refuses"} sends`,
    );
  return (
    <>
      <Heading
        title={name}
        above={<a href={href(["topics"])}>Topics</a>}
        below={
          topic.data && (
            <>
              <Refusing topic={topic.data} /> {policy?.description}
            </>
          )
        }
      >
        {policy && can("activate") && (
          <button onClick={() => allow(!policy.sendEnabled)}>
            {policy.sendEnabled ? "Refuse" : "Allow"} sends
          </button>
        )}
        {policy && can("admin") && (
          <Opens
            dialog={<DeleteDialog name={name} plan={(signal) => planDeletion(name, signal)} />}
          >
            Delete topic
          </Opens>
        )}
        {topic.data && can("send") && (
          <Opens style="primary" dialog={<SendDialog to={{ kind: "topic", name }} />}>
            Send a message
          </Opens>
        )}
      </Heading>
      <Card title="Subscriptions" aside={<NewSubscription topic={name} />}>
        <Loaded from={topic}>
          {(data) => <SubscriptionTable rows={data.subscriptions ?? []} />}
        </Loaded>
      </Card>
    </>
  );
}
