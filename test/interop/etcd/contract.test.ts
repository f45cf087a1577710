import { afterAll, beforeAll, describe } from "vitest";
import { keyValueContract } from "../../metadata/shared/contract.ts";
import { type Etcd, startEtcd } from "../../support/etcd.ts";
import { connect } from "./rig.ts";

describe.each([
  ["etcd", {}],
  ["etcd with TLS and a password", { tls: true, auth: true }],
])("%s", (_, options) => {
  let etcd: Etcd;
  beforeAll(async () => {
    etcd = await startEtcd(options);
  });
  afterAll(() => etcd.stop());
  keyValueContract(() => connect(etcd.config));
});
