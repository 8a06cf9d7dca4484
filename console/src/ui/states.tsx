/** What stands in for content: empty, loading and failed. */
import type { ComponentChildren } from "preact";
import { capitalized } from "../lib/format";
import { refresh, type Resource } from "../lib/resource";
import { Icon, type IconName } from "./Icon";
import type { Parent } from "./parts";

export function Empty({ icon, title, children }: Parent & { icon: IconName; title: string }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Failure({ error, children }: Parent & { error: Error }) {
  return (
    <div class="failure" role="alert">
      <span>{capitalized(error.message)}</span>
      {children}
    </div>
  );
}

export function Loading({ label = "Loading…" }: { label?: string }) {
  return (
    <div class="loading" role="status" aria-busy="true">
      {label}
    </div>
  );
}

interface LoadedProps<T> {
  from: Resource<T>;
  children: (data: T) => ComponentChildren;
}

/** What was loaded stays in view, below the error, when it can no longer be refreshed. */
export function Loaded<T>({ from: { data, error, loading }, children }: LoadedProps<T>) {
  return (
    <>
      {error && (
        <Failure error={error}>
          {data !== undefined && <span>What you see may be out of date.</span>}
          <button type="button" onClick={refresh}>
            Try again
          </button>
        </Failure>
      )}
      {data === undefined ? (
        !error && <Loading />
      ) : (
        <div class="loaded" aria-busy={loading}>
          {children(data)}
        </div>
      )}
    </>
  );
}
