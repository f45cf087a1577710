/** Each message is one plain sentence for an operator. */
export interface Logger {
  /** The least that is logged, in lower case. Only a logger whose level can be changed has one. */
  level?: string;
  debug(message: string): void;
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

const ignore = (): void => {};

export const silentLogger: Logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };
