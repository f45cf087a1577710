import { MIB } from "../base/bytes.ts";
import { messageOf } from "../base/errors.ts";
import { parseStoreUrl } from "../base/object-store-url.ts";
import { honoured } from "./setting.ts";
import { anyText, bool, int, long, UNBOUNDED } from "./value-types.ts";

/** The rows of the broker's table that concern tiered storage. */
export const TIER_TABLE = {
  "remote.log.storage.url": honoured(
    { ...anyText, freeText: false },
    null,
    "Where topics with remote.storage.enable keep their old segments: s3://bucket/prefix or file:///path.",
  ),
  "remote.log.storage.system.enable": honoured(
    bool,
    null,
    "Whether there is tiered storage. It need not be set, and must agree with remote.log.storage.url if it is.",
  ),
  "remote.log.manager.task.interval.ms": honoured(
    long(1),
    30_000,
    "How often a leader looks for segments to upload or to delete, and tries again after a failure.",
  ),
  "remote.log.manager.copier.thread.pool.size": honoured(int(1, 256), 4, "The segments that are uploaded at a time."),
  "remote.log.manager.copy.max.bytes.per.second": honoured(long(1), UNBOUNDED, "The most that a broker uploads.", {
    dynamic: true,
  }),
  "remote.log.reader.threads": honoured(int(1, 256), 10, "The ranges that are downloaded at a time."),
  "remote.log.reader.cache.bytes": honoured(long(MIB), 128 * MIB, "The memory for downloaded records."),
  "remote.log.index.file.cache.total.size.bytes": honoured(long(1), 16 * MIB, "The memory for downloaded indexes."),
  "remote.fetch.max.wait.ms": honoured(
    int(1),
    500,
    "How long a fetch with nothing else to give waits for a download, even if it asked to wait less.",
    { dynamic: true },
  ),
  "remote.list.offsets.request.timeout.ms": honoured(
    long(1),
    30_000,
    "How long a search by time waits for downloads, unless the request says.",
    { dynamic: true },
  ),
};

/** Why a broker cannot start with these two settings. It quotes nothing of the URL, where someone may have put a secret. */
export function storeProblem(url: string | null, isEnabled: boolean | null): string | undefined {
  if (isEnabled === !url) {
    return `remote.log.storage.system.enable is ${isEnabled}, but remote.log.storage.url is ${url ? "set" : "not set"}.`;
  }
  try {
    if (url) parseStoreUrl(url);
    return undefined;
  } catch (error) {
    return `remote.log.storage.url cannot be used: ${messageOf(error)}.`;
  }
}
