/** The small things that pages are made of. */
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { HIDDEN } from "../api/client";
import { canBrowse } from "../api/session";
import type { Place } from "../api/types";
import { dateTime, number, relative } from "../lib/format";
import { href, type Query } from "../lib/router";

export interface Parent {
  children?: ComponentChildren;
}

export type Tone = "good" | "info" | "warn" | "bad" | "plain";

export function Badge({ tone = "plain", children }: Parent & { tone?: Tone }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Time({ at, exact }: { at: number; exact?: boolean }) {
  return (
    <span class="time" title={exact ? relative(at) : dateTime(at)}>
      {exact ? dateTime(at) : relative(at)}
    </span>
  );
}

export function Count({ of }: { of: number }) {
  return <span class={of ? undefined : "muted"}>{number(of)}</span>;
}

export const placeHref = (place: Place, query?: Query) =>
  href([`${place.kind}s`, place.name], query);

export const messageHref = (id: string) => href(["messages", id]);

export function PlaceLink({ place }: { place?: Place }) {
  if (!place || place.name === HIDDEN || !canBrowse()) return <span>{place?.name}</span>;
  return <a href={placeHref(place)}>{place.name}</a>;
}

export function QueueLink({ name }: { name: string }) {
  return <PlaceLink place={{ kind: "queue", name }} />;
}

interface HeadingProps extends Parent {
  title: string;
  above?: ComponentChildren;
  below?: ComponentChildren;
}

/** Heads a page. Its children are the page's actions. */
export function Heading({ title, above, below, children }: HeadingProps) {
  useEffect(() => {
    document.title = `${title} · Holdfast`;
  }, [title]);
  return (
    <div class="heading">
      <div>
        {above && <div class="crumbs">{above}</div>}
        <h1>{title}</h1>
        {below && <div class="muted inline">{below}</div>}
      </div>
      <div class="buttons">{children}</div>
    </div>
  );
}

interface CardProps extends Parent {
  title?: string;
  aside?: ComponentChildren;
}

export function Card({ title, aside, children }: CardProps) {
  return (
    <section class="card" aria-label={title}>
      {title && (
        <div class="card-head">
          <h2>{title}</h2>
          <div class="buttons">{aside}</div>
        </div>
      )}
      {children}
    </section>
  );
}

export function Tiles({ tiles }: { tiles: [label: string, value: string, tone?: Tone][] }) {
  return (
    <dl class="tiles">
      {tiles.map(([label, value, tone]) => (
        <div key={label} class={tone}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Leaves out the facts that have no value. */
export function Facts({ facts }: { facts: [label: string, value: ComponentChildren][] }) {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value !== undefined)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
