package neve.table;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.function.Supplier;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.BaseDeleteLoader;
import org.apache.iceberg.data.DeleteLoader;
import org.apache.iceberg.data.GenericDataUtil;
import org.apache.iceberg.data.GenericDeleteFilter;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.formats.FormatModelRegistry;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.relocated.com.google.common.util.concurrent.MoreExecutors;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.PartitionUtil;

/**
 * Java's planner, Parquet reader and delete filter, put together as an engine does. Files never change, so each is
 * decoded once; planning and filtering are done afresh for every scan.
 */
public final class Reader {
    /** Iceberg's own pools are polled every 10 ms, which would be most of a history's time. */
    public static final ExecutorService THIS_THREAD = MoreExecutors.newDirectExecutorService();

    private final Table table;
    private final Map<Object, Object> decoded = new HashMap<>();
    private final Map<Integer, Types.NestedField> everyColumn = new HashMap<>();
    private Schema projection;

    public Reader(Table table) {
        this.table = table;
    }

    /** Every column that the table has had, since equality deletes may use dropped ones, then the metadata columns. */
    Schema projection() {
        List<Types.NestedField> columns = new ArrayList<>();
        table.schema().columns().forEach(column -> everyColumn.put(column.fieldId(), column));
        everyColumn.forEach((id, column) -> columns.add(table.schema().findField(id) != null
                ? column
                : Types.NestedField.from(column).withName("dropped_" + id).build()));
        columns.addAll(List.of(
                MetadataColumns.ROW_POSITION, MetadataColumns.ROW_ID, MetadataColumns.LAST_UPDATED_SEQUENCE_NUMBER));
        if (projection == null || !projection.columns().equals(columns)) {
            projection = new Schema(columns);
            decoded.clear();
        }
        return projection;
    }

    void forgetFiles() {
        decoded.clear();
    }

    Scan scan(Snapshot snapshot) {
        Schema columns = projection();
        Set<String> files = new HashSet<>(Set.of(snapshot.manifestListLocation()));
        snapshot.allManifests(table.io()).forEach(manifest -> files.add(manifest.path()));
        List<FileScanTask> tasks = all(table.newScan().useSnapshot(snapshot.snapshotId()).planFiles());
        List<Scan.Row> rows = new ArrayList<>();
        for (FileScanTask task : tasks) {
            files.add(task.file().location());
            task.deletes().forEach(deletes -> files.add(deletes.location()));
            GenericDeleteFilter filter = new GenericDeleteFilter(table.io(), task, columns, columns) {
                @Override
                protected DeleteLoader newDeleteLoader() {
                    return new Loader();
                }
            };
            for (Record record : filter.filter(CloseableIterable.withNoopClose(recordsOf(task, columns))))
                rows.add(new Scan.Row(record, task));
        }
        rows.sort(Comparator.comparingLong(Scan.Row::serial));
        return new Scan(rows, tasks, files);
    }

    /** The positions that the task's position deletes remove, or null if it has none. */
    PositionDeleteIndex deletedPositions(FileScanTask task) {
        List<DeleteFile> files =
                task.deletes().stream().filter(file -> file.content() == FileContent.POSITION_DELETES).toList();
        return files.isEmpty() ? null : new Loader().loadPositionDeletes(files, task.file().location());
    }

    private List<Record> recordsOf(FileScanTask task, Schema columns) {
        DataFile file = task.file();
        Map<Integer, ?> constants = PartitionUtil.constantsMap(task, GenericDataUtil::internalToGeneric);
        return once(constants, () -> {
            List<Record> records = all(FormatModelRegistry
                    .<Record, Object>readBuilder(file.format(), Record.class, table.io().newInputFile(file.location()))
                    .project(columns)
                    .idToConstant(constants)
                    .build());
            Check.equal((long) records.size(), file.recordCount(), "rows in " + file.location());
            return records;
        });
    }

    @SuppressWarnings("unchecked")
    private <T> T once(Object key, Supplier<T> decode) {
        if (!decoded.containsKey(key))
            decoded.put(key, decode.get());
        return (T) decoded.get(key);
    }

    static <T> List<T> all(CloseableIterable<T> source) {
        try (source) {
            List<T> items = new ArrayList<>();
            source.forEach(items::add);
            return items;
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private final class Loader extends BaseDeleteLoader {
        Loader() {
            super(file -> table.io().newInputFile(file.location()), THIS_THREAD);
        }

        @Override
        protected boolean canCache(long size) {
            return true;
        }

        @Override
        protected <V> V getOrLoad(String location, Supplier<V> decode, long size) {
            return once(location, decode);
        }
    }
}
