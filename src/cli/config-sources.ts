import { readFileSync } from "node:fs";
import { messageOf, StartError, systemCode } from "../base/errors.ts";
import type { ConfigSources } from "../config/load.ts";
import type { SettingOptions } from "./server-options.ts";

export interface StartOptions extends SettingOptions {
  readonly port?: number;
  readonly dataDir?: string;
  readonly httpPort?: number;
}

export function sourcesOf({ config, override, port, dataDir, httpPort }: StartOptions): ConfigSources {
  return {
    file: config === undefined ? undefined : { name: config, bytes: readConfigFile(config) },
    env: process.env,
    overrides: httpPort === undefined ? override : { ...override, "http.port": httpPort },
    port,
    dataDir,
  };
}

function readConfigFile(path: string): Uint8Array {
  try {
    return readFileSync(path);
  } catch (cause) {
    const reason = systemCode(cause) === "ENOENT" ? "there is no such file" : messageOf(cause);
    throw new StartError("INVALID_CONFIG", `Cannot read the settings in ${path}: ${reason}.`, { cause });
  }
}
