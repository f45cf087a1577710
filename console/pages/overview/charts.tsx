import type { VNode } from "preact";
import type { Broker } from "../../../src/http/api/types.ts";
import { call } from "../../lib/api.ts";
import { duration, rate, size } from "../../lib/format.ts";
import { amend, usePlace, wholeNumberIn } from "../../lib/place.ts";
import { usePoll } from "../../lib/poll.ts";
import { Chart, CHART_SPAN_MS } from "../../ui/chart.tsx";
import { Choice } from "../../ui/form.tsx";
import { Section } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/notice.tsx";
import { extended, type History, NO_HISTORY } from "./history.ts";

const INTERVAL_MS = 2000;

export function Charts({ brokers }: { brokers: readonly Broker[] }): VNode {
  const broker = wholeNumberIn(usePlace().query.broker);
  const polled = usePoll<History>(
    async (signal, last = NO_HISTORY) => {
      const reply = await call("GET /api/samples", { query: { broker, afterMs: last.wholeUntilMs } }, signal);
      return extended(last, reply, CHART_SPAN_MS);
    },
    [broker],
    INTERVAL_MS,
  );
  const choice = brokers.length > 1 && (
    <Choice
      label="Show"
      value={String(broker ?? "")}
      options={[["", "All brokers"], ...brokers.map(({ nodeId }) => [String(nodeId), `Broker ${nodeId}`] as const)]}
      onValue={(value) => amend({ broker: value || undefined })}
    />
  );
  return (
    <Section title="Activity" aside={choice}>
      <Loaded from={polled}>
        {({ points, missing }) =>
          (points.length > 0 || missing === null) && (
            <div class="charts">
              <Chart
                title="Throughput"
                points={points}
                series={{ In: (it) => it.bytesInPerSecond, Out: (it) => it.bytesOutPerSecond }}
                format={rate}
              />
              <Chart
                title="Produce latency"
                points={points}
                series={{ Median: (it) => it.produceMedianMs, "99th percentile": (it) => it.produceP99Ms }}
                format={duration}
              />
              <Chart title="Disk use" points={points} series={{ Logs: (it) => it.logBytes }} format={size} />
            </div>
          )
        }
      </Loaded>
    </Section>
  );
}
