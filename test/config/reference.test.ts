// The tables in docs/configuration.md come from the settings tables. To rewrite them: npx vitest run reference -u
import { test } from "vitest";
import { BROKER_TABLE, type BrokerSetting } from "../../src/config/broker-settings.ts";
import { IDLE_DYNAMIC_SETTINGS } from "../../src/config/foreign-settings.ts";
import type { Setting } from "../../src/config/setting.ts";
import { TOPIC_SETTINGS } from "../../src/config/topic-settings.ts";
import { expectPageToHold, table } from "../support/generated-page.ts";

const code = (...names: (string | null | undefined)[]) =>
  names.flatMap((name) => (name ? `\`${name}\`` : [])).join(", ");

const FACTS = ["Default", "Takes", "Meaning"];
const facts = ({ defaultText, type, help }: Setting) => [code(defaultText) || "none", type.expected, help];

const topicTable = (wanted: (setting: Setting) => boolean) =>
  table(
    ["Topic setting", "Broker default", ...FACTS],
    [...TOPIC_SETTINGS]
      .filter(([, setting]) => wanted(setting))
      .map(([name, setting]) => [
        code(name),
        code(setting.broker, ...(setting.fallbacks ?? []).map((fallback) => fallback.name)),
        ...facts(setting),
      ]),
  );

const GENERATED: Record<string, string> = {
  broker: table(
    ["Setting", ...FACTS, "Changes at run time"],
    Object.entries<BrokerSetting>(BROKER_TABLE).map(([name, setting]) => [
      code(name, setting.alias),
      ...facts(setting),
      setting.dynamic ? "yes" : "",
    ]),
  ),
  topic: topicTable(({ effect }) => effect === "full"),
  unenforced: topicTable(({ effect }) => effect !== "full"),
  idle: `${code(...IDLE_DYNAMIC_SETTINGS.keys())}.`,
};

test("the reference page is up to date", () => expectPageToHold("configuration.md", GENERATED));
