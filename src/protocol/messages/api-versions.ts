import { api } from "../api.ts";
import { array, bool, errorCode, int16, int32, int64, string, throttleMs } from "../schema.ts";

export const ApiVersions = api({
  name: "ApiVersions",
  key: 18,
  versions: [0, 5],
  flexibleFrom: 3,
  request: {
    clientSoftwareName: string.since(3),
    clientSoftwareVersion: string.since(3),
    clusterId: string.optional().since(5),
    nodeId: int32.default(-1).since(5),
  },
  response: {
    error: errorCode,
    apiKeys: array({ apiKey: int16, minVersion: int16, maxVersion: int16 }),
    throttleMs: throttleMs.since(1),
    supportedFeatures: array({ name: string, minVersion: int16, maxVersion: int16 }).since(3).tagged(0),
    finalizedFeaturesEpoch: int64.default(-1).since(3).tagged(1),
    finalizedFeatures: array({ name: string, maxVersionLevel: int16, minVersionLevel: int16 }).since(3).tagged(2),
    zkMigrationReady: bool.since(3).tagged(3),
  },
});
