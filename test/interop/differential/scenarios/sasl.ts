// These listeners have no SASL. test/client/rig/sasl-exchanges.ts plays logins against both brokers.
import { AlterUserScramCredentials } from "../../../../src/protocol/messages/alter-user-scram-credentials.ts";
import { DescribeUserScramCredentials } from "../../../../src/protocol/messages/describe-user-scram-credentials.ts";
import { SaslAuthenticate } from "../../../../src/protocol/messages/sasl-authenticate.ts";
import { SaslHandshake } from "../../../../src/protocol/messages/sasl-handshake.ts";
import { scenario } from "../scenario.ts";

const credential = (name: string, more = {}) => ({
  name,
  mechanism: 1,
  iterations: 4096,
  salt: Buffer.alloc(16, 1),
  saltedPassword: Buffer.alloc(32, 2),
  ...more,
});
const SHA_512 = { mechanism: 2, iterations: 16_384, saltedPassword: Buffer.alloc(64, 2) };

const byUser = <T extends { user: string }>(results: T[]) => results.toSorted((a, b) => a.user.localeCompare(b.user));

export default [
  scenario(SaslHandshake, "without SASL", async (peer, v) => {
    await peer.ask("PLAIN", SaslHandshake, v, { mechanism: "PLAIN" });
  }),
  scenario(SaslAuthenticate, "without SASL", async (peer, v) => {
    await peer.ask("a token", SaslAuthenticate, v, { authBytes: Buffer.from("\0a\0b") });
  }),
  scenario(AlterUserScramCredentials, "changes", async (peer, v) => {
    const ask = (label: string, upsertions: any[], deletions: any[] = []) =>
      peer.ask(label, AlterUserScramCredentials, v, { upsertions, deletions }, ({ results }) => ({
        results: byUser(results),
      }));
    const [a, b] = [peer.newName(), peer.newName()];
    await ask("nothing", []);
    await ask("one good, one bad", [credential(a), credential(b, { iterations: 4095 })]);
    await ask("too many iterations", [credential(b, { iterations: 16_385 })]);
    await ask("no name", [credential("")], [{ name: "", mechanism: 1 }]);
    for (const mechanism of [0, 3])
      await ask(`mechanism ${mechanism}`, [credential(b, { mechanism })], [{ name: a, mechanism }]);
    await ask("both mechanisms at once", [credential(b), credential(b, SHA_512)]);
    await ask("deleted and set", [credential(a)], [{ name: a, mechanism: 1 }]);
    await ask(
      "deleting what is missing",
      [],
      [
        { name: a, mechanism: 2 },
        { name: b, mechanism: 1 },
      ],
    );
    await ask("deleting", [], [{ name: a, mechanism: 1 }]);
  }),
  scenario(DescribeUserScramCredentials, "users", async (peer, v) => {
    const [a, b, missing] = [peer.newName(), peer.newName(), peer.newName()];
    await peer.call(AlterUserScramCredentials, { deletions: [], upsertions: [credential(a, SHA_512), credential(b)] });
    await peer.call(AlterUserScramCredentials, { deletions: [], upsertions: [credential(a)] });
    await peer.settle();
    const ask = (label: string, names: string[] | null) =>
      peer.ask(
        label,
        DescribeUserScramCredentials,
        v,
        { users: names && names.map((name) => ({ name })) },
        (reply) => ({
          ...reply,
          results: byUser(reply.results.filter(({ user }) => peer.owns(user))).map((result) => ({
            ...result,
            credentialInfos: result.credentialInfos.toSorted((x, y) => x.mechanism - y.mechanism),
          })),
        }),
      );
    await ask("null", null);
    await ask("none named", []);
    await ask("named", [a, missing]);
    await ask("named twice", [a, b, b, missing, missing]);
  }),
];
