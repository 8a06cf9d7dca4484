/** One queue or store. */
import { DeleteDialog, type Deletion } from "../actions/Delete";
import { SendDialog } from "../actions/Send";
import { get, pathOf, placeOf, request } from "../api/client";
import { can } from "../api/session";
import type { Destination, Place } from "../api/types";
import { age, capitalized, now, number, plural, size } from "../lib/format";
import { LIVE, useResource } from "../lib/resource";
import { go, href, useRoute } from "../lib/router";
import { Browser } from "../message/Browser";
import { ErrorGroups } from "../message/ErrorGroups";
import { Activity, record } from "../ui/Activity";
import { Opens, perform } from "../ui/dialog";
import { Card, Heading, placeHref, Tiles } from "../ui/parts";
import { Failure, Loaded } from "../ui/states";
import { AlertList, useAlerts } from "./Alerts";
import { Conditions } from "./Destinations";
import { PolicyEditor } from "./Policy";
import { SubscriptionTable } from "./Subscriptions";

async function planDeletion(place: Place, signal: AbortSignal): Promise<Deletion> {
  const { depth } = await get<Destination>(pathOf(place), {}, signal);
  return {
    effect: `It holds ${plural(depth, "message")}. This cannot be undone.`,
    lost: depth,
    async carryOut() {
      await request("DELETE", pathOf(place), { query: { force: depth ? "true" : undefined } });
      go(href([`${place.kind}s`]));
    },
  };
}

function Actions({ place, paused }: { place: Place; paused?: boolean }) {
  const toggle = () =>
    perform(
      () => request("PATCH", pathOf(place), { body: { deliverEnabled: paused } }),
      `${paused ? "Resumed" : "Paused"} delivery from ${place.name}`,
    );
  return (
    <>
      {can("activate") && paused !== undefined && (
        <button onClick={toggle}>{paused ? "Resume" : "Pause"} delivery</button>
      )}
      {can("admin") && (
        <Opens
          dialog={<DeleteDialog name={place.name} plan={(signal) => planDeletion(place, signal)} />}
        >
          Delete {place.kind}
        </Opens>
      )}
      {can("send") && (
        <Opens style="primary" dialog={<SendDialog to={place} />}>
          {place.kind === "store" ? "Write an entry" : "Send a message"}
        </Opens>
      )}
    </>
  );
}

function OwnAlerts({ place }: { place: Place }) {
  const alerts = useAlerts().data?.alerts.filter((alert) => {
    const about = placeOf(alert);
    return about?.kind === place.kind && about.name === place.name;
  });
  return alerts?.length ? (
    <Card>
      <AlertList alerts={alerts} />
    </Card>
  ) : null;
}

function Numbers({ of }: { of?: Destination }) {
  const count = (value?: number) => (value === undefined ? "–" : number(value));
  return (
    <Tiles
      tiles={[
        ["Depth", count(of?.depth)],
        ["Ready", count(of?.ready)],
        ["Delayed", count(of?.delayed)],
        ["In progress", count(of?.leased)],
        ["Blocked", count(of?.blocked), of?.held ? "warn" : undefined],
        ["Oldest", of?.oldestAt ? age(of.oldestAt) : "–", of?.overdue ? "warn" : undefined],
      ]}
    />
  );
}

function describe({ policy, temporary, consumers, receivers, bytes }: Destination): string {
  const order = { none: "", key: "Ordered by key", strict: "Strictly ordered" }[
    policy.order ?? "none"
  ];
  const takers = consumers + receivers;
  return [
    policy.description,
    temporary && "Temporary",
    order,
    takers && plural(takers, "receiver"),
    size(bytes),
  ]
    .filter(Boolean)
    .join(" · ");
}

export function DestinationPage({ place }: { place: Place }) {
  const { kind, name } = place;
  const subject = `${kind} ${name}`;
  const load = async (signal: AbortSignal) => {
    if (!can("read")) return undefined;
    const destination = await get<Destination>(pathOf(place), {}, signal);
    record(subject, now(), destination);
    return destination;
  };
  const resource = useResource([], load, LIVE);
  const { data, error } = resource;
  const above = can("read") && <a href={href([`${kind}s`])}>{capitalized(kind)}s</a>;
  const tabs = {
    messages: () => <Browser place={place} counts={data} />,
    errors: () => (
      <Card>
        <ErrorGroups place={place} />
      </Card>
    ),
    ...(can("read") && {
      activity: () => <Loaded from={resource}>{() => <Activity subject={subject} />}</Loaded>,
      policy: () => (
        <Loaded from={resource}>
          {(found) => found && <PolicyEditor place={place} policy={found.policy} />}
        </Loaded>
      ),
    }),
    ...(data?.subscriptions && {
      subscriptions: () => (
        <Card>
          <SubscriptionTable rows={data.subscriptions ?? []} />
        </Card>
      ),
    }),
  };
  const asked = useRoute().query.tab;
  const [tab, content] = Object.entries(tabs).find(([each]) => each === asked) ?? [
    "messages",
    tabs.messages,
  ];

  if (error && !data)
    return (
      <>
        <Heading title={name} above={above} />
        <Failure error={error} />
      </>
    );
  const below = data && (
    <>
      <Conditions of={{ ...data, ...data.policy }} />
      {describe(data)}
    </>
  );
  return (
    <>
      <Heading title={name} above={above} below={below ?? "\u00a0"}>
        <Actions place={place} paused={data && !data.policy.deliverEnabled} />
      </Heading>
      {error && (tab === "messages" || tab === "errors") && <Failure error={error} />}
      {can("read") && <OwnAlerts place={place} />}
      {can("read") && <Numbers of={data} />}
      <nav class="tabs" aria-label="Views">
        {Object.keys(tabs).map((each) => (
          <a
            href={placeHref(place, { tab: each })}
            aria-current={each === tab ? "page" : undefined}
          >
            {capitalized(each)}
          </a>
        ))}
      </nav>
      {content()}
    </>
  );
}
