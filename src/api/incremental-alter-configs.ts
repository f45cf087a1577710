import { IncrementalAlterConfigs } from "../protocol/messages/incremental-alter-configs.ts";
import { changeConfigs } from "./config-changes.ts";
import { configRights } from "./config-rights.ts";
import { serve } from "./handler.ts";

export const incrementalAlterConfigs = serve(
  IncrementalAlterConfigs,
  { judges: configRights("alter-configs") },
  (request, services, _, access) => changeConfigs(request, "edit", services, access),
);
