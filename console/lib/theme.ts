import { Store } from "./store.ts";

type Theme = "light" | "dark";

const KEY = "tailrace-theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const ofSystem = (): Theme => (prefersDark.matches ? "dark" : "light");

/** A browser that is set to keep nothing throws at any use of its storage. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

function chosen(): Theme {
  const kept = withStorage((storage) => storage.getItem(KEY));
  return kept === "light" || kept === "dark" ? kept : ofSystem();
}

export const theme = new Store(chosen());

const apply = (): void => void (document.documentElement.dataset.theme = theme.value);
apply();
theme.listen(apply);
prefersDark.addEventListener("change", () => theme.set(chosen()));

/** Choosing what the system has goes back to following it. */
export function switchTheme(): void {
  const next = theme.value === "dark" ? "light" : "dark";
  withStorage((storage) => (next === ofSystem() ? storage.removeItem(KEY) : storage.setItem(KEY, next)));
  theme.set(next);
}
