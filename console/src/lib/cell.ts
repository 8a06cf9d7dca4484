import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside any component, and tells its watchers when it is set. */
export class Cell<T> {
  private readonly watchers = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T) {
    this.value = value;
    for (const watcher of [...this.watchers]) watcher();
  }

  /** Returns the function that ends the watch. */
  watch(watcher: () => void) {
    this.watchers.add(watcher);
    return () => void this.watchers.delete(watcher);
  }
}

export function useCell<T>(cell: Cell<T>): T {
  const [, setSeen] = useState(cell.value);
  useLayoutEffect(() => {
    setSeen(cell.value);
    return cell.watch(() => setSeen(cell.value));
  }, [cell]);
  return cell.value;
}
