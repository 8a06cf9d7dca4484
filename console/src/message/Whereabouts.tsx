import { placeOf } from "../api/client";
import type { Message } from "../api/types";
import { messageHref, PlaceLink, QueueLink, Time } from "../ui/parts";

/** Where it is, and why, in a sentence. */
export function Whereabouts({ message }: { message: Message }) {
  const { waitingFor = "consumer", ending, endedAt = 0, dueAt, blockedBy, origin = "" } = message;
  const place = <PlaceLink place={placeOf(message)} />;
  const due = dueAt && <Time at={dueAt} />;
  const blocker = (text: string) =>
    blockedBy ? <a href={messageHref(blockedBy)}>{text}</a> : text;
  if (ending)
    return (
      <p>
        It left {place} <Time at={endedAt} />. Its body is no longer kept.
      </p>
    );
  const reasons = {
    consumer: message.store ? "." : ", waiting for a receiver.",
    resume: ", where delivery is paused.",
    schedule: <>. Its sender has delayed it, and it is due {due}.</>,
    retry: <>. It has failed, and will be tried again {due}.</>,
    verdict: ", and a receiver is working on it.",
    "earlier-message": <>, behind {blocker("an earlier message")}.</>,
    "dead-letter": <>, held until {blocker("a dead letter")} is replayed or deleted.</>,
    operator: (
      <>
        . It failed in <QueueLink name={origin} />, and waits for someone to replay or delete it.
      </>
    ),
  };
  return (
    <p>
      It is in {message.store && "the store "}
      {place}
      {reasons[waitingFor]}
    </p>
  );
}
