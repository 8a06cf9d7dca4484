/** Calls to /v1. */
import { utf8Bytes } from "../lib/bytes";
import { setServerTime } from "../lib/format";
import { Outage } from "../lib/resource";
import { queryString, type Query } from "../lib/router";
import { token } from "./token";
import type { Address, Place } from "./types";

/** The tenant that an owner has picked. It is in the address, so that a link keeps it. */
export const pickedTenant = new URLSearchParams(location.search).get("tenant");

/** These concern the user, whichever tenant is picked. */
const ABOUT_NO_TENANT = /^\/(me|tokens|tenants)(\/|$)/;

const PASSING_STATUSES = [429, 502, 503, 504];
const USUAL_RETRY_SECONDS = 2;

export class Refusal extends Error {
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

interface Options {
  query?: Query;
  /** Sent as JSON, unless it is a string or a file. */
  body?: object | string;
  /** Those that are empty are left out. */
  headers?: Record<string, string>;
  signal?: AbortSignal;
  login?: { name: string; password: string };
}

/** Only Holdfast's own word, and not a proxy's, tells whether the call has taken effect. */
async function failureOf(reply: Response, doubt: string): Promise<Error> {
  const { status, headers } = reply;
  const problem = (await reply.json().catch(() => null)) as { detail?: string } | null;
  const detail = problem?.detail ?? `the server answered ${status}${status >= 500 ? doubt : ""}`;
  if (!PASSING_STATUSES.includes(status)) return new Refusal(status, detail);
  return new Outage(detail, (Number(headers.get("Retry-After")) || USUAL_RETRY_SECONDS) * 1000);
}

export async function request(method: string, path: string, options: Options = {}) {
  const { query, body, signal, login } = options;
  const bearer = token.value;
  const headers = new Headers({
    Authorization: login
      ? `Basic ${btoa(utf8Bytes(`${login.name}:${login.password}`))}`
      : `Bearer ${bearer ?? ""}`,
  });
  for (const [name, value] of Object.entries(options.headers ?? {}))
    if (value) headers.set(name, utf8Bytes(value));
  if (pickedTenant && !ABOUT_NO_TENANT.test(path)) headers.set("Holdfast-Tenant", pickedTenant);

  const doubt = method === "GET" || login ? "" : ", so this may or may not have taken effect";
  const reply = await fetch(`/v1${path}${queryString(query)}`, {
    method,
    headers,
    signal,
    body: typeof body === "object" && !(body instanceof File) ? JSON.stringify(body) : body,
    credentials: "omit", // So the browser never answers a 401 with its own password dialog.
  }).catch(() => {
    throw new Outage(`the server did not answer${doubt}`, USUAL_RETRY_SECONDS * 1000);
  });
  setServerTime(Date.parse(reply.headers.get("Date") ?? ""));
  if (reply.status === 401 && !login && token.value === bearer) token.set(null);
  if (!reply.ok) throw await failureOf(reply, doubt);
  return reply;
}

export async function get<T>(path: string, query?: Query, signal?: AbortSignal): Promise<T> {
  return (await (await request("GET", path, { query, signal })).json()) as T;
}

/** Undefined if there is no such thing. */
export const find = <T>(path: string, query?: Query, signal?: AbortSignal) =>
  get<T>(path, query, signal).catch((error: unknown) => {
    if (error instanceof Refusal && error.status === 404) return undefined;
    throw error;
  });

export async function post<T>(path: string, body: object | string, signal?: AbortSignal) {
  return (await (await request("POST", path, { body, signal })).json()) as T;
}

/** For a form that makes something new, where a PUT would replace what has that name. */
export async function create(path: string, options: Options = {}) {
  if (await find(path, options.query)) throw new Error("that name is taken");
  await request("PUT", path, options);
}

/** A name as one segment of a path. */
export function segment(name: string): string {
  // A browser resolves these even when they are escaped, and would call some other route.
  if (name === "." || name === "..")
    throw new Error(`a browser cannot address the name '${name}'; use the command line`);
  return encodeURIComponent(name);
}

export const pathOf = (place: Place) => `/${place.kind}s/${segment(place.name)}`;

export function placeOf({ queue, store }: Address): Place | undefined {
  if (queue) return { kind: "queue", name: queue };
  return store ? { kind: "store", name: store } : undefined;
}

/** What the API shows in place of a name beyond the user's reach. */
export const HIDDEN = "***";
