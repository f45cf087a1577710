import { dryRun } from "../metadata/records.ts";
import { decideGrowth } from "../metadata/topic-growth.ts";
import { Refusal } from "../protocol/errors.ts";
import { CreatePartitions } from "../protocol/messages/create-partitions.ts";
import { check } from "../security/acl/access.ts";
import { serve } from "./handler.ts";
import { leadersServe } from "./new-leaders.ts";
import { screen } from "./screen.ts";

export const createPartitions = serve(
  CreatePartitions,
  { judges: ["alter topic"] },
  async (request, services, _, access) => {
    const { metadata, config } = services;
    const [topics, denied] = screen(
      request.topics,
      ({ name }) => check(access, "alter topic", name),
      ({ name }, refusal) => ({ name, refusal }),
    );
    const result = await metadata.tryChange((image) => {
      const decision = decideGrowth(image, topics, config.broker["max.partitions"]);
      return request.validateOnly ? dryRun(decision) : decision;
    });
    const growths = result instanceof Refusal ? topics.map(({ name }) => ({ name, refusal: result })) : result;
    const grown = growths.filter(({ refusal }) => refusal === undefined && !request.validateOnly);
    const ids = grown.flatMap(({ name }) => metadata.image.topicsByName.get(name)?.id ?? []);
    await leadersServe(services, ids, request.timeoutMs);
    return {
      results: [...denied, ...growths].map(({ name, refusal }) => ({
        name,
        error: refusal?.error,
        errorMessage: refusal?.errorMessage,
      })),
    };
  },
);
