package neve.history;

import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.apache.iceberg.types.Types.NestedField.required;

import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import neve.table.Dice;
import neve.table.Lake;
import neve.table.Model;
import neve.table.Values;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.UpdatePartitionSpec;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.Literal;
import org.apache.iceberg.expressions.Term;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Type.TypeID;
import org.apache.iceberg.types.Types;

/** Creates a table, and changes its schema, partition spec and format version. */
final class Evolution {
    private static final List<Type> TYPES = Stream.concat(
            Stream.of("int", "int", "long", "float", "double", "decimal(9,2)", "string", "string", "boolean", "binary",
                    "uuid", "date", "time", "timestamp", "timestamptz").map(Types::fromTypeName),
            Stream.of(Types.ListType.ofOptional(1, Types.IntegerType.get()),
                    Types.MapType.ofOptional(1, 2, Types.StringType.get(), Types.LongType.get()),
                    Types.StructType.of(optional(1, "a", Types.IntegerType.get()),
                            required(2, "b", Types.StringType.get())))).toList();
    private static final List<Type> V3_TYPES =
            Stream.of("timestamp_ns", "unknown", "variant").map(Types::fromTypeName).toList();
    private static final Set<TypeID> WITH_DEFAULTS =
            Set.of(TypeID.INTEGER, TypeID.LONG, TypeID.DECIMAL, TypeID.STRING, TypeID.BOOLEAN, TypeID.DATE);

    private final Table table;
    private final Model model;
    private final Dice dice;
    private final List<String> droppedNames = new ArrayList<>();
    /** Java cannot plan a scan of files whose partition source has been dropped. */
    private final Set<Integer> undroppable = new HashSet<>(List.of(Model.SERIAL, Model.KEY));
    private int namesUsed;

    Evolution(Table table, Model model, Dice dice) {
        this.table = table;
        this.model = model;
        this.dice = dice;
        table.spec().fields().forEach(field -> undroppable.add(field.sourceId()));
    }

    static Table createTable(Lake lake, Dice dice) {
        Schema schema = new Schema(
                required(Model.SERIAL, "serial", Types.LongType.get()),
                optional(Model.KEY, "key", Types.IntegerType.get()),
                optional(3, "region", Types.StringType.get()),
                optional(4, "extra", dice.among(TYPES.stream().filter(Type::isPrimitiveType).toList())));
        PartitionSpec.Builder spec = PartitionSpec.builderFor(schema);
        switch (dice.below(5)) {
            case 0 -> spec.identity("region");
            case 1 -> spec.bucket("key", 2);
            default -> {}
        }
        Map<String, String> properties = new HashMap<>(Map.of(
                "format-version", dice.percent(60) ? "2" : "3",
                "commit.retry.min-wait-ms", "1",
                "write.parquet.compression-codec", dice.word("zstd", "zstd", "snappy", "uncompressed"),
                "write.metadata.metrics.default", dice.word("truncate(16)", "truncate(16)", "full", "counts", "none")));
        if (dice.percent(40))
            properties.put("write.parquet.page-row-limit", "7");
        if (dice.percent(20))
            properties.put("write.parquet.row-group-size-bytes", "512");
        if (dice.percent(30))
            properties.put("commit.manifest.min-count-to-merge", "3");
        if (dice.percent(20))
            properties.putAll(Map.of(
                    "write.metadata.delete-after-commit.enabled", "true", "write.metadata.previous-versions-max", "2"));
        return lake.create(schema, spec.build(), properties);
    }

    /** Nested keys are left out: Java, unlike the specification, tells a null struct from a struct of nulls. */
    static boolean canBeKey(Types.NestedField column) {
        return column.type().isPrimitiveType()
                && !Set.of(TypeID.FLOAT, TypeID.DOUBLE, TypeID.UNKNOWN).contains(column.type().typeId());
    }

    String upgrade() {
        if (TableUtil.formatVersion(table) >= 3)
            return null;
        table.updateProperties().set("format-version", "3").commit();
        return "upgrade to v3";
    }

    /** Each of these returns what it did, or null if there was nothing to choose from. */
    String changeSchema() {
        return switch (dice.below(8)) {
            case 0, 1, 2 -> addColumn();
            case 3 -> renameColumn();
            case 4, 5 -> dropColumn();
            default -> promoteColumn();
        };
    }

    private String addColumn() {
        boolean v3 = TableUtil.formatVersion(table) >= 3;
        String name = droppedNames.isEmpty() ? "c" + ++namesUsed : droppedNames.remove(0);
        Type type = dice.among(v3 && dice.percent(20) ? V3_TYPES : TYPES);
        Object initial = v3 && WITH_DEFAULTS.contains(type.typeId()) ? Values.random(type, dice) : null;
        if (initial == null)
            table.updateSchema().addColumn(name, type).commit();
        else if (dice.percent(30))
            table.updateSchema().addRequiredColumn(name, type, literal(initial)).commit();
        else // R20: the default for new rows must not be taken for that of old ones.
            table.updateSchema().addColumn(name, type, literal(initial))
                    .updateColumnDefault(name, literal(Values.random(type, dice))).commit();
        model.setInitialDefault(table.schema().findField(name).fieldId(), initial);
        return "add column " + table.schema().findField(name) + " with the default " + initial;
    }

    private static Literal<?> literal(Object value) {
        return Expressions.lit(value instanceof LocalDate date ? (int) date.toEpochDay() : value);
    }

    private String renameColumn() {
        String old = dice.among(table.schema().columns()).name();
        String name = "c" + ++namesUsed;
        table.updateSchema().renameColumn(old, name).commit();
        // An identity partition field keeps the old name, which no other column may then take.
        if (!old.equals("region"))
            droppedNames.add(old);
        return "rename column " + old + " to " + name;
    }

    String dropColumn() {
        var columns = table.schema().columns().stream().filter(c -> !undroppable.contains(c.fieldId())).toList();
        if (columns.isEmpty())
            return null;
        String name = dice.among(columns).name();
        table.updateSchema().deleteColumn(name).commit();
        droppedNames.add(name);
        return "drop column " + name;
    }

    private String promoteColumn() {
        var columns = table.schema().columns().stream().filter(column -> wider(column.type()) != null).toList();
        if (columns.isEmpty())
            return null;
        Types.NestedField column = dice.among(columns);
        table.updateSchema().updateColumn(column.name(), wider(column.type())).commit();
        return "promote column " + column.name() + " to " + wider(column.type());
    }

    private Type.PrimitiveType wider(Type type) {
        return switch (type.toString()) {
            case "int" -> Types.LongType.get();
            case "float" -> Types.DoubleType.get();
            case "decimal(9, 2)" -> Types.DecimalType.of(12, 2);
            case "decimal(12, 2)" -> Types.DecimalType.of(30, 2);
            default -> null;
        };
    }

    String changeSpec() {
        List<PartitionField> fields = table.spec().fields();
        UpdatePartitionSpec update = table.updateSpec();
        boolean removes = fields.size() == 2 || !fields.isEmpty() && dice.percent(70);
        if (removes)
            update.removeField(dice.among(fields).name());
        Types.NestedField source = dice.among(table.schema().columns());
        Term term = termOn(source);
        boolean isSource = fields.stream().anyMatch(field -> field.sourceId() == source.fieldId());
        if (term != null && !isSource && (!removes || dice.percent(50))) {
            update.addField("p" + ++namesUsed, term);
            undroppable.add(source.fieldId());
        } else if (!removes) {
            return null;
        }
        update.commit();
        return "change to spec " + table.spec().specId() + " " + table.spec().fields();
    }

    private Term termOn(Types.NestedField source) {
        String name = source.name();
        if (source.fieldId() == Model.SERIAL || source.fieldId() == Model.KEY)
            return dice.percent(70) ? Expressions.bucket(name, 2) : Expressions.truncate(name, 100);
        return switch (source.type().typeId()) {
            case INTEGER, LONG, STRING, DECIMAL -> dice.among(
                    List.of(Expressions.ref(name), Expressions.bucket(name, 2), Expressions.truncate(name, 4)));
            case DATE -> dice.among(List.of(Expressions.ref(name), Expressions.month(name), Expressions.year(name)));
            case TIMESTAMP, TIMESTAMP_NANO -> dice.among(List.of(Expressions.day(name), Expressions.hour(name)));
            case BOOLEAN, DOUBLE -> Expressions.ref(name);
            default -> null;
        };
    }
}
