package neve.history;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import neve.table.Change;
import neve.table.Dice;
import neve.table.Model;
import neve.table.Oracle;
import neve.table.Rewriter;
import neve.table.Scan;
import neve.table.Writer;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.types.Types;

/** Chooses what Java's writers commit. */
final class Changes {
    enum Kind {
        APPEND(14), UPSERT(24), EQUALITY_DELETE(8), POSITION_DELETE(24), UPDATE(6), COPY_ON_WRITE(5), DATA_REWRITE(4),
        DELETE_REWRITE(3), MANIFEST_REWRITE(2),
        /** By a job that still has the old schema. */
        DELETE_BY_DROPPED_COLUMN(4);

        final int weight;

        Kind(int weight) {
            this.weight = weight;
        }

        /** Whether the table's data files stay as they are, so that a compaction has no excuse for giving way. */
        boolean keepsDataFiles() {
            return List.of(APPEND, UPSERT, EQUALITY_DELETE, POSITION_DELETE, UPDATE, MANIFEST_REWRITE).contains(this);
        }
    }

    private static final int KEY_COUNT = 16;

    private final Oracle oracle;
    private final Table table;
    private final Dice dice;
    private final Rewriter rewriter;
    final Writer writer;

    Changes(Oracle oracle, Dice dice) {
        this.oracle = oracle;
        this.table = oracle.table;
        this.dice = dice;
        this.writer = new Writer(oracle, dice, KEY_COUNT);
        this.rewriter = new Rewriter(oracle, writer);
    }

    Kind anyKind() {
        List<Kind> tickets = new ArrayList<>();
        for (Kind kind : Kind.values())
            tickets.addAll(Collections.nCopies(kind.weight, kind));
        return dice.among(tickets);
    }

    /** Null if the table offers nothing of that kind to do. */
    Change plan(Kind kind) {
        List<Scan.Row> rows = oracle.head().rows();
        if (rows.isEmpty() && kind != Kind.APPEND && kind != Kind.UPSERT)
            return null;
        PartitionSpec spec = dice.percent(90) ? table.spec() : anySpec();
        return switch (kind) {
            case APPEND -> writer.append(writer.newRows(dice.percent(12) ? 250 : dice.between(3, 20), spec), spec);
            case UPSERT -> writer.upsert(writer.newRows(dice.between(1, 6), spec), keys(), spec, globalOr(spec));
            case EQUALITY_DELETE -> writer.deleteByEquality(dice.some(2, rows), keys(), globalOr(anySpec()));
            case POSITION_DELETE -> writer.deleteByPosition(victims());
            case UPDATE -> writer.update(dice.some(2, rows));
            case COPY_ON_WRITE -> writer.deleteByCopying(victims());
            case DATA_REWRITE -> rewriter.dataFiles(dice.among(rows));
            case DELETE_REWRITE ->
                    TableUtil.formatVersion(table) == 2 ? rewriter.positionDeletes(dice.among(rows)) : null;
            case MANIFEST_REWRITE -> rewriter.manifests();
            case DELETE_BY_DROPPED_COLUMN -> deleteByDroppedColumn(dice.among(rows));
        };
    }

    /** A few scattered rows, or all that a file has left. */
    private List<Scan.Row> victims() {
        List<Scan.Row> rows = oracle.head().rows();
        if (dice.percent(85))
            return dice.some(dice.between(1, 4), rows);
        String path = dice.among(rows).path();
        return rows.stream().filter(row -> row.path().equals(path)).toList();
    }

    private List<Types.NestedField> keys() {
        Types.NestedField key = table.schema().findField(Model.KEY);
        var columns = table.schema().columns().stream().filter(Evolution::canBeKey).toList();
        if (dice.percent(50))
            return List.of(key);
        List<Types.NestedField> keys = dice.some(dice.between(1, 2), columns);
        if (!keys.contains(key) && dice.percent(70))
            keys.add(key);
        return keys;
    }

    boolean canDeleteByDroppedColumn() {
        return !droppedKeys().isEmpty();
    }

    private List<Types.NestedField> droppedKeys() {
        if (oracle.head().rows().isEmpty())
            return List.of();
        Set<Integer> stillDefined = Schema.indexFields(table.schemas().values()).keySet();
        return oracle.head().rows().get(0).record().struct().fields().stream()
                .filter(column -> Evolution.canBeKey(column) && stillDefined.contains(column.fieldId()))
                .filter(column -> table.schema().findField(column.fieldId()) == null)
                .toList();
    }

    private Change deleteByDroppedColumn(Scan.Row victim) {
        List<Types.NestedField> dropped = droppedKeys();
        if (dropped.isEmpty())
            return null;
        List<Types.NestedField> keys = List.of(table.schema().findField(Model.KEY), dice.among(dropped));
        return writer.deleteByEquality(List.of(victim), keys, globalOr(table.spec()));
    }

    private PartitionSpec anySpec() {
        return dice.among(oracle.metadata().specs().stream().map(spec -> table.specs().get(spec.specId())).toList());
    }

    private PartitionSpec globalOr(PartitionSpec spec) {
        var global = table.specs().values().stream().filter(PartitionSpec::isUnpartitioned).findAny();
        return dice.percent(50) ? global.orElse(spec) : spec;
    }
}
