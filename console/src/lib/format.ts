/** Numbers, sizes and times, as people read and type them. */

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const number = (value: number) => whole.format(value);
export const compact = (value: number) => short.format(value);

export const plural = (count: number, noun: string) =>
  `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** From the greatest to the least. */
type Units = [name: string, size: number][];

const TIME: Units = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
  ["s", 1000],
  ["ms", 1],
];
const BYTES: Units = [
  ["GiB", 2 ** 30],
  ["MiB", 2 ** 20],
  ["KiB", 2 ** 10],
  ["B", 1],
];

export function size(bytes: number): string {
  const [name, unit] = BYTES.find(([, each]) => bytes >= each) ?? ["B", 1];
  return `${number(Math.round((bytes / unit) * 10) / 10)} ${name}`;
}

/** Its two greatest units: "2h 5m". */
export function duration(ms: number): string {
  const first = TIME.findIndex(([, unit]) => ms >= unit);
  const [[name, unit] = ["s", 1], [nextName, next] = ["", Infinity]] =
    first < 0 ? [] : TIME.slice(first);
  if (nextName === "ms") return `${Math.floor(ms / 100) / 10}s`;
  const rest = Math.floor((ms % unit) / next);
  return `${number(Math.floor(ms / unit))}${name}${rest ? ` ${rest}${nextName}` : ""}`;
}

export interface Measure {
  /** Exactly, so that parse gives it back. */
  show: (value: number) => string;
  parse: (text: string) => number;
}

function measure(units: Units, example: string): Measure {
  const sizeOf = (name = "") =>
    units.find(([each]) => each.toLowerCase() === name.toLowerCase())?.[1] ?? NaN;
  return {
    show(value) {
      const fit = units.find(([, unit]) => value >= unit && value % unit === 0);
      return fit ? `${value / fit[1]}${fit[0]}` : "0";
    },
    parse(text) {
      const terms = text.replace(/\s/g, "");
      if (terms === "0") return 0;
      let sum = 0;
      const rest = terms.replace(/(\d+(?:\.\d+)?)([a-z]+)/gi, (_, count: string, name: string) => {
        sum += Number(count) * sizeOf(name);
        return "";
      });
      if (!terms || rest || Number.isNaN(sum)) throw new Error(`write it like ${example}`);
      return Math.round(sum);
    },
  };
}

export const DURATION = measure(TIME, "500ms, 90s, 5m, 2h or 7d");
export const SIZE = measure(BYTES, "512B, 64KiB or 16MiB");

let skewMs = 0;

/** Ages go by the server's clock, which its Date header gives to a second or so. */
export function setServerTime(ms: number) {
  const difference = ms - Date.now();
  if (!Number.isNaN(difference)) skewMs = Math.abs(difference) > 5000 ? difference : 0;
}

export const now = () => Date.now() + skewMs;

export const wholeSeconds = (ms: number) => Math.max(0, Math.floor(ms / 1000) * 1000);

export const age = (since: number) => duration(wholeSeconds(now() - since));

export function relative(at: number): string {
  const distance = wholeSeconds(Math.abs(now() - at));
  if (distance === 0) return "just now";
  return at < now() ? `${duration(distance)} ago` : `in ${duration(distance)}`;
}

/** In local time: "2027-01-04 06:02:56". */
export function dateTime(at: number): string {
  const local = new Date(at - new Date(at).getTimezoneOffset() * 60_000);
  return Number.isNaN(local.getTime())
    ? String(at)
    : local.toISOString().slice(0, -5).replace("T", " ");
}
