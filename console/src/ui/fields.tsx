/** Form fields. They keep their own values, and a form reads them when it is submitted. */
import type {
  ComponentChildren,
  InputHTMLAttributes,
  SelectHTMLAttributes,
  TargetedEvent,
} from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { refresh } from "../lib/resource";
import { go, hrefWith, useRoute } from "../lib/router";
import { Icon } from "./Icon";
import type { Parent } from "./parts";

interface Labelled {
  label: string;
  name: string;
  hint?: string;
  /** Marks the hint as a complaint. */
  invalid?: boolean;
  initial?: string;
}

interface Wiring {
  id: string;
  name: string;
  "aria-describedby"?: string;
  "aria-invalid"?: boolean;
}

function Field(props: Labelled & { control: (wiring: Wiring) => ComponentChildren }) {
  const { label, name, hint, invalid, control } = props;
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {control({ id, name, "aria-describedby": hint && `${id}-hint`, "aria-invalid": invalid })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

type InputProps = Labelled & { input?: InputHTMLAttributes };

export function Input({ input, ...field }: InputProps) {
  const control = (wiring: Wiring) => (
    <input
      autocomplete="off"
      autocapitalize="off"
      spellcheck={false}
      defaultValue={field.initial}
      {...input}
      {...wiring}
    />
  );
  return <Field {...field} control={control} />;
}

export const REQUIRED = { required: true };

export function TextArea({ rows = 3, ...field }: Labelled & { rows?: number }) {
  const control = (wiring: Wiring) => (
    <textarea rows={rows} spellcheck={false} defaultValue={field.initial} {...wiring} />
  );
  return <Field {...field} control={control} />;
}

interface SelectProps extends Labelled {
  options: Record<string, string>;
  select?: SelectHTMLAttributes;
}

export function Select({ options, select, ...field }: SelectProps) {
  const control = (wiring: Wiring) => (
    <select {...select} {...wiring}>
      {Object.entries(options).map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
  return <Field {...field} control={control} />;
}

export function Check({ label, name, hint, on }: Labelled & { on?: boolean }) {
  return (
    <label class="check">
      <input type="checkbox" name={name} defaultChecked={on} />
      <span>
        {label} {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}

/** A submitted form. A field that is not there reads as empty. */
export class Values {
  private readonly data: FormData;

  constructor(form: HTMLFormElement) {
    this.data = new FormData(form);
  }

  /** As typed, with its blanks. */
  raw(name: string): string {
    const value = this.data.get(name);
    return typeof value === "string" ? value : "";
  }

  text(name: string): string {
    return this.raw(name).trim();
  }

  file(name: string): File | undefined {
    const value = this.data.get(name);
    return value instanceof File && value.name ? value : undefined;
  }

  all(): Record<string, string> {
    return Object.fromEntries([...this.data.keys()].map((name) => [name, this.text(name)]));
  }
}

export const submitted =
  (handle: (values: Values) => unknown) => (event: TargetedEvent<HTMLFormElement>) => {
    event.preventDefault();
    handle(new Values(event.currentTarget));
  };

/** A form whose fields, with these names, are parameters of the page's address. */
export function Filters({ names, children }: Parent & { names: string[] }) {
  const { query } = useRoute();
  const current = names.map((name) => query[name]);
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    for (const name of names) {
      const control = form.current?.elements.namedItem(name);
      if (control && "value" in control) control.value = query[name] ?? "";
    }
  }, current);
  return (
    <form ref={form} class="filters" onSubmit={submitted((values) => go(hrefWith(values.all())))}>
      {children}
      <div class="buttons">
        <button>Filter</button>
        <button type="button" class="iconic" aria-label="Refresh" title="Refresh" onClick={refresh}>
          <Icon name="refresh" />
        </button>
        {current.some(Boolean) && (
          <a href={hrefWith(Object.fromEntries(names.map((name) => [name, ""])))}>Clear</a>
        )}
      </div>
    </form>
  );
}
