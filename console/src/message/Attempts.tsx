import type { Message } from "../api/types";
import { capitalized } from "../lib/format";
import { Card } from "../ui/parts";
import { Step } from "./Step";

export function Attempts({ message }: { message: Message }) {
  const { attempts = [], timestamp, origin, arrivedAt, ending, endedAt, waitingFor } = message;
  return (
    <Card title="Attempts">
      <ol class="timeline">
        <Step tone="info" at={timestamp} title="Sent" />
        {attempts.map(({ at, error }) => (
          <Step
            tone="warn"
            at={at}
            title="Failed"
            detail={<code class="block">{error || "No error was given"}</code>}
          />
        ))}
        {origin && !ending && <Step tone="bad" at={arrivedAt} title="Dead-lettered" />}
        {waitingFor === "retry" && <Step tone="plain" at={message.dueAt} title="Next attempt" />}
        {ending && (
          <Step
            tone={ending === "completed" ? "good" : "plain"}
            at={endedAt}
            title={capitalized(ending)}
          />
        )}
      </ol>
    </Card>
  );
}
