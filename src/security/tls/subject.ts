// A certificate's subject as Java's X500Principal.getName() writes it, which is what ACLs and mapping rules expect.
// Node's own text differs: it has keywords, such as emailAddress, where Java has an OID and the value's bytes.
import { createRequire } from "node:module";
import type { asn1 as Asn1 } from "node-forge";

const KEYWORDS = new Map([
  ["2.5.4.3", "CN"],
  ["2.5.4.6", "C"],
  ["2.5.4.7", "L"],
  ["2.5.4.8", "ST"],
  ["2.5.4.9", "STREET"],
  ["2.5.4.10", "O"],
  ["2.5.4.11", "OU"],
  ["0.9.2342.19200300.100.1.1", "UID"],
  ["0.9.2342.19200300.100.1.25", "DC"],
]);

/** By ASN.1 tag: UTF8String, PrintableString, T61String, IA5String, GeneralString. */
const ENCODINGS = new Map<number, BufferEncoding>([
  [12, "utf8"],
  [19, "latin1"],
  [20, "latin1"],
  [22, "latin1"],
  [27, "latin1"],
]);
/** The parser has decoded this one. */
const BMP_STRING = 30;

/** RFC 2253: the last part first. */
export function subjectOf(certificate: Uint8Array): string {
  const asn1 = createRequire(import.meta.url)("node-forge/lib/asn1") as typeof Asn1;
  const parts = (node: Asn1.Asn1): Asn1.Asn1[] => node.value as Asn1.Asn1[];
  const [signed] = parts(asn1.fromDer(Buffer.from(certificate).toString("latin1")));
  // After the optional version come the serial number, the algorithm, the issuer and the validity.
  const subject = parts(signed!).filter(({ tagClass }) => tagClass === asn1.Class.UNIVERSAL)[4]!;
  const attribute = (pair: Asn1.Asn1): string => {
    const [type, value] = parts(pair) as [Asn1.Asn1, Asn1.Asn1];
    const oid = asn1.derToOid(type.value as string);
    const keyword = KEYWORDS.get(oid);
    const text = keyword === undefined ? undefined : textOf(value);
    return `${keyword ?? oid}=${text === undefined ? `#${asn1.toDer(value).toHex()}` : escaped(text)}`;
  };
  return parts(subject)
    .map((name) => parts(name).map(attribute).join("+"))
    .reverse()
    .join(",");
}

function textOf({ type, value }: Asn1.Asn1): string | undefined {
  if (typeof value !== "string") return undefined;
  const encoding = ENCODINGS.get(type);
  return encoding ? Buffer.from(value, "latin1").toString(encoding) : Number(type) === BMP_STRING ? value : undefined;
}

function escaped(text: string): string {
  return text
    .replaceAll(/[,=+<>#;"\\]/g, "\\$&")
    .replaceAll("\0", "\\00")
    .replaceAll(/^[ \r]+|[ \r]+$/g, (blanks) => blanks.replaceAll(/[ \r]/g, "\\$&"));
}
