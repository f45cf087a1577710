import type { VNode } from "preact";
import { Frame } from "./frame.tsx";
import { call, session } from "./lib/api.ts";
import { type Place, usePlace } from "./lib/place.ts";
import { usePoll } from "./lib/poll.ts";
import { useStore } from "./lib/store.ts";
import { GroupPage } from "./pages/groups/group.tsx";
import { GroupsPage } from "./pages/groups/groups.tsx";
import { LoginPage } from "./pages/login.tsx";
import { OverviewPage } from "./pages/overview/overview.tsx";
import { TopicPage } from "./pages/topics/topic.tsx";
import { TopicsPage } from "./pages/topics/topics.tsx";
import { TransactionsPage } from "./pages/transactions.tsx";
import { Empty, Heading } from "./ui/layout.tsx";
import { Loaded } from "./ui/notice.tsx";

export function App(): VNode {
  const current = useStore(session);
  const place = usePlace();
  if (current === undefined) return <Opening />;
  if (current === "logged-out") return <LoginPage />;
  return <Frame session={current}>{pageAt(place)}</Frame>;
}

/** Finds out whether a login is needed. */
function Opening(): VNode {
  const polled = usePoll(async (signal) => session.set(await call("GET /api/session", {}, signal)), [], null);
  return (
    <main>
      <Loaded from={polled}>{() => null}</Loaded>
    </main>
  );
}

function pageAt({ path }: Place): VNode {
  const [list, name, tab] = path;
  if (list === undefined) return <OverviewPage />;
  if (list === "topics") return name ? <TopicPage key={name} topic={name} tab={tab} /> : <TopicsPage />;
  if (list === "groups") return name === undefined ? <GroupsPage /> : <GroupPage key={name} name={name} />;
  if (list === "transactions") return <TransactionsPage />;
  return (
    <>
      <Heading title="Not found" />
      <Empty title="There is no such page">
        <a href="#/">Go to the overview</a>
      </Empty>
    </>
  );
}
