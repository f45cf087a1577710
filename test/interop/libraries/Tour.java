import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.*;

/** Takes the Java client, from 2.1 on, through the tour that libraries.test.ts describes: Tour name bootstrap. */
public class Tour {
  static final long STAMP_MS = System.currentTimeMillis();
  static String name;
  static String bootstrap;
  static long byTime;

  static Map<String, Object> settings(Map<String, Object> more) {
    var all = new HashMap<>(more);
    all.put("bootstrap.servers", bootstrap);
    return all;
  }

  static Producer<String, String> producer(String setting, String value) {
    return new KafkaProducer<>(settings(Map.of(setting, value)), new StringSerializer(), new StringSerializer());
  }

  static void send(Producer<String, String> producer, String word, int at) throws Exception {
    var record = new ProducerRecord<>(name, 0, STAMP_MS + at, word, word.repeat(100));
    record.headers().add("h", "v".getBytes());
    producer.send(record).get();
  }

  static List<String> read(int count) {
    var settings = settings(Map.of("group.id", name, "auto.offset.reset", "earliest", "isolation.level", "read_committed"));
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(name));
      var words = new ArrayList<String>();
      while (words.size() < count) {
        for (var it : consumer.poll(Duration.ofMillis(100))) {
          var header = new String(it.headers().lastHeader("h").value());
          if (!it.value().equals(it.key().repeat(100)) || !header.equals("v")) throw new AssertionError(it);
          words.add('"' + it.key() + '"');
        }
      }
      consumer.commitSync();
      var partition = new TopicPartition(name, 0);
      byTime = consumer.offsetsForTimes(Map.of(partition, STAMP_MS + 2)).get(partition).offset();
      return words;
    }
  }

  public static void main(String[] args) throws Exception {
    name = args[0];
    bootstrap = args[1];
    try (var admin = AdminClient.create(settings(Map.of()))) {
      admin.createTopics(List.of(new NewTopic(name, 2, (short) 3).configs(Map.of("retention.ms", "987654321")))).all().get();
      var codecs = List.of("none", "gzip", "snappy", "lz4", "zstd");
      for (var codec : codecs) {
        try (var producer = producer("compression.type", codec)) {
          send(producer, codec, codecs.indexOf(codec));
        }
      }
      var first = read(5);
      var committed = admin.listConsumerGroupOffsets(name).partitionsToOffsetAndMetadata().get().get(new TopicPartition(name, 0));
      try (var producer = producer("transactional.id", name)) {
        producer.initTransactions();
        producer.beginTransaction();
        send(producer, "aborted", 9);
        producer.abortTransaction();
        producer.beginTransaction();
        send(producer, "later", 9);
        producer.commitTransaction();
      }
      var resumed = read(1);
      var resource = new ConfigResource(ConfigResource.Type.TOPIC, name);
      var retention = admin.describeConfigs(List.of(resource)).all().get().get(resource).get("retention.ms").value();
      var listed = admin.listConsumerGroups().all().get().stream().anyMatch(it -> it.groupId().equals(name));
      admin.deleteTopics(List.of(name)).all().get();
      System.out.printf(
          "{\"first\":%s,\"byTime\":%d,\"committed\":%d,\"resumed\":%s,\"retention\":\"%s\",\"listed\":%b}%n",
          first, byTime, committed.offset(), resumed, retention, listed);
    }
  }
}
