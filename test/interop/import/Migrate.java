// Fills a Kafka with all that an import must carry over, and prints all that a client can see of a broker.
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.time.Duration;
import java.util.*;
import java.util.stream.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.*;
import org.apache.kafka.common.record.*;
import org.apache.kafka.common.record.internal.*;
import org.apache.kafka.common.resource.*;
import org.apache.kafka.common.serialization.*;

public class Migrate {
  static String bootstrap;
  static Admin admin;
  static final String PADDING = " " + "x".repeat(1000);

  /** `BOOTSTRAP fill|fill-4 LEGACY_SEGMENT` or `BOOTSTRAP resume|resume-4`. */
  public static void main(String[] args) throws Exception {
    bootstrap = args[0];
    admin = Admin.create(Map.of("bootstrap.servers", bootstrap));
    boolean isKafka4 = args[1].endsWith("-4");
    if (args[1].startsWith("fill")) {
      fill(isKafka4);
      writeLegacy(Path.of(args[2]));
      show();
    } else {
      show();
      resume(isKafka4);
    }
    Runtime.getRuntime().halt(0);
  }

  static void fill(boolean isKafka4) throws Exception {
    admin.createTopics(List.of(topic("reborn", 2, Map.of("retention.ms", "123456789")))).all().get();
    try (var producer = producer(Map.of())) {
      producer.send(new ProducerRecord<>("reborn", 0, "k", "from the first life")).get();
    }
    admin.deleteTopics(List.of("reborn")).all().get();
    admin.createTopics(List.of(
        topic("reborn", 1, Map.of()),
        topic("legacy", 1, Map.of("retention.ms", "-1")),
        topic("plain.v-1", 2, Map.of("segment.bytes", "1048576", "retention.ms", "-1")),
        topic("compacted", 1, Map.of("segment.bytes", "1048576", "cleanup.policy", "compact", "min.cleanable.dirty.ratio", "0")),
        topic("paid", 2, Map.of("message.timestamp.type", "LogAppendTime")))).all().get();
    admin.createPartitions(Map.of("plain.v-1", NewPartitions.increaseTo(4))).all().get();
    configure(ConfigResource.Type.BROKER, "", "message.max.bytes", "2000000");

    for (var codec : List.of("none", "gzip", "snappy", "lz4", "zstd")) {
      try (var producer = producer(Map.of("compression.type", codec))) {
        for (int i = 0; i < 3000; i++) {
          var record = new ProducerRecord<>("plain.v-1", i % 2, 1_700_000_000_000L + i, codec + i, i + PADDING);
          record.headers().add("h", new byte[] {(byte) i});
          producer.send(record);
        }
      }
    }
    try (var producer = producer(Map.of())) {
      for (int i = 0; i < 10; i++) producer.send(new ProducerRecord<>("plain.v-1", 2, "k", "deleted"));
    }
    admin.deleteRecords(Map.of(
        new TopicPartition("plain.v-1", 0), RecordsToDelete.beforeOffset(1234),
        new TopicPartition("plain.v-1", 2), RecordsToDelete.beforeOffset(10))).all().get();

    var payer = producer(Map.of("transactional.id", "payer"));
    payer.initTransactions();
    for (int round = 0; round < 9; round++) {
      payer.beginTransaction();
      for (int i = 0; i < 400; i++) {
        var key = i < 5 ? round + "/" + i : "k" + i;
        payer.send(new ProducerRecord<>("compacted", key, i == 7 ? null : round + PADDING));
      }
      for (int i = 0; i < 4; i++) payer.send(new ProducerRecord<>("paid", i % 2, "k", "round " + round));
      payer.sendOffsetsToTransaction(
          Map.of(new TopicPartition("plain.v-1", 1), new OffsetAndMetadata(round, "note")), groupNamed("transacting"));
      payer.flush();
      if (round % 3 == 2) payer.abortTransaction();
      else payer.commitTransaction();
    }
    payer.beginTransaction();
    payer.send(new ProducerRecord<>("paid", 0, "k", "left open")).get();

    consume("classic", "classic", 3000);
    if (isKafka4) {
      consume("modern", "consumer", 4000);
      configure(ConfigResource.Type.GROUP, "modern", "consumer.session.timeout.ms", "50000");
      try (var share = new KafkaShareConsumer<>(settings(Map.of("group.id", "sharing")), new StringDeserializer(), new StringDeserializer())) {
        share.subscribe(List.of("reborn"));
        while (admin.listGroups().all().get().stream().noneMatch(it -> it.groupId().equals("sharing"))) share.poll(Duration.ofMillis(100));
      }
    }

    var topics = new ResourcePattern(ResourceType.TOPIC, "pa", PatternType.PREFIXED);
    var acls = Stream.of("User:alice", "User:bob", "User:gone").map(user -> new AclBinding(topics, new AccessControlEntry(
        user, "*", AclOperation.READ, user.equals("User:bob") ? AclPermissionType.DENY : AclPermissionType.ALLOW))).toList();
    admin.createAcls(acls).all().get();
    admin.deleteAcls(List.of(acls.get(2).toFilter())).all().get();
    admin.alterUserScramCredentials(List.of(new UserScramCredentialUpsertion(
        "alice", new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 5000), "alice-secret"))).all().get();
    var ops = List.of(new ClientQuotaAlteration.Op("producer_byte_rate", 1e7), new ClientQuotaAlteration.Op("request_percentage", 75.5));
    admin.alterClientQuotas(List.of(new ClientQuotaAlteration(new ClientQuotaEntity(Map.of("user", "alice", "client-id", "app")), ops))).all().get();

    // Compaction has gone as far as it can once the same records are read twice, with fewer than were written.
    for (int last = 3600, count; (count = read(new TopicPartition("compacted", 0), "read_uncommitted").size()) != last || count > 2000; last = count) {
      Thread.sleep(1000);
    }
  }

  static void show() throws Exception {
    System.out.println("cluster " + admin.describeCluster().clusterId().get());
    var names = new TreeSet<>(admin.listTopics().names().get());
    var descriptions = admin.describeTopics(names).allTopicNames().get();
    for (var name : names) {
      System.out.println("topic " + name + " " + descriptions.get(name).topicId() + " " + settingsOf(ConfigResource.Type.TOPIC, name));
      for (var info : descriptions.get(name).partitions()) {
        var partition = new TopicPartition(name, info.partition());
        if (name.equals("legacy")) continue;
        var offsets = new ArrayList<Long>();
        for (var spec : List.of(OffsetSpec.earliest(), OffsetSpec.latest(), OffsetSpec.forTimestamp(1_700_000_002_900L))) {
          offsets.add(admin.listOffsets(Map.of(partition, spec)).all().get().get(partition).offset());
        }
        System.out.println(partition + " offsets " + offsets);
        for (var isolation : List.of("read_committed", "read_uncommitted")) {
          var records = read(partition, isolation);
          var digest = records.stream().map(it -> it.toString()).toList().hashCode();
          System.out.println(partition + " " + isolation + " " + records.size() + " " + digest);
        }
        admin.describeProducers(List.of(partition)).all().get().get(partition).activeProducers().stream()
            .map(it -> partition + " producer " + List.of(it.producerId(), it.producerEpoch(), it.lastSequence(), it.currentTransactionStartOffset()))
            .sorted().forEach(System.out::println);
      }
    }
    for (var group : List.of("classic", "modern", "transacting")) {
      admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get().entrySet().stream()
          .map(it -> "group " + group + " " + it).sorted().forEach(System.out::println);
    }
    System.out.println("transaction " + admin.describeTransactions(List.of("payer")).all().get().get("payer").state());
    System.out.println("brokers " + settingsOf(ConfigResource.Type.BROKER, "").get("message.max.bytes"));
    admin.describeAcls(AclBindingFilter.ANY).values().get().stream().map(it -> "acl " + it).sorted().forEach(System.out::println);
    System.out.println("users " + admin.describeUserScramCredentials().all().get());
    admin.describeClientQuotas(ClientQuotaFilter.all()).entities().get()
        .forEach((entity, values) -> System.out.println("quota " + new TreeMap<>(entity.entries()) + new TreeMap<>(values)));
  }

  static void resume(boolean isKafka4) throws Exception {
    System.out.println("---");
    System.out.println("classic resumes at " + consume("classic", "classic", 10));
    if (isKafka4) System.out.println("modern resumes at " + consume("modern", "consumer", 10));
    var payer = producer(Map.of("transactional.id", "payer"));
    payer.initTransactions();
    payer.beginTransaction();
    payer.send(new ProducerRecord<>("paid", 0, "k", "after the move"));
    payer.commitTransaction();
    // A commit is answered before its markers are written, and this waits for them.
    producer(Map.of("transactional.id", "payer")).initTransactions();
    var paid = read(new TopicPartition("paid", 0), "read_committed").stream().map(it -> it.value()).distinct();
    System.out.println("paid " + paid.toList());
    for (var it : read(new TopicPartition("legacy", 0), "read_uncommitted")) {
      System.out.println("legacy " + it.offset() + " " + it.timestamp() + " " + it.timestampType() + " " + it.key() + " " + it.value());
    }
  }

  /** A segment with each old format and codec, as Kafka's own code builds them. It has gaps, as after compaction. */
  static void writeLegacy(Path path) throws Exception {
    var buffer = ByteBuffer.allocate(1 << 20);
    long offset = 0;
    for (byte magic = 0; magic <= 1; magic++) {
      for (var type : magic == 0 ? List.of(TimestampType.CREATE_TIME) : List.of(TimestampType.CREATE_TIME, TimestampType.LOG_APPEND_TIME)) {
        for (var codec : List.of("none", "gzip", "snappy", "lz4")) {
          var builder = MemoryRecords.builder(ByteBuffer.allocate(4096), magic, Compression.of(codec).build(), type, offset, 777);
          for (int i = 0; i < 2; i++, offset += i) {
            long timestamp = type == TimestampType.LOG_APPEND_TIME ? 777 : 1000 + offset;
            builder.appendWithOffset(offset, timestamp, i == 0 ? null : codec.getBytes(), ("v" + offset).getBytes());
          }
          buffer.put(builder.build().buffer());
        }
      }
    }
    Files.write(path, Arrays.copyOf(buffer.array(), buffer.position()));
  }

  /** Takes that many records as a member, commits, and returns the first one's offset. */
  static long consume(String group, String protocol, int count) {
    try (var consumer = consumer(Map.of("group.id", group, "group.protocol", protocol, "max.poll.records", "1"))) {
      consumer.subscribe(List.of("plain.v-1"), new ConsumerRebalanceListener() {
        public void onPartitionsRevoked(Collection<TopicPartition> revoked) {}

        public void onPartitionsAssigned(Collection<TopicPartition> assigned) {
          consumer.pause(assigned.stream().filter(it -> it.partition() != 1).toList());
        }
      });
      var offsets = new ArrayList<Long>();
      while (offsets.size() < count) consumer.poll(Duration.ofMillis(100)).forEach(it -> offsets.add(it.offset()));
      consumer.commitSync();
      return offsets.get(0);
    }
  }

  static List<ConsumerRecord<String, String>> read(TopicPartition partition, String isolation) {
    var consumer = consumer(Map.of("isolation.level", isolation));
    consumer.assign(List.of(partition));
    long end = consumer.endOffsets(List.of(partition)).get(partition);
    var records = new ArrayList<ConsumerRecord<String, String>>();
    while (consumer.position(partition) < end) consumer.poll(Duration.ofMillis(20)).forEach(records::add);
    consumer.close(CloseOptions.timeout(Duration.ZERO));
    return records;
  }

  static ConsumerGroupMetadata groupNamed(String group) {
    try (var consumer = consumer(Map.of("group.id", group))) {
      return consumer.groupMetadata();
    }
  }

  static Map<String, String> settingsOf(ConfigResource.Type type, String name) throws Exception {
    var resource = new ConfigResource(type, name);
    var source = name.isEmpty() ? ConfigEntry.ConfigSource.DYNAMIC_DEFAULT_BROKER_CONFIG : ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG;
    return new TreeMap<>(admin.describeConfigs(List.of(resource)).all().get().get(resource).entries().stream()
        .filter(it -> it.source() == source).collect(Collectors.toMap(ConfigEntry::name, ConfigEntry::value)));
  }

  static void configure(ConfigResource.Type type, String name, String key, String value) throws Exception {
    var change = new AlterConfigOp(new ConfigEntry(key, value), AlterConfigOp.OpType.SET);
    admin.incrementalAlterConfigs(Map.of(new ConfigResource(type, name), List.of(change))).all().get();
  }

  static NewTopic topic(String name, int partitions, Map<String, String> configs) {
    return new NewTopic(name, partitions, (short) 1).configs(configs);
  }

  static Map<String, Object> settings(Map<String, String> more) {
    var all = new HashMap<String, Object>(more);
    all.putAll(Map.of("bootstrap.servers", bootstrap, "retry.backoff.ms", "20", "fetch.max.wait.ms", "20"));
    return all;
  }

  static KafkaProducer<String, String> producer(Map<String, String> more) {
    var all = settings(more);
    all.put("transaction.timeout.ms", "900000");
    return new KafkaProducer<>(all, new StringSerializer(), new StringSerializer());
  }

  static KafkaConsumer<String, String> consumer(Map<String, String> more) {
    var all = settings(more);
    all.putAll(Map.of("auto.offset.reset", "earliest", "enable.auto.commit", "false"));
    return new KafkaConsumer<>(all, new StringDeserializer(), new StringDeserializer());
  }
}
