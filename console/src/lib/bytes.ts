const asCharacters = (bytes: Uint8Array) =>
  Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");

/** One character for each byte of the text in UTF-8, as headers and btoa want it. */
export const utf8Bytes = (text: string) => asCharacters(new TextEncoder().encode(text));

export const toBase64 = (bytes: Uint8Array) => btoa(asCharacters(bytes));

export const fromBase64 = (text: string) =>
  Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

/** Undefined unless the bytes are UTF-8 with no control character but tabs and line ends. */
export function readableText(bytes: Uint8Array): string | undefined {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    return /[^\P{Cc}\t\r\n]/u.test(text) ? undefined : text;
  } catch {
    return undefined;
  }
}

const hex = (value: number, digits: number) => value.toString(16).padStart(digits, "0");

export function hexDump(bytes: Uint8Array): string {
  const lines = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = [...bytes.subarray(at, at + 16)];
    const codes = row.map((byte) => hex(byte, 2)).join(" ");
    const letters = row.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "."));
    lines.push(`${hex(at, 8)}  ${codes.padEnd(47)}  ${letters.join("")}`);
  }
  return lines.join("\n");
}

export const randomHex = (bytes: number) =>
  Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => hex(byte, 2)).join("");
