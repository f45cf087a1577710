// A real etcd of one or three members, as child processes.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePorts } from "../../src/cli/free-ports.ts";
import { Child, run } from "./child.ts";

export interface EtcdOptions {
  members?: 1 | 3;
  /** Serve clients by TLS, and ask them for a certificate. It needs `openssl`. */
  tls?: boolean;
  /** Turn authentication on, with a user that may use only the keys under /tailrace/. */
  auth?: boolean;
  /** More flags for every member. */
  flags?: string[];
  /** Each member's address, by its index. 127.0.0.1 by default. */
  host?: (index: number) => string;
  /** A command that replaces itself with its further arguments, such as `ip netns exec a`. */
  launcher?: (index: number) => string[];
  /** A file from `etcdctl snapshot save` to begin with. */
  snapshot?: string;
}

export type Etcd = Awaited<ReturnType<typeof startEtcd>>;

const ENV = {
  ...process.env,
  ETCDCTL_API: "3",
  ...(process.arch === "x64" ? {} : { ETCD_UNSUPPORTED_ARCH: process.arch }),
};
const ROOT = "root:root-secret";

export async function startEtcd(options: EtcdOptions = {}) {
  const {
    members: count = 1,
    tls,
    auth,
    flags = [],
    host = () => "127.0.0.1",
    launcher = () => [],
    snapshot,
  } = options;
  const folder = mkdtempSync(join(tmpdir(), "tailrace-etcd-"));
  const file = (name: string) => join(folder, name);
  const ports = await freePorts(2 * count);
  const places = Array.from({ length: count }, (_, index) => ({
    name: `m${index}`,
    url: `${tls ? "https" : "http"}://${host(index)}:${ports[index]}`,
    peerUrl: `http://${host(index)}:${ports[count + index]}`,
  }));
  const serverTls = [
    `--cert-file=${file("server.pem")}`,
    `--key-file=${file("server.key")}`,
    `--trusted-ca-file=${file("ca.pem")}`,
    "--client-cert-auth",
  ];
  const clientTls = [`--cacert=${file("ca.pem")}`, `--cert=${file("client.pem")}`, `--key=${file("client.key")}`];
  const launch = (index: number, command: string[]) => {
    const [first, ...rest] = [...launcher(index), ...command];
    return [first!, rest] as const;
  };

  const members = places.map(({ name, url, peerUrl }, index) => {
    const identity = [
      `--name=${name}`,
      `--data-dir=${file(name)}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=${places.map((place) => `${place.name}=${place.peerUrl}`).join()}`,
    ];
    const listening = [
      `--listen-peer-urls=${peerUrl}`,
      `--listen-client-urls=${url}`,
      `--advertise-client-urls=${url}`,
    ];
    let child: Child | undefined;
    return {
      url,
      identity,
      get pid(): number {
        return child!.process.pid!;
      },
      /** Resolves once it serves, for which a majority must run. */
      async start(): Promise<void> {
        const command = ["etcd", ...identity, ...listening, "--pre-vote", ...(tls ? serverTls : []), ...flags];
        child = new Child(...launch(index, command), { env: ENV });
        await child.printed(/serving (insecure )?client (requests|traffic)/);
      },
      /** SIGKILL. */
      async kill(): Promise<void> {
        await child?.end("SIGKILL").catch(() => {});
      },
    };
  });

  /** Runs etcdctl as root, beside one member and against it, and returns its output. */
  const ctl = async (args: string[], index = 0, input?: string) => {
    const access = [
      `--endpoints=${places[index]!.url}`,
      ...(tls ? clientTls : []),
      ...(auth ? [`--user=${ROOT}`] : []),
    ];
    return (await run(...launch(index, ["etcdctl", ...access, ...args]), { env: ENV, input })).stdout;
  };
  const stop = async () => {
    await Promise.all(members.map((member) => member.kill()));
    rmSync(folder, { recursive: true, force: true });
  };

  try {
    if (tls)
      await makeCertificates(
        folder,
        places.map((_, index) => host(index)),
      );
    for (const { identity } of snapshot ? members : []) {
      await run("etcdctl", ["snapshot", "restore", snapshot!, ...identity], { env: ENV });
    }
    await Promise.all(members.map((member) => member.start()));
    for (const command of auth ? AUTH_COMMANDS : []) await ctl(command.split(" "));
  } catch (error) {
    await stop();
    throw error;
  }

  const endpoints = places.map(({ url }) => url).join();
  const config: Record<string, string> = { "etcd.endpoints": endpoints };
  if (auth) Object.assign(config, { "etcd.username": "broker", "etcd.password": "broker-secret" });
  if (tls) {
    config["etcd.ssl.ca.location"] = file("ca.pem");
    config["etcd.ssl.certificate.location"] = file("client.pem");
    config["etcd.ssl.key.location"] = file("client.key");
  }
  return {
    /** Comma-separated. */
    endpoints,
    /** The settings with which a broker reaches it. */
    config,
    members,
    ctl,
    /** The index of the member that leads, as the given one sees it. */
    async leader(askedIndex = 0): Promise<number> {
      const id = /"Leader" : (\d+)/.exec(await ctl(["endpoint", "status", "-w", "fields"], askedIndex))![1];
      const hex = BigInt(id!).toString(16);
      return Number(new RegExp(`^${hex}, started, m(\\d)`, "m").exec(await ctl(["member", "list"], askedIndex))![1]);
    },
    stop,
  };
}

const AUTH_COMMANDS = [
  `user add ${ROOT}`,
  "user grant-role root root",
  "user add broker:broker-secret",
  "role add broker",
  "role grant-permission broker --prefix readwrite /tailrace/",
  "user grant-role broker broker",
  "auth enable",
];

/** With authentication on, the gateway refuses a client's certificate that has a common name. */
async function makeCertificates(cwd: string, addresses: string[]): Promise<void> {
  const names = [...new Set(["127.0.0.1", ...addresses])].map((address) => `IP:${address}`).join();
  writeFileSync(join(cwd, "leaf.ext"), `subjectAltName=${names}\nextendedKeyUsage=serverAuth,clientAuth\n`);
  const openssl = (args: string) => run("openssl", args.split(" "), { cwd });
  const newKey = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
  await openssl(`req -x509 ${newKey} -days 2 -subj /O=authority -keyout ca.key -out ca.pem`);
  for (const name of ["server", "client"]) {
    await openssl(`req ${newKey} -subj /O=${name} -keyout ${name}.key -out ${name}.csr`);
    await openssl(
      `x509 -req -in ${name}.csr -CA ca.pem -CAkey ca.key -CAcreateserial -days 2 -extfile leaf.ext -out ${name}.pem`,
    );
  }
}
