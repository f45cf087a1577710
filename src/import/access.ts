// ACLs, SCRAM credentials and quotas.
import type { LiveConfig } from "../config/live-config.ts";
import { checkAcl } from "../metadata/acl-changes.ts";
import type { MetadataRecord } from "../metadata/records.ts";
import { Refusal } from "../protocol/errors.ts";
import { entityKey } from "../protocol/quotas.ts";
import { QuotaBook } from "../security/quotas/book.ts";
import { decideQuotas } from "../security/quotas/changes.ts";
import { scramMechanismOf } from "../security/sasl/mechanisms.ts";
import type { Findings } from "./findings.ts";
import type { ClusterState } from "./kafka/cluster-state.ts";

export function accessRecords(state: ClusterState, config: LiveConfig, findings: Findings): MetadataRecord[] {
  const records: MetadataRecord[] = [];
  for (const fields of state.acls.values()) {
    const acl = checkAcl(fields);
    // Without one that denies, the rest allow more.
    if (acl instanceof Refusal)
      findings.loss(
        "ACLs that are not valid here",
        `${fields.principal} on ${fields.resourceName}: ${acl.errorMessage}`,
      );
    else records.push({ type: "acl", acl });
  }
  if (records.length > 0 && config.broker["authorizer.class.name"] === "") {
    findings.note(
      "ACLs are carried over, but every client may do everything until the broker is started with",
      "authorizer.class.name",
    );
  }

  for (const { user, mechanism: code, salt, iterations, storedKey, serverKey } of state.credentials.values()) {
    const mechanism = scramMechanismOf(code);
    if (mechanism === undefined) findings.note("Credentials for an unknown SCRAM mechanism are left out", user);
    else
      records.push({
        type: "scram-credential",
        user,
        mechanism,
        credential: { salt, iterations, storedKey, serverKey },
      });
  }
  for (const owner of new Set(state.tokens.values()))
    findings.note("The delegation tokens of these owners are left out", owner);

  const quotas = new QuotaBook();
  for (const { entity, ...op } of state.quotas.values()) {
    const decision = decideQuotas(quotas, [{ entity, ops: [op] }]);
    for (const record of decision.records) quotas.apply(record);
    if (decision.result[0] !== undefined)
      findings.note("Quotas that Tailrace does not enforce are left out", `${op.key} of ${entityKey(entity)}`);
  }
  return [...records, ...quotas.records()];
}
