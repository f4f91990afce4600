package neve.table;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.apache.iceberg.BlobMetadata;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionStatisticsFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.StatisticsFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;

/** Follows a table's snapshots one by one, and holds what Java reads in each against the model. */
public final class Oracle {
    private static final String CHANGE_NUMBER = "test.change";

    /** What a writer's commit does to the model, given the table as it stood just before. */
    public interface Effect {
        void apply(Scan before, Snapshot committed);
    }

    /** A snapshot that neve made. */
    public record Rewrite(Snapshot snapshot, Scan before, Scan after) {}

    private record Verified(SortedMap<Long, Model.Row> rows, Set<String> files) {}

    public final Table table;
    public final Model model = new Model();
    final Reader reader;
    private final Consumer<Rewrite> onRewrite;
    private final List<Effect> effects = new ArrayList<>();
    private final Map<Long, Verified> verified = new HashMap<>();
    private final Set<Long> rowIdsGiven = new HashSet<>();
    private Scan head = Scan.EMPTY;
    private Schema headColumns;
    private Long headId;
    private long lastSequenceNumber;

    public Oracle(Table table, Consumer<Rewrite> onRewrite) {
        this.table = table;
        this.reader = new Reader(table);
        this.onRewrite = onRewrite;
    }

    public TableMetadata metadata() {
        return ((HasTableOperations) table).operations().current();
    }

    /** The table as of the last catchUp(). */
    public Scan head() {
        return head;
    }

    public Long headId() {
        return headId;
    }

    /** Commits a writer's update. A snapshot that did not come through here must leave every row as it was. */
    public void commit(SnapshotUpdate<?> update, Effect effect) {
        update.set(CHANGE_NUMBER, Integer.toString(effects.size()));
        effects.add(effect);
        update.scanManifestsWith(Reader.THIS_THREAD);
        update.commit();
        catchUp();
    }

    /** Checks every snapshot that is new, and the current one if the schema has changed or the branch moved back. */
    public void catchUp() {
        table.refresh();
        List<Snapshot> snapshots = new ArrayList<>(metadata().snapshots());
        snapshots.removeIf(snapshot -> snapshot.sequenceNumber() <= lastSequenceNumber);
        snapshots.sort(Comparator.comparingLong(Snapshot::sequenceNumber));
        for (Snapshot snapshot : snapshots) {
            Scan before = head;
            String change = snapshot.summary().get(CHANGE_NUMBER);
            if (change != null)
                effects.get(Integer.parseInt(change)).apply(before, snapshot);
            moveHead(snapshot);
            lastSequenceNumber = snapshot.sequenceNumber();
            if (change == null)
                onRewrite.accept(new Rewrite(snapshot, before, head));
        }
        Snapshot current = table.currentSnapshot();
        Check.that(current != null || headId == null, "the table has lost its current snapshot");
        Schema columns = reader.projection();
        if (current != null && (columns != headColumns || current.snapshotId() != headId))
            moveHead(current);
    }

    private void moveHead(Snapshot snapshot) {
        head = reader.scan(snapshot);
        headId = snapshot.snapshotId();
        headColumns = reader.projection();
        if (snapshot.firstRowId() != null)
            learnLineage();
        compare(snapshot, head, model.rows);
        checkPartitions(head);
        verified.put(headId, new Verified(new TreeMap<>(model.rows), head.filesRead()));
    }

    /** Takes over the values that Iceberg was free to choose. From then on they must stay. */
    private void learnLineage() {
        for (Scan.Row found : head.rows()) {
            Model.Row row = model.rows.get(found.serial());
            if (row == null || row.rowId() != null)
                continue;
            Long id = found.rowId();
            Check.that(id != null && id < metadata().nextRowId() && rowIdsGiven.add(id),
                    "row %d was given the row id %s, which is not a fresh one", found.serial(), id);
            Long lastUpdated = row.lastUpdated() != null ? row.lastUpdated() : found.lastUpdated();
            model.rows.put(found.serial(), new Model.Row(row.values(), id, lastUpdated));
        }
    }

    private void compare(Snapshot snapshot, Scan scan, SortedMap<Long, Model.Row> expected) {
        String where = "snapshot " + snapshot.sequenceNumber() + " (" + snapshot.operation() + ")";
        compareSerials(where, scan.rows().stream().map(Scan.Row::serial).toList(), expected.keySet());
        for (Scan.Row found : scan.rows()) {
            Model.Row row = expected.get(found.serial());
            for (Types.NestedField column : table.schema().columns()) {
                Object value = Values.comparable(found.get(column.fieldId()));
                Object wanted = model.valueOf(row, column.fieldId());
                Check.that(Objects.equals(value, wanted), "%s: row %d has %s in %s, not %s, in %s",
                        where, row.serial(), value, column, wanted, found.path());
            }
            Check.that(Objects.equals(found.rowId(), row.rowId())
                            && Objects.equals(found.lastUpdated(), row.lastUpdated()),
                    "%s: row %d has row id %s and was last updated in %s, not %s and %s, in %s", where, row.serial(),
                    found.rowId(), found.lastUpdated(), row.rowId(), row.lastUpdated(), found.path());
        }
    }

    private static void compareSerials(String where, List<Long> found, Set<Long> expected) {
        Set<Long> lost = new TreeSet<>(expected);
        List<Long> extra = found.stream().filter(serial -> !lost.remove(serial)).toList();
        Check.that(lost.isEmpty() && extra.isEmpty(), "%s: lost %s; resurrected or doubled %s", where, lost, extra);
    }

    /** R24. A dropped column may have lost its values, but none that a spec uses is ever dropped. */
    private void checkPartitions(Scan scan) {
        InternalRecordWrapper internal = new InternalRecordWrapper(headColumns.asStruct());
        Map<Integer, PartitionKey> keys = new HashMap<>();
        for (Scan.Row row : scan.rows()) {
            PartitionKey key = keys.computeIfAbsent(
                    row.task().file().specId(), id -> new PartitionKey(table.specs().get(id), headColumns));
            key.partition(internal.wrap(row.record()));
            for (int i = 0; i < key.size(); i++)
                Check.that(Objects.equals(Values.comparable(key.get(i, Object.class)),
                                Values.comparable(row.task().file().partition().get(i, Object.class))),
                        "row %d belongs in %s, but is in %s", row.serial(), key, row.task().file());
        }
    }

    /** Every file that a retained snapshot was read from must still be there, and so must its statistics. */
    public void checkRetainedFiles() {
        Set<String> files = new HashSet<>();
        table.snapshots().forEach(snapshot -> files.addAll(verified.get(snapshot.snapshotId()).files()));
        table.partitionStatisticsFiles().stream().map(PartitionStatisticsFile::path).forEach(files::add);
        for (StatisticsFile statistics : table.statisticsFiles()) {
            files.add(statistics.path());
            checkDistinctSerials(statistics);
        }
        for (String file : files)
            Check.that(LocalFileIO.fileAt(file).exists(), "a retained snapshot needs %s, which is gone", file);
    }

    /** S3, S5. A sketch of so few values is exact. */
    private void checkDistinctSerials(StatisticsFile statistics) {
        int rows = verified.get(statistics.snapshotId()).rows().size();
        for (BlobMetadata blob : statistics.blobMetadata()) {
            if (blob.fields().equals(List.of(Model.SERIAL)))
                Check.equal(blob.properties().get("ndv"), Integer.toString(rows), "serials in " + statistics.path());
        }
    }

    /** Reads a retained snapshot from its files again. */
    public void reread(Snapshot snapshot) {
        reader.forgetFiles();
        compare(snapshot, reader.scan(snapshot), verified.get(snapshot.snapshotId()).rows());
    }

    /** Looks a key up with Java's stock reader, which skips files and row groups by the statistics they carry. */
    public void lookUp(Object key) {
        String name = table.schema().findColumnName(Model.KEY);
        List<Long> found = new ArrayList<>();
        for (Record record : Reader.all(IcebergGenerics.read(table)
                .project(reader.projection())
                .where(key == null ? Expressions.isNull(name) : Expressions.equal(name, key))
                .build()))
            found.add((Long) record.getField(table.schema().findColumnName(Model.SERIAL)));
        Set<Long> expected = new TreeSet<>(model.rows.keySet());
        expected.removeIf(serial -> !Objects.equals(model.valueOf(model.rows.get(serial), Model.KEY),
                Values.comparable(key)));
        compareSerials("where " + name + " = " + key, found, expected);
    }
}
