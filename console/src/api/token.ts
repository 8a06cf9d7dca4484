/** The bearer token. It is kept for as long as its tab, and never in lasting storage. */
import { Cell } from "../lib/cell";

const KEY = "holdfast.token";
const tabs = new BroadcastChannel(KEY);

export const token = new Cell(sessionStorage.getItem(KEY));

token.watch(() => {
  if (token.value) sessionStorage.setItem(KEY, token.value);
  else sessionStorage.removeItem(KEY);
});

type Word = { kind: "wanted" } | { kind: "given"; token: string } | { kind: "forgotten" };

const tell = (word: Word) => tabs.postMessage(word);

// A link opened in a new tab borrows the token of a tab that is signed in.
tabs.onmessage = ({ data: word }: MessageEvent<Word>) => {
  if (word.kind === "wanted" && token.value) tell({ kind: "given", token: token.value });
  else if (word.kind === "given" && !token.value) token.set(word.token);
  else if (word.kind === "forgotten") token.set(null);
};
if (!token.value) tell({ kind: "wanted" });

/** In every tab, or another would hand it back. */
export function forgetToken() {
  tell({ kind: "forgotten" });
  token.set(null);
}
