import { get, HIDDEN, placeOf } from "../api/client";
import { can } from "../api/session";
import type { Alert, Place } from "../api/types";
import { capitalized, number } from "../lib/format";
import { LIVE, useResource } from "../lib/resource";
import { href } from "../lib/router";
import { Badge, Card, Heading, messageHref, placeHref, Time, type Tone } from "../ui/parts";
import { Empty, Loaded } from "../ui/states";
import { InPages } from "../ui/Table";

/** From the most pressing. */
const KINDS: Record<string, [label: string, tone: Tone]> = {
  damage: ["Damage", "bad"],
  "no-owner": ["No owner", "bad"],
  "database-away": ["Database away", "bad"],
  "low-space": ["Low space", "bad"],
  "receiver-down": ["Receiver down", "bad"],
  held: ["Held", "bad"],
  "head-unreadable": ["Unreadable", "bad"],
  "dead-lettered": ["Dead letters", "warn"],
  overdue: ["Overdue", "warn"],
};

export function useAlerts(everyMs = LIVE.everyMs) {
  const rank = (alert: Alert) => Object.keys(KINDS).indexOf(alert.kind);
  const load = async (signal: AbortSignal) => {
    const answer = await get<{ alerts: Alert[]; omitted?: number }>("/alerts", {}, signal);
    answer.alerts.sort((a, b) => rank(a) - rank(b) || (b.count ?? 0) - (a.count ?? 0));
    return { ...answer, count: answer.alerts.length + (answer.omitted ?? 0) };
  };
  return useResource([], load, { everyMs });
}

/** Where the dead letters of an alert are. Only its text tells a queue from a store. */
function parkedAt({ kind, subject, text }: Alert): Place | undefined {
  if (kind !== "dead-lettered" || !subject || subject === HIDDEN) return undefined;
  return { kind: text.startsWith("store") ? "store" : "queue", name: subject };
}

function nextStep(alert: Alert): [label: string, target: string] | undefined {
  const parked = parkedAt(alert);
  const place = placeOf(alert);
  if (parked) return ["See the errors", placeHref(parked, { tab: "errors" })];
  if (alert.kind === "receiver-down" && can("admin"))
    return ["See the listener", href(["listeners"])];
  if (alert.kind === "no-owner") return ["See the cluster", href(["cluster"])];
  if (alert.messageId) return ["See the message", messageHref(alert.messageId)];
  return place && [`See the ${place.kind}`, placeHref(place)];
}

export function AlertList({ alerts }: { alerts: Alert[] }) {
  return (
    <ul class="alerts">
      {alerts.map((alert) => {
        const [label, tone] = KINDS[alert.kind] ?? [alert.kind, "warn"];
        const step = nextStep(alert);
        return (
          <li key={[alert.kind, alert.queue, alert.store, alert.subject].join(" ")}>
            <Badge tone={tone}>{label}</Badge>
            <p>
              {capitalized(alert.text)}
              <small>
                Raised <Time at={alert.since} />
              </small>
            </p>
            {step && <a href={step[1]}>{step[0]}</a>}
          </li>
        );
      })}
    </ul>
  );
}

export const AllClear = () => (
  <Empty icon="check" title="Nothing needs attention">
    Dead letters, held or overdue messages, receivers that are down and low space show up here.
  </Empty>
);

export function Alerts() {
  return (
    <>
      <Heading title="Alerts" below="An alert lasts as long as its cause." />
      <Card>
        <Loaded from={useAlerts()}>
          {({ alerts, omitted }) => (
            <>
              <InPages rows={alerts}>
                {(page) => (page.length > 0 ? <AlertList alerts={page} /> : <AllClear />)}
              </InPages>
              {omitted && <p class="note">Another {number(omitted)} are not listed.</p>}
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}
