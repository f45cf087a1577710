declare module "fs-native-extensions" {
  /** Takes a lock on the open file, exclusive by default, or returns false if another descriptor's is in the way. */
  export function tryLock(fd: number, options?: { shared: boolean }): boolean;
}
