import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.lang.reflect.InvocationTargetException;
import java.util.*;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.common.utils.internals.Exit;

/** Runs Kafka's tools one after another in one JVM. Each line is { main, args, input }, and each answer { code, output }. */
public class Tools {
  static class Exited extends Error {}

  public static void main(String[] ignored) throws Exception {
    var json = new ObjectMapper();
    var commands = new BufferedReader(new InputStreamReader(System.in));
    var answers = System.out;
    for (String line; (line = commands.readLine()) != null; ) {
      var command = json.readTree(line);
      var output = new ByteArrayOutputStream();
      System.setIn(new ByteArrayInputStream(command.path("input").asText().getBytes()));
      System.setOut(new PrintStream(output, true));
      System.setErr(new PrintStream(output, true));
      int code = run(command.get("main").asText(), json.treeToValue(command.get("args"), String[].class));
      answers.println(json.writeValueAsString(Map.of("code", code, "output", output.toString())));
    }
  }

  static int run(String name, String[] args) throws Exception {
    var codes = new CopyOnWriteArrayList<Integer>();
    var hooks = new ArrayList<Runnable>();
    Exit.setShutdownHookAdder((hookName, hook) -> hooks.add(hook));
    Exit.setExitProcedure((code, message) -> {
      codes.add(code);
      throw new Exited();
    });
    try {
      Class.forName(name).getMethod("main", String[].class).invoke(null, (Object) args);
    } catch (InvocationTargetException thrown) {
      if (codes.isEmpty()) thrown.getCause().printStackTrace();
      codes.add(1);
    }
    hooks.forEach(Runnable::run);
    return codes.isEmpty() ? 0 : codes.get(0);
  }
}
