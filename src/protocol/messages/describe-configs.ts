import { api } from "../api.ts";
import { array, arrayOf, bool, errorCode, int8, longArray, string, throttleMs } from "../schema.ts";

export const DESCRIBED_RESOURCE = {
  error: errorCode,
  errorMessage: string.optional(),
  resourceType: int8,
  resourceName: string,
  configs: array({
    name: string,
    value: string.nullable(),
    readOnly: bool,
    configSource: int8.default(-1),
    isSensitive: bool,
    synonyms: array({ name: string, value: string.nullable(), source: int8 }),
    configType: int8.since(3),
    documentation: string.nullable().since(3),
  }),
};

export const DescribeConfigs = api({
  name: "DescribeConfigs",
  key: 32,
  versions: [1, 4],
  flexibleFrom: 4,
  request: {
    resources: array({ resourceType: int8, resourceName: string, configurationKeys: arrayOf(string).nullable() }),
    includeSynonyms: bool,
    includeDocumentation: bool.since(3),
  },
  response: {
    throttleMs,
    results: longArray(DESCRIBED_RESOURCE),
  },
});
