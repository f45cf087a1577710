// Lets the test reach into a network namespace: each argument is the path of a Unix socket, and where it leads.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

for (const route of process.argv.slice(2)) {
  const { path, host, port } = JSON.parse(route);
  const server = createServer((near) => {
    const far = connect({ host, port, noDelay: true });
    near.once("end", () => far.destroy());
    pipeline(near, far, near, () => {});
  });
  await once(server.listen(path), "listening");
}
console.log("ready");
