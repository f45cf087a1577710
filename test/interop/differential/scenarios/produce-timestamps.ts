import { Produce } from "../../../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../../../src/protocol/records/build.ts";
import { errorsIn } from "../normalise.ts";
import { compareLog, createTopic, HOUR_MS, produceRequest, type Settings, STARTED_MS, T0 } from "../requests.ts";
import { scenario } from "../scenario.ts";

const TIMES = {
  "in order": [T0, T0 + 1],
  "out of order": [T0 + 5, T0 + 9, T0],
  none: [-1, -1],
  "the epoch": [0],
  "three hours old": [T0, STARTED_MS - 3 * HOUR_MS, T0, STARTED_MS - 4 * HOUR_MS],
  "half an hour ahead": [STARTED_MS + HOUR_MS / 2],
  "three hours ahead": [T0, STARTED_MS + 3 * HOUR_MS],
};

const TOPICS: Record<string, Settings> = {
  "by default": {},
  "within limits": { "message.timestamp.before.max.ms": 2 * HOUR_MS, "message.timestamp.after.max.ms": 60_000 },
  "with append time": { "message.timestamp.type": "LogAppendTime", "message.timestamp.before.max.ms": 1000 },
  "with append time and recompression": { "message.timestamp.type": "LogAppendTime", "compression.type": "lz4" },
};

export default Object.entries(TOPICS).map(([title, configs]) =>
  scenario(Produce, `timestamps ${title}`, async (peer, v) => {
    // Timestamps this far apart would roll the segment, and a fetch reads only one.
    const topic = await createTopic(peer, { configs: { ...configs, "segment.ms": 2 ** 52 } });
    for (const compression of ["none", "snappy"] as const) {
      for (const [label, times] of Object.entries(TIMES)) {
        const batch = buildBatch(
          times.map((timestampMs) => ({ timestampMs })),
          { compression },
        );
        await peer.ask(`${label}, ${compression}`, Produce, v, produceRequest(topic, batch));
      }
    }
    await compareLog(peer, "the log", topic);
    await peer.ask("negative", Produce, v, produceRequest(topic, buildBatch([{ timestampMs: -2 }])), errorsIn);
  }),
);
