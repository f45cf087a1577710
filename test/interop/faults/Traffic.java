// A producer to `input`, a transactional copier from there to `output`, and a reader of what that commits.
// Each prints what it did and was told; traffic.ts has the format.
import com.fasterxml.jackson.databind.ObjectMapper;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

public class Traffic {
  static final ObjectMapper JSON = new ObjectMapper();
  static final Duration POLL = Duration.ofMillis(500);
  static final int PARTITIONS = 3;
  static String bootstrap;
  static volatile boolean isEnding;

  interface Job {
    void run() throws Exception;
  }

  public static void main(String[] args) throws Exception {
    bootstrap = args[0];
    for (Job job : List.<Job>of(Traffic::produce, Traffic::copy, Traffic::consume)) {
      new Thread(() -> {
        try {
          job.run();
        } catch (Throwable error) {
          error.printStackTrace();
          Runtime.getRuntime().halt(1);
        }
      }).start();
    }
    System.in.read();
    isEnding = true;
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }

  static void produce() throws Exception {
    try (var producer = producer(Map.of())) {
      for (int count = 0; !isEnding; count++) {
        send(producer, "java-producer", "", new TopicPartition("input", count % PARTITIONS), "java-" + count);
        Thread.sleep(40);
      }
    }
    print("ended");
  }

  /** Each transaction also sets all the offsets of the group `ledger` to its own number. One in five is aborted. */
  static void copy() throws Exception {
    var consumer = consumer("copier", "classic", false);
    var ledger = consumer("ledger", "classic", false).groupMetadata();
    consumer.subscribe(List.of("input"));
    KafkaProducer<String, String> producer = null;
    boolean mustRewind = false;
    for (int count = 0; ; Thread.sleep(200)) {
      try {
        if (producer == null) {
          producer = producer(Map.of("transactional.id", "copier"));
          producer.initTransactions();
        }
        if (mustRewind) rewind(consumer);
        mustRewind = false;
        var records = poll(consumer, "java-copier");
        if (records.isEmpty()) continue;
        String name = "copy-" + ++count;
        producer.beginTransaction();
        for (var record : records) {
          var partition = new TopicPartition("output", (int) (record.offset() % PARTITIONS));
          send(producer, "java-copier", name, partition, name + ":" + record.value());
        }
        producer.sendOffsetsToTransaction(records.nextOffsets(), consumer.groupMetadata());
        var numbers = new HashMap<TopicPartition, OffsetAndMetadata>();
        for (int i = 0; i < PARTITIONS; i++) numbers.put(new TopicPartition("input", i), new OffsetAndMetadata(count));
        print("offsets", "ledger", count, name);
        producer.sendOffsetsToTransaction(numbers, ledger);
        print("offsetsTaken", name);
        if (count % 5 == 0) {
          producer.flush();
          producer.abortTransaction();
          mustRewind = true;
        } else {
          print("commit", name);
          producer.commitTransaction();
          print("committed", "java-copier", name);
        }
      } catch (KafkaException error) {
        print("failed", "java-copier", error + " / " + error.getCause());
        if (producer != null) producer.close(Duration.ZERO);
        producer = null;
        mustRewind = true;
      }
    }
  }

  static void rewind(KafkaConsumer<String, String> consumer) {
    Set<TopicPartition> partitions = consumer.assignment();
    var offsets = consumer.committed(partitions);
    for (var it : partitions) consumer.seek(it, offsets.get(it) == null ? 0 : offsets.get(it).offset());
  }

  static void consume() throws Exception {
    var consumer = consumer("java-reader", "consumer", true);
    consumer.subscribe(List.of("output"));
    for (; ; Thread.sleep(100)) poll(consumer, "java-reader");
  }

  static void send(KafkaProducer<String, String> producer, String actor, String transaction, TopicPartition to, String id) {
    print("send", actor, to.toString(), id, transaction);
    producer.send(new ProducerRecord<>(to.topic(), to.partition(), null, id), (receipt, error) -> {
      if (error == null) print("sent", id, receipt.offset());
      else print("failed", actor, id + ": " + error);
    });
  }

  static ConsumerRecords<String, String> poll(KafkaConsumer<String, String> consumer, String actor) {
    var records = consumer.poll(POLL);
    for (var partition : records.partitions()) {
      var shown = records.records(partition).stream().map(it -> Map.of("offset", it.offset(), "id", it.value()));
      print("read", actor, partition.toString(), true, shown.toList());
    }
    return records;
  }

  static KafkaProducer<String, String> producer(Map<String, Object> more) {
    return new KafkaProducer<>(settings(more), new StringSerializer(), new StringSerializer());
  }

  static KafkaConsumer<String, String> consumer(String group, String protocol, boolean commitsItself) {
    var settings = settings(Map.of(
        "group.id", group,
        "group.protocol", protocol,
        "enable.auto.commit", commitsItself,
        "auto.commit.interval.ms", 1000,
        "auto.offset.reset", "earliest",
        "isolation.level", "read_committed"));
    return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
  }

  /** It gives up on a silent broker much sooner than by default, so that each fault is over in seconds. */
  static Map<String, Object> settings(Map<String, Object> more) {
    var settings = new HashMap<String, Object>(Map.of(
        "bootstrap.servers", bootstrap,
        "request.timeout.ms", 2500,
        "socket.connection.setup.timeout.ms", 1000,
        "socket.connection.setup.timeout.max.ms", 1000,
        "reconnect.backoff.max.ms", 300,
        "retry.backoff.max.ms", 300));
    settings.putAll(more);
    return settings;
  }

  static void print(String event, Object... details) {
    System.out.println(JSON.valueToTree(List.of(System.currentTimeMillis(), event, details)).toString());
  }
}
