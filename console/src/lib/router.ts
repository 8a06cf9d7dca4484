/** The page, its tab and its filters are all in the fragment, so every view is a link. */
import { Cell, useCell } from "./cell";

export type Query = Record<string, string | number | undefined>;

export interface Route {
  path: string[];
  query: Record<string, string | undefined>;
}

/** Leaves out what is blank. */
export function queryString(query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text && `?${text}`;
}

export const href = (path: string[], query?: Query) =>
  `#/${path.map(encodeURIComponent).join("/")}${queryString(query)}`;

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function parse(): Route {
  const [, path = "", query = ""] = /^#?([^?]*)(.*)$/s.exec(location.hash) ?? [];
  return {
    path: path.split("/").filter(Boolean).map(decode),
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}

const route = new Cell(parse());
addEventListener("hashchange", () => route.set(parse()));

export const useRoute = () => useCell(route);

/** This page with some parameters changed, and from its first row unless they give a cursor. */
export const hrefWith = (changes: Query) =>
  href(route.value.path, { ...route.value.query, cursor: undefined, ...changes });

export function go(target: string) {
  location.hash = target;
}

/** Goes there without a step in the browser's history. */
export function replace(target: string) {
  history.replaceState(null, "", target);
  route.set(parse());
}
