import { render } from "preact";
import { loadMe } from "./api/session";
import { token } from "./api/token";
import { useCell } from "./lib/cell";
import { useResource } from "./lib/resource";
import { SignIn } from "./pages/SignIn";
import { Shell } from "./Shell";
import { Failure, Loading } from "./ui/states";

import "./style/base.css";
import "./style/layout.css";
import "./style/parts.css";

function SignedIn() {
  const { data, error } = useResource([], loadMe, { everyMs: 10_000, fixed: true });
  if (data) return <Shell user={data} />;
  return <main class="alone">{error ? <Failure error={error} /> : <Loading />}</main>;
}

function App() {
  const current = useCell(token);
  return current ? <SignedIn key={current} /> : <SignIn />;
}

render(<App />, document.body);
