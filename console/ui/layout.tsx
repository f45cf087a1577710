import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { href } from "../lib/place.ts";

export interface Parent {
  children?: ComponentChildren;
}

interface HeadingProps extends Parent {
  title: string;
  /** The list that this is an item of. */
  within?: "Topics" | "Groups";
  beside?: ComponentChildren;
}

/** Its children are the page's actions. */
export function Heading({ title, within, beside, children }: HeadingProps): VNode {
  useEffect(() => void (document.title = `${title} · Tailrace`), [title]);
  return (
    <header class="heading">
      <div class="heading-title">
        {within && (
          <a class="crumb" href={href([within.toLowerCase()])}>
            {within}
          </a>
        )}
        <h1>{title}</h1>
        {beside}
      </div>
      <div class="row">{children}</div>
    </header>
  );
}

export function Section({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }): VNode {
  return (
    <section class="section" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Figures({ children }: Parent): VNode {
  return <dl class="figures card">{children}</dl>;
}

export function Figure({ label, note, children }: Parent & { label: string; note?: ComponentChildren }): VNode {
  return (
    <div>
      <dt>{label}</dt>
      <dd class="figure">{children}</dd>
      {note && <dd class="note">{note}</dd>}
    </div>
  );
}

export type Tone = "good" | "warning" | "critical" | "neutral";

export function Badge({ tone = "neutral", children }: Parent & { tone?: Tone }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** Quieter than a badge, for a column in which every row has a state. */
export function Status({ tone, children }: Parent & { tone: Tone }): VNode {
  return <span class={`status ${tone}`}>{children}</span>;
}

export function Empty({ title, children }: Parent & { title: string }): VNode {
  return (
    <div class="empty card">
      <p class="empty-title">{title}</p>
      {children}
    </div>
  );
}

export function Meter({ share, tone, label }: { share: number; tone: Tone; label: string }): VNode {
  const percent = Math.round(Math.min(1, share) * 100);
  return (
    <span class={`meter ${tone}`} role="meter" aria-label={label} aria-valuenow={percent}>
      <span style={{ width: `${percent}%` }} />
    </span>
  );
}
