package neve.history;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import neve.table.Lake;
import neve.table.Tally;

/** Usage: Histories FOLDER FIRST_SEED COUNT. A single history prints its steps and keeps its table in FOLDER. */
public final class Histories {
    /** From this many histories on, it would be a freak if one kind of event were missing. */
    private static final int ENOUGH_FOR_EVERY_EVENT = 100;

    private Histories() {}

    public static void main(String[] arguments) throws Exception {
        Path folder = Path.of(arguments[0]);
        long first = Long.parseLong(arguments[1]);
        int count = Integer.parseInt(arguments[2]);
        Tally tally = new Tally();
        // One more than the cores, since a history also waits for neve's pauses between attempts.
        ExecutorService pool = Executors.newFixedThreadPool(Runtime.getRuntime().availableProcessors() + 1);
        List<Future<Boolean>> runs = LongStream.range(first, first + count)
                .mapToObj(seed -> pool.submit(() -> passes(folder.resolve("seed-" + seed), seed, count == 1, tally)))
                .toList();
        List<Long> failed = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            if (!runs.get(i).get())
                failed.add(first + i);
            if ((i + 1) % 100 == 0)
                System.err.printf("%d of %d histories, %d failed%n", i + 1, count, failed.size());
        }

        tally.print();
        List<String> missing = Verdict.REQUIRED.stream()
                .filter(event -> count >= ENOUGH_FOR_EVERY_EVENT && tally.of(event) == 0)
                .toList();
        missing.forEach(event -> System.out.println("never happened: " + event));
        System.out.printf("%d histories from seed %d, %d failed%n", count, first, failed.size());
        if (!failed.isEmpty())
            System.out.printf("failed: %s%nreplay with: make histories SEED=%d COUNT=1%n", failed, failed.get(0));
        System.exit(failed.isEmpty() && missing.isEmpty() ? 0 : 1);
    }

    private static boolean passes(Path folder, long seed, boolean keep, Tally tally) throws IOException {
        List<String> log = new ArrayList<>();
        StringWriter failure = new StringWriter();
        try (Lake lake = new Lake(folder)) {
            new History(lake, seed, tally, log).run();
        } catch (IOException | RuntimeException | AssertionError error) {
            error.printStackTrace(new PrintWriter(failure));
        }
        boolean passed = failure.toString().isEmpty();
        if (keep || !passed)
            System.out.printf("== seed %d%n%s%n%s%n", seed, String.join("\n", log), failure);
        if (keep)
            System.out.printf("The table is kept: neve health %s --uri sqlite:///%s/catalog.db%n", Lake.TABLE, folder);
        else
            Lake.delete(folder);
        return passed;
    }
}
