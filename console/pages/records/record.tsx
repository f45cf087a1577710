import type { VNode } from "preact";
import type { Position, ShownRecord } from "../../../src/http/api/types.ts";
import { ApiError, call } from "../../lib/api.ts";
import { bytesOf, hex, readableText } from "../../lib/bytes.ts";
import { dateTime, grouped, plural } from "../../lib/format.ts";
import { usePoll } from "../../lib/poll.ts";
import { type Closable, Dialog } from "../../ui/dialog.tsx";
import { Section } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/notice.tsx";
import { Payload } from "./payload.tsx";

async function readWhole({ topic, partition, offset }: Position, signal: AbortSignal): Promise<ShownRecord> {
  const body = { partition, from: { offset }, limit: 1, whole: true };
  const { records, unavailable } = await call("POST /api/topics/:topic/read", { topic, body }, signal);
  if (unavailable.length > 0) throw new ApiError(503, "Its partition cannot be read just now.");
  if (records[0]?.offset === offset) return records[0];
  throw new ApiError(404, "No committed record has this offset. Retention or compaction may have removed it.");
}

/** It reads the record itself, so that a link to it needs no list around it. */
export function RecordDrawer({ position, onClose }: Closable & { position: Position }): VNode {
  const { topic, partition, offset } = position;
  const polled = usePoll((signal) => readWhole(position, signal), [], null);
  const fileName = `${topic}-${partition}-${offset}`;
  return (
    <Dialog title={`Offset ${grouped(offset)} of partition ${partition}`} shape="drawer" onClose={onClose}>
      <Loaded from={polled}>
        {({ timestampMs, key, value, headers, omittedHeaders }) => (
          <>
            <p class="muted">
              {dateTime(timestampMs)} local time · {timestampMs}
            </p>
            <Payload title="Key" bytes={key} fileName={`${fileName}.key`} />
            <Payload title="Value" bytes={value} fileName={`${fileName}.value`} />
            {headers.length > 0 && <Headers headers={headers} />}
            {omittedHeaders !== undefined && (
              <Section title="Headers">
                <p class="muted">
                  It has {plural(omittedHeaders, "header")}, with more in them than the console can show.
                </p>
              </Section>
            )}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function Headers({ headers }: Pick<ShownRecord, "headers">): VNode {
  return (
    <Section title="Headers">
      <dl class="headers payload">
        {headers.map(({ name, value }, at) => (
          <div key={at}>
            <dt>{name}</dt>
            <dd>
              {value === null ? (
                <em class="muted">null</em>
              ) : (
                (readableText(value) ?? (
                  <>
                    <span class="badge neutral">hex</span>
                    {hex(bytesOf(value))}
                  </>
                ))
              )}
            </dd>
          </div>
        ))}
      </dl>
    </Section>
  );
}
