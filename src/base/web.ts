import type { TlsAccess } from "./tls.ts";

export interface UrlRequest {
  /** For https. By default, Node's authorities are trusted. */
  readonly tls?: TlsAccess;
  readonly timeoutMs: number;
  readonly headers?: Readonly<Record<string, string>>;
  /** With one, the request is a POST. */
  readonly body?: string;
}

/** Reads a small document from an https, http or file URL, and follows no redirect. A file has status 200. */
export type ReadUrl = (url: string, request: UrlRequest) => Promise<{ status: number; text: string }>;

export const READABLE_URL = "an https, http or file URL";

export function isReadableUrl(text: string): boolean {
  return URL.canParse(text) && ["https:", "http:", "file:"].includes(new URL(text).protocol);
}

/** A URL for messages: without its user, password and query, which may be secrets. */
export function placeOf(url: string): string {
  const { protocol, host, pathname } = new URL(url);
  return `${protocol}//${host}${pathname}`;
}
