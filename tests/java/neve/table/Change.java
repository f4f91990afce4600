package neve.table;

import java.util.function.BooleanSupplier;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.exceptions.ValidationException;

/**
 * A writer's change whose files are written, and which may be committed much later. `isSafe` is false while a fault
 * of Java's own would spoil that commit.
 */
public record Change(String description, SnapshotUpdate<?> update, Oracle.Effect effect, BooleanSupplier isSafe) {
    static final Oracle.Effect NO_EFFECT = (before, committed) -> {};

    public Change(String description, SnapshotUpdate<?> update, Oracle.Effect effect) {
        this(description, update, effect, () -> true);
    }

    /** Returns false if the writer's own validation turns it down, so that it has to plan again. */
    public boolean commit(Oracle oracle) {
        try {
            oracle.commit(update, effect);
            return true;
        } catch (ValidationException | IllegalArgumentException error) {
            if (!isFromValidation(error) && !isAboutDroppedColumn(error, oracle))
                throw error;
        }
        oracle.catchUp();
        return false;
    }

    /** Java's validation looks for the keys of equality deletes in the current schema alone. */
    private static boolean isAboutDroppedColumn(RuntimeException error, Oracle oracle) {
        return oracle.metadata().schemas().stream().flatMap(schema -> schema.columns().stream())
                .anyMatch(column -> ("Cannot find field for ID " + column.fieldId()).equals(error.getMessage()));
    }

    /** Java throws the same classes for corrupt metadata, which must fail the test. */
    private static boolean isFromValidation(RuntimeException error) {
        return String.valueOf(error.getMessage()).matches("(?s)(Cannot commit, (missing data files|found new)"
                + "|Found (new conflicting|concurrently added DV)|Missing required files to delete"
                + "|Cannot determine history|Snapshot \\d+ is not an ancestor|Cannot find snapshot).*");
    }
}
