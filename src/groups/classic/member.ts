import type { RequestOf, ResponseOf } from "../../protocol/api.ts";
import type { ErrorCode } from "../../protocol/errors.ts";
import type { JoinGroup } from "../../protocol/messages/join-group.ts";
import type { SyncGroup } from "../../protocol/messages/sync-group.ts";
import type { ClassicProtocol, Identity } from "../records.ts";

export type JoinRequest = RequestOf<typeof JoinGroup>;
export type JoinResponse = ResponseOf<typeof JoinGroup>;
export type SyncRequest = RequestOf<typeof SyncGroup>;
export type SyncResponse = ResponseOf<typeof SyncGroup>;

/** Ends a request that may have waited for other members. A bare code refuses it. */
export type Reply<Response> = (response: Response | ErrorCode) => void;

/** How a request names its sender. */
export interface MemberName {
  readonly memberId: string;
  readonly groupInstanceId: string | null;
}

export interface Leaver extends MemberName {
  readonly reason: string | null;
}

export interface ClassicMember extends Identity {
  readonly memberId: string;
  readonly protocols: readonly ClassicProtocol[];
  readonly rebalanceTimeoutMs: number;
  readonly sessionTimeoutMs: number;
  /** The last that the leader gave it. It stays through a rebalance, as a cooperative member still reads those. */
  assignment: Buffer;
}

const MAX_ID_PREFIX_LENGTH = 255;

export function newMemberId(prefix: string, uniqueId: string): string {
  // Cut by code point: half of one would not survive the trip to the client and back.
  return `${Array.from(prefix).slice(0, MAX_ID_PREFIX_LENGTH).join("")}-${uniqueId}`;
}

/** KIP-394: a new member first fetches an id, so that retries leave no ghosts in the group. */
export function mustFetchId({ memberId, groupInstanceId }: MemberName, version: number): boolean {
  return memberId === "" && groupInstanceId === null && version >= 4;
}

/** Version 0 has only the one timeout. */
export function rebalanceTimeoutOf(member: { rebalanceTimeoutMs: number; sessionTimeoutMs: number }): number {
  return member.rebalanceTimeoutMs === -1 ? member.sessionTimeoutMs : member.rebalanceTimeoutMs;
}

export function protocolNames(protocols: readonly ClassicProtocol[]): Set<string> {
  return new Set(protocols.map(({ name }) => name));
}

/** Its metadata for that protocol, or else for its favourite. */
export function metadataFor(protocols: readonly ClassicProtocol[], protocolName: string | null): Buffer {
  return (protocols.find(({ name }) => name === protocolName) ?? protocols[0]!).metadata;
}

export function sameProtocols(a: readonly ClassicProtocol[], b: readonly ClassicProtocol[]): boolean {
  return (
    a.length === b.length && a.every(({ name, metadata }, i) => name === b[i]!.name && metadata.equals(b[i]!.metadata))
  );
}

/** The name with the most votes; of equals, the first to be voted for. */
export function mostVoted(votes: ReadonlyMap<string, number>): string | undefined {
  let winner: string | undefined;
  for (const [name, count] of votes) if (winner === undefined || count > votes.get(winner)!) winner = name;
  return winner;
}
