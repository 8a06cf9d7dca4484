import { useEffect, useState } from "preact/hooks";

const PAUSE_MS = 300;

/** The text as it was when the user last paused, for what is too costly to do at every key. */
export function useSettled(typed: string): string {
  const [settled, setSettled] = useState(typed);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(typed), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return settled;
}
