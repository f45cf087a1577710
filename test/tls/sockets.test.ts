import { once } from "node:events";
import net from "node:net";
import tls from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { silentLogger } from "../../src/base/logger.ts";
import type { Receiver, Socket } from "../../src/base/network.ts";
import type { TlsAccess } from "../../src/base/tls.ts";
import { givenLayers } from "../../src/config/layers.ts";
import { loadConfig } from "../../src/config/load.ts";
import { realHost } from "../../src/host/host.ts";
import { loadAtStart } from "../../src/security/tls/server-tls.ts";
import { certificatePath, certificateText, STORE_PASSWORD, SUBJECTS, tlsOptions } from "../support/certificates.ts";
import { SSL } from "./rig.ts";

/** Keeps what it is sent, in reads of an awkward size. */
class End implements Receiver {
  readonly chunks: Buffer[] = [];
  readonly #space = Buffer.alloc(5000);
  isClosed = false;
  drained = vi.fn();
  constructor(readonly socket: Socket) {}
  space = () => this.#space;
  received = (sizeBytes: number) => void this.chunks.push(Buffer.from(this.#space.subarray(0, sizeBytes)));
  closed = () => void (this.isClosed = true);
  bytes = () => Buffer.concat(this.chunks);
}

async function listen(settings = {}) {
  const lines: string[] = [];
  const host = realHost({ ...silentLogger, info: (line) => lines.push(line) });
  const config = loadConfig({ overrides: { ...SSL, ...settings } });
  const { tls: serverTls } = await loadAtStart(host, givenLayers(config.given), config.listeners[0]!);
  const ends: End[] = [];
  const options = { sendBufferBytes: -1, receiveBufferBytes: -1, backlog: 16, zeroCopy: true, tls: () => serverTls };
  const listener = await host.network.listen(
    "127.0.0.1",
    0,
    options,
    (socket) => ends[ends.push(new End(socket)) - 1]!,
  );
  onTestFinished(() => {
    for (const end of ends) end.socket.close();
    return listener.close();
  });
  const dial = async (access: TlsAccess) => {
    let end!: End;
    await host.network.connect(
      "127.0.0.1",
      listener.port,
      AbortSignal.timeout(20_000),
      (s) => (end = new End(s)),
      access,
    );
    onTestFinished(() => end.socket.close());
    return end;
  };
  /** The principal once a byte has come, or else the line that says why none did. */
  const outcome = async (access: TlsAccess) => {
    const index = ends.length;
    await dial(access).then(
      ({ socket }) => socket.write(Buffer.of(1)),
      (error) => expect(error.message).toMatch(/does it trust our certificate/),
    );
    await expect.poll(() => ends[index]!.isClosed || ends[index]!.chunks.length > 0).toBe(true);
    return ends[index]!.chunks.length > 0 ? { principal: ends[index]!.socket.peerPrincipal } : lines.at(-1);
  };
  return { port: listener.port, ends, lines, dial, outcome };
}

test("bytes arrive whole and in order both ways, from memory that is overwritten at once", async () => {
  const { ends, dial } = await listen();
  const client = await dial(tlsOptions());
  client.socket.write(Buffer.of(0));
  await expect.poll(() => ends[0]!.chunks.splice(0).length).toBe(1);
  for (const [from, to] of [
    [client, ends[0]!],
    [ends[0]!, client],
  ] as const) {
    const scratch = Buffer.alloc(3_000_000);
    const sent = [1, 17, 16_384, 16_385, 3_000_000, 2, 70_000, 3_000_000, 3_000_000, 5].map((sizeBytes, index) => {
      const bytes = scratch.subarray(0, sizeBytes).fill(`piece ${index};`);
      from.socket.write(bytes);
      return Buffer.from(bytes);
    });
    scratch.fill(0);
    const all = Buffer.concat(sent);
    await expect.poll(() => to.bytes().length, { timeout: 20_000 }).toBe(all.length);
    expect(to.bytes().equals(all)).toBe(true);
  }
});

test("a reader that pauses congests the writer, which is told when there is room", async () => {
  const { ends, dial } = await listen();
  const client = await dial(tlsOptions());
  ends[0]!.socket.pause();
  client.socket.write(Buffer.alloc(40_000_000));
  await new Promise((resolve) => setTimeout(resolve, 200));
  expect([client.socket.congested, client.drained.mock.calls.length]).toEqual([true, 0]);
  expect(ends[0]!.bytes().length).toBeLessThan(300_000);
  ends[0]!.socket.resume();
  await expect.poll(() => client.drained.mock.calls.length, { timeout: 20_000 }).toBe(1);
  expect(client.socket.congested).toBe(false);
});

test.each(["close", "abort"] as const)("%s ends both sides", async (how) => {
  const { ends, dial } = await listen();
  const client = await dial(tlsOptions());
  client.socket.write(Buffer.from("one"));
  client.socket.write(Buffer.from("two"));
  client.socket[how]!();
  await expect.poll(() => [client.isClosed, ends[0]!.isClosed]).toEqual([true, true]);
  if (how === "close") expect(ends[0]!.bytes().toString()).toBe("onetwo");
});

test.each(["TLSv1.2", "TLSv1.3"])(
  "a verified certificate names the principal, and no other gets in (%s)",
  async (version) => {
    const { outcome } = await listen({ "ssl.client.auth": "requested", "ssl.enabled.protocols": version });
    expect(await outcome(tlsOptions("alice"))).toEqual({ principal: SUBJECTS.alice });
    expect(await outcome(tlsOptions())).toEqual({ principal: undefined });
    expect(await outcome(tlsOptions("stranger"))).toMatch(/not trusted/);
    expect(await outcome(tlsOptions("expired"))).toMatch(/has expired/);
    expect(await outcome(tlsOptions("server-only"))).toMatch(/purpose/);
    expect(await outcome(tlsOptions("chained"))).toMatch(/not trusted/);
    const cert = certificateText("chained.pem") + certificateText("middle.pem");
    expect(await outcome({ ...tlsOptions("chained"), cert })).toEqual({ principal: SUBJECTS.broker });
  },
);

test("where a certificate is required, a client without one is told so", async () => {
  const { dial, ends, lines } = await listen({ "ssl.client.auth": "required" });
  const client = await dial(tlsOptions());
  client.socket.write(Buffer.of(1));
  await expect.poll(() => client.isClosed && ends[0]!.isClosed).toBe(true);
  expect(client.socket.failure?.message).toBe("it requires a client certificate");
  expect(ends[0]!.chunks).toEqual([]);
  expect(lines.join()).toMatch(/did not return a certificate/);
  await expect(dial({ ...tlsOptions(), protocols: ["TLSv1.2"] })).rejects.toThrow(/requires a client certificate/);
});

test.each(["TLSv1.2", "TLSv1.3"] as const)("a resumed session keeps its verdict (%s)", async (maxVersion) => {
  const { port, ends } = await listen({ "ssl.client.auth": "required" });
  const visit = async (options: tls.ConnectionOptions) => {
    const socket = tls.connect({ host: "127.0.0.1", port, maxVersion, ...options });
    const seen: { session?: Buffer; isReused?: boolean } = {};
    const index = ends.length;
    socket.on("error", () => {}).on("session", (session) => (seen.session = session));
    socket.on("secureConnect", () => (seen.isReused = socket.isSessionReused())).end("x");
    await new Promise((resolve) => socket.resume().on("close", resolve));
    return { ...seen, principal: ends[index]!.socket.peerPrincipal, text: ends[index]!.bytes().toString() };
  };
  const { session } = await visit(tlsOptions("bob"));
  expect(await visit({ ...tlsOptions(), session })).toMatchObject({ isReused: true, principal: "CN=bob", text: "x" });
  const refused = await visit(tlsOptions("stranger"));
  expect(await visit({ ...tlsOptions("stranger"), session: refused.session })).toMatchObject({ text: "" });
});

test("mapping rules make the principal, and a subject without a rule is turned away", async () => {
  const { outcome } = await listen({
    "ssl.client.auth": "required",
    "listener.name.ssl.ssl.principal.mapping.rules": "RULE:^CN=(.*?),OU=(.*?),.*$/$1@$2/L",
  });
  expect(await outcome(tlsOptions("alice"))).toEqual({ principal: "alice@apps" });
  expect(await outcome(tlsOptions("bob"))).toMatch(/no rule in ssl.principal.mapping.rules is for "CN=bob"/);
});

test("a caller verifies the broker's certificate and name", async () => {
  const pem = (name: string) => ({
    "ssl.keystore.location": "",
    "ssl.keystore.key": certificateText(`${name}.key`),
    "ssl.keystore.certificate.chain": certificateText(`${name}.pem`),
  });
  const { dial, outcome } = await listen(pem("elsewhere"));
  await expect(dial({})).rejects.toMatchObject({ name: "TlsError", message: expect.stringMatching(/not trusted/) });
  await expect(dial({ verifyHostname: false })).rejects.toThrow(/not trusted/);
  await expect(dial(tlsOptions())).rejects.toThrow("is for DNS:elsewhere.invalid, and not for 127.0.0.1");
  const trustStore = { path: certificatePath("trust.p12"), password: STORE_PASSWORD };
  expect(await outcome({ trustStore, verifyHostname: false })).toEqual({ principal: undefined });
  // Java's users often trust the broker's own certificate.
  expect(await outcome({ ca: certificateText("elsewhere.pem"), verifyHostname: false })).toEqual({
    principal: undefined,
  });
  await expect((await listen(pem("expired"))).dial(tlsOptions())).rejects.toThrow(/has expired/);
});

test("versions and cipher suites are held to", async () => {
  const suite = "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256";
  const { dial, port } = await listen({ "ssl.cipher.suites": suite });
  const socket = tls.connect({ host: "127.0.0.1", port, ...tlsOptions() });
  await once(socket, "secureConnect");
  expect([socket.getProtocol(), socket.getCipher().standardName]).toEqual(["TLSv1.2", suite]);
  socket.destroy();
  await expect(dial({ ...tlsOptions(), protocols: ["TLSv1.3"] })).rejects.toThrow(/none of our versions/);
  const cipherSuites = ["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"];
  await expect(dial({ ...tlsOptions(), cipherSuites })).rejects.toThrow(/none of our cipher suites/);
  await expect(dial({ cipherSuites: ["AES128-SHA"] })).rejects.toThrow(/not the standard name/);
});

test("plain text gets an alert, and the log says why", async () => {
  const { port, lines, ends } = await listen();
  const socket = net.connect(port, "127.0.0.1");
  socket.write(Buffer.from("0000000a00120000000000010000", "hex"));
  expect(Buffer.concat(await socket.toArray()).toString("hex")).toMatch(/^150303/);
  expect(lines).toEqual(["The TLS handshake with 127.0.0.1 failed: it speaks plain text, and this listener TLS."]);
  expect(ends[0]!.chunks).toEqual([]);
});

test("a handshake has ten seconds, and one that is given up ends at once", async () => {
  const { port, ends, lines } = await listen();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const open = (hex: string) =>
    net
      .connect(port, "127.0.0.1")
      .on("error", () => {})
      .resume()
      .setDefaultEncoding("hex")
      .on("connect", function (this: net.Socket) {
        this.write(hex);
      });
  const sockets = [
    open(""),
    open("160301"),
    open("").on("connect", () => sockets[2]!.end()),
    open("160301").on("connect", () => sockets[3]!.end()),
  ] as net.Socket[];
  await Promise.all(sockets.slice(2).map((socket) => once(socket, "close")));
  expect(lines).toEqual([]);
  vi.advanceTimersByTime(10_000);
  vi.useRealTimers();
  await expect.poll(() => ends.map((end) => end.isClosed)).toEqual([true, true, true, true]);
  expect(lines[0]).toMatch(/not done in 10000 ms/);
});
