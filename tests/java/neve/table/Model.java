package neve.table;

import java.util.HashMap;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** The rows that the table must hold. It knows nothing of files, and nothing that neve does changes it. */
public final class Model {
    /** Field ids. Every version of every row has its own serial; keys repeat. */
    public static final int SERIAL = 1;
    public static final int KEY = 2;

    /**
     * Values are comparable ones by field id, and a column added later is absent. Lineage is null until it is known:
     * Iceberg chooses a new row's id, and both values of the rows that a table had when it was upgraded.
     */
    public record Row(Map<Integer, Object> values, Long rowId, Long lastUpdated) {
        public long serial() {
            return (Long) values.get(SERIAL);
        }
    }

    final SortedMap<Long, Row> rows = new TreeMap<>();
    private final Map<Integer, Object> initialDefaults = new HashMap<>();
    private long lastSerial;

    long nextSerial() {
        return ++lastSerial;
    }

    public int size() {
        return rows.size();
    }

    public void setInitialDefault(int fieldId, Object value) {
        initialDefaults.put(fieldId, Values.comparable(value));
    }

    Object valueOf(Row row, int fieldId) {
        return row.values.getOrDefault(fieldId, initialDefaults.get(fieldId));
    }
}
