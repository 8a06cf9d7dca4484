/** The bearer token. It is kept for as long as its tab, and never in lasting storage. */
import { Cell } from "../lib/cell";

const KEY = "holdfast.token";
const tabs = new BroadcastChannel(KEY);

export const token = new Cell(sessionStorage.getItem(KEY));

token.watch(() => {
  if (token.value) sessionStorage.setItem(KEY, token.value);
  else sessionStorage.removeItem(KEY);
});

// A link opened in a new tab borrows the token of a tab that is signed in.
tabs.onmessage = ({ data }: MessageEvent<string | null>) => {
  if (data === null && token.value) tabs.postMessage(token.value);
  else if (data !== null && !token.value) token.set(data);
};
if (!token.value) tabs.postMessage(null);
