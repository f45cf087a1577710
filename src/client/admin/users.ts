import { Errors } from "../../protocol/errors.ts";
import { AlterUserScramCredentials } from "../../protocol/messages/alter-user-scram-credentials.ts";
import { DescribeUserScramCredentials } from "../../protocol/messages/describe-user-scram-credentials.ts";
import type { Written } from "../../protocol/schema.ts";
import {
  MAX_ITERATIONS,
  MIN_ITERATIONS,
  SCRAM_MECHANISMS,
  scramCode,
  type ScramMechanism,
} from "../../security/sasl/mechanisms.ts";
import { SALT_BYTES, saltPassword } from "../../security/sasl/scram.ts";
import type { Cluster } from "../cluster.ts";
import { check, invalidArgument } from "../errors.ts";
import { choiceOption, integerOption } from "../settings.ts";
import { askEach, type CallOptions, demand } from "./asking.ts";

export interface UserDescription {
  readonly name: string;
  readonly credentials: readonly { readonly mechanism: ScramMechanism; readonly iterations: number }[];
}

export interface UserOptions extends CallOptions {
  /** By default, both. */
  readonly mechanism?: ScramMechanism;
}

export interface PasswordOptions extends UserOptions {
  /** From 4,096, the default, to 16,384. */
  readonly iterations?: number;
}

type Changes = Written<typeof AlterUserScramCredentials.request.shape>;

export async function describeUsers(
  cluster: Cluster,
  names: readonly string[] | undefined,
  options: CallOptions,
): Promise<UserDescription[]> {
  if (names?.length === 0) return [];
  const users = names ? [...new Set(names)].map((name) => ({ name })) : null;
  const response = await cluster.retry(() => cluster.call("any", DescribeUserScramCredentials, { users }), options);
  demand(response, "The users cannot be described");
  const described = response.results.map(({ user: name, error, errorMessage, credentialInfos }) => {
    check(error, `User ${name} cannot be described`, errorMessage);
    const credentials = SCRAM_MECHANISMS.flatMap((mechanism) =>
      credentialInfos.flatMap((it) =>
        it.mechanism === scramCode(mechanism) ? { mechanism, iterations: it.iterations } : [],
      ),
    );
    return { name, credentials };
  });
  return described.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Only a key that is derived from the password is sent. */
export async function setPassword(
  cluster: Cluster,
  name: string,
  password: string,
  options: PasswordOptions,
): Promise<void> {
  if (typeof password !== "string" || password === "") throw invalidArgument("A password must not be empty.");
  const iterations = integerOption("iterations", options.iterations, MIN_ITERATIONS, MIN_ITERATIONS, MAX_ITERATIONS);
  for (const mechanism of mechanismsOf(options)) {
    const salt = cluster.host.randomBytes(SALT_BYTES);
    const saltedPassword = await saltPassword(mechanism, password, salt, iterations);
    const upsertions = [{ name, mechanism: scramCode(mechanism), iterations, salt, saltedPassword }];
    await alter(
      cluster,
      name,
      { deletions: [], upsertions },
      `The ${mechanism} password of ${name} was not set`,
      options,
    );
  }
}

export async function deleteUser(cluster: Cluster, name: string, options: UserOptions): Promise<void> {
  const failed = `User ${name} was not deleted`;
  let isFound = false;
  for (const mechanism of mechanismsOf(options)) {
    const deletions = [{ name, mechanism: scramCode(mechanism) }];
    if (await alter(cluster, name, { deletions, upsertions: [] }, failed, options)) isFound = true;
  }
  if (!isFound) check(Errors.RESOURCE_NOT_FOUND, failed, `there is no such ${options.mechanism ?? "SCRAM"} user`);
}

function mechanismsOf({ mechanism }: UserOptions): readonly ScramMechanism[] {
  return mechanism === undefined
    ? SCRAM_MECHANISMS
    : [choiceOption("mechanism", mechanism, mechanism, SCRAM_MECHANISMS)];
}

/** A request may change a user only once. Returns false if there was nothing to delete. */
async function alter(
  cluster: Cluster,
  name: string,
  changes: Changes,
  failed: string,
  options: CallOptions,
): Promise<boolean> {
  const [isFound] = await askEach(cluster, [name], options, {
    keyOf: String,
    async ask(target) {
      const { results } = await cluster.call(target, AlterUserScramCredentials, changes);
      return results.map((result) => [result.user, result] as const);
    },
    read(answer) {
      if (answer.error !== Errors.RESOURCE_NOT_FOUND) demand(answer, failed);
      return answer.error === Errors.NONE;
    },
  });
  return isFound!;
}
