import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ClusterSummary } from "../../src/http/api/types.ts";
import type { Polled } from "./poll.ts";

/** Asked for once, by the frame, for every page. */
export const ClusterContext = createContext<Polled<ClusterSummary>>({});

export function useCluster(): Polled<ClusterSummary> {
  return useContext(ClusterContext);
}
