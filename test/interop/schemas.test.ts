// Every message schema against the definition that ships in Kafka's client jar, version by version.
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ZERO_UUID } from "../../src/base/uuid.ts";
import type { Api } from "../../src/protocol/api.ts";
import type { FieldSpec, Shape } from "../../src/protocol/schema.ts";
import { run } from "../support/child.ts";
import { kafkaJars } from "../support/kafka.ts";

const modules = import.meta.glob<Record<string, any>>("../../src/protocol/messages/*.ts", { eager: true });
const apis: Api[] = Object.values(modules).flatMap((exports) =>
  Object.values(exports).filter((value) => value.request),
);

/** Our fields have Kafka's names, but for shorter ones for throttle times and error codes. */
function ourName(theirs: string): string {
  const name = theirs[0]!.toLowerCase() + theirs.slice(1);
  return name === "throttleTimeMs" ? "throttleMs" : name.replace(/(?<=error)Code$/i, "");
}

const ZEROES: Record<string, unknown> = { bool: false, string: "", uuid: ZERO_UUID, bytes: [], records: [] };

let folder: string;

beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), "definitions-"));
  const jars = await kafkaJars();
  const jar = readdirSync(jars).find((name) => name.startsWith("kafka-clients-"))!;
  await run("jar", ["xf", join(jars, jar), "common/message"], { cwd: folder });
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

function definition(name: string) {
  const text = readFileSync(join(folder, "common/message", `${name}.json`), "utf8");
  return JSON.parse(text.replace(/^\s*\/\/.*$/gm, ""));
}

/** Reads "3", "3-5", "3+" and "none". */
function range(text = "none"): [min: number, max: number] {
  if (text === "none") return [Infinity, -Infinity];
  const [min, max = min] = text.replace("+", "-Infinity").split("-").map(Number);
  return [min!, max!];
}

function within(text: string | undefined, version: number): boolean {
  const [min, max] = range(text);
  return min <= version && version <= max;
}

function theirFields(message: any, fields: any[], version: number): unknown[] {
  return fields
    .filter((field) => within(field.versions, version))
    .map((field) => {
      const element = field.type.replace("[]", "");
      const inner = field.fields ?? message.commonStructs?.find((struct: any) => struct.name === element)?.fields;
      const type = inner ? theirFields(message, inner, version) : element;
      return {
        name: ourName(field.name),
        type: field.type === element ? type : { arrayOf: type },
        nullable: within(field.nullableVersions, version),
        tag: within(field.taggedVersions, version) ? Number(field.tag) : undefined,
        default: theirDefault(field, inner !== undefined),
        // No schema of ours can say that one field keeps the old encoding in a flexible version.
        ...(field.flexibleVersions && { flexibleVersions: field.flexibleVersions }),
      };
    });
}

function theirDefault(field: any, isStruct: boolean): unknown {
  const text = field.default === undefined ? undefined : String(field.default);
  if (text === "null") return null;
  if (field.type.startsWith("[]")) return [];
  if (isStruct) return "its fields' defaults";
  if (text === undefined) return ZEROES[field.type] ?? 0;
  return field.type === "string" ? text : field.type === "bool" ? text === "true" : Number(text);
}

/** Tagged, and read by our own brokers and client alone. */
const OWN_FIELDS = ["replicatedOffset", "producerSnapshot", "remoteSize"];

function ourFields(shape: Shape, version: number): unknown[] {
  return Object.entries(shape)
    .filter(([, { spec }]) => spec.firstVersion <= version && version <= spec.lastVersion)
    .filter(([name]) => !OWN_FIELDS.includes(name))
    .map(([name, { spec }]) => ({
      name,
      type: ourType(spec, version),
      nullable: version >= spec.nullableFrom,
      tag: spec.tag,
      default: ourDefault(name, spec),
    }));
}

function ourType({ kind }: FieldSpec, version: number): unknown {
  if (kind.is === "array") return { arrayOf: ourType(kind.of, version) };
  return kind.is === "struct" ? ourFields(kind.shape, version) : kind.is;
}

function ourDefault(name: string, { kind, fallback }: FieldSpec): unknown {
  // An error message that we leave out is null, so that clients show their own text for the code.
  if (name === "errorMessage") return expect.toBeOneOf([null, ""]);
  if (fallback instanceof Uint8Array) return [...fallback];
  return kind.is === "struct" && fallback !== null ? "its fields' defaults" : fallback;
}

test("every file of messages has a schema", () => {
  expect(apis.length).toBeGreaterThanOrEqual(Object.keys(modules).length);
  expect(apis).not.toEqual([]);
});

describe.each(apis)("$name", (api) => {
  test.each(["request", "response"] as const)("%s", (direction) => {
    const request = definition(`${api.name}Request`);
    const message = direction === "request" ? request : definition(`${api.name}Response`);
    const [min, max] = range(message.validVersions);
    expect([api.key, api.minVersion, api.maxVersion, api.flexibleFrom]).toEqual([
      message.apiKey,
      min,
      request.latestVersionUnstable ? max - 1 : max,
      range(message.flexibleVersions)[0],
    ]);
    for (let version = api.minVersion; version <= api.maxVersion; version++) {
      const theirs = theirFields(message, message.fields, version);
      expect(theirs, `version ${version}`).toEqual(ourFields(api[direction].shape, version));
    }
  });
});
