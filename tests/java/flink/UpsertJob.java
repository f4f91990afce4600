package flink;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.CatalogLoader;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.TableLoader;
import org.apache.iceberg.flink.sink.FlinkSink;
import org.apache.iceberg.flink.sink.IcebergSink;
import org.apache.iceberg.jdbc.JdbcCatalog;

/**
 * A Flink cluster on loopback that upserts the rows (n * n / 3 % 401, n) for n below 900, at most 50 between two
 * checkpoints. It obeys lines of words between tabs on standard input, and answers "ok" or "failed: WHY".
 *
 * <pre>
 * open LAKE_FOLDER TABLE FlinkSink|IcebergSink    forgets the previous table's checkpoint
 * start                                           as a new job, from the last checkpoint if there is one
 * checkpoint                                      until one has committed rows
 * cancel
 * finish                                          lets the job write its remaining rows
 * </pre>
 */
public final class UpsertJob {
    private static final long ROWS = 900;
    private static final int ROWS_PER_CHECKPOINT = 50;
    private static final String LOOPBACK = "127.0.0.1";

    private final MiniCluster cluster;
    private final String folder;
    private final boolean newSink;
    private final TableLoader loader;
    private final Table table;
    private JobID job;
    private CompletableFuture<JobResult> result;
    private String lastCheckpoint;

    private UpsertJob(MiniCluster cluster, String folder, String name, String sink) {
        this.cluster = cluster;
        this.folder = folder;
        this.newSink = sink.equals("IcebergSink");
        Map<String, String> properties = Map.of(
                "uri", "jdbc:sqlite:" + folder + "/catalog.db?busy_timeout=60000",
                "warehouse", "file://" + folder + "/warehouse",
                "jdbc.schema-version", "V1",
                "jdbc.init-catalog-tables", "false");
        CatalogLoader catalog = CatalogLoader.custom(
                "default", properties, new org.apache.hadoop.conf.Configuration(), JdbcCatalog.class.getName());
        this.loader = TableLoader.fromCatalog(catalog, TableIdentifier.parse(name));
        this.table = catalog.loadCatalog().loadTable(TableIdentifier.parse(name));
    }

    public static void main(String[] arguments) throws Exception {
        Configuration settings = Configuration.fromMap(Map.of(
                "rest.address", LOOPBACK, "rest.bind-address", LOOPBACK, "rest.bind-port", "0",
                "jobmanager.rpc.address", LOOPBACK, "jobmanager.bind-host", LOOPBACK,
                "taskmanager.host", LOOPBACK, "taskmanager.bind-host", LOOPBACK,
                "io.tmp.dirs", arguments[0], "web.tmpdir", arguments[0]));
        MiniCluster cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                .setConfiguration(settings).setCommonBindAddress(LOOPBACK).setNumSlotsPerTaskManager(2).build());
        cluster.start();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        UpsertJob current = null;
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split("\t");
            try {
                switch (words[0]) {
                    case "open" -> current = new UpsertJob(cluster, words[1], words[2], words[3]);
                    case "start" -> current.start();
                    case "checkpoint" -> current.commitSomeRows();
                    case "cancel" -> current.cancel();
                    case "finish" -> current.finish();
                    default -> throw new IllegalArgumentException(line);
                }
                System.out.println("ok");
            } catch (Exception error) {
                error.printStackTrace();
                System.out.println("failed: " + causes(error).replace('\n', ' '));
            }
        }
        cluster.close();
        System.exit(0);
    }

    private static String causes(Throwable error) {
        return error + (error.getCause() == null ? "" : " <- " + causes(error.getCause()));
    }

    private void start() throws Exception {
        StreamExecutionEnvironment flink = new StreamExecutionEnvironment(Configuration.fromMap(Map.of(
                "parallelism.default", "1",
                "restart-strategy.type", "none",
                "execution.checkpointing.dir", "file://" + folder + "/checkpoints",
                "execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION")));
        flink.enableCheckpointing(Duration.ofDays(1).toMillis());
        flink.getCheckpointConfig().setMinPauseBetweenCheckpoints(Duration.ofDays(1).toMillis());
        DataGeneratorSource<RowData> source = new DataGeneratorSource<>(
                n -> GenericRowData.of(n * n / 3 % 401, n),
                ROWS,
                RateLimiterStrategy.perCheckpoint(ROWS_PER_CHECKPOINT),
                InternalTypeInfo.of(FlinkSchemaUtil.convert(table.schema())));
        DataStream<RowData> rows = flink.fromSource(source, WatermarkStrategy.noWatermarks(), "rows").uid("rows");
        if (newSink)
            IcebergSink.forRowData(rows).tableLoader(loader).upsert(true).equalityFieldColumns(List.of("id"))
                    .uidSuffix("sink").append();
        else
            FlinkSink.forRowData(rows).tableLoader(loader).upsert(true).equalityFieldColumns(List.of("id"))
                    .uidPrefix("sink").append();
        JobGraph graph = flink.getStreamGraph().getJobGraph();
        if (lastCheckpoint != null)
            graph.setSavepointRestoreSettings(SavepointRestoreSettings.forPath(lastCheckpoint));
        job = cluster.submitJob(graph).get().getJobID();
        result = cluster.requestJobResult(job);
    }

    /** The last checkpoint then holds files, which a restore commits again unless the table says that it has them. */
    private void commitSomeRows() throws Exception {
        for (boolean hasRows = false; !hasRows; ) {
            if (hasEnded())
                throw new IllegalStateException("the job has no rows left");
            if (triggerCheckpoint())
                hasRows = awaitCommit().summary().containsKey("added-records");
        }
    }

    /** The table must have `flink.max-continuous-empty-commits` = 1, so that every checkpoint commits. */
    private Snapshot awaitCommit() throws Exception {
        String id = lastCheckpoint.substring(lastCheckpoint.lastIndexOf('-') + 1);
        while (!hasEnded()) {
            table.refresh();
            for (Snapshot snapshot : table.snapshots()) {
                if (id.equals(snapshot.summary().get("flink.max-committed-checkpoint-id")))
                    return snapshot;
            }
            Thread.sleep(20);
        }
        throw new IllegalStateException("the job ended without committing checkpoint " + id);
    }

    /** Flink declines while the job's tasks are starting or ending, and may never answer once the job has ended. */
    private boolean triggerCheckpoint() throws Exception {
        Thread.sleep(50);
        CompletableFuture<String> checkpoint = cluster.triggerCheckpoint(job).exceptionally(declined -> null);
        CompletableFuture.anyOf(checkpoint, result).get();
        String path = checkpoint.getNow(null);
        lastCheckpoint = path == null ? lastCheckpoint : path;
        return path != null;
    }

    private void cancel() throws Exception {
        cluster.cancelJob(job).get();
        result.get();
    }

    private void finish() throws Exception {
        while (!hasEnded())
            triggerCheckpoint();
    }

    /** Throws if the job has failed. */
    private boolean hasEnded() throws Exception {
        boolean ended = result.isDone();
        if (ended)
            result.get().toJobExecutionResult(getClass().getClassLoader());
        return ended;
    }
}
