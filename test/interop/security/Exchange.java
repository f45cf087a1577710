// Kafka's Java client on a secured listener. See clients.ts.
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

public class Exchange {
  static final ObjectMapper JSON = new ObjectMapper();

  public static void main(String[] args) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      Object result;
      try {
        result = Map.of("values", exchange(JSON.readTree(line)));
      } catch (Exception error) {
        result = Map.of("error", error.toString());
      }
      System.out.println(JSON.writeValueAsString(result));
    }
  }

  static List<String> exchange(JsonNode request) throws Exception {
    var settings = JSON.treeToValue(request.get("settings"), Properties.class);
    var partition = new TopicPartition(request.get("topic").asText(), 0);
    int count = request.get("count").asInt();
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      for (int i = 0; i < count; i++) {
        producer.send(new ProducerRecord<>(partition.topic(), String.valueOf(i))).get();
        Thread.sleep(request.get("pauseMs").asInt());
      }
    }
    var values = new ArrayList<String>();
    settings.put("fetch.max.wait.ms", "20");
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.assign(List.of(partition));
      consumer.seek(partition, 0);
      while (values.size() < count) consumer.poll(Duration.ofSeconds(1)).forEach(record -> values.add(record.value()));
    }
    return values;
  }
}
