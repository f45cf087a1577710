import { Codec } from "./codec.ts";
import type { Read, Shape, Written } from "./schema.ts";

export interface Api<Request extends Shape = Shape, Response extends Shape = Shape> {
  readonly name: string;
  readonly key: number;
  readonly minVersion: number;
  readonly maxVersion: number;
  readonly flexibleFrom: number;
  readonly request: Codec<Request>;
  readonly response: Codec<Response>;
}

/** A request as the broker reads it. */
export type RequestOf<A extends Api> = Read<A["request"]["shape"]>;
/** A response as the broker writes it. */
export type ResponseOf<A extends Api> = Written<A["response"]["shape"]>;

export function api<Request extends Shape, Response extends Shape>(definition: {
  name: string;
  key: number;
  versions: readonly [min: number, max: number];
  flexibleFrom: number;
  request: Request;
  response: Response;
}): Api<Request, Response> {
  const { name, key, versions, flexibleFrom } = definition;
  return {
    name,
    key,
    minVersion: versions[0],
    maxVersion: versions[1],
    flexibleFrom,
    request: new Codec(definition.request, flexibleFrom),
    response: new Codec(definition.response, flexibleFrom),
  };
}
