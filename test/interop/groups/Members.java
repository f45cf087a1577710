// Hosts group members that use Kafka's own client. The commands are described in members.ts.
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

public class Members {
  static final Map<Integer, String> owners = new ConcurrentHashMap<>();
  static final List<String> conflicts = new CopyOnWriteArrayList<>();
  static final Set<String> seen = ConcurrentHashMap.newKeySet();

  static class Member extends Thread implements ConsumerRebalanceListener {
    final JsonNode command;
    volatile boolean isLeaving;

    Member(JsonNode command) {
      super(command.get("name").asText());
      this.command = command;
    }

    public void run() {
      String protocol = command.get("protocol").asText();
      Map<String, Object> config = new HashMap<>(Map.of(
          "bootstrap.servers", command.get("bootstrap").asText(),
          "group.id", command.get("group").asText(),
          "group.protocol", protocol.equals("consumer") ? "consumer" : "classic",
          "auto.offset.reset", "earliest",
          "auto.commit.interval.ms", 200,
          "fetch.max.wait.ms", 100));
      if (!protocol.equals("consumer")) config.put("heartbeat.interval.ms", 200);
      if (protocol.equals("cooperative")) config.put("partition.assignment.strategy", CooperativeStickyAssignor.class.getName());
      try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
        String topic = command.get("topic").asText();
        if (protocol.equals("consumer")) consumer.subscribe(new SubscriptionPattern(topic + "|none.*"), this);
        else consumer.subscribe(List.of(topic), this);
        while (!isLeaving) for (var record : consumer.poll(Duration.ofMillis(50))) seen.add(record.value());
      }
    }

    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
      for (var partition : partitions) {
        String owner = owners.put(partition.partition(), getName());
        if (owner != null && !owner.equals(getName())) conflicts.add(getName() + " got " + partition + " from " + owner);
      }
    }

    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
      for (var partition : partitions) owners.remove(partition.partition(), getName());
    }
  }

  public static void main(String[] args) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      System.exit(1);
    });
    var json = new ObjectMapper();
    var members = new HashMap<String, Member>();
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      JsonNode command = json.readTree(line);
      String name = command.path("name").asText();
      switch (command.get("command").asText()) {
        case "join" -> members.computeIfAbsent(name, unused -> new Member(command)).start();
        case "leave" -> {
          members.get(name).isLeaving = true;
          members.remove(name).join();
        }
        default -> {}
      }
      System.out.println(json.writeValueAsString(Map.of("owners", owners, "conflicts", conflicts, "seen", seen.size())));
    }
  }
}
