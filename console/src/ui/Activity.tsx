/** Live charts. The server keeps only counters, so their past is what this tab has seen. */
import type { Counts } from "../api/types";
import { compact, duration, wholeSeconds } from "../lib/format";
import { Chart } from "./Chart";

const SPAN_MS = 10 * 60_000;
const LEAST_STEP_MS = 900;
const MAX_SUBJECTS = 20;

const WHOLE_STEPS = Array.from({ length: 10 }, (_, power) =>
  [1, 2, 5].map((digit) => digit * 10 ** power),
).flat();
const AGE_STEPS = [
  ...[1, 2, 5, 10, 30].map((seconds) => seconds * 1000),
  ...[1, 2, 5, 10, 30, 60, 120, 360, 720].map((minutes) => minutes * 60_000),
  ...WHOLE_STEPS.map((days) => days * 86_400_000),
];

type Sample = Counts & { at: number };

const seen = new Map<string, Sample[]>();

export function record(subject: string, at: number, counts: Counts) {
  const samples = (seen.get(subject) ?? []).filter((sample) => sample.at > at - SPAN_MS);
  if (at - (samples.at(-1)?.at ?? 0) >= LEAST_STEP_MS) samples.push({ ...counts, at });
  seen.delete(subject);
  seen.set(subject, samples);
  for (const stale of [...seen.keys()].slice(0, -MAX_SUBJECTS)) seen.delete(stale);
}

/** A counter falls when the server restarts or a queue is deleted, which leaves a gap. */
function rates(samples: Sample[], counter: "arrived" | "completed" | "failed") {
  return samples.map((sample, i) => {
    const before = samples[i - 1];
    if (!before || sample[counter] < before[counter]) return null;
    return ((sample[counter] - before[counter]) * 1000) / (sample.at - before.at);
  });
}

export function Activity({ subject }: { subject: string }) {
  const samples = seen.get(subject) ?? [];
  const times = samples.map((sample) => sample.at / 1000);
  const ages = samples.map(({ at, oldestAt = at }) => wholeSeconds(at - oldestAt));
  return (
    <div class="charts">
      <Chart
        title="Messages a second"
        times={times}
        show={(rate) => compact(Math.round(rate * 10) / 10)}
        lines={[
          { label: "In", tone: "info", values: rates(samples, "arrived") },
          { label: "Done", tone: "good", values: rates(samples, "completed") },
          { label: "Failed", tone: "bad", values: rates(samples, "failed") },
        ]}
      />
      <Chart
        title="Depth"
        times={times}
        show={compact}
        steps={WHOLE_STEPS}
        lines={[{ label: "Messages", tone: "info", values: samples.map(({ depth }) => depth) }]}
      />
      <Chart
        title="Oldest message"
        times={times}
        show={duration}
        steps={AGE_STEPS}
        lines={[{ label: "Age", tone: "warn", values: ages }]}
      />
    </div>
  );
}
