import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { systemCode } from "../../base/errors.ts";
import { parseEndpoint, type S3Location } from "../../base/object-store-url.ts";

/** A nested setting, such as `endpoint_url` indented under `s3 =`, is named `s3.endpoint_url`. */
export type Section = ReadonlyMap<string, string>;

/** What the AWS variables and the two profile files say at one time. Its methods throw plain errors. */
export class AwsSettings {
  readonly location: S3Location;
  readonly env: NodeJS.ProcessEnv;
  readonly profileName: string;
  readonly #config: ReadonlyMap<string, Section>;
  readonly #credentials: ReadonlyMap<string, Section>;

  static async read(location: S3Location, env: NodeJS.ProcessEnv): Promise<AwsSettings> {
    const file = (given: string | undefined, name: string): Promise<Map<string, Section>> =>
      readSections((given || `~/.aws/${name}`).replace(/^~(?=[/\\])/, () => join(env.HOME || homedir())));
    const config = await file(env.AWS_CONFIG_FILE, "config");
    return new AwsSettings(location, env, config, await file(env.AWS_SHARED_CREDENTIALS_FILE, "credentials"));
  }

  private constructor(
    location: S3Location,
    env: NodeJS.ProcessEnv,
    config: ReadonlyMap<string, Section>,
    credentials: ReadonlyMap<string, Section>,
  ) {
    this.location = location;
    this.env = env;
    this.profileName = location.profile ?? (env.AWS_PROFILE || "default");
    this.#config = config;
    this.#credentials = credentials;
  }

  /** Only the default one may be absent. */
  profile(name = this.profileName): Section {
    const plain = name === "default" ? this.#config.get(name) : undefined;
    const sections = [plain, this.#config.get(`profile ${name}`), this.#credentials.get(name)];
    if (name !== "default" && !sections.some(Boolean)) throw new Error(`there is no AWS profile named ${name}`);
    return new Map(sections.flatMap((section) => [...(section ?? [])]));
  }

  /** For `ca_bundle`: AWS_CA_BUNDLE, or else the profile's. */
  value(name: string): string | undefined {
    return this.env[`AWS_${name.toUpperCase()}`] || this.profile().get(name) || undefined;
  }

  region(): string {
    const { AWS_REGION, AWS_DEFAULT_REGION } = this.env;
    const given = this.location.region || AWS_REGION || AWS_DEFAULT_REGION || this.profile().get("region");
    const region = given || (this.#givenEndpoint("s3") && "us-east-1");
    if (!region) throw new Error("no region is given: set AWS_REGION, or add ?region= or ?endpoint= to the URL");
    if (!/^[\w-]+$/.test(region)) throw new Error(`${JSON.stringify(region)} is not a region`);
    return region;
  }

  endpoint(service: "s3" | "sts"): URL {
    const domain = this.region().startsWith("cn-") ? "amazonaws.com.cn" : "amazonaws.com";
    return parseEndpoint(this.#givenEndpoint(service) ?? `https://${service}.${this.region()}.${domain}`);
  }

  /** Without a closing slash. A name with dots does not match AWS's wildcard certificate. */
  bucketUrl(): string {
    const { bucket, addressing = this.profile().get("s3.addressing_style") } = this.location;
    const { protocol, host, pathname } = this.endpoint("s3");
    const suitsHost = this.#givenEndpoint("s3") === undefined && /^[a-z0-9-]+$/.test(bucket);
    const path = pathname.replace(/\/+$/, "");
    return addressing === "virtual" || (addressing !== "path" && suitsHost)
      ? `${protocol}//${bucket}.${host}${path}`
      : `${protocol}//${host}${path}/${bucket}`;
  }

  #givenEndpoint(service: "s3" | "sts"): string | undefined {
    if (service === "s3" && this.location.endpoint) return this.location.endpoint;
    if (this.value("ignore_configured_endpoint_urls")?.toLowerCase() === "true") return undefined;
    const services = this.#config.get(`services ${this.profile().get("services")}`);
    return (
      this.env[`AWS_ENDPOINT_URL_${service.toUpperCase()}`] ||
      this.env.AWS_ENDPOINT_URL ||
      services?.get(`${service}.endpoint_url`) ||
      this.profile().get("endpoint_url") ||
      undefined
    );
  }
}

/** AWS's dialect of INI. An error gives the line's number and never its text. */
async function readSections(path: string): Promise<Map<string, Section>> {
  const text = await readFile(path, "utf8").catch((error: unknown) => {
    if (systemCode(error) === "ENOENT" || systemCode(error) === "ENOTDIR") return "";
    throw error;
  });
  const sections = new Map<string, Map<string, string>>();
  let section: Map<string, string> | undefined;
  let parent: { readonly name: string; readonly indent: number } | undefined;
  for (const [index, raw] of text.split(/\r\n?|\n/).entries()) {
    const line = raw.replace(/(^|\s)[#;].*/, "").trim();
    if (line === "") continue;
    const title = /^\[([^\]]*)\]/.exec(line)?.[1]?.replaceAll('"', "").trim().replace(/\s+/, " ");
    if (title !== undefined) {
      sections.set(title, (section = sections.get(title) ?? new Map()));
      parent = undefined;
      continue;
    }
    const equalsAt = line.indexOf("=");
    if (section === undefined || equalsAt < 1) {
      throw new Error(`line ${index + 1} of ${path} is neither a [profile] nor a name = value within one, in UTF-8`);
    }
    const name = line.slice(0, equalsAt).trim().toLowerCase();
    const value = line.slice(equalsAt + 1).trim();
    const indent = raw.search(/\S/);
    if (parent === undefined || indent <= parent.indent) parent = value === "" ? { name, indent } : undefined;
    if (value !== "") section.set(parent === undefined ? name : `${parent.name}.${name}`, value);
  }
  return sections;
}
