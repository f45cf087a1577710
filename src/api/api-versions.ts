import type { Api, RequestOf, ResponseOf } from "../protocol/api.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { ApiVersions } from "../protocol/messages/api-versions.ts";
import { Produce } from "../protocol/messages/produce.ts";
import { type Handler, serve } from "./handler.ts";
import { ANYONE } from "./permission.ts";
import type { Services } from "./services.ts";

const SOFTWARE_TEXT = /^[a-z\d](?:[a-z\d.-]*[a-z\d])?$/i;

/** KIP-584. The levels are fixed. Clients pick the consumer protocol and transaction version 2 by them. */
const FEATURE_LEVELS = Object.entries({ "group.version": 1, "transaction.version": 2 });

/** Answers for itself and the APIs given. */
export function apiVersions(others: readonly Api[]): Handler<typeof ApiVersions> {
  const apiKeys = [...others, ApiVersions].map(rangeOf).sort((a, b) => a.apiKey - b.apiKey);
  return {
    ...serve(ApiVersions, ANYONE, (request, services, { version }) => {
      const error = check(request, services, version);
      return error === Errors.NONE ? { apiKeys, ...features(version) } : { error, apiKeys: [] };
    }),
    unknownVersionResponse: { error: Errors.UNSUPPORTED_VERSION, apiKeys: [rangeOf(ApiVersions)] },
  };
}

function features(version: number): Partial<ResponseOf<typeof ApiVersions>> {
  const supported = FEATURE_LEVELS.map(([name, level]) => ({ name, minVersion: 0, maxVersion: level }));
  return {
    // Clients from before version 4 fail on a minimum of 0.
    supportedFeatures: version < 4 ? [] : supported,
    finalizedFeaturesEpoch: 0,
    finalizedFeatures: FEATURE_LEVELS.map(([name, level]) => ({
      name,
      minVersionLevel: level,
      maxVersionLevel: level,
    })),
  };
}

function rangeOf(api: Api): { apiKey: number; minVersion: number; maxVersion: number } {
  // Before 2.11.1, librdkafka compresses only for a broker that lists Produce version 0. Kafka does the same.
  return { apiKey: api.key, minVersion: api === Produce ? 0 : api.minVersion, maxVersion: api.maxVersion };
}

function check(request: RequestOf<typeof ApiVersions>, { nodeId, metadata }: Services, version: number): ErrorCode {
  if (
    version >= 3 &&
    !(SOFTWARE_TEXT.test(request.clientSoftwareName) && SOFTWARE_TEXT.test(request.clientSoftwareVersion))
  ) {
    return Errors.INVALID_REQUEST;
  }
  // KIP-1242: a client may say whom it meant to reach.
  if ((request.clusterId === null) !== (request.nodeId === -1)) return Errors.INVALID_REQUEST;
  const isMeant =
    request.clusterId === null || (request.clusterId === metadata.image.clusterId && request.nodeId === nodeId);
  return isMeant ? Errors.NONE : Errors.REBOOTSTRAP_REQUIRED;
}
