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

/** A slow call is repeated less often, so that an open page never keeps the server busy. */
const REST_PER_WORK = 10;

const revision = new Cell(0);

/** Loads everything on the page again, as after a change. */
export function refresh() {
  revision.set(revision.value + 1);
}

export const asError = (thrown: unknown) =>
  thrown instanceof Error ? thrown : new Error(String(thrown));

interface Options {
  everyMs?: number;
  /** What it loads never changes, so refresh passes it by. */
  fixed?: boolean;
}

/** Calls load again whenever key changes, which must hold all that load depends on. */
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
    const attempt = async () => {
      try {
        const data = await load(control.signal);
        if (!control.signal.aborted) setState({ answers: wanted, data });
      } catch (thrown) {
        if (control.signal.aborted) return;
        setState(({ answers, data }) => {
          const kept = answers === wanted ? data : undefined;
          return { answers: wanted, data: kept, error: asError(thrown) };
        });
      }
    };
    const run = async (first = false) => {
      const began = performance.now();
      if (first || !document.hidden) await attempt();
      const restMs = Math.min(REST_PER_WORK * (performance.now() - began), 60_000);
      if (everyMs && !control.signal.aborted)
        timer = setTimeout(() => void run(), Math.max(everyMs, restMs));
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
