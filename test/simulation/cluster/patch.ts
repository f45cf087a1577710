/** Replaces a method until the returned function is called. `replace` is given the original. */
export function patch<T extends object, K extends keyof T>(target: T, name: K, replace: (original: T[K]) => T[K]) {
  const original = target[name];
  if (typeof original !== "function") throw new Error(`There is no method ${String(name)} to replace`);
  target[name] = replace(original);
  return () => void (target[name] = original);
}
