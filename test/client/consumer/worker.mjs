// A member of a group that notes each record in a file once it has handled it, until it is killed.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, string } from "tailrace/client";

const { bootstrap, file, byBatch, options } = JSON.parse(process.argv[2]);
const consumer = new Client({ bootstrap }).consumer({ ...options, value: string });

async function handle({ partition, value }) {
  await sleep(2);
  appendFileSync(file, `${partition}:${value}\n`);
}

if (byBatch) for await (const { records } of consumer.batches()) for (const record of records) await handle(record);
else for await (const record of consumer) await handle(record);
