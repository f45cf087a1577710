import { expect, test } from "vitest";
import { TOPIC_SETTINGS } from "../../src/config/topic-settings.ts";
import { ResourceType } from "../../src/protocol/config-codes.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/incremental-alter-configs.ts";
import { Site } from "../simulation/workload/site.ts";
import { simulate } from "../simulation/world/world.ts";

const IDLE = [...TOPIC_SETTINGS].filter(([, { effect }]) => effect === "none");

test.each(IDLE)("%s is accepted and reported, wherever it is set", (name, { broker, defaultText }) =>
  simulate(1, async (world) => {
    const value = defaultText!;
    const site = new Site(world);
    const expectWarning = async (about: string, action: () => Promise<unknown>) => {
      const firstLine = site.machine.log.length;
      await action();
      expect(site.logged("warn", firstLine)).toContainEqual(expect.stringMatching(`not acted on.*${about}`));
    };
    await site.start();
    const plain = await site.catalog.create(site.client, "plain", 1);
    await expectWarning(name, () => site.catalog.create(site.client, "t", 1, { [name]: value }));
    await expectWarning(name, () => site.catalog.alter(site.client, plain, { [name]: value }));
    await expectWarning(name, () => site.restart("stop"));
    if (broker === undefined) return;

    for (const topic of site.catalog.topics.values()) await site.catalog.delete(site.client, topic);
    site.settings = { [broker]: value };
    await expectWarning(broker, () => site.restart("stop"));
    site.settings = {};
    await site.restart("stop");
    const configs = [{ name: broker, configOperation: 0, value }];
    const resources = [{ resourceType: ResourceType.BROKER, resourceName: "", configs }];
    await expectWarning(broker, () => site.client.call(IncrementalAlterConfigs, 1, { resources, validateOnly: false }));
  }),
);
