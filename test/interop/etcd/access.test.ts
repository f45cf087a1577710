import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { say, wordsIn } from "../../metadata/shared/rig.ts";
import { etcdForTest, openMetadata } from "./rig.ts";

test("wrong credentials stop a start, in a sentence that has no secret", async () => {
  const { config } = await etcdForTest({ tls: true, auth: true });
  const mistakes: [Record<string, string>, RegExp][] = [
    [{ "etcd.password": "wrong-secret" }, /authentication failed/],
    [{ "etcd.username": "", "etcd.password": "" }, /user name is empty|permission denied/],
    [{ "etcd.prefix": "/theirs" }, /permission denied/],
    [{ "etcd.ssl.ca.location": "" }, /TLS with .* failed/],
    [{ "etcd.ssl.certificate.location": "", "etcd.ssl.key.location": "" }, /TLS with .* failed/],
    [{ "etcd.ssl.key.location": config["etcd.ssl.ca.location"]! }, /Cannot use the files/],
    [{ "etcd.ssl.ca.location": config["etcd.ssl.key.location"]! + ".missing" }, /ENOENT/],
  ];
  for (const [mistake, problem] of mistakes) {
    const error = await openMetadata({ ...config, ...mistake }).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: "StartError", message: expect.stringMatching(problem) });
    expect(error.message).not.toContain("secret");
  }
});

test("a token is renewed after a restart of etcd and after a change to its users", async () => {
  const etcd = await etcdForTest({ auth: true });
  const metadata = await openMetadata(etcd.config);
  await metadata.leases.hold(1, 1);
  await etcd.members[0]!.kill();
  await etcd.members[0]!.start();
  await metadata.change(say("restarted"));
  await etcd.ctl(["user", "passwd", "broker", "--interactive=false"], 0, "broker-secret\n");
  await metadata.change(say("changed"));
  await sleep(3500);
  expect([wordsIn(metadata), metadata.leases.isHeld]).toEqual([["restarted", "changed"], true]);
});

test("brokers can be given a user before authentication is turned on", async () => {
  const etcd = await etcdForTest({ auth: true });
  await etcd.ctl(["auth", "disable"]);
  const metadata = await openMetadata(etcd.config);
  await etcd.ctl(["auth", "enable"]);
  await metadata.change(say("word"));
  await vi.waitFor(() => expect(wordsIn(metadata)).toEqual(["word"]));
});
