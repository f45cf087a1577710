// Commits, aborts, and is fenced by a successor. Prints that, and the values and offset that count as committed.
import com.fasterxml.jackson.databind.ObjectMapper;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

public class Transact {
  static String bootstrap;
  static TopicPartition partition;
  static KafkaConsumer<String, String> consumer;

  public static void main(String[] args) throws Exception {
    bootstrap = args[0];
    partition = new TopicPartition(args[1], 0);
    Map<String, Object> settings =
        Map.of("bootstrap.servers", bootstrap, "group.id", args[1], "isolation.level", "read_committed", "enable.auto.commit", false);
    consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());

    var old = start();
    begin(old, "committed", 1).commitTransaction();
    begin(old, "aborted", 2).abortTransaction();
    begin(old, "fenced", 3);
    var successor = begin(start(), "successor", 4);
    boolean fenced = false;
    try {
      old.commitTransaction();
    } catch (ProducerFencedException expected) {
      fenced = true;
    }
    successor.commitTransaction();

    var values = new ArrayList<String>();
    consumer.assign(List.of(partition));
    consumer.seek(partition, 0);
    while (!values.contains("successor")) consumer.poll(Duration.ofSeconds(1)).forEach(record -> values.add(record.value()));
    long offset = consumer.committed(Set.of(partition)).get(partition).offset();
    System.out.println(new ObjectMapper().writeValueAsString(Map.of("fenced", fenced, "values", values, "offset", offset)));
    System.exit(0);
  }

  static KafkaProducer<String, String> start() {
    Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "transactional.id", partition.topic());
    var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    producer.initTransactions();
    return producer;
  }

  static KafkaProducer<String, String> begin(KafkaProducer<String, String> producer, String value, long offset)
      throws Exception {
    producer.beginTransaction();
    producer.send(new ProducerRecord<>(partition.topic(), value)).get();
    producer.sendOffsetsToTransaction(Map.of(partition, new OffsetAndMetadata(offset)), consumer.groupMetadata());
    return producer;
  }
}
