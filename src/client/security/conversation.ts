/** The client's side of one authentication. `send` resolves to the broker's next token, and throws at a refusal. */
export type Conversation = (send: (token: string) => Promise<string>) => Promise<unknown>;
