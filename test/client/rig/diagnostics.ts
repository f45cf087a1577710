import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { onTestFinished } from "vitest";

/** The events that a diagnostics channel carries from now until the test ends. */
export function watch(channel: string) {
  const events = [];
  const listener = (event) => events.push(event);
  subscribe(channel, listener);
  onTestFinished(() => void unsubscribe(channel, listener));
  return events;
}
