import { Operation } from "../protocol/config-codes.ts";
import { AlterConfigs } from "../protocol/messages/alter-configs.ts";
import { changeConfigs } from "./config-changes.ts";
import { configRights } from "./config-rights.ts";
import { serve } from "./handler.ts";

export const alterConfigs = serve(
  AlterConfigs,
  { judges: configRights("alter-configs") },
  (request, services, _, access) => {
    const resources = request.resources.map((resource) => ({
      ...resource,
      configs: resource.configs.map(({ name, value }) => ({ name, value, configOperation: Operation.SET })),
    }));
    return changeConfigs({ ...request, resources }, "replace", services, access);
  },
);
