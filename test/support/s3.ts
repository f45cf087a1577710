// A real S3-compatible server, on loopback and with authentication on: SeaweedFS where .ci/run has installed it, and
// otherwise Ceph. S3_SERVER=seaweedfs or ceph chooses.
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AwsClient } from "aws4fetch";
import { launchCeph, launchSeaweed, SEAWEED, type Site } from "./s3-servers.ts";

const BUCKET = "tailrace";
const KEYS = { accessKeyId: "test-key", secretAccessKey: "test/secret+0123456789" };
const START_TIMEOUT_MS = 240_000;

export type S3 = Awaited<ReturnType<typeof startS3>>;

export async function startS3() {
  const folder = mkdtempSync(join(tmpdir(), "tailrace-s3-"));
  const site: Site = { folder, keys: KEYS, children: [], leftovers: [folder] };
  const stop = async () => {
    await Promise.allSettled(site.children.map((child) => child.end("SIGKILL")));
    for (const path of site.leftovers) rmSync(path, { recursive: true, force: true });
  };
  const orStop = (error: unknown) => stop().then(() => Promise.reject(error));
  const server = process.env.S3_SERVER ?? (existsSync(SEAWEED) ? "seaweedfs" : "ceph");
  const endpoint = `http://127.0.0.1:${await (server === "ceph" ? launchCeph : launchSeaweed)(site).catch(orStop)}`;
  const client = new AwsClient({ ...KEYS, service: "s3", region: "us-east-1", retries: 0 });
  const succeeds = (method: string, path: string, body?: string) =>
    client.fetch(`${endpoint}/${BUCKET}${path}`, { method, body, signal: AbortSignal.timeout(20_000) }).then(
      (reply) => reply.text().then(() => reply.ok || reply.status === 409),
      () => false,
    );
  const ready = async () => {
    const deadlineMs = Date.now() + START_TIMEOUT_MS;
    for (const step of [
      ["PUT", ""],
      ["PUT", "/ready", "first"],
      // After the first write SeaweedFS takes no other until it has been up for 15 s.
      ["PUT", "/ready", "second"],
      ["DELETE", "/ready"],
    ] as [string, string, string?][]) {
      while (!(await succeeds(...step))) {
        if (Date.now() > deadlineMs || !existsSync(folder)) {
          throw new Error(
            `${server} does not serve.\n${site.children.map(({ output }) => output.slice(-3000)).join("\n")}`,
          );
        }
        await sleep(100);
      }
    }
  };
  const endings = site.children.map((child) => child.exited.then((exit) => Promise.reject(child.failure(exit))));
  await Promise.race([ready(), ...endings]).catch(orStop);
  return {
    endpoint,
    bucket: BUCKET,
    pid: site.children.at(-1)!.process.pid!,
    /** A value for `remote.log.storage.url`. `through` is a proxy's address. */
    url: (prefix: string, through = endpoint) => `s3://${BUCKET}/${prefix}?endpoint=${through}&region=us-east-1`,
    /** The credentials, with the user's own AWS settings shut out. */
    env: {
      AWS_ACCESS_KEY_ID: KEYS.accessKeyId,
      AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey,
      AWS_SESSION_TOKEN: "",
      AWS_PROFILE: "",
      AWS_CONFIG_FILE: join(folder, "none"),
      AWS_SHARED_CREDENTIALS_FILE: join(folder, "none"),
    },
    /** Signs requests of the test's own. */
    client,
    stop,
  };
}
