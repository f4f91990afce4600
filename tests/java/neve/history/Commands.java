package neve.history;

import java.util.ArrayList;
import java.util.List;
import neve.table.Dice;
import neve.table.Model;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;

/** Chooses what neve is asked to do. */
final class Commands {
    private final Table table;
    private final Dice dice;
    private List<String> words;

    Commands(Table table, Dice dice) {
        this.table = table;
        this.dice = dice;
    }

    String anyName() {
        return dice.word("compact", "compact", "compact", "compact", "compact", "rewrite-deletes", "rewrite-deletes",
                "rewrite-deletes", "maintain", "maintain", "rollback", "rewrite-manifests", "expire", "orphans",
                "stats");
    }

    List<String> words(String name) {
        words = new ArrayList<>(List.of(name));
        switch (name) {
            case "compact" -> compact();
            case "rewrite-deletes" -> rewriteDeletes();
            case "maintain" -> maintain();
            case "rollback" -> rollback();
            case "expire" -> expire();
            default -> {}
        }
        // One thread makes the order of the pauses depend on the seed alone.
        maybe(100, "--threads", dice.percent(80) ? "1" : "3");
        return words;
    }

    private void compact() {
        if (!maybe(45, "--rewrite-all"))
            maybe(85, "-o", "min-input-files=2");
        maybe(20, "--target-size", dice.word("1KB", "4KB"));
        maybe(25, "-o", "max-file-group-input-files=" + dice.between(2, 3));
        maybe(20, "-o", "partial-progress.enabled=true");
        maybe(15, "-o", "delete-file-threshold=1");
        maybe(15, "-o", "remove-dangling-deletes=" + dice.word("true", "false"));
        maybe(20, "-o", "output-spec-id=" + table.spec().specId());
        maybe(25, "--verify");
        where();
    }

    private void rewriteDeletes() {
        maybe(60, "--rewrite-all");
        maybe(25, "--verify");
        where();
    }

    private void maintain() {
        maybe(70, "--expire-older-than", "0s", "--retain-last", dice.word("1", "1", "3"));
        maybe(60, "-o", "min-input-files=2");
        maybe(50, "-o", "convert-equality-deletes=true");
        maybe(25, "--verify");
    }

    private void rollback() {
        List<Snapshot> rewrites = new ArrayList<>();
        table.snapshots().forEach(rewrites::add);
        rewrites.removeIf(snapshot -> !snapshot.operation().equals(DataOperations.REPLACE));
        maybe(25, "--verify");
        if (!rewrites.isEmpty())
            maybe(30, "--snapshot", Long.toString(dice.among(rewrites).snapshotId()));
    }

    private void expire() {
        maybe(100, "--older-than", "0s", "--retain-last", dice.word("1", "1", "2", "4"));
        maybe(30, "-o", "clean_expired_metadata=true");
    }

    private void where() {
        maybe(12, "--where", table.schema().findColumnName(Model.KEY) + dice.word(" < 3", " >= 9", " IS NULL"));
    }

    private boolean maybe(int percent, String... option) {
        return dice.percent(percent) && words.addAll(List.of(option));
    }
}
