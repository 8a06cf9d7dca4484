/** The one modal dialog, and the notice that follows an action. */
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Cell, useCell } from "../lib/cell";
import { capitalized } from "../lib/format";
import { asError, refresh } from "../lib/resource";
import { submitted, type Values } from "./fields";
import type { Parent } from "./parts";
import { Failure } from "./states";

const NOTICE_MS = 6000;

const dialog = new Cell<VNode | null>(null);
const notice = new Cell<{ text: string; failed?: boolean } | null>(null);

export const closeDialog = () => dialog.set(null);
addEventListener("hashchange", closeDialog);

export function announce(text: string) {
  notice.set({ text });
  refresh();
}

/** For an action that needs no dialog. */
export function perform(action: () => Promise<unknown>, done: string) {
  action().then(
    () => announce(done),
    (thrown: unknown) => notice.set({ text: capitalized(asError(thrown).message), failed: true }),
  );
}

export function Overlays() {
  const shown = useCell(notice);
  useEffect(() => {
    const timer = setTimeout(() => notice.set(null), NOTICE_MS * (shown?.failed ? 3 : 1));
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <>
      {useCell(dialog)}
      <div class="notices" role="status">
        {shown && <div class={shown.failed ? "notice failed" : "notice"}>{shown.text}</div>}
      </div>
    </>
  );
}

/** Runs one task at a time, and keeps its failure. */
export function useTask() {
  const [state, setState] = useState<{ busy?: boolean; error?: Error }>({});
  const running = useRef(false);
  const run = (task: () => Promise<unknown>) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    void task()
      .then(
        () => setState({}),
        (thrown: unknown) => setState({ error: asError(thrown) }),
      )
      .finally(() => (running.current = false));
  };
  return { ...state, run };
}

interface DialogProps extends Parent {
  title: string;
  /** The label of the button that submits. */
  verb: string;
  danger?: boolean;
  disabled?: boolean;
  wide?: boolean;
  /** Returns what to announce. The dialog stays open if it throws. */
  submit: (values: Values) => Promise<string>;
  /** While it is busy: in place of Cancel. */
  stop?: ComponentChildren;
}

export function Dialog(props: DialogProps) {
  const { title, verb, danger, disabled, wide, submit, stop, children } = props;
  const element = useRef<HTMLDialogElement>(null);
  const { busy, error, run } = useTask();
  useLayoutEffect(() => {
    const opened = element.current;
    opened?.showModal();
    return () => opened?.close(); // Gives the focus back.
  }, []);

  const finish = async (values: Values) => {
    announce(await submit(values));
    if (element.current) closeDialog();
  };
  return (
    <dialog
      ref={element}
      class={wide ? "wide" : undefined}
      aria-label={title}
      onCancel={(event) => busy && event.preventDefault()}
      onClose={() => element.current && closeDialog()}
    >
      <form onSubmit={submitted((values) => disabled || run(() => finish(values)))}>
        <h2>{title}</h2>
        {children}
        {error && <Failure error={error} />}
        <div class="buttons">
          {(busy && stop) || (
            <button type="button" disabled={busy} onClick={closeDialog}>
              Cancel
            </button>
          )}
          <button class={danger ? "danger" : "primary"} disabled={disabled === true || busy}>
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function Opens(props: Parent & { dialog: VNode; style?: string }) {
  const { style, children } = props;
  return (
    <button type="button" class={style} onClick={() => dialog.set(props.dialog)}>
      {children}
    </button>
  );
}
