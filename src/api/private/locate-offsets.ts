import { LocateOffsets } from "../../protocol/private/reports.ts";
import { serve } from "../handler.ts";
import { locate } from "../observer/locate.ts";

/** It tells no more of a topic than ListOffsets does. A coordinator asks it for its groups, as a broker. */
export const locateOffsets = serve(
  LocateOffsets,
  { judges: ["describe topic", "cluster-action cluster"] },
  async ({ places }, services, _caller, access) => {
    const isBroker = access.holds("cluster-action cluster");
    return { places: await locate(services, places, (topic) => isBroker || access.may("describe topic", topic)) };
  },
);
