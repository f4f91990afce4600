package neve.live;

import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.apache.iceberg.types.Types.NestedField.required;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import neve.table.Change;
import neve.table.Check;
import neve.table.Dice;
import neve.table.Lake;
import neve.table.Model;
import neve.table.NeveRun;
import neve.table.Oracle;
import neve.table.Scan;
import neve.table.Writer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;

/**
 * Usage: LiveWriter FOLDER RUNS. Compacts tables again and again beside writers that never wait for neve. The oracle
 * holds every snapshot of both against the model.
 */
public final class LiveWriter {
    private static final long PERIOD_MS = 200;
    private static final int LEAST_SPAN = 5;
    private static final int KEY_COUNT = 2000;
    private static final Schema SCHEMA = new Schema(
            required(Model.SERIAL, "serial", Types.LongType.get()),
            optional(Model.KEY, "key", Types.IntegerType.get()),
            optional(3, "note", Types.StringType.get()));

    private enum Mode { EQUALITY, POSITION_FILES, VECTORS }

    /** A commit of the writer, and the data files that it deleted rows from. */
    private record Commit(long sequenceNumber, long timestampMs, Set<String> filesHit) {}

    private final Mode mode;
    private final Lake lake;
    private final Table table;
    private final Oracle oracle;
    private final Writer writer;
    private final Dice dice = new Dice(1);
    private final List<Commit> commits = new CopyOnWriteArrayList<>();
    private final BlockingQueue<Oracle.Rewrite> rewrites = new LinkedBlockingQueue<>();
    private final Semaphore committed = new Semaphore(0);
    private volatile boolean stopping;
    private Future<?> writing;
    private int retries;

    private LiveWriter(Mode mode, Lake lake) {
        this.mode = mode;
        this.lake = lake;
        this.table = lake.create(SCHEMA, PartitionSpec.unpartitioned(), Map.of(
                "format-version", mode == Mode.VECTORS ? "3" : "2",
                "commit.manifest.min-count-to-merge", "4"));
        this.oracle = new Oracle(table, rewrites::add);
        this.writer = new Writer(oracle, dice, KEY_COUNT);
    }

    public static void main(String[] arguments) throws Exception {
        ExecutorService threads = Executors.newCachedThreadPool(task -> {
            Thread thread = new Thread(task);
            thread.setDaemon(true);
            return thread;
        });
        List<Future<String>> reports = new ArrayList<>();
        for (Mode mode : Mode.values())
            reports.add(threads.submit(() -> {
                try (Lake lake = new Lake(Path.of(arguments[0], mode.name()))) {
                    return new LiveWriter(mode, lake).run(Integer.parseInt(arguments[1]), threads);
                }
            }));
        for (Future<String> report : reports)
            System.out.println(report.get());
    }

    private String run(int runs, ExecutorService threads) throws Exception {
        for (int file = 0; file < LEAST_SPAN; file++)
            writer.append(writer.newRows(150, table.spec()), table.spec()).commit(oracle);
        writing = threads.submit(() -> {
            writeUntilStopped();
            return null;
        });
        Dice phase = new Dice(2);
        List<Long> spans = new ArrayList<>();
        for (int run = 0; run < runs; run++) {
            compactSlowly(phase);
            spans.add(checkSpan(nextRewrite()));
        }
        stopping = true;
        writing.get();
        Check.that(rewrites.isEmpty(), "neve committed more than once in a run");
        oracle.reread(table.currentSnapshot());
        oracle.checkRetainedFiles();
        long meanMs = (commits.get(commits.size() - 1).timestampMs - commits.get(0).timestampMs) / (commits.size() - 1);
        return String.format("%s: %d of %d compactions committed, spanning %s commits; the writer made %d, one every "
                + "%d ms, and planned %d again", mode, spans.size(), runs, spans, commits.size(), meanMs, retries);
    }

    private void writeUntilStopped() throws InterruptedException {
        for (long due = System.nanoTime(); !stopping; ) {
            TimeUnit.NANOSECONDS.sleep(due - System.nanoTime());
            due = Math.max(due, System.nanoTime() - TimeUnit.MILLISECONDS.toNanos(1))
                    + TimeUnit.MILLISECONDS.toNanos(PERIOD_MS);
            oracle.catchUp();
            while (!upsert().commit(oracle))
                retries++;
            committed.release();
        }
    }

    /** Replaces the row of an old key, and beyond EQUALITY also deletes an old row and a recent one by position. */
    private Change upsert() {
        List<Scan.Row> rows = oracle.head().rows();
        List<Scan.Row> old = dice.some(2, rows.subList(0, rows.size() / 2));
        var fresh = writer.newRows(4, table.spec());
        fresh.get(0).setField("key", old.get(0).get(Model.KEY));
        Change upsert = writer.upsert(fresh, List.of(SCHEMA.findField(Model.KEY)), table.spec(), table.spec());
        Change change = mode == Mode.EQUALITY
                ? upsert
                : writer.deleteByPosition(List.of(old.get(1), rows.get(rows.size() - 1)), upsert);
        long victim = old.get(mode == Mode.EQUALITY ? 0 : 1).serial();
        return new Change(change.description(), change.update(), (before, snapshot) -> {
            change.effect().apply(before, snapshot);
            commits.add(new Commit(snapshot.sequenceNumber(), snapshot.timestampMillis(),
                    before.rows().stream().filter(row -> row.serial() == victim).map(Scan.Row::path)
                            .collect(Collectors.toSet())));
        });
    }

    /** Each of neve's first reads takes until the writer's next commit. From then on neither waits for the other. */
    private void compactSlowly(Dice phase) throws Exception {
        NeveRun.Pauses reads = new NeveRun.Pauses("read", lake.tableFolder() + "/data/*.parquet");
        try (NeveRun run = new NeveRun(lake, List.of("compact"), "state", reads)) {
            Check.that(run.advance() != null, "%s: neve read no file", mode);
            // The first of these commits may have landed before neve loaded the table.
            committed.drainPermits();
            for (int read = 0; read <= LEAST_SPAN; read++) {
                while (!committed.tryAcquire(1, TimeUnit.SECONDS))
                    checkWriter();
                if (read < LEAST_SPAN - 1)
                    Check.that(run.advance() != null, "%s: neve ended after %d reads", mode, read + 1);
            }
            // Otherwise neve would always find the longest gap between two commits.
            Thread.sleep(phase.below((int) PERIOD_MS));
            NeveRun.Result result = run.finish();
            Check.that(result.status() == 0 && result.operations().get(0).path("outcome").asText().equals("success"),
                    "%s: %s", mode, result);
        }
    }

    private Oracle.Rewrite nextRewrite() throws Exception {
        committed.drainPermits();
        for (int seen = 0; rewrites.isEmpty(); checkWriter()) {
            Check.that(seen < 3, "%s: neve reported a commit that the table does not have", mode);
            seen += committed.tryAcquire(10, TimeUnit.MILLISECONDS) ? 1 : 0;
        }
        return rewrites.remove();
    }

    private void checkWriter() throws Exception {
        if (writing.isDone())
            writing.get();
    }

    /** The outputs bear the sequence number of the snapshot that neve planned from (R5). */
    private long checkSpan(Oracle.Rewrite rewrite) {
        Snapshot snapshot = rewrite.snapshot();
        Set<String> before = rewrite.before().filesRead();
        Set<String> after = rewrite.after().filesRead();
        long planned = rewrite.after().tasks().stream().map(task -> task.file())
                .filter(file -> !before.contains(file.location()))
                .mapToLong(DataFile::dataSequenceNumber).max().orElseThrow();
        long span = commits.stream()
                .filter(commit -> commit.sequenceNumber > planned && commit.sequenceNumber < snapshot.sequenceNumber())
                .filter(commit -> commit.filesHit.stream().anyMatch(file -> !after.contains(file)))
                .count();
        Check.that(span >= LEAST_SPAN, "%s: only %d commits deleted from the inputs of snapshot %d while it was made",
                mode, span, snapshot.sequenceNumber());
        return span;
    }
}
