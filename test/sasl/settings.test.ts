import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Client } from "../../src/client.ts";
import { parseClientProperties } from "../../src/host/client-properties.ts";
import { loadConfig } from "../../src/config/load.ts";
import { parseInitialUsers } from "../../src/security/sasl/initial-users.ts";
import { parseJaas } from "../../src/security/sasl/jaas.ts";
import { PLAIN_MODULE, SCRAM_MODULE } from "../support/sasl.ts";

const fileOf = (...lines: string[]) => ({ name: "x.properties", bytes: Buffer.from(lines.join("\r\n")) });
const load = (...lines: string[]) => loadConfig({ file: fileOf("listeners=SASL_PLAINTEXT://:0", ...lines) });

/** It must name the cause, and not the secret. */
function expectRefusal(attempt: () => unknown, cause: string) {
  expect(attempt).toThrow(cause);
  expect(attempt).not.toThrow("hunter2");
}

describe("a JAAS line", () => {
  test("gives back any quoted text", () => {
    const quote = (text: string) => `"${text.replaceAll(/["\\]/g, "\\$&")}"`;
    const property = fc.property(fc.dictionary(fc.string(), fc.string({ unit: "grapheme" })), (options) => {
      const pairs = Object.entries(options).map(([name, value]) => `${quote(name)}=${quote(value)}`);
      expect(parseJaas(`a.B required ${pairs.join(" ")};`)).toEqual({
        module: "B",
        options: new Map(Object.entries(options)),
      });
    });
    fc.assert(property, { seed: 7 });
  });

  test("takes Java's comments, escapes, bare words and single quotes", () => {
    const { options } = parseJaas(`a.B REQUIRED /* c="d" */ a = b-1 // e\n user_x.y@z='"\\t\\101//' ; `) as any;
    expect(Object.fromEntries(options)).toEqual({ a: "b-1", "user_x.y@z": '"\tA//' });
  });
});

test("initial users may have quoted values and iterations", () => {
  expect(
    parseInitialUsers(
      'SCRAM-SHA-256=[name=a,password=b=c], SCRAM-SHA-512=[iterations=8192, name="d,]", password=" e"]',
    ),
  ).toEqual([
    { mechanism: "SCRAM-SHA-256", name: "a", password: "b=c", iterations: 4096 },
    { mechanism: "SCRAM-SHA-512", name: "d,]", password: " e", iterations: 8192 },
  ]);
});

describe("a broker's settings", () => {
  const PLAIN = "sasl.enabled.mechanisms=PLAIN";
  const JAAS = `listener.name.sasl_plaintext.plain.sasl.jaas.config=${PLAIN_MODULE} required`;
  const OAUTH = ["sasl.enabled.mechanisms=OAUTHBEARER", "sasl.oauthbearer.jwks.endpoint.url=file:///keys.json"];
  const CLUSTER = ["etcd.endpoints=127.0.0.1:1", "sasl.enabled.mechanisms=SCRAM-SHA-256"];

  test("PLAIN's users come from continued lines", () => {
    const { sasl, notices } = load(PLAIN, `${JAAS} \\`, '\tuser_a="x #1" \\', "  user_b='${y}'; ");
    expect(sasl!.listeners[0]!.mechanisms).toMatchObject([
      {
        passwords: new Map([
          ["a", "x #1"],
          ["b", "${y}"],
        ]),
      },
    ]);
    expect(notices).toEqual([]);
  });

  test.each<[string[], string]>([
    [[], 'by default, gives the listener SASL_PLAINTEXT "GSSAPI", which Tailrace does not have'],
    [
      ["sasl.enabled.mechanisms=SCRAM-SHA-256,GSSAPI"],
      'x.properties:2: sasl.enabled.mechanisms gives the listener SASL_PLAINTEXT "GSSAPI"',
    ],
    [["sasl.enabled.mechanisms="], "no mechanism"],
    [[PLAIN], "listener.name.sasl_plaintext.plain.sasl.jaas.config must name PlainLoginModule and give the users"],
    [[PLAIN, `${JAAS} user_a="hunter2"`], "must end with a semicolon"],
    [[PLAIN, `${JAAS} \\ `, 'user_a="hunter2";'], "backslash"],
    [[PLAIN, `${JAAS} user_a="hunter2;`], "a quote that is not closed"],
    [[PLAIN, `${JAAS} user_a=“hunter2”;`], "typographic quotes"],
    [[PLAIN, `${JAAS} user_a="x" hunter2;`], "number 2"],
    [[PLAIN, `${JAAS} user_a="";`], "empty user or password"],
    [[PLAIN, `${JAAS} user_a="\${file:/hunter2:a}";`], "placeholders"],
    [[PLAIN, 'sasl.jaas.config=com.example.Ldap required user_a="hunter2";'], "names a login module other than"],
    [["listener.name.sasl_plaintext.plain.sasl.server.callback.handler.class=com.example.Ldap"], "Kafka's own"],
    [["sasl.enabled.mechanisms=PLAIN\\", `${JAAS} user_a="hunter2";`], "runs on into"],
    [["log.dirs=C:\\data\\", "ssl.key.password=hunter2"], "runs on into"],
    [[OAUTH[0]!], "accepts only signed tokens"],
    [OAUTH, "sasl.oauthbearer.expected.issuer must be set"],
    [[...OAUTH, "sasl.oauthbearer.allow.unverified.issuer=true"], "sasl.oauthbearer.expected.audience must be set"],
    [["sasl.oauthbearer.jwks.endpoint.url=https://a:hunter2@localhost/"], "no password in it"],
    [["sasl.scram.initial.users=SCRAM-SHA-256=[name=a,password=hunter2,x]"], "double quotes"],
    [["sasl.scram.initial.users=SCRAM-SHA-256=[name=a,password=hunter2,iterations=1]"], "from 4096"],
    [CLUSTER, 'sasl.mechanism.inter.broker.protocol is "GSSAPI"'],
    [[...CLUSTER, "sasl.mechanism.inter.broker.protocol=SCRAM-SHA-256"], "must give a username and a password"],
  ])("%j stops the start", (lines, cause) => expectRefusal(() => load(...lines), cause));

  test("those that reach nothing are reported", () => {
    expect(loadConfig({ file: fileOf(PLAIN) }).notices.join()).toContain("reach no SASL listener");
    expect(load("sasl.enabled.mechanisms=SCRAM-SHA-256", `${JAAS};`).notices.join()).toContain(
      "plain.sasl.jaas.config",
    );
  });
});

describe("a client's settings", () => {
  const SASL = ["security.protocol=SASL_PLAINTEXT", "sasl.mechanism=SCRAM-SHA-256"];

  test.each<[string[], string]>([
    [["security.protocol=TLS"], "x.properties:1: security.protocol must be one of"],
    [[SASL[0]!], "sasl.mechanism must be one of"],
    [[...SASL, `sasl.jaas.config=${SCRAM_MODULE} required password="hunter2";`], "a username and a password"],
    [[...SASL, `sasl.jaas.config=${SCRAM_MODULE} required username="a" password="\${env:hunter2}";`], "placeholder"],
    [[...SASL, "sasl.client.callback.handler.class=com.example.Iam"], "cannot be run"],
    [[SASL[0]!, "sasl.mechanism=OAUTHBEARER"], "token.endpoint.url must be"],
    [["s\0e\0"], "not UTF-8"],
  ])("%j are refused", (lines, cause) => expectRefusal(() => parseClientProperties(fileOf(...lines)), cause));

  test("SASL lines without the protocol are reported, and a stray line only by its place", () => {
    expect(parseClientProperties(fileOf(SASL[1]!, "hunter2")).ignored).toEqual(["sasl.mechanism", "x.properties:2"]);
  });

  test.each<[object, string]>([
    [{ sasl: { mechanism: "GSSAPI" } }, "must be one of"],
    [{ sasl: { mechanism: "PLAIN", user: "a", password: "hunter2" } }, "no option user"],
    [{ sasl: { mechanism: "PLAIN", username: "a", password: "hunter2\0" } }, "sasl.password"],
    [{ sasl: { mechanism: "OAUTHBEARER", token: "hunter2" } }, "must be a function"],
    [{ sasl: { mechanism: "OAUTHBEARER", token: String, extensions: { auth: "hunter2" } } }, "sasl.extensions"],
    [{ tls: { rejectUnauthorized: false } }, "no option rejectUnauthorized"],
  ])("%j is refused", (options, cause) =>
    expectRefusal(() => new Client({ bootstrap: "localhost:1", ...options }), cause),
  );
});
