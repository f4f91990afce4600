package neve.table;

import java.util.List;
import java.util.Set;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.data.Record;

/** What Java's reader finds in one snapshot. Rows are in the order of their serials. */
public record Scan(List<Row> rows, List<FileScanTask> tasks, Set<String> filesRead) {
    static final Scan EMPTY = new Scan(List.of(), List.of(), Set.of());

    public record Row(Record record, FileScanTask task) {
        public Object get(int fieldId) {
            return record.getField(record.struct().field(fieldId).name());
        }

        public long serial() {
            return (Long) get(Model.SERIAL);
        }

        public long position() {
            return (Long) record.getField(MetadataColumns.ROW_POSITION.name());
        }

        public Long rowId() {
            return (Long) record.getField(MetadataColumns.ROW_ID.name());
        }

        public Long lastUpdated() {
            return (Long) record.getField(MetadataColumns.LAST_UPDATED_SEQUENCE_NUMBER.name());
        }

        public String path() {
            return task.file().location();
        }
    }
}
