// A real S3-compatible server, SeaweedFS, on loopback and with authentication on.
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AwsClient } from "aws4fetch";
import { freePorts } from "../../src/cli/free-ports.ts";
import { Child, REPO_ROOT } from "./child.ts";

const BUCKET = "tailrace";
const KEYS = { accessKeyId: "test-key", secretAccessKey: "test/secret+0123456789" };
const START_TIMEOUT_MS = 90_000;
/** Where .ci/run puts it. Otherwise it must be on the PATH. */
const INSTALLED = join(REPO_ROOT, ".cache/seaweedfs/bin/weed");

export type S3 = Awaited<ReturnType<typeof startS3>>;

export async function startS3() {
  const folder = mkdtempSync(join(tmpdir(), "tailrace-s3-"));
  const services = ["s3", "master", "volume", "filer"];
  const ports = await freePorts(2 * services.length);
  const credentials = [{ accessKey: KEYS.accessKeyId, secretKey: KEYS.secretAccessKey }];
  const identities = [{ name: "test", credentials, actions: ["Admin", "Read", "Write", "List"] }];
  writeFileSync(join(folder, "s3.json"), JSON.stringify({ identities }));
  const flags = [
    ...services.flatMap((name, i) => [`-${name}.port=${ports[2 * i]}`, `-${name}.port.grpc=${ports[2 * i + 1]}`]),
    "-ip=127.0.0.1",
    "-ip.bind=127.0.0.1",
    "-master.telemetry=false",
    "-master.peers=none",
    "-volume.max=100",
    "-volume.minFreeSpace=100MiB",
    "-filer.localSocket=filer.sock",
    "-s3",
    "-s3.config=s3.json",
    "-s3.localSocket=s3.sock",
    "-s3.port.iceberg=0",
    `-dir=${folder}`,
  ];
  const env = { PATH: process.env.PATH, HOME: folder, TMPDIR: folder };
  const child = new Child(existsSync(INSTALLED) ? INSTALLED : "weed", ["server", ...flags], { cwd: folder, env });
  const stop = async () => {
    await child.end("SIGKILL").catch(() => {});
    rmSync(folder, { recursive: true, force: true });
    // No flag moves these.
    services.forEach((name, i) => rmSync(`/tmp/seaweedfs-${name}-grpc-${ports[2 * i + 1]}.sock`, { force: true }));
  };

  const endpoint = `http://127.0.0.1:${ports[0]}`;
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
      // After the first write it takes no other until it has been up for 15 s.
      ["PUT", "/ready", "second"],
      ["DELETE", "/ready"],
    ] as [string, string, string?][]) {
      while (!(await succeeds(...step))) {
        if (Date.now() > deadlineMs || child.process.killed)
          throw new Error(`SeaweedFS does not serve.\n${child.output}`);
        await sleep(100);
      }
    }
  };
  try {
    await Promise.race([ready(), child.exited.then((exit) => Promise.reject(child.failure(exit)))]);
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    endpoint,
    bucket: BUCKET,
    pid: child.process.pid!,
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
