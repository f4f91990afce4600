package neve.history;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import neve.table.Check;
import neve.table.NeveRun;
import neve.table.Oracle;
import neve.table.Scan;
import neve.table.Tally;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;

/** Decides whether the situation allowed what neve reported, and counts what it did. */
final class Verdict {
    /** A run of many histories must see each of these. */
    static final List<String> REQUIRED = List.of(
            "compact: success", "compact: success beside a rival", "compact: conflict beside a rival",
            "compact: redid a group", "rewrite-deletes: redid a group",
            "rewrite-deletes: success", "rewrite-deletes: success beside a rival",
            "rewrite-manifests: success", "expire: success", "orphans: success", "stats: success",
            "rollback: success", "rollback: refused", "maintain: committed",
            "v2: applied position deletes", "v2: applied equality deletes", "v2: carried deletes over",
            "v3: applied position deletes", "v3: applied equality deletes", "v3: carried deletes over",
            "v2: converted equality deletes", "v3: converted equality deletes", "v2: merged position deletes",
            "v2: moved rows to another spec", "v3: moved rows to another spec",
            "verify: same digest after maintenance", "neve ran inside another neve's run",
            "Java: planned again after a failed validation", "Java: upgrade");

    private static final int FAILED = 1;
    private static final int CONFLICT = 3;

    private final Tally tally;
    private boolean hasRewritten;
    /** neve's last compaction, unless it gave rows their first ids, which its inputs would not have. */
    private Snapshot undoable;
    /** Whether undoing that needs position delete files to come back or be renewed, which v3 forbids (R16). */
    private boolean undoNeedsV2;

    Verdict(Tally tally) {
        this.tally = tally;
    }

    boolean hasRewritten() {
        return hasRewritten;
    }

    void judge(List<String> words, NeveRun.Result result, Rivalry rivalry, TableMetadata before, TableMetadata after) {
        String name = words.get(0);
        Check.that(!result.operations().isEmpty(), "neve reports no operation: %s", result);
        boolean gaveWay = false;
        for (JsonNode step : result.operations()) {
            String operation = step.path("operation").asText();
            String outcome = step.path("outcome").asText();
            if (outcome.equals("conflict") || outcome.equals("partial")) {
                gaveWay = true;
                Check.that(mayGiveWay(operation, rivalry), "%s had no need to give way to: %s", operation, rivalry);
            } else {
                Check.that(outcome.equals("success") || outcome.equals("skipped"), "%s is %s", operation, outcome);
            }
            boolean refused = result.status() == FAILED && outcome.equals("skipped");
            String company = rivalry == Rivalry.NONE ? "" : " beside a rival";
            tally.add(operation + ": " + (refused ? "refused" : outcome) + company);
            tally.addIf(step.path("details").path("redone_groups").asInt() > 0, operation + ": redid a group");
        }
        boolean changed = !before.metadataFileLocation().equals(after.metadataFileLocation());
        if (result.status() == FAILED && name.equals("rollback")) {
            boolean isPlain = undoable != null && undoable.snapshotId() == before.currentSnapshot().snapshotId()
                    && before.snapshot(undoable.parentId()) != null && !words.contains("--snapshot")
                    && !(undoNeedsV2 && before.formatVersion() >= 3);
            Check.that(!changed || rivalry != Rivalry.NONE, "a refused rollback changed the table");
            Check.that(!isPlain || rivalry != Rivalry.NONE, "rollback refused to undo the very last commit");
            return;
        }
        Check.equal(result.status(), gaveWay ? CONFLICT : 0, "the exit status");
        tally.addIf(name.equals("maintain") && changed && rivalry == Rivalry.NONE, "maintain: committed");
    }

    /** Left alone and told to rewrite everything, neve must leave nothing undone. */
    void judgeThoroughness(List<String> words, Scan before, Scan after) {
        if (!words.contains("--rewrite-all") || words.contains("--where"))
            return;
        Check.that(!have(after.tasks(), FileContent.EQUALITY_DELETES), "equality deletes still apply");
        if (words.get(0).equals("compact")) {
            // One that is left dangling is still in scope if it has the outputs' sequence number.
            if (!words.contains("remove-dangling-deletes=false"))
                Check.that(!have(after.tasks(), FileContent.POSITION_DELETES), "position deletes still apply");
            Check.equal(onlyIn(before, after).size(), before.tasks().size(), "data files replaced");
        }
    }

    private static boolean mayGiveWay(String operation, Rivalry rivalry) {
        return switch (rivalry) {
            case NONE -> false;
            case ROW_CHANGES -> !Set.of("compact", "expire", "orphans", "stats").contains(operation);
            case ANYTHING -> true;
        };
    }

    /** Judges by the files that Java plans before and after, not by what neve says. */
    void count(Oracle.Rewrite rewrite, int formatVersion) {
        hasRewritten = true;
        if (rewrite.snapshot().summary().containsKey("neve.rolled-back-snapshot-id"))
            return;
        String version = "v" + formatVersion + ": ";
        List<FileScanTask> removed = onlyIn(rewrite.before(), rewrite.after());
        List<FileScanTask> added = onlyIn(rewrite.after(), rewrite.before());
        if (!removed.isEmpty() && removed.stream().allMatch(t -> formatVersion < 3 || t.file().firstRowId() != null)) {
            undoable = rewrite.snapshot();
            undoNeedsV2 = rewrite.snapshot().summary().containsKey("removed-position-delete-files")
                    || removed.stream().flatMap(task -> task.deletes().stream()).anyMatch(
                            file -> file.content() == FileContent.POSITION_DELETES && file.contentOffset() == null);
        }
        tally.addIf(have(removed, FileContent.POSITION_DELETES), version + "applied position deletes");
        tally.addIf(have(removed, FileContent.EQUALITY_DELETES), version + "applied equality deletes");
        boolean addsDeletes = rewrite.snapshot().summary().containsKey("added-delete-files");
        boolean replaces = rewrite.snapshot().operation().equals(DataOperations.REPLACE);
        tally.addIf(addsDeletes && !added.isEmpty(), version + "carried deletes over");
        tally.addIf(addsDeletes && added.isEmpty() && replaces, version + "merged position deletes");
        tally.addIf(addsDeletes && !replaces, version + "converted equality deletes");
        boolean moved = !specsOf(rewrite.before()).equals(specsOf(rewrite.after()));
        tally.addIf(moved, version + "moved rows to another spec");
    }

    private static List<FileScanTask> onlyIn(Scan scan, Scan other) {
        return scan.tasks().stream().filter(task -> !other.filesRead().contains(task.file().location())).toList();
    }

    private static boolean have(List<FileScanTask> tasks, FileContent content) {
        return tasks.stream().flatMap(task -> task.deletes().stream()).anyMatch(file -> file.content() == content);
    }

    private static Map<Long, Integer> specsOf(Scan scan) {
        return scan.rows().stream().collect(Collectors.toMap(Scan.Row::serial, row -> row.task().file().specId()));
    }
}
