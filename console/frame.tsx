import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { ClusterSummary, Session } from "../src/http/api/types.ts";
import { awaySinceMs, call, session as sessionStore } from "./lib/api.ts";
import { ClusterContext } from "./lib/cluster.ts";
import { plural, timeOfDay } from "./lib/format.ts";
import { href, usePlace } from "./lib/place.ts";
import { POLL_MS, usePoll } from "./lib/poll.ts";
import { useStore } from "./lib/store.ts";
import { switchTheme, theme } from "./lib/theme.ts";
import { useAction } from "./ui/form.tsx";
import { IconButton } from "./ui/icon.tsx";
import { type Parent, Status } from "./ui/layout.tsx";
import { Failed, Notice } from "./ui/notice.tsx";

const LISTS = [
  ["Overview", undefined],
  ["Topics", "topics"],
  ["Groups", "groups"],
  ["Transactions", "transactions"],
] as const;

/** What is around every page. */
export function Frame({ session, children }: Parent & { session: Session }): VNode {
  const [list, name] = usePlace().path;
  const isOverview = list === undefined;
  const cluster = usePoll(
    (signal) => call("GET /api/cluster", {}, signal),
    [isOverview],
    isOverview ? 2000 : 2 * POLL_MS,
  );
  const awayMs = useStore(awaySinceMs);
  const isDark = useStore(theme) === "dark";
  const logout = useAction(async () => {
    await call("DELETE /api/session", {});
    sessionStore.set("logged-out");
  });

  // A new page takes the focus, as it would if the browser had loaded it.
  const main = useRef<HTMLElement>(null);
  const isFirstPage = useRef(true);
  useEffect(() => {
    if (!isFirstPage.current && !main.current!.contains(document.activeElement)) main.current!.focus();
    isFirstPage.current = false;
    scrollTo(0, 0);
  }, [list, name]);

  return (
    <ClusterContext.Provider value={cluster}>
      <button type="button" class="skip" onClick={() => main.current!.focus()}>
        Skip to the content
      </button>
      <header class="bar">
        <div class="bar-content">
          <a class="brand" href="#/">
            <img src="assets/icon.svg" alt="" />
            Tailrace
          </a>
          <nav class="tabs" aria-label="Main">
            {LISTS.map(([title, to]) => (
              <a key={title} href={href(to ? [to] : [])} aria-current={to === list ? "page" : undefined}>
                {title}
              </a>
            ))}
          </nav>
          <div class="row bar-end">
            {awayMs === null && !cluster.error && cluster.data && <Health cluster={cluster.data} />}
            {session.login === "required" && <span class="principal clipped wide-only">{session.principal}</span>}
            {session.canLogOut && (
              <button type="button" class="quiet" onClick={logout.submit}>
                Log out
              </button>
            )}
            <IconButton
              icon={isDark ? "sun" : "moon"}
              label={isDark ? "Light theme" : "Dark theme"}
              onClick={switchTheme}
            />
          </div>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {awayMs !== null && (
          <Notice tone="warning">
            <strong>This broker has not answered since {timeOfDay(awayMs)}.</strong> The page shows what it last knew,
            and goes on when the broker is back. Any other broker's console shows the same cluster.
          </Notice>
        )}
        {logout.error && <Failed error={logout.error} />}
        {children}
      </main>
    </ClusterContext.Provider>
  );
}

function Health({ cluster: { concerns } }: { cluster: ClusterSummary }): VNode {
  return (
    <a class="health" href="#/">
      <Status tone={concerns[0]?.severity ?? "good"}>
        {concerns.length === 0 ? "Healthy" : plural(concerns.length, "concern")}
      </Status>
    </a>
  );
}
