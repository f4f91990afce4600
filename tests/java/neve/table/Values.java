package neve.table;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.variants.Variant;
import org.apache.iceberg.variants.Variants;

/** Values as Iceberg's generic records hold them. Each type has few, so that keys and partitions collide. */
public final class Values {
    private static final List<String> TEXTS = List.of(
            "", "east", "west", "east coast of the ☃ land", "east coast of the ☃ sea", "a/b=c%2F");
    private static final List<Double> REALS = List.of(0.0, -0.0, Double.NaN, 1.5, -2.25, Double.POSITIVE_INFINITY);
    private static final LocalDateTime EPOCH = LocalDateTime.of(1970, 1, 1, 0, 0);

    private Values() {}

    public static Object random(Types.NestedField field, Dice dice) {
        return field.isOptional() && dice.percent(15) ? null : random(field.type(), dice);
    }

    public static Object random(Type type, Dice dice) {
        int small = dice.between(-2, 3);
        return switch (type.typeId()) {
            case BOOLEAN -> small > 0;
            case INTEGER -> small * 7;
            // As for int, so that keys written after a promotion match rows written before it.
            case LONG -> small == 3 && dice.percent(50) ? 1L << 40 : small * 7L;
            case FLOAT -> dice.among(REALS).floatValue();
            case DOUBLE -> dice.among(REALS);
            case DECIMAL -> BigDecimal.valueOf(small * 128L, ((Types.DecimalType) type).scale());
            case STRING -> dice.among(TEXTS);
            case BINARY -> ByteBuffer.wrap(new byte[] {(byte) small, 0, (byte) 0xff});
            // Java orders UUIDs as signed numbers and Parquet as unsigned, so Java skips deletes that mix signs.
            case UUID -> new UUID(small + 2, 1);
            case DATE -> LocalDate.ofEpochDay(small * 20L);
            case TIME -> LocalTime.NOON.plusNanos(small * 1000L);
            case TIMESTAMP -> {
                LocalDateTime time = EPOCH.plusHours(small * 13L).plusNanos(small * 1000L);
                yield ((Types.TimestampType) type).shouldAdjustToUTC() ? time.atOffset(ZoneOffset.UTC) : time;
            }
            case TIMESTAMP_NANO -> EPOCH.plusHours(small * 13L).plusNanos(small);
            case UNKNOWN -> null;
            case VARIANT -> Variant.of(Variants.emptyMetadata(), small > 0 ? Variants.of(small) : Variants.of("v"));
            case LIST -> IntStream.range(0, small).mapToObj(i -> random(child(type, 0), dice)).toList();
            case MAP -> {
                Map<Object, Object> map = new HashMap<>();
                for (int i = 0; i < small; i++)
                    map.put(random(child(type, 0), dice), random(child(type, 1), dice));
                yield map;
            }
            case STRUCT -> {
                Record struct = GenericRecord.create(type.asStructType());
                for (int i = 0; i < struct.size(); i++)
                    struct.set(i, random(child(type, i), dice));
                yield struct;
            }
            default -> throw new IllegalArgumentException("no values of " + type);
        };
    }

    private static Types.NestedField child(Type type, int position) {
        return type.asNestedType().fields().get(position);
    }

    /** A form whose `equals` is Iceberg's: blind to promotion, with NaN equal to NaN and -0.0 apart from 0.0. */
    public static Object comparable(Object value) {
        if (value instanceof Integer number)
            return number.longValue();
        if (value instanceof Float number)
            return number.doubleValue();
        if (value instanceof ByteBuffer bytes)
            return HexFormat.of().formatHex(ByteBuffers.toByteArray(bytes));
        if (value instanceof Variant variant)
            return Arrays.asList(variant.value().type(), variant.value().asPrimitive().get());
        if (value instanceof Record struct)
            return IntStream.range(0, struct.size()).mapToObj(i -> comparable(struct.get(i))).toList();
        if (value instanceof List<?> list)
            return new ArrayList<>(list.stream().map(Values::comparable).toList());
        if (value instanceof Map<?, ?> map) {
            Map<Object, Object> copy = new HashMap<>();
            map.forEach((key, element) -> copy.put(comparable(key), comparable(element)));
            return copy;
        }
        return value;
    }
}
