/** A policy's fields as a form has them, and the schedule that a retry policy gives. */
import type { Address, RetryPolicy } from "../api/types";
import { DURATION, SIZE, type Measure } from "./format";

export interface PolicyField {
  /** With a dot for a member of retry. */
  path: string;
  label: string;
  show: (value: unknown) => string;
  parse: (text: string) => unknown;
  /** What a blank stands for, where that is allowed. */
  blank?: string;
  options?: Record<string, string>;
}

type Form = Omit<PolicyField, "path" | "label">;

const NUMBER: Measure = {
  show: String,
  parse(text) {
    if (!/^\d+(\.\d+)?$/.test(text)) throw new Error("write a number, with no separators");
    return Number(text);
  },
};

const measured = ({ show, parse }: Measure, blank?: string): Form => ({
  blank,
  show: (value) => (value === null ? "" : show(value as number)),
  parse: (text) => (blank && !text ? null : parse(text)),
});

const TEXT: Form = { show: String, parse: String };
const choice = (options: Record<string, string>): Form => ({ ...TEXT, options });
const toggle = (on: string, off: string): Form => ({
  ...choice({ true: on, false: off }),
  parse: (text) => text === "true",
});

const ADDRESS: Form = {
  show(value) {
    const { queue, store = "" } = value as Address;
    return queue ?? `store:${store}`;
  },
  parse: (text) => (text.startsWith("store:") ? { store: text.slice(6).trim() } : { queue: text }),
};

const field = (path: string, label: string, form: Form): PolicyField => ({ path, label, ...form });

/** A queue or a store has only some of these. */
export const POLICY_FIELDS: Record<string, PolicyField[]> = {
  Retries: [
    field("retry.intervalMs", "First delay", measured(DURATION)),
    field("retry.multiplier", "Multiplier", measured(NUMBER)),
    field("retry.maxIntervalMs", "Longest delay", measured(DURATION)),
    field("retry.jitter", "Jitter, from 0 to 1", measured(NUMBER)),
    field("retry.maxRetries", "Retries", measured(NUMBER, "Unlimited")),
    field("retry.maxCrashes", "Consumer crashes", measured(NUMBER, "Unlimited")),
    field(
      "retry.countReleased",
      "An AMQP release",
      toggle("Counts as a failure", "Does not count"),
    ),
    field("deadLetter", "Dead letters go to (or store:NAME)", ADDRESS),
  ],
  Delivery: [
    field("sendEnabled", "Sending", toggle("Allowed", "Refused")),
    field("deliverEnabled", "Delivery", toggle("On", "Paused")),
    field("order", "Order", choice({ none: "None", key: "By key", strict: "Strict" })),
    field("onDeadLetter", "Behind a dead letter", choice({ hold: "Wait for it", skip: "Go on" })),
    field("leaseMs", "Lease", measured(DURATION)),
    field("dedupWindowMs", "Drop duplicates for", measured(DURATION)),
  ],
  Limits: [
    field("overdueAfterMs", "Overdue after", measured(DURATION, "Never")),
    field("expireAfterMs", "Expire after", measured(DURATION, "Never")),
    field("expireParked", "Dead letters", toggle("Expire too", "Never expire")),
    field("maxDepth", "Most messages", measured(NUMBER, "Unlimited")),
    field("maxBytes", "Most bytes", measured(SIZE, "Unlimited")),
    field("maxMessageBytes", "Largest message", measured(SIZE)),
  ],
  Keeping: [
    field(
      "history",
      "History",
      choice({ failed: "Messages that failed", all: "All", none: "None" }),
    ),
    field("compress", "Compression", toggle("On", "Off")),
    field("description", "Description", TEXT),
  ],
};

type Tree = Record<string, unknown>;

export const valueAt = (tree: object, path: string): unknown =>
  path.split(".").reduce<unknown>((node, name) => (node as Tree | undefined)?.[name], tree);

export function setAt(tree: Tree, path: string, value: unknown) {
  const [name = "", member] = path.split(".");
  tree[name] = member ? { ...(tree[name] as Tree | undefined), [member]: value } : value;
}

/** Retries first to last each wait delayMs. last and totalMs may be Infinity. */
export interface Run {
  first: number;
  last: number;
  delayMs: number;
  totalMs: number;
}

const MAX_RUNS = 30;

/** Without jitter. It is not complete if the delay still grows after MAX_RUNS retries. */
export function scheduleOf({ intervalMs, multiplier, maxIntervalMs, maxRetries }: RetryPolicy) {
  const retries = maxRetries ?? Infinity;
  const delayOf = (n: number) =>
    intervalMs && Math.min(intervalMs * multiplier ** (n - 1), maxIntervalMs);
  const runs: Run[] = [];
  let [first, totalMs] = [1, 0];
  while (first <= retries && first !== Infinity && runs.length < MAX_RUNS) {
    const delayMs = delayOf(first);
    const last = delayOf(first + 1) === delayMs ? retries : first;
    totalMs += delayMs && delayMs * (last - first + 1);
    runs.push({ first, last, delayMs, totalMs });
    first = last + 1;
  }
  return { runs, totalMs, retries, complete: first > retries || first === Infinity };
}
