// The expected values are what Java 17 and Kafka 4.4's SslPrincipalMapper give.
import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { mapSubject, parseMappingRules } from "../../src/security/tls/mapping-rules.ts";
import { subjectOf } from "../../src/security/tls/subject.ts";
import { certificateText, SUBJECTS } from "../support/certificates.ts";

test("a subject is written as Java writes it", () => {
  expect(subjectOf(new X509Certificate(certificateText("odd.pem")).raw)).toBe(
    String.raw`1.2.840.113549.1.9.1=#160f6f6464406578616d706c652e6f7267,CN=\ \#a\=b\\\ ,2.5.4.12=#0c024472,OU=a+UID=b,O=Müller\, Söhne \+ Co\; \<\"x\"\>,STREET=Weg 1,C=DE,DC=org`,
  );
});

test.each([
  ["RULE:^CN=(.*?),OU=(.*?),.*$/$1@$2/U", "ALICE@APPS"],
  ["RULE:.*/x/", "xx"],
  ["RULE:(.*)/$1/", SUBJECTS.alice],
  ["RULE:^CN=([^,]*).*$/$1$3$10/", "alice$3alice0"],
  ["RULE:^CN=(?<n>[^,]*).*$/${n}\\/\\$/", "alice/$"],
  ["RULE:^CN=x$/y/, DEFAULT", SUBJECTS.alice],
  ["RULE:^CN=(a{1,2})lice,.*$/$1,b/L ,RULE:.*/z/", "a,b"],
  ["DEFAULT,", SUBJECTS.alice],
  ["RULE:CN=(.*?),/$1/", undefined],
])("%s gives %s", (rules, principal) => expect(mapSubject(parseMappingRules(rules)!, SUBJECTS.alice)).toBe(principal));

test.each([
  "RULE:^CN=(.*?),.*$/$1",
  "RULE:^CN=(.*?),.*$/$1/L DEFAULT",
  "RULE:^CN=(.*?),.*$/$1/l",
  "default",
  "RULE:(/x/",
  "RULE:.*/${missing}/",
])("%s is refused", (rules) => expect(parseMappingRules(rules)).toBeUndefined());
