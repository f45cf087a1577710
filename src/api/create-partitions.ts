import { dryRun } from "../metadata/records.ts";
import { decideGrowth } from "../metadata/topic-growth.ts";
import { Refusal } from "../protocol/errors.ts";
import { CreatePartitions } from "../protocol/messages/create-partitions.ts";
import { serve } from "./handler.ts";

export const createPartitions = serve(CreatePartitions, async (request, { metadata, config }) => {
  const result = await metadata.tryChange((image) => {
    const decision = decideGrowth(image, request.topics, config.broker["max.partitions"]);
    return request.validateOnly ? dryRun(decision) : decision;
  });
  const growths = result instanceof Refusal ? request.topics.map(({ name }) => ({ name, refusal: result })) : result;
  return {
    results: growths.map(({ name, refusal }) => ({ name, error: refusal?.error, errorMessage: refusal?.errorMessage })),
  };
});
