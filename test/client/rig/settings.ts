// Settings for both kinds of broker, so that groups form and failures are noticed in little time.

export const LONE_SETTINGS = {
  "offsets.topic.num.partitions": 3,
  "transaction.state.log.num.partitions": 3,
  "group.initial.rebalance.delay.ms": 0,
  "group.min.session.timeout.ms": 500,
  "group.consumer.min.heartbeat.interval.ms": 100,
  "group.consumer.heartbeat.interval.ms": 100,
  "group.consumer.assignment.interval.ms": 0,
  "group.consumer.min.session.timeout.ms": 1000,
  "group.consumer.session.timeout.ms": 6000,
};

export const rackOf = (nodeId: number) => `rack-${nodeId}`;

export const clusterSettings = (nodeId: number) => ({
  ...LONE_SETTINGS,
  "group.consumer.session.timeout.ms": 15_000,
  "broker.rack": rackOf(nodeId),
  "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector",
});
