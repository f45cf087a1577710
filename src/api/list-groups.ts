import { listGroups as listOf } from "../groups/describe.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { ListGroups } from "../protocol/messages/list-groups.ts";
import { serve } from "./handler.ts";

export const listGroups = serve(
  ListGroups,
  { judges: ["describe cluster", "describe group"] },
  async ({ statesFilter, typesFilter }, { groups }, _, access) => {
    const results = await groups.runOnAll((machine) => ({ result: listOf(machine) }));
    // A partition that has just moved is listed by its new broker.
    const failure = results.find((result) => result instanceof Refusal && result.error !== Errors.NOT_COORDINATOR);
    if (failure instanceof Refusal) return { error: failure.error, groups: [] };
    const hasState = filterOf(statesFilter.map((state) => state.trim()));
    const hasType = filterOf(typesFilter);
    const all = results.flatMap((result) => (result instanceof Refusal ? [] : result));
    const shown = access.holds("describe cluster")
      ? all
      : all.filter(({ groupId }) => access.holds("describe group", groupId));
    return { groups: shown.filter(({ groupState, groupType }) => hasState(groupState) && hasType(groupType)) };
  },
);

function filterOf(names: readonly string[]): (name: string) => boolean {
  const wanted = new Set(names.map((name) => name.toLowerCase()));
  return (name) => wanted.size === 0 || wanted.has(name.toLowerCase());
}
