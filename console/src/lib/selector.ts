/** Writing selectors, in which a user's text stays text. */

const quoted = (text: string) => `'${text.replaceAll("'", "''")}'`;

export const equals = (name: string, text?: string) => text && `${name} = ${quoted(text)}`;

export function allOf(...terms: (string | undefined)[]): string | undefined {
  const given = terms.filter((term) => term?.trim());
  return given.length > 1 ? given.map((term = "") => `(${term})`).join(" AND ") : given[0];
}

/** The selector that a search stands for, or undefined if it is just words. */
export function asSelector(search: string): string | undefined {
  const [, name, value] = /^([\w$.-]+)\s*=\s*([^\s'"=]+)$/.exec(search) ?? [];
  if (name && value) {
    // Someone who types orderId=4711 does not know whether the sender made that a string.
    const field = /^[a-z_$][\w$]*$/i.test(name) ? name : `"${name}"`;
    const isLiteral = /^(-?(0|[1-9]\d{0,17})(\.\d+)?|true|false)$/.test(value);
    return `${field} IN (${quoted(value)})${isLiteral ? ` OR ${field} = ${value}` : ""}`;
  }
  const condition =
    /^[\s(]*(NOT\s+)?("[^"]+"|[\w$]+)(\s*[<>!]?[=<>]\s*\S|\s+(LIKE|IN|IS|NOT|BETWEEN)\b)/;
  return condition.test(search) && !/^\w+=+$/.test(search) ? search : undefined;
}
