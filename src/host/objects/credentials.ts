import { readFile } from "node:fs/promises";
import { messageOf } from "../../base/errors.ts";
import { ObjectStoreError } from "../../base/object-store.ts";
import { AwsSettings } from "./aws-settings.ts";
import type { Credentials, CredentialSource, Service } from "./service.ts";

/** Keys in a file are read again this often, as another program may rotate them. */
const REREAD_MS = 60_000;
const RENEW_BEFORE_MS = 5 * 60_000;
const RETRY_RENEWAL_MS = 10_000;
const UNSUPPORTED = ["credential_process", "credential_source", "sso_session", "sso_start_url", "mfa_serial"];

/** Where credentials come from. An instance's or a container's metadata service is never among them. */
type Plan =
  | { readonly kind: "keys"; readonly keys: Credentials }
  | { readonly kind: "web-identity"; readonly role: Record<string, string>; readonly tokenFile: string }
  | { readonly kind: "role"; readonly role: Record<string, string>; readonly source: Plan };

interface Held {
  readonly credentials: Credentials;
  readonly renewAtMs: number;
  readonly expiresAtMs: number;
}

export function planOf(settings: AwsSettings): Plan {
  const { env } = settings;
  if (settings.location.profile === undefined) {
    if (env.AWS_ACCESS_KEY_ID || env.AWS_SECRET_ACCESS_KEY) {
      const keys = keysOf("the AWS variables", env.AWS_ACCESS_KEY_ID, env.AWS_SECRET_ACCESS_KEY, env.AWS_SESSION_TOKEN);
      return { kind: "keys", keys };
    }
    if (env.AWS_WEB_IDENTITY_TOKEN_FILE) {
      if (!env.AWS_ROLE_ARN) throw new Error("AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN");
      const role = { RoleArn: env.AWS_ROLE_ARN, RoleSessionName: env.AWS_ROLE_SESSION_NAME || "tailrace" };
      return { kind: "web-identity", role, tokenFile: env.AWS_WEB_IDENTITY_TOKEN_FILE };
    }
  }
  return planOfProfile(settings, settings.profileName, []);
}

function planOfProfile(settings: AwsSettings, name: string, visited: readonly string[]): Plan {
  const profile = settings.profile(name);
  const [id, secret, token] = ["access_key_id", "secret_access_key", "session_token"].map((key) =>
    profile.get(`aws_${key}`),
  );
  const roleArn = profile.get("role_arn");
  // A source profile's own keys come before its role, so a profile can be its own source.
  if ((id || secret) && (roleArn === undefined || visited.length > 0)) {
    return { kind: "keys", keys: keysOf(`the AWS profile ${name}`, id, secret, token) };
  }
  const unsupported = UNSUPPORTED.find((key) => profile.has(key));
  if (unsupported) throw new Error(`the AWS profile ${name} uses ${unsupported}, which Tailrace does not support`);
  if (roleArn === undefined) {
    throw new Error(
      `there are no credentials in AWS_ACCESS_KEY_ID, AWS_WEB_IDENTITY_TOKEN_FILE or the AWS profile ${name}`,
    );
  }
  if (visited.includes(name)) throw new Error(`the AWS profile ${name} is its own source_profile, and has no keys`);
  const role: Record<string, string> = {
    RoleArn: roleArn,
    RoleSessionName: profile.get("role_session_name") ?? "tailrace",
  };
  if (profile.has("duration_seconds")) role.DurationSeconds = profile.get("duration_seconds")!;
  const tokenFile = profile.get("web_identity_token_file");
  if (tokenFile !== undefined) return { kind: "web-identity", role, tokenFile };
  if (profile.has("external_id")) role.ExternalId = profile.get("external_id")!;
  const source = profile.get("source_profile");
  if (source === undefined) throw new Error(`the AWS profile ${name} needs source_profile or web_identity_token_file`);
  return { kind: "role", role, source: planOfProfile(settings, source, [...visited, name]) };
}

function keysOf(origin: string, id = "", secret = "", token = ""): Credentials {
  const [accessKeyId, secretAccessKey, sessionToken] = [id.trim(), secret.trim(), token.trim()];
  if (accessKeyId === "" || secretAccessKey === "") throw new Error(`a key's id or secret is missing from ${origin}`);
  // These go into headers, and Node's complaint about a header would quote them.
  if (/[^ -~]/.test(accessKeyId + sessionToken))
    throw new Error(`the key's id or token in ${origin} is not plain text`);
  return { accessKeyId, secretAccessKey, sessionToken: sessionToken || undefined };
}

/** Renews in the background, so a call waits only when there is nothing valid to use. */
export class RenewedCredentials implements CredentialSource {
  readonly #settings: AwsSettings;
  readonly #sts: Service;
  readonly #closed: AbortSignal;
  #held: Held | undefined;
  #renewal: Promise<Credentials> | undefined;

  constructor(settings: AwsSettings, sts: Service, closed: AbortSignal) {
    this.#settings = settings;
    this.#sts = sts;
    this.#closed = closed;
  }

  async current(): Promise<Credentials> {
    const held = this.#held;
    if (held !== undefined && Date.now() < held.renewAtMs) return held.credentials;
    this.#renewal ??= this.#renew().finally(() => (this.#renewal = undefined));
    if (held === undefined || Date.now() >= held.expiresAtMs) return this.#renewal;
    this.#renewal.catch(() => {});
    return held.credentials;
  }

  discard(credentials: Credentials): void {
    if (this.#held?.credentials === credentials) this.#held = undefined;
  }

  async #renew(): Promise<Credentials> {
    try {
      const { location, env } = this.#settings;
      this.#held = await this.#obtain(planOf(await AwsSettings.read(location, env)));
      return this.#held.credentials;
    } catch (error) {
      this.#held &&= { ...this.#held, renewAtMs: Math.min(Date.now() + RETRY_RENEWAL_MS, this.#held.expiresAtMs) };
      const fault = error instanceof ObjectStoreError && error.fault === "unavailable" ? "unavailable" : "refused";
      throw new ObjectStoreError(fault, `Cannot get credentials for S3: ${messageOf(error)}`);
    }
  }

  async #obtain(plan: Plan): Promise<Held> {
    if (plan.kind === "keys")
      return { credentials: plan.keys, renewAtMs: Date.now() + REREAD_MS, expiresAtMs: Infinity };
    const token = plan.kind === "web-identity" ? (await readFile(plan.tokenFile, "utf8")).trim() : undefined;
    const source = plan.kind === "role" ? (await this.#obtain(plan.source)).credentials : undefined;
    const action = token === undefined ? "AssumeRole" : "AssumeRoleWithWebIdentity";
    const form = new URLSearchParams({ Action: action, Version: "2011-06-15", ...plan.role });
    if (token !== undefined) form.set("WebIdentityToken", token);
    const reply = await this.#sts.xml(
      {
        what: `${action} for ${plan.role.RoleArn}`,
        method: "POST",
        url: this.#settings.endpoint("sts").href,
        headers: { "content-type": "application/x-www-form-urlencoded" },
        body: Buffer.from(form.toString()),
        signer: source && { current: async () => source, discard() {} },
        secret: token,
        signal: this.#closed,
      },
      `${action}Response`,
    );
    const [id, secret, session] = ["AccessKeyId", "SecretAccessKey", "SessionToken"].map((name) => reply.get(name));
    const expiresAtMs = Date.parse(reply.get("Expiration") ?? "");
    if (Number.isNaN(expiresAtMs)) throw new Error("STS gave no time of expiry");
    const renewAtMs = expiresAtMs - Math.min(RENEW_BEFORE_MS, (expiresAtMs - Date.now()) / 2);
    return { credentials: keysOf("the answer of STS", id, secret, session), renewAtMs, expiresAtMs };
  }
}
