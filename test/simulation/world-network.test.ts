import { expect, test } from "vitest";
import { only } from "../../src/base/key-value.ts";
import { simulate, type World } from "./world/world.ts";

const OPTIONS = { sendBufferBytes: -1, receiveBufferBytes: -1, backlog: 1, zeroCopy: false };

/** A server that notes all that it is sent, with a dot for a close. */
async function pair(world: World) {
  const [server, client] = [world.addMachine(), world.addMachine()];
  const heard: string[] = [];
  const receiver = (notes: string[]) => {
    const space = Buffer.alloc(1);
    return {
      space: () => space,
      received: () => notes.push(String(space)),
      drained() {},
      closed: () => notes.push("."),
    };
  };
  const host = server.boot();
  await host.network.listen("", 1, OPTIONS, () => receiver(heard));
  const { network } = client.boot();
  const connect = async (port = 1, signal = new AbortController().signal) => {
    let socket;
    await network.connect(server.address, port, signal, (it) => ((socket = it), receiver([])));
    return { say: (text: string) => socket.write(Buffer.from(text)), close: () => socket.close(), socket };
  };
  const heardAfter = (delayMs: number) => world.scheduler.sleep(delayMs).then(() => heard.join(""));
  return { server, client, host, connect, heardAfter, route: world.network.route(client.address, server.address) };
}

test("a slow route keeps a connection's bytes, and its close, in order", () =>
  simulate(1, async (world) => {
    const { connect, route, heardAfter } = await pair(world);
    const connection = await connect();
    route.delayMs = 10_000;
    for (const text of "abcdef") connection.say(text);
    connection.close();
    expect(await heardAfter(20)).toBe("");
    expect(await heardAfter(11_000)).toBe("abcdef.");
  }));

test("after a cut, an old connection delivers later than a new one", () =>
  simulate(1, async (world) => {
    const { connect, route, heardAfter } = await pair(world);
    const old = await connect();
    route.cuts++;
    old.say("a");
    expect(await heardAfter(3100)).toBe("");
    route.cuts--;
    (await connect()).say("b");
    expect(await heardAfter(4000)).toBe("ba");
  }));

test("a stranded connection closes for its sender, and still delivers", () =>
  simulate(1, async (world) => {
    const { connect, heardAfter } = await pair(world);
    const { say, socket } = await connect();
    socket.holdUntil(1000);
    say("a");
    socket.strand();
    expect([await heardAfter(500), socket.isClosed]).toEqual(["", true]);
    expect(await heardAfter(600)).toBe("a.");
  }));

test("a connect is refused by a closed port, and hangs while either way is cut", () =>
  simulate(1, async (world) => {
    const { connect, server, client } = await pair(world);
    await expect(connect(2)).rejects.toMatchObject({ code: "ECONNREFUSED" });
    world.network.route(server.address, client.address).cuts++;
    const abort = new AbortController();
    world.scheduler.at(10_000, () => abort.abort("late"));
    await expect(connect(1, abort.signal)).rejects.toBe("late");
    await expect(connect()).rejects.toMatchObject({ code: "ETIMEDOUT" });
  }));

test.each([
  ["kill", "a."],
  ["power-cut", "a"],
] as const)("after a %s the peer has heard %j", (how, expected) =>
  simulate(1, async (world) => {
    const { connect, client, heardAfter } = await pair(world);
    (await connect()).say("a");
    client.fallsSilent = true;
    client.crash(how);
    expect(await heardAfter(60_000)).toBe(expected);
  }),
);

test("a paused process gets its connections, bytes and timers when it resumes", () =>
  simulate(1, async (world) => {
    const { connect, server, host, heardAfter } = await pair(world);
    const fired: string[] = [];
    host.clock.after(10, () => fired.push("kept"));
    const cancelled = host.clock.after(10, () => fired.push("cancelled"));
    server.process!.pause();
    (await connect()).say("a");
    expect([await heardAfter(1000), fired]).toEqual(["", []]);
    cancelled.cancel();
    server.process!.resume("timers");
    expect([await heardAfter(10), fired]).toEqual(["a", ["kept"]]);
  }));

test("a write that times out in an outage of the store lands afterwards", () =>
  simulate(1, async (world) => {
    const store = await world.addMachine().boot().openKeyValues(undefined!);
    const comeBack = world.etcd.goOut();
    await expect(store.write({ puts: [{ key: "k", value: Buffer.from("v") }] })).rejects.toThrow("in time");
    comeBack();
    expect((await store.read([only("k")])).found[0]).toHaveLength(1);
  }));
