import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { call, session } from "../lib/api.ts";
import { Field, useAction } from "../ui/form.tsx";
import { Notice } from "../ui/notice.tsx";

/** It leaves the URL alone, so that a shared link opens after the login. */
export function LoginPage(): VNode {
  const [isByToken, setByToken] = useState(false);
  const [user, setUser] = useState("");
  const [secret, setSecret] = useState("");
  const form = useRef<HTMLFormElement>(null);
  const { isBusy, error, submit } = useAction(async () => {
    await call("POST /api/session", { body: isByToken ? { token: secret.trim() } : { user, password: secret } });
    session.set(await call("GET /api/session", {}));
  });
  useEffect(() => {
    document.title = "Log in · Tailrace";
    form.current!.querySelector("input")!.focus();
  }, [isByToken]);
  const switchMeans = (): void => {
    setByToken(!isByToken);
    setSecret("");
  };
  return (
    <main class="login">
      <form ref={form} class="card stack" onSubmit={submit}>
        <img src="assets/icon.svg" alt="" />
        <div>
          <h1>Log in to Tailrace</h1>
          <p class="muted">Use the credentials that your Kafka clients use.</p>
        </div>
        {!isByToken && <Field label="User" required autocomplete="username" value={user} onValue={setUser} />}
        <Field
          label={isByToken ? "Token" : "Password"}
          type="password"
          required
          autocomplete={isByToken ? "off" : "current-password"}
          value={secret}
          onValue={setSecret}
        />
        {error && <Notice tone="critical">{error.message}</Notice>}
        <button class="primary" aria-busy={isBusy}>
          Log in
        </button>
        <button type="button" class="link" onClick={switchMeans}>
          {isByToken ? "Use a password" : "Use an OAuth token"}
        </button>
      </form>
    </main>
  );
}
