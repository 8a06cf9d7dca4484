import { useLayoutEffect, useRef } from "preact/hooks";
import { me, signIn } from "../api/session";
import { closeDialog, useTask } from "../ui/dialog";
import { Input, submitted } from "../ui/fields";
import { Failure } from "../ui/states";

export function SignIn() {
  const { busy, error, run } = useTask();
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    closeDialog();
    document.title = "Sign in · Holdfast";
    form.current?.querySelector("input")?.focus();
  }, []);
  return (
    <main class="alone">
      <form
        ref={form}
        class="card sign-in"
        onSubmit={submitted((values) =>
          run(() => signIn(values.text("user"), values.raw("password"))),
        )}
      >
        <img src="/console/icon.svg" alt="" />
        <h1>Sign in to Holdfast</h1>
        {me.value && <p class="muted">Your session has ended. Sign in to go on where you were.</p>}
        <Input
          label="User"
          name="user"
          initial={me.value?.name}
          input={{ required: true, autocomplete: "username" }}
        />
        <Input
          label="Password"
          name="password"
          input={{ required: true, type: "password", autocomplete: "current-password" }}
        />
        {error && <Failure error={error} />}
        <button class="primary" disabled={busy}>
          Sign in
        </button>
        <small>
          On a new server, the user is <code>admin</code> and the password is in the file{" "}
          <code>admin-password</code> of the data directory.
        </small>
      </form>
    </main>
  );
}
