import { pacer } from "../base/clock.ts";
import { alterScramUsers, MAX_SCRAM_CHANGES, scramRecordOf } from "../metadata/scram-changes.ts";
import type { ScramRecord } from "../metadata/scram-users.ts";
import type { RequestOf, ResponseOf } from "../protocol/api.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { AlterUserScramCredentials } from "../protocol/messages/alter-user-scram-credentials.ts";
import { serve } from "./handler.ts";
import { onCluster } from "./permission.ts";

type Alter = typeof AlterUserScramCredentials;

const TOO_MANY = new Refusal(Errors.POLICY_VIOLATION, `A request may make ${MAX_SCRAM_CHANGES} changes at most.`);

export const alterUserScramCredentials = serve(
  AlterUserScramCredentials,
  onCluster("alter", refuseAll),
  async (request, { host, metadata }) => {
    if (request.deletions.length + request.upsertions.length > MAX_SCRAM_CHANGES) return refuseAll(TOO_MANY, request);
    const pace = pacer(host.clock);
    const asked: [string, ScramRecord | Refusal][] = [];
    for (const change of [...request.deletions, ...request.upsertions]) {
      asked.push([change.name, scramRecordOf(change)]);
      await pace();
    }
    const outcomes = await metadata.tryChange((image) => alterScramUsers(image, asked));
    if (outcomes instanceof Refusal) return refuseAll(outcomes, request);
    return { results: [...outcomes].map(([user, it]) => resultOf(user, it instanceof Refusal ? it : undefined)) };
  },
);

function refuseAll(refusal: Refusal, { deletions, upsertions }: RequestOf<Alter>): ResponseOf<Alter> {
  const users = new Set([...deletions, ...upsertions].map(({ name }) => name));
  return { results: [...users].map((user) => resultOf(user, refusal)) };
}

function resultOf(user: string, refusal: Refusal | undefined): ResponseOf<Alter>["results"][number] {
  return { user, error: refusal?.error, errorMessage: refusal?.errorMessage };
}
