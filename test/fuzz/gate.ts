// SASL's steps in any order, on a live listener. Nothing else is served to a connection that never sent the password.
import assert from "node:assert/strict";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { SaslAuthenticate } from "../../src/protocol/messages/sasl-authenticate.ts";
import { SaslHandshake } from "../../src/protocol/messages/sasl-handshake.ts";
import { simulate } from "../simulation/world/world.ts";
import { requestFrame } from "../support/wire-client.ts";
import { damaged } from "./damage.ts";
import { framed, Line } from "./line.ts";
import { spoilt } from "./sasl.ts";
import { PORT, Stage } from "./stage.ts";

const CONNECTIONS = 300;
const GUARDED_ID = 0x7a7a7a7a;
const SETTINGS = {
  listeners: `SASL_PLAINTEXT://127.0.0.1:${PORT}`,
  "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256",
  "sasl.mechanism.inter.broker.protocol": "PLAIN",
  "listener.name.sasl_plaintext.plain.sasl.jaas.config":
    'org.apache.kafka.common.security.plain.PlainLoginModule required user_ada="secret";',
  "connections.max.reauth.ms": 500,
};

export function fuzzGate(seed: number): Promise<number> {
  return simulate(seed, async (world) => {
    const { random, scheduler } = world;
    const stage = new Stage(world, 1, SETTINGS);
    await stage.start();
    const token = () => {
      const text = random.pick(["\0ada\0secret", "\0ada\0secret", "\0ada\0wrong", "n,,n=ada,r=abc"]);
      return random.chance(0.3) ? spoilt(random, text) : Buffer.from(text);
    };
    const mechanism = () => random.pick(["PLAIN", "PLAIN", "PLAIN", "SCRAM-SHA-256", "GSSAPI"]);
    const steps = [
      () => requestFrame(ApiVersions, 0, {}),
      () => requestFrame(SaslHandshake, random.pick([0, 1, 1]), { mechanism: mechanism() }),
      () =>
        random.chance(0.7)
          ? requestFrame(SaslAuthenticate, random.integer(0, 2), { authBytes: token() })
          : framed(token()),
      () => requestFrame(Metadata, 4, { topics: [] }, { correlationId: GUARDED_ID }),
    ];
    let servedCount = 0;
    const converse = async () => {
      const line = stage.connect((socket) => new Line(socket));
      let hasSecret = false;
      line.onFrame = (frame) => {
        if (frame.length < 4 || frame.readInt32BE() !== GUARDED_ID || !frame.includes("127.0.0.1")) return;
        assert.ok(hasSecret, "A request was served without the password");
        servedCount++;
      };
      for (let at = 0; at < 8 && !line.isClosed; at++) {
        const frame = (random.chance(0.85) ? steps[at % steps.length]! : random.pick(steps))();
        const bytes = random.chance(0.9) ? frame : damaged(random, frame);
        hasSecret ||= bytes.includes("\0ada\0secre");
        line.socket.write(bytes);
        if (random.chance(0.6)) await scheduler.sleep(random.magnitude(1, 400));
      }
      await scheduler.sleep(random.pick([0, 200]));
      line.socket.close();
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, converse));
    await scheduler.sleep(60_000);
    assert.ok(servedCount > 0, "Nobody got in, so the round shows nothing");
    await stage.checkConnectionsAreGone();
    await stage.restartAndStop();
    return CONNECTIONS;
  });
}
