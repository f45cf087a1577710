import type { Host } from "../base/host.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import type { ScramRecord } from "../metadata/scram-users.ts";
import type { Authenticator } from "../security/sasl/identity.ts";
import { SaslServer } from "../security/sasl/sasl-server.ts";
import { credentialOf, SALT_BYTES, saltPassword } from "../security/sasl/scram.ts";
import type { Server } from "../transport/server.ts";

const SECRET_BYTES = 32;

interface World {
  readonly host: Host;
  readonly config: LiveConfig;
  readonly metadata: ClusterMetadata;
}

/** Must come before the server listens. Throws `StartError`. */
export async function guardListeners({ host, config, metadata }: World, server: Server): Promise<Authenticator> {
  const sasl = await SaslServer.open(host, config.sasl!.listeners, {
    find: (user, mechanism) => metadata.image.scramUsers.of(user)?.get(mechanism),
    secret: () => metadata.image.scramUsers.secret,
  });
  server.openGate = sasl.openGate;
  return sasl;
}

/** Stores what SCRAM needs before the first login. */
export async function prepareScram(world: World): Promise<void> {
  const { host, config, metadata } = world;
  await createInitialUsers(world);
  if (!config.sasl!.listeners.some(({ mechanisms }) => mechanisms.some(({ name }) => name.startsWith("SCRAM")))) return;
  const { count, secret } = metadata.image.scramUsers;
  if (count === 0) host.logger.warn("There is no SCRAM user yet; sasl.scram.initial.users creates the first.");
  if (secret.length > 0) return;
  const record = { type: "scram-secret", secret: host.randomBytes(SECRET_BYTES) } as const;
  await metadata.change(({ scramUsers }) => ({
    records: scramUsers.secret.length === 0 ? [record] : [],
    result: undefined,
  }));
}

/** Only while the cluster has no user at all, so that a restart undoes no change of password and no removal. */
async function createInitialUsers({ host, config, metadata }: World): Promise<void> {
  const { initialUsers } = config.sasl!;
  if (metadata.image.scramUsers.count > 0 || initialUsers.length === 0) return;
  const records: ScramRecord[] = [];
  for (const { mechanism, name: user, password, iterations } of initialUsers) {
    const salt = host.randomBytes(SALT_BYTES);
    const saltedPassword = await saltPassword(mechanism, password, salt, iterations);
    const credential = credentialOf(mechanism, { salt, iterations, saltedPassword });
    records.push({ type: "scram-credential", user, mechanism, credential });
  }
  const isFirst = await metadata.change(({ scramUsers: { count } }) => ({
    records: count === 0 ? records : [],
    result: count === 0,
  }));
  const names = new Set(initialUsers.map(({ name }) => name));
  if (isFirst) host.logger.info(`Created the first SCRAM users: ${[...names].join(", ")}.`);
}
