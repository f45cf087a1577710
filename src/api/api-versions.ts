import type { Api, RequestOf } from "../protocol/api.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { ApiVersions } from "../protocol/messages/api-versions.ts";
import { Produce } from "../protocol/messages/produce.ts";
import { type Handler, serve } from "./handler.ts";
import type { Services } from "./services.ts";

const SOFTWARE_TEXT = /^[a-z\d](?:[a-z\d.-]*[a-z\d])?$/i;

/** Answers for itself and the APIs given. */
export function apiVersions(others: readonly Api[]): Handler<typeof ApiVersions> {
  const apiKeys = [...others, ApiVersions].map(rangeOf).sort((a, b) => a.apiKey - b.apiKey);
  return {
    ...serve(ApiVersions, (request, services, { version }) => {
      const error = check(request, services, version);
      return { error, apiKeys: error === Errors.NONE ? apiKeys : [] };
    }),
    unknownVersionResponse: { error: Errors.UNSUPPORTED_VERSION, apiKeys: [rangeOf(ApiVersions)] },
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
