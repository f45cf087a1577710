import { expect, onTestFinished, test } from "vitest";
import { startBroker } from "../../src/index.ts";
import { Operation, ResourceType } from "../../src/protocol/config-codes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { DescribeConfigs } from "../../src/protocol/messages/describe-configs.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/incremental-alter-configs.ts";
import { spawnBroker } from "../support/broker-process.ts";
import { WireClient } from "../support/wire-client.ts";

const resourceType = ResourceType.BROKER_LOGGER;

async function loggerOf(broker: { bootstrap: string; stop(): Promise<void> }) {
  const client = await WireClient.connect(broker.bootstrap);
  onTestFinished(() => client.close().then(() => broker.stop()));
  return {
    async set(
      value: string,
      { name = "root", resourceName = "1", configOperation = Operation.SET, validateOnly = false } = {},
    ) {
      const resources = [{ resourceType, resourceName, configs: [{ name, value, configOperation }] }];
      return (await client.call(IncrementalAlterConfigs, 1, { resources, validateOnly })).responses[0]!.error;
    },
    async level() {
      const resources = [{ resourceType, resourceName: "1", configurationKeys: null }];
      return (await client.call(DescribeConfigs, 4, { resources })).results[0]!.configs[0]!.value;
    },
  };
}

test("a client changes what a running broker logs", async () => {
  const broker = await spawnBroker({ config: { "logger.level": "silent" } });
  const logger = await loggerOf(broker);
  expect(await logger.set("ERROR")).toBe(Errors.NONE);
  expect(await logger.set("WARN")).toBe(Errors.NONE);
  expect(await logger.set("DEBUG")).toBe(Errors.NONE);
  expect(await logger.level()).toBe("DEBUG");
  await expect.poll(() => broker.output().match(/(?<=log level to )\w+/g), { timeout: 20_000 }).toEqual(["DEBUG"]);
});

test("a change that is refused, or only validated, leaves the level", async () => {
  const logger = await loggerOf(await spawnBroker());
  expect(await logger.set("DEBUG", { validateOnly: true })).toBe(Errors.NONE);
  expect(await logger.set("LOUD")).toBe(Errors.INVALID_CONFIG);
  expect(await logger.set("DEBUG", { name: "kafka.server" })).toBe(Errors.INVALID_CONFIG);
  expect(await logger.set("DEBUG", { resourceName: "2" })).toBe(Errors.INVALID_REQUEST);
  expect(await logger.set("DEBUG", { configOperation: Operation.DELETE })).toBe(Errors.INVALID_REQUEST);
  expect(await logger.level()).toBe("INFO");
});

test("an embedded broker has no level to change", async () => {
  const logger = await loggerOf(await startBroker({ port: 0 }));
  expect(await logger.set("DEBUG")).toBe(Errors.INVALID_REQUEST);
});
