import type { ComponentChildren, VNode } from "preact";
import type { ApiError } from "../lib/api.ts";
import type { Polled } from "../lib/poll.ts";
import { Icon, type IconName } from "./icon.tsx";
import { Empty, type Parent, type Tone } from "./layout.tsx";

export function Notice({ tone, icon = "alert", children }: Parent & { tone: Tone; icon?: IconName }): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === "critical" ? "alert" : "status"}>
      <Icon name={icon} />
      <div>{children}</div>
    </div>
  );
}

/** Why an action failed. */
export function Failed({ error }: { error: ApiError }): VNode {
  return (
    <Notice tone="critical" icon={error.status === 403 ? "lock" : "alert"}>
      {error.status === 403 && <strong>Not allowed. </strong>}
      {error.message}
      {error.status === 0 && " The request may have taken effect all the same."}
    </Notice>
  );
}

/** Shows an answer with what it says is missing from it, or else that it is awaited, or why there is none. */
export function Loaded<T>({ from, children }: { from: Polled<T>; children: (data: T) => ComponentChildren }): VNode {
  const { data, error } = from;
  if (data !== undefined) {
    // The frame speaks for a broker that does not answer at all.
    const isStale = error !== undefined && error.status !== 0;
    const missing = (data as { missing?: string | null } | null)?.missing;
    return (
      <>
        {isStale && <Notice tone="warning">This may be out of date. {error.message}</Notice>}
        {missing && <Notice tone="neutral">{missing}</Notice>}
        {children(data)}
      </>
    );
  }
  if (error === undefined) return <div class="loading" role="status" aria-label="Loading" />;
  const titles: Record<number, string> = { 403: "Not allowed", 404: "Not found" };
  return (
    <Empty title={titles[error.status] ?? (error.isPassing ? "Not available yet" : "This cannot be shown")}>
      <p>{error.message}</p>
      {error.isPassing && <p>The page keeps trying.</p>}
    </Empty>
  );
}
