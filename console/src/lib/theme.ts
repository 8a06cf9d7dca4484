import { Cell } from "./cell";

const KEY = "holdfast.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

const wanted = () => localStorage.getItem(KEY) ?? (system.matches ? "dark" : "light");

export const theme = new Cell(wanted());

function apply() {
  document.documentElement.dataset.theme = wanted();
  theme.set(wanted());
}

/** A switch back to what the system has follows the system again. */
export function switchTheme() {
  const next = theme.value === "dark" ? "light" : "dark";
  if ((next === "dark") === system.matches) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  apply();
}

system.addEventListener("change", apply);
apply();
