import { isLoggedIn } from "./api.ts";

/** As one word of a POSIX shell. */
export function quoted(word: string): string {
  return /^[\w.:,/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

const DEFAULT_BOOTSTRAPS = ["localhost:9092", "127.0.0.1:9092"];

/** A `tailrace` command about one name, which may itself look like a flag. */
export function commandLine(bootstrap: string | undefined, verb: string, name: string, flags: string[] = []): string {
  const isDefault = bootstrap === undefined || DEFAULT_BOOTSTRAPS.includes(bootstrap);
  const credentials = isLoggedIn() ? ["--command-config", "client.properties"] : [];
  const options = [...flags, ...(isDefault ? [] : ["-b", bootstrap]), ...credentials];
  const words = name.startsWith("-") ? [...options, "--", name] : [name, ...options];
  return `npx tailrace ${verb} ${words.map(quoted).join(" ")}`;
}
