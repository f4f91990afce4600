package neve.history;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import neve.history.Changes.Kind;
import neve.table.Change;
import neve.table.Check;
import neve.table.Dice;
import neve.table.Lake;
import neve.table.NeveRun;
import neve.table.Oracle;
import neve.table.Reader;
import neve.table.Scan;
import neve.table.Tally;
import org.apache.iceberg.ExpireSnapshots;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;

/** One table's life: Java's writers and neve take turns, and get in each other's way. */
final class History {
    private static final int STEPS = 12;
    private static final String STATE = "state";

    /** A change that a slow writer planned before neve started, and the layout that it was planned for. */
    private record Pending(Kind kind, Change change, Object layout) {}

    private final Lake lake;
    private final Dice dice;
    private final Tally tally;
    private final List<String> log;
    private final Table table;
    private final Oracle oracle;
    private final Evolution evolution;
    private final Changes changes;
    private final Commands commands;
    private final Verdict verdict;
    private Pending pending;
    private Rivalry rivalry = Rivalry.NONE;
    private int deletesByDroppedColumns;
    private String indent = "";

    History(Lake lake, long seed, Tally tally, List<String> log) {
        this.lake = lake;
        this.dice = new Dice(seed);
        this.tally = tally;
        this.log = log;
        this.table = Evolution.createTable(lake, dice);
        this.verdict = new Verdict(tally);
        this.oracle = new Oracle(table, this::noteRewrite);
        this.evolution = new Evolution(table, oracle.model, dice);
        this.changes = new Changes(oracle, dice);
        this.commands = new Commands(table, dice);
    }

    void run() throws IOException {
        note("create v" + oracle.metadata().formatVersion() + " " + table.schema().columns() + " "
                + table.spec().fields() + " " + table.properties());
        write(Kind.APPEND);
        write(Kind.APPEND);
        if (dice.percent(20))
            alter(evolution.dropColumn());
        for (int step = 0; step < STEPS; step++) {
            if (dice.percent(42))
                maintain();
            else
                javaStep();
        }
        verifyRows();
        oracle.lookUp(changes.writer.randomKey());
        oracle.checkRetainedFiles();
    }

    private void javaStep() {
        int roll = dice.below(100);
        if (roll < 72)
            write(changes.anyKind());
        else if (roll < 83)
            alter(evolution.changeSchema());
        else if (roll < 93)
            alter(evolution.changeSpec());
        else if (roll < 97)
            alter(evolution.upgrade());
        else
            expireInJava();
    }

    private void write(Kind kind) {
        Change change = changes.plan(kind);
        if (change != null && !commit(kind, change)) {
            // A paused neve can still finish a commit that another of its threads had begun.
            Check.that(!indent.isEmpty(), "Java turned down a change that nothing was in the way of");
            write(kind);
        }
    }

    private boolean commit(Kind kind, Change change) {
        note(change.description());
        meet(kind.keepsDataFiles() ? Rivalry.ROW_CHANGES : Rivalry.ANYTHING);
        if (kind == Kind.DELETE_BY_DROPPED_COLUMN)
            deletesByDroppedColumns++;
        boolean committed = change.commit(oracle);
        tally.addIf(committed, "Java: " + kind.name().toLowerCase().replace('_', ' '));
        return committed;
    }

    private void alter(String description) {
        if (description == null)
            return;
        note(description);
        tally.add("Java: " + description.substring(0, description.indexOf(' ')).replace("change", "spec change"));
        meet(Rivalry.ANYTHING);
        oracle.catchUp();
    }

    private void expireInJava() {
        int kept = dice.between(1, 3);
        note("Java expires all but " + kept);
        meet(Rivalry.ANYTHING);
        ExpireSnapshots expiry = table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).retainLast(kept);
        // Java's default clean-up deletes a Puffin file when one of its vectors goes. Naming an id selects the other.
        if (oracle.metadata().formatVersion() >= 3)
            expiry.expireSnapshotId(0);
        expiry.planWith(Reader.THIS_THREAD).commit();
        tally.add("Java: expiry");
        oracle.catchUp();
        oracle.checkRetainedFiles();
    }

    /** One run of neve, perhaps with a slow writer around it and with rivals inside it. */
    private void maintain() throws IOException {
        String name = verdict.hasRewritten() && dice.percent(12) ? "rollback" : commands.anyName();
        if (name.equals("orphans") || name.equals("maintain"))
            leaveOldStray();
        // R17: Java's compaction must notice a conversion.
        if (name.equals("rewrite-deletes") && dice.percent(30))
            planSlowChange(Kind.DATA_REWRITE);
        else if (dice.percent(35))
            planSlowChange(changes.anyKind());
        boolean racing = dice.percent(60);
        if (pending != null && pending.kind == Kind.DATA_REWRITE && dice.percent(70))
            write(Kind.EQUALITY_DELETE);
        String digest = !racing && dice.percent(25) ? verifyRows() : null;
        runNeve(commands.words(name), STATE, racing);
        if (digest != null) {
            Check.equal(verifyRows(), digest, "the digest after " + name);
            tally.add("verify: same digest after maintenance");
        }
        if (name.equals("compact") && dice.percent(20))
            runNeve(commands.words("rollback"), STATE, dice.percent(40));
        commitSlowChange();
    }

    private void runNeve(List<String> words, String state, boolean racing) throws IOException {
        note("neve " + String.join(" ", words) + (state.equals(STATE) ? "" : ", with its own state store"));
        Rivalry outer = rivalry;
        rivalry = Rivalry.NONE;
        TableMetadata before = oracle.metadata();
        Scan filesBefore = oracle.head();
        NeveRun.Pauses pauses = racing ? new NeveRun.Pauses("create remove", lake.tableFolder() + "/*") : null;
        try (NeveRun run = new NeveRun(lake, words, state, pauses)) {
            if (racing)
                race(run);
            NeveRun.Result result = run.finish();
            note("-> " + result);
            oracle.catchUp();
            verdict.judge(words, result, rivalry, before, oracle.metadata());
            if (rivalry == Rivalry.NONE)
                verdict.judgeThoroughness(words, filesBefore, oracle.head());
        }
        rivalry = outer;
        oracle.checkRetainedFiles();
        if (oracle.metadata().snapshots().size() < before.snapshots().size() || dice.percent(10))
            oracle.reread(dice.among(oracle.metadata().snapshots()));
    }

    /** Lets rivals in while neve writes files, just before it swaps the metadata, or while it deletes. */
    private void race(NeveRun run) throws IOException {
        int interruptions = dice.between(1, 2);
        String moment = anyMoment();
        for (String call; interruptions > 0 && (call = run.advance()) != null; ) {
            if (!call.matches(moment) && !call.matches("create .*metadata\\.json.*"))
                continue;
            indent = "    ";
            note("paused before: " + call.replace(lake.tableFolder() + "/", ""));
            oracle.catchUp();
            for (int rivals = dice.between(1, 2); rivals > 0; rivals--)
                rival();
            indent = "";
            moment = anyMoment();
            interruptions--;
        }
    }

    private String anyMoment() {
        return dice.word("create .*\\.parquet", "create .*", "remove .*", "only before the swap");
    }

    private void rival() throws IOException {
        int roll = dice.below(100);
        if (pending != null && roll < 40)
            commitSlowChange();
        else if (roll < 25 && changes.canDeleteByDroppedColumn())
            write(Kind.DELETE_BY_DROPPED_COLUMN);
        else if (roll < 82)
            javaStep();
        else
            rivalNeve();
    }

    private void rivalNeve() throws IOException {
        String name = commands.anyName();
        List<String> words = commands.words(name);
        boolean sweeps = name.equals("orphans") || name.equals("maintain");
        // O9: only the state store then shields the paused run's files. Nothing would shield a slow writer's.
        if (name.equals("orphans") && pending == null)
            words.addAll(List.of("--older-than", "0s", "--force"));
        meet(Rivalry.ANYTHING);
        tally.add("neve ran inside another neve's run");
        runNeve(words, sweeps || dice.percent(50) ? STATE : "other", false);
    }

    private void planSlowChange(Kind kind) {
        Change change = changes.plan(kind);
        if (change != null) {
            note("a slow writer plans: " + change.description());
            pending = new Pending(kind, change, layout());
        }
    }

    private void commitSlowChange() {
        Pending slow = pending;
        pending = null;
        if (slow == null || !slow.layout.equals(layout()) || !slow.change.isSafe().getAsBoolean())
            return;
        if (commit(slow.kind, slow.change))
            return;
        note("-> its validation fails, so it plans again");
        tally.add("Java: planned again after a failed validation");
        write(slow.kind);
    }

    /**
     * A slow writer gives up when any of this changes. Java's own rewrites do not check it: they would lose row ids
     * that were assigned meanwhile, and the values that a delete by a dropped column needs.
     */
    private Object layout() {
        TableMetadata metadata = oracle.metadata();
        return List.of(metadata.formatVersion(), metadata.currentSchemaId(), metadata.schemasById().keySet(),
                metadata.defaultSpecId(), metadata.specsById().keySet(), metadata.nextRowId() > 0,
                deletesByDroppedColumns);
    }

    /** Nothing is being written now, so every file may look old. */
    private void leaveOldStray() throws IOException {
        Files.writeString(lake.tableFolder().resolve("stray.parquet"), "stray");
        FileTime longAgo = FileTime.from(Instant.now().minus(Duration.ofDays(30)));
        try (Stream<Path> paths = Files.walk(lake.tableFolder())) {
            for (Path path : paths.toList())
                Files.setLastModifiedTime(path, longAgo);
        }
    }

    private String verifyRows() throws IOException {
        note("neve verify --rows");
        try (NeveRun run = new NeveRun(lake, List.of("verify", "--rows", "--threads", "1"), STATE, null)) {
            NeveRun.Result result = run.finish();
            Check.that(result.status() == 0, "verify: %s", result);
            Check.equal(result.table().path("rows").asInt(-1), oracle.model.size(), "the rows that verify counts");
            return result.table().required("digest").asText();
        }
    }

    private void noteRewrite(Oracle.Rewrite rewrite) {
        verdict.count(rewrite, oracle.metadata().formatVersion());
    }

    private void meet(Rivalry other) {
        if (other.compareTo(rivalry) > 0)
            rivalry = other;
    }

    private void note(String line) {
        log.add(indent + line);
    }
}
