import { SendDialog } from "../actions/Send";
import { get } from "../api/client";
import { can, canBrowse, me } from "../api/session";
import type { Overview } from "../api/types";
import { age, number } from "../lib/format";
import { LIVE, useResource } from "../lib/resource";
import { href } from "../lib/router";
import { Activity, record } from "../ui/Activity";
import { Opens } from "../ui/dialog";
import { Card, Heading, Tiles } from "../ui/parts";
import { Empty, Loaded } from "../ui/states";
import { AlertList, AllClear, useAlerts } from "./Alerts";
import { NewDestination, SummaryTable } from "./Destinations";

const SHOWN_ALERTS = 5;
const SHOWN_QUEUES = 8;

function Attention() {
  const resource = useAlerts();
  const count = resource.data?.count ?? 0;
  const more = count > SHOWN_ALERTS && <a href={href(["alerts"])}>All {number(count)} alerts</a>;
  return (
    <Card title="Needs attention" aside={more}>
      <Loaded from={resource}>
        {({ alerts }) =>
          count ? <AlertList alerts={alerts.slice(0, SHOWN_ALERTS)} /> : <AllClear />
        }
      </Loaded>
    </Card>
  );
}

async function loadOverview(signal: AbortSignal) {
  const overview = await get<Overview>("/overview", { limit: SHOWN_QUEUES }, signal);
  record("tenant", overview.at, overview.totals);
  return overview;
}

export function OverviewPage() {
  return (
    <>
      <Heading title="Overview" />
      <Attention />
      <Loaded from={useResource([], loadOverview, LIVE)}>
        {({ count, totals, destinations, cursor }) => (
          <div class="stack">
            <Tiles
              tiles={[
                ["Queues", number(count)],
                ["Messages", number(totals.depth)],
                ["In progress", number(totals.leased)],
                ["Blocked", number(totals.blocked), totals.held ? "warn" : undefined],
                [
                  "Dead letters",
                  number(totals.deadLetters),
                  totals.deadLetters ? "bad" : undefined,
                ],
                ["Oldest", totals.oldestAt ? age(totals.oldestAt) : "–"],
              ]}
            />
            <Activity subject="tenant" />
            <Card
              title="Queues"
              aside={
                count === 0 ? (
                  <NewDestination kind="queue" />
                ) : (
                  cursor && <a href={href(["queues"])}>All {number(count)} queues</a>
                )
              }
            >
              <SummaryTable kind="queue" rows={destinations} />
            </Card>
          </div>
        )}
      </Loaded>
    </>
  );
}

/** For a user who may not list queues. */
export function Welcome() {
  const roles = me.value?.roles.join(", ");
  return (
    <>
      <Heading title="Overview">
        {can("send") && (
          <Opens style="primary" dialog={<SendDialog />}>
            Send a message
          </Opens>
        )}
      </Heading>
      <Card>
        <Empty icon="user" title={roles ? `Your roles: ${roles}` : "You have no roles"}>
          Listing queues needs the role read.
          {canBrowse() && " You can still find messages with the search box."}
        </Empty>
      </Card>
    </>
  );
}
