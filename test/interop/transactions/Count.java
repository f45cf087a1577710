// A Streams application that counts the values of "words" into "counts", through a repartition and a state store.
import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;

public class Count {
  public static void main(String[] args) {
    Map<String, Object> settings =
        Map.ofEntries(
            Map.entry("bootstrap.servers", args[0]),
            Map.entry("state.dir", args[1]),
            Map.entry("application.id", "count"),
            Map.entry("processing.guarantee", "exactly_once_v2"),
            Map.entry("default.key.serde", Serdes.StringSerde.class),
            Map.entry("default.value.serde", Serdes.StringSerde.class),
            // Every update goes out, so that one that is lost or repeated shows.
            Map.entry("statestore.cache.max.bytes", 0),
            Map.entry("repartition.purge.interval.ms", 500),
            // A new process takes the place of a killed one without waiting for its session to end.
            Map.entry("group.instance.id", "only"),
            Map.entry("reconnect.backoff.max.ms", 200));
    var builder = new StreamsBuilder();
    builder.<String, String>stream("words").groupBy((key, word) -> word).count().toStream().mapValues(String::valueOf).to("counts");
    var streams = new KafkaStreams(builder.build(), new StreamsConfig(settings));
    streams.setUncaughtExceptionHandler(
        error -> {
          error.printStackTrace();
          System.err.println("A stream thread failed.");
          return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
        });
    streams.start();
  }
}
