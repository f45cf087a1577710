// Kafka's Java client, driven by one JSON command a line. See ../program.ts for the commands.
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

public class Client {
  // Jackson writes byte arrays as base64.
  record Header(String key, byte[] value) {}

  record Message(byte[] key, byte[] value, List<Header> headers, long timestampMs, long offset) {}

  static final ObjectMapper JSON = new ObjectMapper();
  static final int MAX_COUNTED = 2_000_000;

  static volatile boolean counting;
  static FutureTask<List<Long>> counter;

  public static void main(String[] args) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      JsonNode request = JSON.readTree(line);
      Object result =
          switch (request.get("command").asText()) {
            case "produce" -> produce(request);
            case "place" -> place(request);
            case "consume" -> consume(request);
            case "startCounting" -> startCounting(request);
            case "stopCounting" -> stopCounting();
            default -> throw new IllegalArgumentException("Unknown command: " + line);
          };
      System.out.write(JSON.writeValueAsBytes(result));
      System.out.println();
    }
  }

  static Map<String, Object> settings(JsonNode request) {
    return new HashMap<>(Map.of("bootstrap.servers", request.get("bootstrap").asText()));
  }

  static KafkaProducer<byte[], byte[]> producer(Map<String, Object> settings) {
    return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
  }

  static List<Long> offsets(List<Future<RecordMetadata>> sent) throws Exception {
    var offsets = new ArrayList<Long>();
    for (var future : sent) offsets.add(future.get().offset());
    return offsets;
  }

  static List<Long> produce(JsonNode request) throws Exception {
    var settings = settings(request);
    settings.put("compression.type", request.get("compression").asText());
    var sent = new ArrayList<Future<RecordMetadata>>();
    try (var producer = producer(settings)) {
      for (var message : JSON.treeToValue(request.get("records"), Message[].class)) {
        var record =
            new ProducerRecord<>(request.get("topic").asText(), 0, message.timestampMs, message.key, message.value);
        for (var header : message.headers) record.headers().add(header.key, header.value);
        sent.add(producer.send(record));
      }
    }
    return offsets(sent);
  }

  static List<Integer> place(JsonNode request) throws Exception {
    var sent = new ArrayList<Future<RecordMetadata>>();
    try (var producer = producer(settings(request))) {
      for (byte[] key : JSON.treeToValue(request.get("keys"), byte[][].class)) {
        sent.add(producer.send(new ProducerRecord<>(request.get("topic").asText(), key, key)));
      }
    }
    var partitions = new ArrayList<Integer>();
    for (var future : sent) partitions.add(future.get().partition());
    return partitions;
  }

  static List<Message> consume(JsonNode request) {
    var partition = new TopicPartition(request.get("topic").asText(), 0);
    var messages = new ArrayList<Message>();
    var bytes = new ByteArrayDeserializer();
    try (var consumer = new KafkaConsumer<>(settings(request), bytes, bytes)) {
      consumer.assign(List.of(partition));
      consumer.seekToBeginning(List.of(partition));
      long end = consumer.endOffsets(List.of(partition)).get(partition);
      while (consumer.position(partition) < end) {
        for (var record : consumer.poll(Duration.ofSeconds(1))) {
          var headers = new ArrayList<Header>();
          record.headers().forEach(header -> headers.add(new Header(header.key(), header.value())));
          messages.add(new Message(record.key(), record.value(), headers, record.timestamp(), record.offset()));
        }
      }
    }
    return messages;
  }

  /** Sends "0", "1", "2" and so on in the background, with several small batches in flight. */
  static boolean startCounting(JsonNode request) {
    var settings = settings(request);
    settings.putAll(Map.of("enable.idempotence", true, "linger.ms", 0, "batch.size", 128, "buffer.memory", 4096));
    counting = true;
    counter =
        new FutureTask<>(
            () -> {
              var sent = new ArrayList<Future<RecordMetadata>>();
              try (var producer = producer(settings)) {
                while (counting && sent.size() < MAX_COUNTED) {
                  byte[] value = String.valueOf(sent.size()).getBytes(StandardCharsets.UTF_8);
                  sent.add(producer.send(new ProducerRecord<>(request.get("topic").asText(), 0, null, value)));
                }
              }
              return offsets(sent);
            });
    new Thread(counter).start();
    return true;
  }

  /** The offset that each number was acknowledged at. */
  static List<Long> stopCounting() throws Exception {
    counting = false;
    return counter.get();
  }
}
