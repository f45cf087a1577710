// Keeps one client of the HTTP port from using up what the others need.
import type { RequestListener } from "node:http";
import type { Socket } from "node:net";
import { entryOf } from "../base/maps.ts";

const MAX_PIPELINED_REQUESTS = 16;

/** The oldest connection of the address that has the most. The sockets are in the order of their arrival. */
export function leastDeserving(sockets: Iterable<Socket>): Socket {
  const byAddress = new Map<string | undefined, Socket[]>();
  for (const socket of sockets) entryOf(byAddress, socket.remoteAddress, () => []).push(socket);
  return [...byAddress.values()].reduce((most, theirs) => (theirs.length > most.length ? theirs : most))[0]!;
}

/** Node would begin all of a connection's pipelined requests at once, and hold every reply in memory. */
export function oneAtATime(listener: RequestListener): RequestListener {
  const waiting = new WeakMap<Socket, { count: number }>();
  return (request, response) => {
    if (response.socket !== null) return listener(request, response);
    const queue = entryOf(waiting, request.socket, () => ({ count: 0 }));
    if (++queue.count > MAX_PIPELINED_REQUESTS) return void request.socket.destroy();
    response.once("socket", () => {
      queue.count--;
      // Node is not done with handing over the socket until this event is over.
      process.nextTick(listener, request, response);
    });
  };
}
