/** The parts of /v1's answers that the console reads. /v1/openapi.json has all of them. */

export const ROLES = {
  read: "List queues, messages and alerts",
  payload: "Read and search bodies",
  send: "Send messages",
  receive: "Receive messages, and read bodies",
  retry: "Retry, move, replay and edit",
  delete: "Delete messages",
  activate: "Pause and resume queues",
  admin: "All of these, and manage the tenant",
  owner: "Admin of every tenant",
};
export type Role = keyof typeof ROLES;

export interface User {
  name: string;
  tenant: string;
  roles: Role[];
  destinations: string[] | null;
}

export type Kind = "queue" | "store";

export interface Place {
  kind: Kind;
  name: string;
}

/** How the API names a place. */
export interface Address {
  queue?: string;
  store?: string;
}

export interface RetryPolicy {
  intervalMs: number;
  multiplier: number;
  maxIntervalMs: number;
  jitter: number;
  maxRetries?: number | null;
}

export interface Policy {
  retry: RetryPolicy;
  deadLetter?: Address;
  order?: "none" | "key" | "strict";
  sendEnabled: boolean;
  deliverEnabled: boolean;
  description?: string;
}

export interface Counts {
  depth: number;
  ready: number;
  delayed: number;
  leased: number;
  blocked: number;
  overdue: number;
  held: number;
  deadLetters: number;
  oldestAt?: number;
  arrived: number;
  completed: number;
  failed: number;
}

export interface Destination extends Counts {
  name: string;
  bytes: number;
  consumers: number;
  receivers: number;
  temporary?: true;
  policy: Policy;
  subscriptions?: Subscription[];
}

export interface Summary extends Counts {
  name: string;
  sendEnabled: boolean;
  deliverEnabled: boolean;
}

export interface Paged {
  cursor: string | null;
}

export interface Overview extends Paged {
  at: number;
  count: number;
  totals: Counts;
  destinations: Summary[];
}

export interface Message extends Address {
  id: string;
  messageId: string;
  kind: string;
  body?: string;
  bodyBase64?: string;
  bodySize?: number;
  contentType?: string;
  correlationId?: string;
  key?: string;
  groupKey?: string;
  entryKey?: string;
  type?: string;
  replyTo?: string;
  topic?: string;
  priority?: number;
  propertyTypes?: Record<string, string>;
  itemTypes?: Record<string, string>;
  timestamp: number;
  arrivedAt?: number;
  expiresAt?: number;
  dueAt?: number;
  overdue?: true;
  damaged?: true;
  state?: "ready" | "delayed" | "leased" | "blocked";
  waitingFor?:
    | "consumer"
    | "resume"
    | "schedule"
    | "retry"
    | "verdict"
    | "earlier-message"
    | "dead-letter"
    | "operator";
  blockedBy?: string;
  attemptCount?: number;
  attempts?: { at: number; error: string }[];
  lastError?: string;
  origin?: string;
  replaces?: string;
  ending?: "completed" | "deleted" | "expired";
  endedAt?: number;
}

export interface Messages extends Paged {
  messages: Message[];
}

export interface ErrorGroup {
  error: string;
  origin?: string;
  count: number;
  lastAt: number;
  selector: string;
}

export interface Outcome {
  count: number;
  skipped: number;
  skipReason?: string;
  cursor?: string;
}

export interface Alert extends Address {
  kind: string;
  subject?: string;
  count?: number;
  messageId?: string;
  text: string;
  since: number;
}

export interface AuditEntry {
  id: string;
  at?: number;
  user?: string;
  via?: string;
  peer?: string;
  action?: string;
  destination?: string;
  count?: number;
  detail?: string;
}

export interface Listener extends Address {
  name: string;
  url?: string;
  topic?: string;
  subscription?: { name: string };
  to?: Address & { topic?: string };
  selector?: string;
  enabled: boolean;
  maxConcurrency: number;
  ratePerSecond?: number;
  status: {
    state: "running" | "down" | "blocked" | "paused" | "scheduled" | "disabled";
    inFlight: number;
    delivered: number;
    failed: number;
    lastError?: string;
    lastFailedAt?: number;
    downSince?: number;
    nextProbeAt?: number;
    nextRunAt?: number;
  };
}

export interface Subscription {
  name?: string;
  clientId?: string;
  topic: string;
  selector?: string;
  durable: boolean;
  queue: string;
  ownsQueue: boolean;
  depth?: number;
  consumers: number;
}

export interface Topic {
  name: string;
  declared: boolean;
  policy?: { sendEnabled: boolean; description: string };
  subscriptionCount: number;
  subscriptions?: Subscription[];
}

export interface Connection {
  id: string;
  user?: string;
  via?: string;
  peer?: string;
  clientId?: string;
  started: boolean;
  openedAt: number;
  unsettled: number;
  oldestUnsettledAt?: number;
  sent: number;
  delivered: number;
  queues: string[];
}

export interface ClusterNode {
  url: string;
  version: string;
  joinedAt: number;
  leaving: boolean;
}

export interface LostNode {
  url: string;
  lostAt: number;
}

export interface Placement {
  name: string;
  owner: string | null;
  standby: string | null;
  lagBytes: number | null;
  fault?: string;
}

export interface Cluster {
  self: string | null;
  nodes: ClusterNode[];
  lost: LostNode[];
  tenants: Placement[];
  /** Null for a server on its own. */
  database: { synchronousStandby: boolean } | null;
}
