import type { Api } from "../../../src/protocol/api.ts";
import type { Peer } from "./peer.ts";

/** A script that is played once against each broker, at each version of one API. */
export interface Scenario {
  readonly api: Api;
  readonly title: string;
  readonly versions: readonly number[];
  /** Its versions run one at a time, because it changes or counts something that the whole broker shares. */
  readonly alone: boolean;
  play(peer: Peer, version: number): Promise<void>;
}

export function scenario(
  api: Api,
  title: string,
  play: Scenario["play"],
  { from = api.minVersion, to = api.maxVersion, alone = false } = {},
): Scenario {
  return { api, title, play, alone, versions: Array.from({ length: to - from + 1 }, (_, i) => from + i) };
}
