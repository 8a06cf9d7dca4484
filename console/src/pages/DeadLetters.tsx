import { get } from "../api/client";
import type { Kind, Overview, Place } from "../api/types";
import { plural } from "../lib/format";
import { useResource } from "../lib/resource";
import { useRoute } from "../lib/router";
import { ErrorGroups } from "../message/ErrorGroups";
import { Card, Heading, placeHref } from "../ui/parts";
import { Empty, Loaded } from "../ui/states";
import { Pager } from "../ui/Table";

const PLACES_PER_PAGE = 5;

type Parked = Place & { count: number };

/** The fullest first, up to the one after which this page ends. */
async function findPlaces(limit: number, signal: AbortSignal): Promise<Parked[]> {
  const ofKind = async (kind: Kind) => {
    const page = await get<Overview>("/overview", { kind, sort: "deadLetters", limit }, signal);
    return page.destinations.map(({ name, deadLetters }) => ({ kind, name, count: deadLetters }));
  };
  const places = (await Promise.all([ofKind("queue"), ofKind("store")])).flat();
  return places.filter(({ count }) => count > 0).sort((a, b) => b.count - a.count);
}

export function DeadLetters() {
  const first = Number(useRoute().query.cursor) || 0;
  const end = first + PLACES_PER_PAGE;
  const found = useResource([end], (signal) => findPlaces(Math.min(end + 1, 1000), signal));
  return (
    <>
      <Heading title="Dead letters" below="Messages that have failed for good, grouped by error." />
      <Loaded from={found}>
        {(places) => (
          <div class="stack">
            {places.length === 0 && (
              <Card>
                <Empty icon="check" title="No dead letters">
                  A message that runs out of retries is parked, and shows up here.
                </Empty>
              </Card>
            )}
            {places.slice(first, end).map((place) => (
              <Card
                key={placeHref(place)}
                title={place.kind === "store" ? `${place.name} (store)` : place.name}
                aside={<a href={placeHref(place)}>{plural(place.count, "dead letter")}</a>}
              >
                <ErrorGroups place={place} />
              </Card>
            ))}
            <Pager cursor={places.length > end ? String(end) : null} />
          </div>
        )}
      </Loaded>
    </>
  );
}
