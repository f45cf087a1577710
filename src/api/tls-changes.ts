// KIP-226: a listener's keys are replaced by altering its settings, even to the values that they have.
import { splitListenerSetting } from "../config/listener-settings.ts";
import type { SettingTexts } from "../config/setting.ts";
import { TLS_TABLE } from "../config/tls-settings.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import type { Services } from "./services.ts";

export function isTlsSetting(name: string): boolean {
  return Object.hasOwn(TLS_TABLE, splitListenerSetting(name)?.setting ?? name);
}

/** `after` is what this broker's run-time settings would be, or undefined if the change is for all brokers. */
export async function checkTlsChange(
  names: readonly string[],
  after: SettingTexts | undefined,
  { config, tls }: Services,
): Promise<Refusal | undefined> {
  const refuse = (problem: string): Refusal => new Refusal(Errors.INVALID_REQUEST, problem);
  const listeners = new Set<string>();
  for (const name of names) {
    const listener = splitListenerSetting(name)?.listener;
    if (listener === undefined) return refuse(`${name} can be changed only as listener.name.<listener>.${name}.`);
    if (after === undefined) return refuse(`${name} can be changed only for one broker at a time.`);
    if (config.tlsOf(listener) !== undefined) listeners.add(listener);
    else if (after.has(name)) return refuse(`This broker has no listener named ${listener} that speaks TLS.`);
  }
  for (const listener of listeners) {
    const problem = await tls!.problemWith(listener, after!);
    if (problem !== undefined) return refuse(`The listener ${listener} keeps its old TLS keys: ${problem}.`);
  }
  return undefined;
}
