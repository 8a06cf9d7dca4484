/** Listing, finding and reading messages. */
import { rawMember } from "../lib/json";
import type { Query } from "../lib/router";
import { get, pathOf, request } from "./client";
import type { Message, Messages, Paged, Place } from "./types";

/** The conditions that a listing and a bulk action both take. */
export interface Filter {
  selector?: string;
  contains?: string;
  state?: string;
}

export const messagePath = (place: Place, id: string) => `${pathOf(place)}/messages/${id}`;

export async function listMessages(place: Place, query: Query, signal?: AbortSignal) {
  if (place.kind === "queue") return get<Messages>(`${pathOf(place)}/messages`, query, signal);
  const page = await get<Paged & { entries: Message[] }>(`${pathOf(place)}/entries`, query, signal);
  const messages = page.entries.map((entry): Message => {
    return { ...entry, entryKey: entry.key, key: entry.groupKey };
  });
  return { messages, cursor: page.cursor };
}

/** A message, with the parts that JSON.parse would change (2.0, or a long) also as JSON text. */
export interface Exact extends Message {
  propertiesJson: string;
  itemsJson?: string;
}

export function parseExact(json: string): Exact {
  const message = JSON.parse(json) as Message;
  return {
    ...message,
    propertiesJson: rawMember(json, "properties") ?? "{}",
    itemsJson: "items" in message ? rawMember(json, "items") : undefined,
  };
}

/** Reading a body is audited. */
export async function readMessage(place: Place, id: string, body: boolean, signal?: AbortSignal) {
  const query = { body: String(body) };
  const reply = await request("GET", messagePath(place, id), { query, signal });
  return parseExact(await reply.text());
}
