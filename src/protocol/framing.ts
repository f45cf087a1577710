// The size and header that go before each request and response.
import type { Api } from "./api.ts";
import type { Reader } from "./reader.ts";
import type { Read, Shape, Written } from "./schema.ts";
import type { Writer } from "./writer.ts";

const API_VERSIONS_KEY = 18;

export interface RequestHeader {
  readonly version: number;
  readonly correlationId: number;
  readonly clientId: string | null;
}

/** ApiVersions replies keep the oldest header, so that a client can read one before it knows our versions. */
function hasTaggedResponseHeader(api: Api, version: number): boolean {
  return version >= api.flexibleFrom && api.key !== API_VERSIONS_KEY;
}

export function writeRequest<Q extends Shape>(
  writer: Writer,
  api: Api<Q>,
  header: RequestHeader,
  body: Written<Q>,
): void {
  const frame = writer.beginFrame();
  writer.int16(api.key);
  writer.int16(header.version);
  writer.int32(header.correlationId);
  if (header.clientId === null) writer.int16(-1);
  else writer.string(header.clientId, false);
  if (header.version >= api.flexibleFrom) writer.varint(0);
  api.request.write(writer, header.version, body);
  writer.endFrame(frame);
}

/** Reads the header that follows a request's API key. */
export function readRequestHeader(reader: Reader, api: Api): RequestHeader {
  const version = reader.int16();
  const correlationId = reader.int32();
  const length = reader.int16();
  const clientId = length < 0 ? null : reader.string(length);
  if (version >= api.flexibleFrom) reader.skipTaggedFields();
  return { version, correlationId, clientId };
}

export function writeResponse<R extends Shape>(
  writer: Writer,
  api: Api<Shape, R>,
  version: number,
  correlationId: number,
  body: Written<R>,
): void {
  const frame = writer.beginFrame();
  writer.int32(correlationId);
  if (hasTaggedResponseHeader(api, version)) writer.varint(0);
  api.response.write(writer, version, body);
  writer.endFrame(frame);
}

/** Reads what follows a response's correlation id. */
export function readResponse<R extends Shape>(reader: Reader, api: Api<Shape, R>, version: number): Read<R> {
  if (hasTaggedResponseHeader(api, version)) reader.skipTaggedFields();
  return api.response.read(reader, version);
}
