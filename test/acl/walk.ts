// Sends every version of an API to a broker, as some user or as none.
import { ZERO_UUID } from "../../src/base/uuid.ts";
import type { Api } from "../../src/protocol/api.ts";
import { errorName } from "../../src/protocol/errors.ts";
import { versionsOf } from "../api/topic-requests.ts";
import { ConnectionClosedError } from "../support/wire-client.ts";
import { requestsFor } from "./requests.ts";
import type { Scene } from "./scene.ts";
import type { Site } from "./site.ts";

export const CLOSED = "connection closed";

export async function walk(site: Site, scene: Scene, api: Api, user: string | undefined, versions = versionsOf(api)) {
  const steps: { label: string; request: object; reply: any }[] = [];
  const connect = () => (user === undefined ? site.connect(site.userBootstrap) : site.as(user));
  let client = await connect();
  for (const version of versions) {
    const requests = requestsFor(scene, version)[api.name];
    if (requests === undefined) throw new Error(`Add requests for ${api.name} to test/acl/requests.ts.`);
    for (const [index, request] of requests.entries()) {
      const reply = await client.call(api, version, request as never).catch((error) => {
        if (error instanceof ConnectionClosedError) return CLOSED;
        throw error;
      });
      steps.push({ label: `v${version} #${index}`, request, reply });
      if (reply === CLOSED || user === undefined || api.name.startsWith("Sasl")) client = await connect();
    }
  }
  await site.hangUp();
  return steps;
}

const NAMES = /^(name|topic|topicName|groupId|transactionalId|key|resourceName|resourceType|user|topicId|group)$/;

/** What a reply grants and reveals: a sorted line for each error, set of operations and name, under the names above it. */
export function verdictsIn(reply: any, { topics }: Scene, path = ""): string[] {
  if (reply === CLOSED) return [CLOSED];
  if (typeof reply !== "object" || reply === null || reply instanceof Uint8Array) return [];
  const shown = (key: string, value: unknown) => {
    if (key !== "topicId") return String(value);
    return value === ZERO_UUID ? "" : `<${topics.find(({ id }) => id === value)?.name ?? "new"}>`;
  };
  const entries = Object.entries(reply);
  const names = entries.flatMap(([key, value]) => (NAMES.test(key) && value !== null ? shown(key, value) || [] : []));
  const here = [path, ...names].join(" ").trim();
  const lines = entries.flatMap(([key, value]) => {
    if (/error$/i.test(key)) return value === 0 ? [] : `${here}: ${errorName(value as number)}`;
    if (/authorizedOperations$/i.test(key)) return `${here}: operations ${value as number}`;
    return /^configs$|Features$/.test(key) ? [] : verdictsIn(value, { topics } as Scene, here);
  });
  return [...(names.length > 0 ? [here] : []), ...lines].sort();
}
