/** Who is signed in, and what they may do. The server checks again; this only decides what to show. */
import { Cell } from "../lib/cell";
import { get, request } from "./client";
import { forgetToken, token } from "./token";
import type { Cluster, Role, User } from "./types";

const TOKEN_TTL_MS = 2 * 3600 * 1000;

export const me = new Cell<User | null>(null);

export async function signIn(name: string, password: string) {
  const reply = await request("POST", "/tokens", {
    login: { name, password },
    body: { ttlMs: TOKEN_TTL_MS },
  });
  token.set(((await reply.json()) as { token: string }).token);
}

/** A token that the server could not be told to revoke is left to expire. */
export async function signOut() {
  await request("DELETE", "/tokens/current").catch(() => undefined);
  forgetToken();
  location.reload(); // Leaves nothing of this user's in memory.
}

/** A server never becomes a node, nor a node a server on its own, so it is asked once. */
let isNode: boolean | undefined;

export async function loadMe(signal: AbortSignal): Promise<User> {
  const user = await get<User>("/me", {}, signal);
  me.set(user);
  if (can("read")) isNode ??= (await get<Cluster>("/cluster", {}, signal)).database !== null;
  return user;
}

export const isCluster = () => isNode === true;

/** Whether the user has any of these roles. */
export function can(...roles: Role[]): boolean {
  const held = me.value?.roles ?? [];
  const has = (role: Role) => held.includes(role) || (role !== "owner" && held.includes("admin"));
  return held.includes("owner") || roles.some(has);
}

export const canSeeBodies = () => can("payload", "receive");
export const canBrowse = () => can("read") || canSeeBodies();
export const canEdit = () => can("retry") && canSeeBodies();
/** Users and clients are not for an admin who is narrowed to some destinations. */
export const canManage = () => can("admin") && !me.value?.destinations;
