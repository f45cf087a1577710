// The broker settings of Kafka 3.9 and 4.4 that have no row in our table. A name leaves when it gets a row.

/** They tune parts that Tailrace does not have: the JVM and its threads, KRaft, ZooKeeper, old message formats. */
export const MACHINERY_NAMES = `
  add.partitions.to.txn.retry.backoff.max.ms add.partitions.to.txn.retry.backoff.ms
  auto.include.jmx.reporter background.threads broker.id.generation.enable config.providers
  control.plane.listener.name controller.performance.always.log.threshold.ms controller.performance.sample.period.ms
  controller.quorum.append.linger.ms controller.quorum.auto.join.enable controller.quorum.bootstrap.servers
  controller.quorum.election.backoff.max.ms controller.quorum.election.timeout.ms controller.quorum.fetch.max.bytes
  controller.quorum.fetch.snapshot.max.bytes controller.quorum.fetch.timeout.ms controller.quorum.request.timeout.ms
  controller.quorum.retry.backoff.ms controller.quorum.voters controller.socket.timeout.ms
  delete.records.purgatory.purge.interval.requests early.start.listeners fetch.purgatory.purge.interval.requests
  initial.broker.registration.timeout.ms inter.broker.protocol.version internal.metadata.delete.delay.millis
  internal.metadata.log.segment.bytes internal.metadata.max.batch.size.in.bytes kafka.metrics.polling.interval.secs
  kafka.metrics.reporters log.dir.failure.timeout.ms log.flush.offset.checkpoint.interval.ms
  log.flush.start.offset.checkpoint.interval.ms log.initial.task.delay.ms log.message.downconversion.enable
  log.message.format.version metadata.log.max.record.bytes.between.snapshots
  metadata.log.max.snapshot.interval.ms metadata.log.segment.bytes metadata.log.segment.min.bytes
  metadata.log.segment.ms metadata.max.idle.interval.ms metadata.max.retention.bytes metadata.max.retention.ms
  metric.reporters metrics.jmx.exclude metrics.jmx.include metrics.num.samples metrics.recording.level
  metrics.sample.window.ms num.io.threads num.network.threads num.recovery.threads.per.data.dir
  password.encoder.cipher.algorithm password.encoder.iterations password.encoder.key.length
  password.encoder.keyfactory.algorithm password.encoder.old.secret password.encoder.secret process.roles
  producer.id.expiration.check.interval.ms producer.purgatory.purge.interval.requests queued.max.requests
  request.timeout.ms reserved.broker.max.id server.max.startup.time.ms share.fetch.purgatory.purge.interval.requests
  transaction.abort.timed.out.transaction.cleanup.interval.ms transaction.state.log.load.buffer.size
  unstable.api.versions.enable unstable.feature.versions.enable zookeeper.clientCnxnSocket zookeeper.connect
  zookeeper.connection.timeout.ms zookeeper.max.in.flight.requests zookeeper.metadata.migration.enable
  zookeeper.metadata.migration.min.batch.size zookeeper.session.timeout.ms zookeeper.set.acl
  zookeeper.ssl.cipher.suites zookeeper.ssl.client.enable zookeeper.ssl.crl.enable zookeeper.ssl.enabled.protocols
  zookeeper.ssl.endpoint.identification.algorithm zookeeper.ssl.keystore.location zookeeper.ssl.keystore.password
  zookeeper.ssl.keystore.type zookeeper.ssl.ocsp.enable zookeeper.ssl.protocol zookeeper.ssl.truststore.location
  zookeeper.ssl.truststore.password zookeeper.ssl.truststore.type zookeeper.sync.time.ms
  security.providers ssl.engine.factory.class ssl.keymanager.algorithm ssl.provider ssl.secure.random.implementation
  ssl.trustmanager.algorithm
`;

/** They belong to features that are not built yet. */
export const UNBUILT_NAMES = `
  alter.log.dirs.replication.quota.window.num alter.log.dirs.replication.quota.window.size.seconds
  broker.heartbeat.interval.ms client.quota.callback.class
  controlled.shutdown.enable controlled.shutdown.max.retries controlled.shutdown.retry.backoff.ms
  controller.quota.window.num controller.quota.window.size.seconds cordoned.log.dirs eligible.leader.replicas.enable
  errors.deadletterqueue.auto.create.topics.enable errors.deadletterqueue.topic.name.prefix
  follower.fetch.last.tiered.offset.enable
  group.consumer.assignor.offload.enable
  group.consumer.regex.refresh.interval.ms
  group.coordinator.append.linger.ms group.coordinator.background.threads group.coordinator.cached.buffer.max.bytes
  group.coordinator.new.enable group.coordinator.rebalance.protocols group.coordinator.threads
  group.share.assignment.interval.ms group.share.assignor.offload.enable group.share.assignors
  group.share.delivery.count.limit group.share.dlq.manager.class.name group.share.enable
  group.share.heartbeat.interval.ms group.share.initialize.retry.interval.ms group.share.max.assignment.interval.ms
  group.share.max.delivery.count.limit group.share.max.groups group.share.max.heartbeat.interval.ms
  group.share.max.partition.max.record.locks group.share.max.record.lock.duration.ms
  group.share.max.session.timeout.ms group.share.max.share.sessions group.share.max.size
  group.share.min.assignment.interval.ms group.share.min.delivery.count.limit group.share.min.heartbeat.interval.ms
  group.share.min.partition.max.record.locks group.share.min.record.lock.duration.ms
  group.share.min.session.timeout.ms group.share.partition.max.record.locks group.share.persister.class.name
  group.share.record.lock.duration.ms group.share.session.timeout.ms group.streams.acceptable.recovery.lag
  group.streams.assignment.interval.ms group.streams.assignor.offload.enable group.streams.assignors
  group.streams.heartbeat.interval.ms group.streams.initial.rebalance.delay.ms
  group.streams.max.assignment.interval.ms group.streams.max.heartbeat.interval.ms
  group.streams.max.session.timeout.ms group.streams.max.size group.streams.max.standby.replicas
  group.streams.max.warmup.replicas group.streams.min.assignment.interval.ms group.streams.min.heartbeat.interval.ms
  group.streams.min.session.timeout.ms group.streams.min.task.offset.interval.ms group.streams.num.standby.replicas
  group.streams.num.warmup.replicas group.streams.rack.aware.assignment.tags group.streams.session.timeout.ms
  group.streams.task.offset.interval.ms group.streams.topology.description.plugin.class
  leader.imbalance.per.broker.percentage
  log.cleaner.io.buffer.load.factor
  log.message.timestamp.difference.max.ms
  num.replica.alter.log.dirs.threads
  offsets.commit.required.acks offsets.load.buffer.size
  offsets.topic.compression.codec
  remote.log.index.file.cache.ttl.ms
  remote.log.manager.copy.quota.window.num remote.log.manager.copy.quota.window.size.seconds
  remote.log.manager.expiration.thread.pool.size remote.log.manager.fetch.max.bytes.per.second
  remote.log.manager.fetch.quota.window.num remote.log.manager.fetch.quota.window.size.seconds
  remote.log.manager.follower.thread.pool.size
  remote.log.manager.task.retry.backoff.max.ms remote.log.manager.task.retry.backoff.ms
  remote.log.manager.task.retry.jitter remote.log.manager.thread.pool.size
  remote.log.metadata.custom.metadata.max.bytes remote.log.metadata.manager.class.name
  remote.log.metadata.manager.class.path remote.log.metadata.manager.impl.prefix
  remote.log.metadata.manager.listener.name remote.log.reader.max.pending.tasks
  remote.log.storage.manager.class.name remote.log.storage.manager.class.path remote.log.storage.manager.impl.prefix
  replica.high.watermark.checkpoint.interval.ms
  replica.socket.receive.buffer.bytes replication.quota.window.num
  replication.quota.window.size.seconds share.coordinator.append.linger.ms share.coordinator.cached.buffer.max.bytes
  share.coordinator.cold.partition.snapshot.interval.ms share.coordinator.load.buffer.size
  share.coordinator.snapshot.update.records.per.snapshot share.coordinator.state.topic.compression.codec
  share.coordinator.state.topic.min.isr share.coordinator.state.topic.num.partitions
  share.coordinator.state.topic.prune.interval.ms share.coordinator.state.topic.replication.factor
  share.coordinator.state.topic.segment.bytes share.coordinator.threads share.coordinator.write.timeout.ms
  socket.connection.setup.timeout.max.ms socket.connection.setup.timeout.ms telemetry.max.bytes
  transaction.two.phase.commit.enable unclean.leader.election.interval.ms
`;

/** They configure Kerberos, delegation tokens, other ways to get a token, and plug-ins. */
export const SECURITY_NAMES = `
  alter.config.policy.class.name create.topic.policy.class.name delegation.token.expiry.check.interval.ms
  delegation.token.expiry.time.ms delegation.token.master.key delegation.token.max.lifetime.ms
  delegation.token.secret.key principal.builder.class sasl.kerberos.kinit.cmd sasl.kerberos.min.time.before.relogin
  sasl.kerberos.principal.to.local.rules sasl.kerberos.service.name sasl.kerberos.ticket.renew.jitter
  sasl.kerberos.ticket.renew.window.factor sasl.login.connect.timeout.ms sasl.login.read.timeout.ms
  sasl.login.refresh.buffer.seconds sasl.login.refresh.min.period.seconds sasl.login.refresh.window.factor
  sasl.login.refresh.window.jitter sasl.login.retry.backoff.max.ms sasl.login.retry.backoff.ms
  sasl.mechanism.controller.protocol sasl.oauthbearer.assertion.algorithm sasl.oauthbearer.assertion.claim.aud
  sasl.oauthbearer.assertion.claim.exp.seconds sasl.oauthbearer.assertion.claim.iss
  sasl.oauthbearer.assertion.claim.jti.include sasl.oauthbearer.assertion.claim.nbf.seconds
  sasl.oauthbearer.assertion.claim.sub sasl.oauthbearer.assertion.file sasl.oauthbearer.assertion.private.key.file
  sasl.oauthbearer.assertion.private.key.passphrase sasl.oauthbearer.assertion.template.file
  sasl.oauthbearer.scope.claim.name
`;
