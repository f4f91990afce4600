package neve.table;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.util.JsonUtil;

/** One run of neve, which tests/e2e/shim/shim.c can pause. The system properties `neve` and `shim` name the two. */
public final class NeveRun implements AutoCloseable {
    /** Only turns a hang into a failure. */
    private static final int TIMEOUT_SECONDS = 300;
    private static final String PAUSE = "shim: ";

    /** `calls` and `path` as in SHIM_CALLS and SHIM_PATH. */
    public record Pauses(String calls, String path) {}

    public record Result(int status, JsonNode table, String errors) {
        public List<JsonNode> operations() {
            List<JsonNode> operations = new ArrayList<>();
            table.path("operations").forEach(operations::add);
            return operations;
        }

        @Override
        public String toString() {
            StringBuilder text = new StringBuilder("exit " + status);
            for (JsonNode step : operations())
                text.append(String.format("; %s %s: %s", step.path("operation").asText(), step.path("outcome").asText(),
                        step.path("reason").asText()));
            return text + (status == 0 ? "" : " " + table.path("problems") + " " + errors.strip());
        }
    }

    private final Process process;
    private final BufferedReader stderr;
    private final Path stdout;
    private final StringBuilder errors = new StringBuilder();
    private boolean paused;

    /** `pauses` may be null. Runs that are given the same `state` know of each other. */
    public NeveRun(Lake lake, List<String> words, String state, Pauses pauses) throws IOException {
        List<String> command = new ArrayList<>(List.of(System.getProperty("neve"), words.get(0), Lake.TABLE));
        command.addAll(words.subList(1, words.size()));
        command.addAll(List.of("--uri", lake.uri(), "--state", state + ".db", "--format", "json"));
        stdout = Files.createTempFile(lake.folder, "stdout", ".json");
        ProcessBuilder builder = new ProcessBuilder(command).directory(lake.folder.toFile());
        Map<String, String> environment = builder.environment();
        environment.clear();
        environment.putAll(Map.of("HOME", lake.folder.toString(), "TMPDIR", lake.folder.toString()));
        if (pauses != null)
            environment.putAll(Map.of("LD_PRELOAD", System.getProperty("shim"), "SHIM_STDIO", "1",
                    "SHIM_CALLS", pauses.calls, "SHIM_PATH", pauses.path));
        process = builder.redirectOutput(stdout.toFile()).start();
        process.onExit().orTimeout(TIMEOUT_SECONDS, TimeUnit.SECONDS).exceptionally(late -> process.destroyForcibly());
        stderr = process.errorReader();
    }

    /** Lets neve run until it pauses, and returns "CALL PATH", or null if it ended instead. */
    public String advance() throws IOException {
        if (paused) {
            process.getOutputStream().write('.');
            process.getOutputStream().flush();
        }
        String line = nextPause();
        paused = line != null;
        return line;
    }

    private String nextPause() throws IOException {
        for (String line; (line = stderr.readLine()) != null; errors.append(line).append('\n')) {
            if (line.startsWith(PAUSE))
                return line.substring(PAUSE.length());
        }
        return null;
    }

    /** Lets neve run to its end without further pauses. */
    public Result finish() throws IOException {
        process.getOutputStream().close();
        while (nextPause() != null)
            continue;
        int status = process.onExit().join().exitValue();
        String json = Files.readString(stdout);
        Files.delete(stdout);
        Check.that(json.startsWith("{"), "neve exited with %d and no JSON: %s", status, errors);
        return new Result(status, JsonUtil.mapper().readTree(json).path("tables").path(0), errors.toString());
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
