// Starts and stops an embedded broker or cluster several times, as a test suite would, and prints how long each step took.
import { Client } from "tailrace/client";

const { starter, dataDir, storedRecords, rounds } = JSON.parse(process.argv[2]);

async function timed(work) {
  const startMs = performance.now();
  return [await work(), performance.now() - startMs];
}

/** Every partition serves, and has the records that were stored in it. */
async function checkStored({ admin }) {
  const [{ partitions }] = await admin.describeTopics(["stored"]);
  const count = (await admin.listOffsets(partitions, "latest")).reduce((sum, { offset }) => sum + offset, 0);
  if (count !== storedRecords) throw new Error(`${count} of ${storedRecords} records are there.`);
}

/** A record is sent to a new topic, and a new group reads it. */
async function roundTrip(client, name) {
  await client.producer().send({ topic: name, value: name });
  for await (const { value } of client.consumer({ group: name, topics: [name] })) {
    if (String(value) === name) return;
    throw new Error("The record came back changed.");
  }
}

const results = [];
for (let round = 0; round < rounds; round++) {
  const [[running, client], startMs] = await timed(async () => {
    const started = await (await import("tailrace"))[starter]({ dataDir });
    const connected = new Client({ bootstrap: started.bootstrap });
    if (storedRecords > 0) await checkStored(connected);
    return [started, connected];
  });
  const [, roundTripMs] = await timed(() => roundTrip(client, `round-${round}`));
  await client.close();
  const [, stopMs] = await timed(() => running.stop());
  results.push({ startMs, roundTripMs, stopMs });
}
console.log(JSON.stringify(results));
