/** Loading from the server, and keeping what was loaded fresh. */
import { useLayoutEffect, useState } from "preact/hooks";
import { Cell, useCell } from "./cell";

export interface Resource<T> {
  data?: T;
  /** With data too, if that is left from before. */
  error?: Error;
  /** The data, if any, answers an earlier key. */
  loading: boolean;
}

export const LIVE = { everyMs: 2000 };

/** Slow calls are repeated less often, so that an open page never keeps the server busy. */
const REST_PER_WORK = 10;
const LONGEST_REST_MS = 60_000;

const revision = new Cell(0);

/** Loads everything on the page again, as after a change. */
export function refresh() {
  revision.set(revision.value + 1);
}

export const asError = (thrown: unknown) =>
  thrown instanceof Error ? thrown : new Error(String(thrown));

/** A failure that is likely to pass, as one during a failover does. */
export class Outage extends Error {
  constructor(
    message: string,
    readonly retryAfterMs: number,
  ) {
    super(message);
  }
}

interface Options {
  everyMs?: number;
  /** What it loads never changes, so refresh passes it by. */
  fixed?: boolean;
}

/** Calls load again after an Outage, and whenever key changes, which must hold all that it needs. */
export function useResource<T>(
  key: unknown[],
  load: (signal: AbortSignal) => Promise<T>,
  { everyMs, fixed }: Options = {},
): Resource<T> {
  const wanted = JSON.stringify(key);
  const current = useCell(revision);
  const [state, setState] = useState<{ answers?: string; data?: T; error?: Error }>({});

  useLayoutEffect(() => {
    const control = new AbortController();
    let timer = 0;
    let earlierWorkMs = 0;
    /** Returns how long to wait before the next, if there is to be one. */
    const attempt = async () => {
      const began = performance.now();
      try {
        const data = await load(control.signal);
        if (!control.signal.aborted) setState({ answers: wanted, data });
      } catch (thrown) {
        if (control.signal.aborted) return undefined;
        setState(({ answers, data }) => {
          const kept = answers === wanted ? data : undefined;
          return { answers: wanted, data: kept, error: asError(thrown) };
        });
        if (thrown instanceof Outage) return thrown.retryAfterMs;
      }
      // One slow call proves nothing: it may have been held while its tenant changed hands.
      const workMs = performance.now() - began;
      const restMs = Math.min(REST_PER_WORK * Math.min(workMs, earlierWorkMs), LONGEST_REST_MS);
      earlierWorkMs = workMs;
      return everyMs && Math.max(everyMs, restMs);
    };
    const run = async (first = false) => {
      const waitMs = first || !document.hidden ? await attempt() : LIVE.everyMs;
      if (waitMs && !control.signal.aborted) timer = setTimeout(() => void run(), waitMs);
    };
    void run(true);
    return () => {
      control.abort();
      clearTimeout(timer);
    };
  }, [wanted, fixed ? 0 : current]);

  const loading = state.answers !== wanted;
  return { data: state.data, error: loading ? undefined : state.error, loading };
}
