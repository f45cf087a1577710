import type { VNode } from "preact";
import type { Concern } from "../../../src/http/api/types.ts";
import { amend, href, usePlace } from "../../lib/place.ts";
import { Icon } from "../../ui/icon.tsx";
import { Section } from "../../ui/layout.tsx";

const FOREMOST = 4;

export function Concerns({ concerns }: { concerns: readonly Concern[] }): VNode {
  const showsAll = usePlace().query.concerns === "all";
  const more = concerns.length > FOREMOST && (
    <button type="button" class="link" onClick={() => amend({ concerns: showsAll ? undefined : "all" })}>
      {showsAll ? "Show fewer" : `Show all ${concerns.length}`}
    </button>
  );
  return (
    <Section title="Needs attention" aside={more}>
      <ul class="concerns card">
        {concerns.slice(0, showsAll ? undefined : FOREMOST).map(({ severity, message, subject }, at) => (
          <li key={at} class={severity}>
            <span role="img" aria-label={severity}>
              <Icon name="alert" />
            </span>
            <p>{message}</p>
            {subject && subject.kind !== "broker" && (
              <a
                href={href(subject.kind === "transaction" ? ["transactions"] : [`${subject.kind}s`, subject.name])}
                aria-label={`Open ${subject.name}`}
              >
                Open
              </a>
            )}
          </li>
        ))}
      </ul>
    </Section>
  );
}
