// A worker thread's entry point. Every job that the broker runs is listed here.
import { admitJob } from "../protocol/records/admit.ts";
import { openJob } from "../protocol/records/open.ts";
import { searchJob } from "../protocol/records/search.ts";
import { openStoresJob } from "../security/tls/stores.ts";
import { compactionJob } from "../upkeep/pass.ts";
import { realDisk } from "./disk.ts";
import { serveJobs } from "./serve-jobs.ts";

serveJobs([admitJob, openJob, searchJob, openStoresJob], [compactionJob], realDisk);
