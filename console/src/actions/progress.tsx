import { useEffect, useRef, useState } from "preact/hooks";
import { number } from "../lib/format";
import { refresh } from "../lib/resource";

/** For a dialog whose work goes in steps: a bar, and a button that stops it between two steps. */
export function useProgress(total: number) {
  const [done, setDone] = useState<number>();
  const stopped = useRef(false);
  const halt = () => void (stopped.current = true);
  useEffect(() => halt, []);
  return {
    /** Once it has, the count that the dialog showed no longer holds. */
    begun: done !== undefined,
    /** step returns how many it has dealt with, and whether there is more. False if stopped. */
    async run(step: () => Promise<[count: number, more: boolean]>): Promise<boolean> {
      setDone(0);
      try {
        for (let sum = 0, more = true; more;) {
          if (stopped.current) return false;
          const [count, remains] = await step();
          more = remains;
          setDone((sum += count));
        }
        return true;
      } catch (failure) {
        refresh(); // The steps before it have taken effect.
        throw failure;
      }
    },
    bar: done !== undefined && (
      <label class="progress">
        <progress value={done} max={total} />
        {number(done)} of {number(total)}
      </label>
    ),
    stop: (
      <button type="button" onClick={halt}>
        Stop
      </button>
    ),
  };
}
