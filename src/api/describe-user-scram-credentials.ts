import type { ResponseOf } from "../protocol/api.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { DescribeUserScramCredentials } from "../protocol/messages/describe-user-scram-credentials.ts";
import { scramCode } from "../security/sasl/mechanisms.ts";
import { serve } from "./handler.ts";
import { onCluster } from "./permission.ts";

type Result = ResponseOf<typeof DescribeUserScramCredentials>["results"][number];

const TWICE = new Refusal(Errors.DUPLICATE_RESOURCE, "The request names this user more than once.");
const NOT_FOUND = new Refusal(Errors.RESOURCE_NOT_FOUND, "There is no such user.");

export const describeUserScramCredentials = serve(
  DescribeUserScramCredentials,
  onCluster("describe", (refusal, { users }) => ({
    error: refusal.error,
    errorMessage: refusal.errorMessage,
    results: (users ?? []).map(() => refusedResult("", refusal)),
  })),
  ({ users }, { metadata }) => {
    const { scramUsers } = metadata.image;
    const isRepeated = new Map<string, boolean>();
    for (const name of users?.length ? users.map((user) => user.name) : scramUsers.names()) {
      isRepeated.set(name, isRepeated.has(name));
    }
    const results = [...isRepeated].map(([user, isTwice]): Result => {
      const credentials = scramUsers.of(user);
      if (isTwice || credentials === undefined) return refusedResult(user, isTwice ? TWICE : NOT_FOUND);
      const infos = [...credentials].map(([mechanism, { iterations }]) => ({
        mechanism: scramCode(mechanism),
        iterations,
      }));
      return { user, credentialInfos: infos.sort((a, b) => a.mechanism - b.mechanism) };
    });
    return { results };
  },
);

function refusedResult(user: string, { error, errorMessage }: Refusal): Result {
  return { user, error, errorMessage, credentialInfos: [] };
}
