package neve.table;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import neve.table.NewFiles.Place;
import neve.table.NewFiles.Position;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.DeleteWriteResult;
import org.apache.iceberg.types.Types;

/** Plans the changes of rows that engines make, with the validations that those engines set. */
public final class Writer {
    private final Oracle oracle;
    private final Table table;
    private final Model model;
    private final NewFiles files;
    private final Dice dice;
    private final int keyCount;

    public Writer(Oracle oracle, Dice dice, int keyCount) {
        this.oracle = oracle;
        this.table = oracle.table;
        this.model = oracle.model;
        this.files = new NewFiles(table);
        this.dice = dice;
        this.keyCount = keyCount;
    }

    public Object randomKey() {
        if (dice.percent(8))
            return null;
        int key = dice.below(keyCount) - 2;
        return table.schema().findType(Model.KEY).equals(Types.LongType.get()) ? (Object) (long) key : (Object) key;
    }

    /** Rows share their partition with one of a few others, or nearly every row would have a file of its own. */
    public List<Record> newRows(int count, PartitionSpec spec) {
        Set<Integer> sources = new HashSet<>();
        spec.fields().forEach(field -> sources.add(field.sourceId()));
        sources.removeAll(List.of(Model.SERIAL, Model.KEY));
        int leaders = dice.between(1, 2);
        List<Record> rows = new ArrayList<>();
        for (int n = 0; n < count; n++) {
            Record row = GenericRecord.create(table.schema());
            Record leader = n < leaders ? null : rows.get(dice.below(leaders));
            for (int i = 0; i < row.size(); i++) {
                Types.NestedField column = table.schema().columns().get(i);
                row.set(i, switch (column.fieldId()) {
                    case Model.SERIAL -> model.nextSerial();
                    case Model.KEY -> randomKey();
                    default -> leader != null && sources.contains(column.fieldId())
                            ? leader.get(i)
                            : Values.random(column, dice);
                });
            }
            rows.add(row);
        }
        return rows;
    }

    public Change append(List<Record> rows, PartitionSpec spec) {
        AppendFiles append = dice.percent(70) ? table.newFastAppend() : table.newAppend();
        write(rows, spec).forEach(append::appendFile);
        return new Change("append " + serials(rows) + " to spec " + spec.specId(), append,
                (before, committed) -> insert(rows, committed));
    }

    /**
     * As Flink does it: an equality delete for each key, and a position delete for a row that the same commit replaces.
     * The deletes are global if `deleteSpec` is unpartitioned, and else reach only the partition of their row.
     */
    public Change upsert(
            List<Record> rows, List<Types.NestedField> keys, PartitionSpec spec, PartitionSpec deleteSpec) {
        RowDelta delta = table.newRowDelta();
        Oracle.Effect deletion = addEqualityDeletes(delta, rows, keys, deleteSpec);
        Map<Object, Position> latest = new HashMap<>();
        List<Position> replaced = new ArrayList<>();
        List<Record> surviving = new ArrayList<>(rows);
        Map<Position, Record> rowAt = new HashMap<>();
        NewFiles.grouped(rows, row -> NewFiles.placeOf(row, spec)).forEach((place, group) -> {
            DataFile file = files.data(place, group);
            delta.addRows(file);
            for (int i = 0; i < group.size(); i++) {
                Position position = new Position(file, i);
                rowAt.put(position, group.get(i));
                Position earlier = latest.put(List.of(place, keyOf(keys, valuesOf(group.get(i))::get)), position);
                if (earlier != null) {
                    replaced.add(earlier);
                    surviving.remove(rowAt.get(earlier));
                }
            }
        });
        files.deletesAt(replaced, dice.percent(50), path -> null).deleteFiles().forEach(delta::addDeletes);
        // Without a starting snapshot, Java refuses any new deletion vector once a snapshot has expired.
        if (!replaced.isEmpty() && oracle.headId() != null)
            delta.validateFromSnapshot(oracle.headId());
        String description = "upsert " + serials(surviving) + " to spec " + spec.specId() + " by " + names(keys)
                + " in spec " + deleteSpec.specId();
        return new Change(description, delta, (before, committed) -> {
            deletion.apply(before, committed);
            insert(surviving, committed);
        });
    }

    /** Only the equality deletes of an upsert. The keys may be columns that the table has dropped. */
    public Change deleteByEquality(List<Scan.Row> victims, List<Types.NestedField> keys, PartitionSpec deleteSpec) {
        RowDelta delta = table.newRowDelta();
        List<Record> rows = victims.stream().map(Scan.Row::record).toList();
        String description = "delete by " + names(keys) + " of " + serials(rows) + " in spec " + deleteSpec.specId();
        return new Change(description, delta, addEqualityDeletes(delta, rows, keys, deleteSpec));
    }

    private Oracle.Effect addEqualityDeletes(
            RowDelta delta, List<Record> rows, List<Types.NestedField> keys, PartitionSpec spec) {
        // Java would skip a file of whole rows by the bounds of the column that Oracle.lookUp filters on.
        boolean wholeRows = dice.percent(20) && table.schema().columns().containsAll(keys)
                && keys.contains(table.schema().findField(Model.KEY));
        Schema columns = wholeRows ? table.schema() : new Schema(keys);
        Set<Object> deleted = new HashSet<>();
        NewFiles.grouped(rows, row -> NewFiles.placeOf(row, spec)).forEach((place, group) -> {
            delta.addDeletes(files.equalityDeletes(place, keys, group.stream().map(row -> cut(row, columns)).toList()));
            group.forEach(row -> deleted.add(List.of(place, keyOf(keys, valuesOf(row)::get))));
        });
        Place global = spec.isUnpartitioned() ? NewFiles.placeOf(rows.get(0), spec) : null;
        // Which spec a row is stored under, and whether it still has a dropped column, is the table's to say.
        return (before, committed) -> before.rows().forEach(row -> {
            Place place = global != null ? global : files.placeOf(row.task().file());
            if (deleted.contains(List.of(place, keyOf(keys, id -> Values.comparable(row.get(id))))))
                model.rows.remove(row.serial());
        });
    }

    /** Spark's merge-on-read DELETE. */
    public Change deleteByPosition(List<Scan.Row> victims) {
        return deleteByPosition(victims, new Change("", table.newRowDelta(), Change.NO_EFFECT));
    }

    /** The same, in the commit of an upsert. */
    public Change deleteByPosition(List<Scan.Row> victims, Change upsert) {
        addPositionDeletes((RowDelta) upsert.update(), victims);
        String description = "delete " + serialsOf(victims) + " by position " + upsert.description();
        return new Change(description.strip(), upsert.update(), (before, committed) -> {
            upsert.effect().apply(before, committed);
            victims.forEach(victim -> model.rows.remove(victim.serial()));
        });
    }

    /** Spark's merge-on-read UPDATE. In v3 the new rows keep the ids of the old ones. */
    public Change update(List<Scan.Row> victims) {
        RowDelta delta = table.newRowDelta().validateDeletedFiles().validateNoConflictingDeleteFiles();
        addPositionDeletes(delta, victims);
        List<Record> fresh = newRows(victims.size(), table.spec());
        List<Record> rows = IntStream.range(0, victims.size())
                .mapToObj(i -> withLineage(fresh.get(i), victims.get(i).rowId(), null))
                .toList();
        write(rows, table.spec()).forEach(delta::addRows);
        return new Change("update " + serialsOf(victims) + " to " + serials(rows), delta, (before, committed) -> {
            victims.forEach(victim -> model.rows.remove(victim.serial()));
            insert(rows, committed);
        });
    }

    private void addPositionDeletes(RowDelta delta, List<Scan.Row> victims) {
        Map<String, FileScanTask> tasks = new HashMap<>();
        victims.forEach(victim -> tasks.put(victim.path(), victim.task()));
        DeleteWriteResult deletes = files.deletesAt(
                victims.stream().map(victim -> new Position(victim.task().file(), victim.position())).toList(),
                dice.percent(50),
                path -> oracle.reader.deletedPositions(tasks.get(path)));
        deletes.deleteFiles().forEach(delta::addDeletes);
        deletes.rewrittenDeleteFiles().forEach(delta::removeDeletes);
        delta.validateFromSnapshot(oracle.headId()).validateDataFilesExist(tasks.keySet());
    }

    /** Spark's copy-on-write DELETE, under snapshot isolation. */
    public Change deleteByCopying(List<Scan.Row> victims) {
        OverwriteFiles overwrite = table.newOverwrite()
                .validateFromSnapshot(oracle.headId())
                .conflictDetectionFilter(Expressions.alwaysTrue())
                .validateNoConflictingDeletes();
        Set<String> paths = new HashSet<>();
        for (Scan.Row victim : victims) {
            if (paths.add(victim.path()))
                overwrite.deleteFile(victim.task().file());
        }
        List<Record> kept = oracle.head().rows().stream()
                .filter(row -> paths.contains(row.path()) && !victims.contains(row))
                .map(this::copyOf)
                .toList();
        write(kept, table.spec()).forEach(overwrite::addFile);
        return new Change("delete " + serialsOf(victims) + " by copying " + serials(kept), overwrite,
                (before, committed) -> victims.forEach(victim -> model.rows.remove(victim.serial())));
    }

    /** The row as a rewrite stores it: in the current schema, and with its lineage. */
    Record copyOf(Scan.Row row) {
        return withLineage(row.record(), row.rowId(), row.lastUpdated());
    }

    private Record withLineage(Record row, Long rowId, Long lastUpdated) {
        if (rowId == null)
            return cut(row, table.schema());
        Record copy = cut(row, MetadataColumns.schemaWithRowLineage(table.schema()));
        copy.setField(MetadataColumns.ROW_ID.name(), rowId);
        copy.setField(MetadataColumns.LAST_UPDATED_SEQUENCE_NUMBER.name(), lastUpdated);
        return copy;
    }

    private List<DataFile> write(List<Record> rows, PartitionSpec spec) {
        List<DataFile> written = new ArrayList<>();
        NewFiles.grouped(rows, row -> NewFiles.placeOf(row, spec))
                .forEach((place, group) -> written.add(files.data(place, group)));
        return written;
    }

    private void insert(List<Record> rows, Snapshot committed) {
        Long lastUpdated = committed.firstRowId() == null ? null : committed.sequenceNumber();
        for (Record record : rows) {
            Map<Integer, Object> values = valuesOf(record);
            Model.Row row = new Model.Row(values, (Long) values.get(MetadataColumns.ROW_ID.fieldId()), lastUpdated);
            model.rows.put(row.serial(), row);
        }
    }

    private static Record cut(Record row, Schema columns) {
        Record part = GenericRecord.create(columns);
        for (Types.NestedField column : columns.columns()) {
            Types.NestedField source = row.struct().field(column.fieldId());
            if (source != null)
                part.setField(column.name(), row.getField(source.name()));
        }
        return part;
    }

    private static Map<Integer, Object> valuesOf(Record row) {
        Map<Integer, Object> values = new HashMap<>();
        for (int i = 0; i < row.size(); i++)
            values.put(row.struct().fields().get(i).fieldId(), Values.comparable(row.get(i)));
        return values;
    }

    private static List<Object> keyOf(List<Types.NestedField> keys, Function<Integer, Object> valueOf) {
        return keys.stream().map(key -> valueOf.apply(key.fieldId())).toList();
    }

    private static List<String> names(List<Types.NestedField> columns) {
        return columns.stream().map(Types.NestedField::name).toList();
    }

    private static List<Long> serialsOf(List<Scan.Row> rows) {
        return rows.stream().map(Scan.Row::serial).toList();
    }

    private static String serials(List<Record> rows) {
        List<Object> serials = rows.stream().map(row -> valuesOf(row).get(Model.SERIAL)).toList();
        return serials.size() <= 12 ? serials.toString() : serials.size() + " rows from " + serials.get(0);
    }
}
