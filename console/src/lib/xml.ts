import { lineAt, type Piece } from "./json";

const TOKEN =
  /<!--.*?(?:-->|$)|<!\[CDATA\[.*?(?:\]\]>|$)|<(?:[^<>"']|"[^<"]*"|'[^<']*')*>?|[^<]+/gs;

export const looksLikeXml = (text: string) => /^\s*<[?!\p{L}_]/u.test(text);

const isTag = (token = "") => token.startsWith("<") && !token.startsWith("<![");
const closes = (token = "") => token.startsWith("</");
const opens = (token = "") => /^<[^/?!]/.test(token) && !token.endsWith("/>");

function colour(token: string): Piece[] {
  if (!isTag(token)) return [{ text: token }];
  if (/^<[?!]/.test(token)) return [{ text: token, kind: "comment" }];
  return token
    .split(/("[^"]*"|'[^']*')/)
    .map((text, i) => ({ text, kind: i % 2 ? "string" : "name" }));
}

/** Indents XML for reading. It only splits text: nothing is parsed, resolved or fetched. */
export function layOutXml(xml: string): Piece[] {
  const tokens = (xml.match(TOKEN) ?? []).filter((token) => token.trim());
  let depth = 0;
  return tokens.flatMap((token, i) => {
    const before = tokens[i - 1];
    if (closes(token)) depth--;
    const endsLeaf = closes(token) && (opens(before) || (!isTag(before) && opens(tokens[i - 2])));
    const fillsLeaf = !isTag(token) && opens(before) && closes(tokens[i + 1]);
    const start = i === 0 || endsLeaf || fillsLeaf ? [] : [lineAt(depth)];
    if (opens(token)) depth++;
    return [...start, ...colour(token)];
  });
}
