import { IncrementalAlterConfigs } from "../protocol/messages/incremental-alter-configs.ts";
import { changeConfigs } from "./config-changes.ts";
import { serve } from "./handler.ts";

export const incrementalAlterConfigs = serve(IncrementalAlterConfigs, (request, services) =>
  changeConfigs(request, "edit", services),
);
