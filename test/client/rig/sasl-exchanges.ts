// SASL request by request. Kafka passes these too, except where a test says otherwise.
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { Errors } from "../../../src/protocol/errors.ts";
import { ApiVersions } from "../../../src/protocol/messages/api-versions.ts";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { SaslHandshake } from "../../../src/protocol/messages/sasl-handshake.ts";
import { bearerToken, logIn, passwordOf, plainToken, scramFinal, scramFirst, sendToken } from "../../support/sasl.ts";
import { ConnectionClosedError, requestFrame, splitAddress, WireClient } from "../../support/wire-client.ts";
import { isKafka } from "./brokers.ts";
import { SESSION_MS, type useSecureSite } from "./secure-site.ts";

const FAILED = { error: Errors.SASL_AUTHENTICATION_FAILED };

const metadata = (client: WireClient) => client.call(Metadata, 12, { topics: [] });
const isServed = async (client: WireClient) => expect((await metadata(client)).brokers).toHaveLength(1);
const isClosed = (client: WireClient) => expect(metadata(client)).rejects.toThrow(ConnectionClosedError);

export function testSaslExchanges(site: ReturnType<typeof useSecureSite>) {
  async function open(address = site.SASL) {
    const client = await WireClient.connect(address);
    onTestFinished(() => client.close());
    return client;
  }

  test("only ApiVersions is served before a login", async () => {
    const client = await open();
    expect((await client.call(ApiVersions, 0, {})).apiKeys).toContainEqual({
      apiKey: 17,
      minVersion: 0,
      maxVersion: 1,
    });
    await isClosed(client);
    await expect(sendToken(await open(), plainToken("alice"))).rejects.toThrow(ConnectionClosedError);
  });

  test("a request between the handshake and the token is not served", async () => {
    const client = await open();
    await client.call(SaslHandshake, 1, { mechanism: "PLAIN" });
    if (isKafka) expect((await metadata(client)).brokers).toEqual([]);
    await isClosed(client);
  });

  test("a mechanism that is off is refused with the list of those that are on", async () => {
    const client = await open(site.BRIEF);
    const { error, mechanisms } = await client.call(SaslHandshake, 1, { mechanism: "SCRAM-SHA-512" });
    expect(error).toBe(Errors.UNSUPPORTED_SASL_MECHANISM);
    expect(mechanisms.sort()).toEqual(["OAUTHBEARER", "PLAIN", "SCRAM-SHA-256"]);
    await client.closed;
  });

  test.each([0, 1, 2])("PLAIN at SaslAuthenticate version %i", async (version) => {
    const client = await open();
    expect(await logIn(client, "PLAIN", plainToken("alice"), version)).toMatchObject({
      error: 0,
      sessionLifetimeMs: 0,
    });
    await isServed(client);
    expect(await sendToken(client, plainToken("bob"))).toMatchObject({ error: Errors.ILLEGAL_SASL_STATE });
  });

  test.each([
    ["a wrong password", plainToken("alice", passwordOf("bob"))],
    ["an unknown user", plainToken("mallory")],
    ["an empty password", plainToken("alice", "")],
    ["acting for another", `bob${plainToken("alice")}`],
    ["a field too many", `${plainToken("alice")}\0`],
    ["an empty token", ""],
  ])("PLAIN refuses %s", async (_, token) => {
    const client = await open();
    expect(await logIn(client, "PLAIN", token)).toMatchObject(FAILED);
    await client.closed;
  });

  test("after a wrong SCRAM proof, nothing that follows is served", async () => {
    const client = await open();
    const challenge = String((await logIn(client, "SCRAM-SHA-256", scramFirst("sam"))).authBytes);
    const replies = await Promise.allSettled([
      sendToken(client, scramFinal("sam", "wrong", challenge)),
      sendToken(client, scramFinal("sam", passwordOf("sam"), challenge)),
      metadata(client),
    ]);
    // Kafka leaves requests unread, so its close is a reset, which can overtake the refusal.
    if (!isKafka) expect(replies[0]).toMatchObject({ value: FAILED });
    expect(replies.slice(1).map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  });

  test("a SCRAM proof for one challenge does not answer another", async () => {
    const [first, second] = [await open(), await open()];
    const challenge = String((await logIn(first, "SCRAM-SHA-256", scramFirst("sam"))).authBytes);
    await logIn(second, "SCRAM-SHA-256", scramFirst("sam"));
    const final = scramFinal("sam", passwordOf("sam"), challenge);
    expect(await sendToken(second, final)).toMatchObject(FAILED);
    expect(String((await sendToken(first, final)).authBytes)).toMatch(/^v=/);
    await isServed(first);
  });

  test("a bad token gets a challenge, and then the failure", async () => {
    const client = await open();
    const { error, authBytes } = await logIn(client, "OAUTHBEARER", bearerToken(site.provider.token({ aud: "else" })));
    expect([error, JSON.parse(String(authBytes))]).toEqual([0, { status: "invalid_token" }]);
    expect(await sendToken(client, "\x01")).toMatchObject(FAILED);
    await client.closed;
  });

  test.each([true, false])("after handshake version 0, tokens are bare (right password: %s)", async (isRight) => {
    const socket = connect(splitAddress(site.SASL)).on("error", () => {});
    onTestFinished(() => void socket.destroy());
    const read = async (sizeBytes: number): Promise<Buffer> => {
      for (;;) {
        const bytes = socket.read(sizeBytes);
        if (bytes !== null) return bytes;
        await once(socket, "readable");
      }
    };
    const frame = async () => read((await read(4)).readInt32BE());
    const send = (token: string) => socket.write(Buffer.concat([Buffer.of(0, 0, 0, token.length), Buffer.from(token)]));
    socket.write(requestFrame(SaslHandshake, 0, { mechanism: "SCRAM-SHA-256" }));
    expect((await frame()).readInt16BE(4)).toBe(0);
    send(scramFirst("sam"));
    send(scramFinal("sam", isRight ? passwordOf("sam") : "wrong", String(await frame())));
    if (!isRight) return expect(await socket.toArray()).toEqual([]);
    expect(String(await frame())).toMatch(/^v=/);
    await isServed(new WireClient(socket.resume()));
  });

  test("a session is renewed, and one that is not expires", async () => {
    const [renewing, lapsing] = [await open(site.BRIEF), await open(site.BRIEF)];
    for (const client of [renewing, lapsing]) {
      expect(await logIn(client, "PLAIN", plainToken("alice"))).toMatchObject({ sessionLifetimeMs: SESSION_MS });
    }
    await sleep(SESSION_MS + 100);
    expect(await logIn(renewing, "PLAIN", plainToken("alice"))).toMatchObject({
      error: 0,
      sessionLifetimeMs: SESSION_MS,
    });
    await isServed(renewing);
    await isClosed(lapsing);
  });

  test("a renewal cannot change the principal or the mechanism", async () => {
    const [one, other] = [await open(site.BRIEF), await open(site.BRIEF)];
    for (const client of [one, other]) await logIn(client, "PLAIN", plainToken("alice"));
    expect(await logIn(one, "PLAIN", plainToken("bob"))).toMatchObject(FAILED);
    const token = bearerToken(site.provider.token({ sub: "alice" }));
    const switched = logIn(other, "OAUTHBEARER", token);
    if (isKafka) await expect(switched).rejects.toThrow(ConnectionClosedError);
    else expect(await switched).toMatchObject(FAILED);
    await Promise.all([one.closed, other.closed]);
  });

  test("a token's expiry ends its session", async () => {
    const exp = Math.floor(Date.now() / 1000) + 100;
    const { sessionLifetimeMs } = await logIn(await open(), "OAUTHBEARER", bearerToken(site.provider.token({ exp })));
    expect(sessionLifetimeMs).toBeGreaterThan(50_000);
    expect(sessionLifetimeMs).toBeLessThanOrEqual(100_000);
  });

  test("a large request is refused by its size before a login", async () => {
    const client = await open();
    client.sendRaw(Buffer.of(0, 8, 0, 1));
    await expect(client.nextFrame()).rejects.toThrow(ConnectionClosedError);
  });
}
