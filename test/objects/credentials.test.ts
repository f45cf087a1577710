import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { parseStoreUrl, type S3Location } from "../../src/base/object-store-url.ts";
import { AwsSettings } from "../../src/host/objects/aws-settings.ts";
import { put } from "./contract.ts";
import { type Answer, failure, KEYS, mockS3, mockServer, reply, type Seen } from "./mock.ts";

let HOME: string;
beforeEach(() => mkdirSync(join((HOME = mkdtempSync(join(tmpdir(), "tailrace-aws-"))), ".aws")));
afterEach(() => {
  vi.useRealTimers();
  rmSync(HOME, { recursive: true });
});

const save = (name: string, text: string | Buffer) => writeFileSync(join(HOME, ".aws", name), text);
const signerOf = ({ headers }: Seen) =>
  /Credential=([^/]*)\/\d+\/([^/]*)/.exec(headers.authorization!)!.slice(1).join(" ");
const keys = (id: string) => `aws_access_key_id = ${id}\naws_secret_access_key = hunter2\n`;
const formOf = ({ body }: Seen) => Object.fromEntries(new URLSearchParams(String(body)));
const passMinutes = (count: number) => vi.setSystemTime(Date.now() + count * 60_000);

const grant =
  (id: string): Answer =>
  (response, seen) => {
    const root = `${formOf(seen).Action}Response`;
    const expiration = `<Expiration>${new Date(Date.now() + 3_600_000).toISOString()}</Expiration>`;
    const secrets = `<SecretAccessKey>s</SecretAccessKey><SessionToken>token-${id}</SessionToken>`;
    response.end(
      `<${root}><Credentials><AccessKeyId>${id}</AccessKeyId>${secrets}${expiration}</Credentials></${root}>`,
    );
  };

async function signer(env: NodeJS.ProcessEnv) {
  const { store, seen } = await mockS3([reply(200, "", { etag: "e" })], { HOME, ...env });
  return async () => (await put(store, "key", "x"), signerOf(seen.at(-1)!));
}

test("variables come before the profile, and the credentials file before the config file", async () => {
  save("config", `[default]\nregion=eu-west-1\n${keys("config")}[profile other]\n${keys("other")}`);
  save("credentials", `[default]\n${keys("file")}`);
  expect(await (await signer({}))()).toBe("file eu-west-1");
  expect(await (await signer({ AWS_PROFILE: "other" }))()).toBe("other us-east-1");
  expect(await (await signer({ ...KEYS, AWS_REGION: "auto" }))()).toBe("the-id auto");
});

test("a profile file is read as people save it", async () => {
  const lines = ["\uFEFF[ profile  work ] # mine", "; note", "  AWS_Access_Key_Id=id \t", "s3 =", "  region = nested"];
  save("config", [...lines, "", "region = here ; why", "aws_secret_access_key = a#b"].join("\r\n"));
  expect(await (await signer({ AWS_PROFILE: "work" }))()).toBe("id here");
});

test.each<[string, NodeJS.ProcessEnv, string | Buffer]>([
  ["there are no credentials", {}, ""],
  ["no AWS profile named typo", { AWS_PROFILE: "typo" }, ""],
  ["secret is missing", { AWS_SECRET_ACCESS_KEY: "hunter2" }, ""],
  ["not plain text", { ...KEYS, AWS_SESSION_TOKEN: "hunter2\nx" }, ""],
  ["needs AWS_ROLE_ARN", { AWS_WEB_IDENTITY_TOKEN_FILE: "token" }, ""],
  ["uses credential_source", {}, "[default]\nrole_arn=r\ncredential_source=Environment"],
  ["its own source_profile", {}, "[default]\nrole_arn=r\nsource_profile=default"],
  ["line 2 of", {}, "[default]\nhunter2"],
  ["UTF-8", {}, Buffer.from(`\uFEFF[default]\n${keys("id")}`, "utf16le")],
])("the start fails with: %s", async (text, env, config) => {
  save("config", config);
  const error = await signer(env).catch((cause: Error) => cause);
  expect(error).toMatchObject({ code: "INVALID_CONFIG", message: expect.stringContaining(text) });
  expect((error as Error).message).not.toContain("hunter2");
});

test("rotated keys are picked up within minutes, and at once if the old ones are refused", async () => {
  save("credentials", `[default]\n${keys("first")}`);
  const answer: Answer = (response, seen) =>
    (signerOf(seen).startsWith(refused) ? failure(400, "ExpiredToken") : reply(200, "", { etag: "e" }))(response, seen);
  let refused = "none";
  const { store, seen } = await mockS3([answer], { HOME });
  const use = async () => (await put(store, "key", "x"), signerOf(seen.at(-1)!));
  await use();
  save("credentials", `[default]\n${keys("second")}`);
  refused = "first";
  expect(await use()).toBe("second us-east-1");
  save("credentials", `[default]\n${keys("third")}`);
  passMinutes(2);
  await expect.poll(use, { timeout: 20_000 }).toBe("third us-east-1");
});

test("a web identity is renewed before it expires, with the file's new token, and outlasts a failed renewal", async () => {
  const down = failure(400, "InvalidIdentityToken", {}, "jwt-2 is bad");
  const sts = await mockServer(grant("one"), down, grant("two"), down);
  save("token", "jwt-1\n");
  const use = await signer({
    AWS_WEB_IDENTITY_TOKEN_FILE: join(HOME, ".aws/token"),
    AWS_ROLE_ARN: "arn:role",
    AWS_ENDPOINT_URL_STS: sts.endpoint,
  });
  expect(await Promise.all([use(), use()])).toEqual(["one us-east-1", "one us-east-1"]);
  expect(sts.seen.map(formOf)).toMatchObject([{ RoleArn: "arn:role", WebIdentityToken: "jwt-1" }]);
  expect(sts.seen[0]!.headers.authorization).toBeUndefined();
  save("token", "jwt-2");
  passMinutes(55);
  for (let tries = 0; (await use()) !== "two us-east-1"; tries++) {
    if (sts.seen.length === 2 && tries < 1000) passMinutes(0.02);
    expect(tries).toBeLessThan(2000);
  }
  expect(formOf(sts.seen[2]!).WebIdentityToken).toBe("jwt-2");
  passMinutes(61);
  await expect(use()).rejects.toThrow("InvalidIdentityToken: [hidden] is bad");
});

test("a profile's role is assumed with its source's keys", async () => {
  const sts = await mockServer(grant("assumed"));
  save("config", `[default]\nrole_arn=arn:role\nexternal_id=x\nsource_profile=base\n[profile base]\n${keys("base")}`);
  expect(await (await signer({ AWS_ENDPOINT_URL_STS: sts.endpoint }))()).toBe("assumed us-east-1");
  expect(signerOf(sts.seen[0]!)).toBe("base us-east-1");
  expect(formOf(sts.seen[0]!)).toMatchObject({ Action: "AssumeRole", ExternalId: "x" });
});

// These only work out text, and connect to nothing.
test.each<[string, NodeJS.ProcessEnv, string]>([
  ["s3://logs", { AWS_REGION: "eu-west-1" }, "https://logs.s3.eu-west-1.amazonaws.com"],
  ["s3://my.logs?region=cn-north-1", {}, "https://s3.cn-north-1.amazonaws.com.cn/my.logs"],
  ["s3://logs", { AWS_ENDPOINT_URL: "http://a.test", AWS_ENDPOINT_URL_S3: "http://b.test:1/" }, "http://b.test:1/logs"],
  [
    "s3://logs?endpoint=https://c.test&addressing=virtual",
    { AWS_ENDPOINT_URL: "http://a.test" },
    "https://logs.c.test",
  ],
  ["s3://logs?profile=p", {}, "http://d.test/logs"],
])("%s with %j is at %s", async (url, env, expected) => {
  save("config", "[profile p]\nservices = s\n[services s]\ns3 =\n  endpoint_url = http://d.test\n");
  expect((await AwsSettings.read(parseStoreUrl(url) as S3Location, { HOME, ...env })).bucketUrl()).toBe(expected);
});
