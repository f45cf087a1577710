import type { Groups } from "../../groups/groups.ts";
import type { PeerWorld } from "../../replication/peer-connection.ts";
import type { Replicas } from "../../replication/replicas.ts";
import type { Server } from "../../transport/server.ts";

export interface ObservedWorld extends PeerWorld {
  readonly replicas: Replicas;
  readonly groups: Groups;
  readonly server: Server;
}
