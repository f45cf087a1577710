"""Hosts group members that use librdkafka. The commands are described in members.ts."""
import json
import sys
import threading

from confluent_kafka import Consumer

lock = threading.Lock()
owners, conflicts, seen = {}, [], set()


class Member(threading.Thread):
    def __init__(self, command):
        super().__init__(name=command["name"], daemon=True)
        self.command = command
        self.is_leaving = False

    def run(self):
        protocol = self.command["protocol"]
        config = {
            "bootstrap.servers": self.command["bootstrap"],
            "group.id": self.command["group"],
            "group.protocol": "consumer" if protocol == "consumer" else "classic",
            "auto.offset.reset": "earliest",
            "auto.commit.interval.ms": 200,
            "fetch.wait.max.ms": 100,
            "reconnect.backoff.max.ms": 200,
        }
        if protocol != "consumer":
            config["heartbeat.interval.ms"] = 200
        if protocol == "cooperative":
            config["partition.assignment.strategy"] = "cooperative-sticky"
        consumer = Consumer(config)
        consumer.subscribe([self.command["topic"]], on_assign=self.gain, on_revoke=self.lose, on_lost=self.lose)
        while not self.is_leaving:
            message = consumer.poll(0.05)
            if message is not None and not message.error():
                seen.add(message.value())
        consumer.close()

    def gain(self, _, partitions):
        with lock:
            for each in partitions:
                if owners.get(each.partition, self.name) != self.name:
                    conflicts.append(f"{self.name} got {each.partition} from {owners[each.partition]}")
                owners[each.partition] = self.name

    def lose(self, _, partitions):
        with lock:
            for each in partitions:
                if owners.get(each.partition) == self.name:
                    del owners[each.partition]


members = {}
for line in sys.stdin:
    command = json.loads(line)
    if command["command"] == "join":
        members[command["name"]] = Member(command)
        members[command["name"]].start()
    elif command["command"] == "leave":
        members[command["name"]].is_leaving = True
        members.pop(command["name"]).join()
    with lock:
        print(json.dumps({"owners": owners, "conflicts": conflicts, "seen": len(seen)}), flush=True)
