package neve.table;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import neve.table.NewFiles.Place;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.util.DeleteFileSet;

/** Plans the rewrites that Spark's maintenance actions commit. */
public final class Rewriter {
    private final Oracle oracle;
    private final Table table;
    private final Writer writer;
    private final NewFiles files;

    public Rewriter(Oracle oracle, Writer writer) {
        this.oracle = oracle;
        this.table = oracle.table;
        this.writer = writer;
        this.files = new NewFiles(table);
    }

    /** Merges the files of a row's partition. They stay in their spec, since Java does not guard against R25. */
    public Change dataFiles(Scan.Row example) {
        Place place = files.placeOf(example.task().file());
        long planned = table.snapshot(oracle.headId()).sequenceNumber();
        RewriteFiles rewrite = table.newRewrite().validateFromSnapshot(oracle.headId()).dataSequenceNumber(planned);
        Set<String> paths = new HashSet<>();
        for (FileScanTask task : tasksIn(place)) {
            rewrite.deleteFile(task.file());
            paths.add(task.file().location());
        }
        List<Record> rows =
                oracle.head().rows().stream().filter(row -> paths.contains(row.path())).map(writer::copyOf).toList();
        rewrite.addFile(files.data(place, rows));
        return new Change("Java merges the files around row " + example.serial(), rewrite, Change.NO_EFFECT,
                () -> keepsLaterDeletes(paths, planned));
    }

    /** Java drops the deletes that are older than every data file it keeps, and overlooks the files that it adds. */
    private boolean keepsLaterDeletes(Set<String> inputs, long planned) {
        List<FileScanTask> tasks = oracle.head().tasks();
        long oldestKept = tasks.stream()
                .filter(task -> !inputs.contains(task.file().location()))
                .mapToLong(task -> task.file().dataSequenceNumber())
                .reduce(oracle.metadata().lastSequenceNumber(), Math::min);
        return tasks.stream()
                .flatMap(task -> task.deletes().stream())
                .filter(file -> file.content() == FileContent.EQUALITY_DELETES)
                .noneMatch(file -> file.dataSequenceNumber() > planned && file.dataSequenceNumber() < oldestKept);
    }

    /** Merges the position delete files of a row's partition, in v2. Null if it has none that delete anything. */
    public Change positionDeletes(Scan.Row example) {
        Place place = files.placeOf(example.task().file());
        DeleteFileSet inputs = DeleteFileSet.create();
        List<PositionDelete<Record>> positions = new ArrayList<>();
        for (FileScanTask task : tasksIn(place)) {
            task.deletes().stream().filter(file -> file.content() == FileContent.POSITION_DELETES).forEach(inputs::add);
            PositionDeleteIndex deleted = oracle.reader.deletedPositions(task);
            if (deleted != null && !deleted.isEmpty())
                deleted.forEach(at -> positions.add(PositionDelete.<Record>create().set(task.file().location(), at)));
        }
        if (positions.isEmpty())
            return null;
        RewriteFiles rewrite = table.newRewrite().validateFromSnapshot(oracle.headId());
        inputs.forEach(rewrite::deleteFile);
        long newest = inputs.stream().mapToLong(DeleteFile::dataSequenceNumber).max().orElseThrow();
        rewrite.addFile(files.positionDeletes(place, positions), newest);
        return new Change("Java merges the position deletes around row " + example.serial(), rewrite, Change.NO_EFFECT);
    }

    public Change manifests() {
        return new Change("Java merges manifests", table.rewriteManifests().clusterBy(file -> ""), Change.NO_EFFECT);
    }

    private List<FileScanTask> tasksIn(Place place) {
        return oracle.head().tasks().stream().filter(task -> files.placeOf(task.file()).equals(place)).toList();
    }
}
