/** JSON as text. Parsing it would round long numbers, turn 2.0 into 2 and drop repeated names. */

export interface Piece {
  text: string;
  kind?: "name" | "string" | "literal" | "comment";
}

/** Deeper levels are not indented further, or the layout would grow with the square of the depth. */
export const lineAt = (depth: number): Piece => ({
  text: `\n${"  ".repeat(Math.max(0, Math.min(depth, 40)))}`,
});

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;

const opens = (token?: string) => token === "{" || token === "[";
const closes = (token?: string) => token === "}" || token === "]";

/** Whether it is a JSON object or array. */
export function isJsonDocument(text: string): boolean {
  if (!/^\s*[[{]/.test(text)) return false;
  try {
    JSON.parse(text.replace(/^\uFEFF/, ""));
    return true;
  } catch {
    return false;
  }
}

/** Indents valid JSON, and changes nothing but its blanks. */
export function layOutJson(json: string): Piece[] {
  const tokens = json.match(TOKEN) ?? [];
  let depth = 0;
  return tokens.flatMap((text, i): Piece[] => {
    if (opens(text)) return closes(tokens[i + 1]) ? [{ text }] : [{ text }, lineAt(++depth)];
    if (closes(text)) return opens(tokens[i - 1]) ? [{ text }] : [lineAt(--depth), { text }];
    if (text === ",") return [{ text }, lineAt(depth)];
    if (text === ":") return [{ text: ": " }];
    if (!text.startsWith('"')) return [{ text, kind: "literal" }];
    return [{ text, kind: tokens[i + 1] === ":" ? "name" : "string" }];
  });
}

export const joined = (pieces: Piece[]) => pieces.map((piece) => piece.text).join("");

/** The members of a valid JSON object, each with its value as it was written. */
export function rawMembers(json: string): [name: string, value: string][] {
  const members: [string, string][] = [];
  let depth = 0;
  let name: string | undefined;
  let start = 0;
  for (const { 0: token, index } of json.matchAll(TOKEN)) {
    if (depth === 1 && (token === "," || token === "}")) {
      if (name !== undefined) members.push([name, json.slice(start, index).trim()]);
      name = undefined;
    } else if (depth === 1 && token === ":") {
      start = index + 1;
    } else if (depth === 1) {
      name ??= JSON.parse(token) as string;
    }
    depth += Number(opens(token)) - Number(closes(token));
  }
  return members;
}

export const rawMember = (json: string, name: string) =>
  rawMembers(json).find(([each]) => each === name)?.[1];

/** The inverse of rawMembers. */
export const rawObject = (members: [name: string, value: string][]) =>
  `{${members.map(([name, value]) => `${JSON.stringify(name)}:${value}`).join(",")}}`;

/** Parses what a user typed in the field called label. */
export function parseTyped(text: string, label: string): object {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    throw new Error(`${label}: this is not JSON (${(cause as Error).message})`, { cause });
  }
  if (typeof value !== "object" || value === null)
    throw new Error(`${label}: write a JSON object, such as {"name": "value"}`);
  return value;
}
