// How each S3 server is launched. Both return the port of the S3 API, which may not answer yet.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePorts } from "../../src/cli/free-ports.ts";
import { Child, REPO_ROOT, run } from "./child.ts";

export interface Site {
  folder: string;
  keys: { accessKeyId: string; secretAccessKey: string };
  children: Child[];
  /** Paths to remove afterwards. */
  leftovers: string[];
}

/** Where .ci/run puts it. */
export const SEAWEED = join(REPO_ROOT, ".cache/seaweedfs/bin/weed");

export async function launchSeaweed({ folder, keys, children, leftovers }: Site): Promise<number> {
  const services = ["s3", "master", "volume", "filer"];
  const ports = await freePorts(2 * services.length);
  const credentials = [{ accessKey: keys.accessKeyId, secretKey: keys.secretAccessKey }];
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
  // No flag moves these.
  leftovers.push(...services.map((name, i) => `/tmp/seaweedfs-${name}-grpc-${ports[2 * i + 1]}.sock`));
  const env = { PATH: process.env.PATH, HOME: folder, TMPDIR: folder };
  children.push(new Child(existsSync(SEAWEED) ? SEAWEED : "weed", ["server", ...flags], { cwd: folder, env }));
  return ports[0]!;
}

/** A monitor, one disk and the gateway. There is no manager, which is the part that has telemetry. */
export async function launchCeph({ folder, keys, children }: Site): Promise<number> {
  const [port, monitorPort] = await freePorts(2);
  const settings = `[global]
    fsid = ${randomUUID()}
    mon host = v2:127.0.0.1:${monitorPort}
    public addr = 127.0.0.1
    cluster addr = 127.0.0.1
    ms bind msgr1 = false
    ms mon client mode = crc
    auth cluster required = none
    auth service required = none
    auth client required = none
    run dir = ${folder}
    crash dir = ${folder}
    log file = ${folder}/$name.log
    mon cluster log file = ${folder}/cluster.log
    mon data = ${folder}/mon
    mon data avail crit = 0
    paxos propose interval = 0.05
    osd data = ${folder}/osd
    osd objectstore = bluestore
    bluestore block size = ${32 * 2 ** 30}
    osd crush chooseleaf type = 0
    osd pool default size = 1
    osd pool default pg num = 1
    osd pool default pgp num = 1
    rgw data = ${folder}
    rgw frontends = beast endpoint=127.0.0.1:${port}
    rgw thread pool size = 32
    rgw enable gc threads = false
    rgw enable lc threads = false
  `;
  writeFileSync(join(folder, "ceph.conf"), settings.replace(/^ +/gm, ""));
  const options = { cwd: folder, env: { PATH: process.env.PATH, CEPH_CONF: join(folder, "ceph.conf") } };
  const split = (line: string) => [line.split(" ")[0]!, line.split(" ").slice(1), options] as const;
  const step = (line: string) => run(...split(line));
  const daemon = (line: string) => children.push(new Child(...split(`${line} -f`)));
  const diskId = randomUUID();
  mkdirSync(join(folder, "osd"));
  await step(`ceph-mon -i a --mkfs --public-addr v2:127.0.0.1:${monitorPort}`);
  daemon(`ceph-mon -i a --public-addr v2:127.0.0.1:${monitorPort}`);
  await step(`ceph osd new ${diskId}`);
  await step(`ceph-osd -i 0 --mkfs --osd-uuid ${diskId}`);
  daemon("ceph-osd -i 0");
  await step(
    `radosgw-admin user create --uid test --display-name test --access-key ${keys.accessKeyId} --secret ${keys.secretAccessKey}`,
  );
  daemon("radosgw");
  return port!;
}
