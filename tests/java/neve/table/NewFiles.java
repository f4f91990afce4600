package neve.table;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.BaseDVFileWriter;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.io.DeleteWriteResult;
import org.apache.iceberg.io.FileWriter;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.StructLikeWrapper;

/** Writes data and delete files with Java's writers. */
final class NewFiles {
    /** A partition of one spec. */
    record Place(int specId, StructLikeWrapper partition) {
        static Place of(PartitionSpec spec, StructLike partition) {
            return new Place(spec.specId(), StructLikeWrapper.forType(spec.partitionType()).set(partition));
        }
    }

    record Position(DataFile file, long position) {}

    private final Table table;

    NewFiles(Table table) {
        this.table = table;
    }

    Place placeOf(DataFile file) {
        return Place.of(table.specs().get(file.specId()), file.partition());
    }

    static Place placeOf(Record record, PartitionSpec spec) {
        PartitionKey key = new PartitionKey(spec, new Schema(record.struct().fields()));
        key.partition(new InternalRecordWrapper(record.struct()).wrap(record));
        return Place.of(spec, key);
    }

    /** Keeps the order of both the groups and their members, so that a seed always gives the same files. */
    static <K, V> Map<K, List<V>> grouped(Collection<V> values, Function<V, K> keyOf) {
        Map<K, List<V>> groups = new LinkedHashMap<>();
        values.forEach(value -> groups.computeIfAbsent(keyOf.apply(value), key -> new ArrayList<>()).add(value));
        return groups;
    }

    DataFile data(Place place, List<Record> records) {
        var writer = writers().dataSchema(new Schema(records.get(0).struct().fields())).build()
                .newDataWriter(newFile(place), spec(place), partition(place));
        return written(writer, records).dataFiles().get(0);
    }

    /** The records may have more columns than the keys, as when Flink deletes by a whole row. */
    DeleteFile equalityDeletes(Place place, List<Types.NestedField> keys, List<Record> records) {
        var writer = writers()
                .equalityFieldIds(keys.stream().mapToInt(Types.NestedField::fieldId).toArray())
                .equalityDeleteRowSchema(new Schema(records.get(0).struct().fields()))
                .build()
                .newEqualityDeleteWriter(newFile(place), spec(place), partition(place));
        return written(writer, records).deleteFiles().get(0);
    }

    /** One file for the positions, which must be in one partition. */
    DeleteFile positionDeletes(Place place, List<PositionDelete<Record>> positions) {
        var writer = writers().build().newPositionDeleteWriter(newFile(place), spec(place), partition(place));
        Comparator<PositionDelete<Record>> byPath = Comparator.comparing(delete -> delete.path().toString());
        return written(writer, positions.stream().sorted(byPath.thenComparing(PositionDelete::pos)).toList())
                .deleteFiles().get(0);
    }

    /**
     * Deletion vectors in v3, which take in the `earlier` deletes of their files. In v2, a delete file for each data
     * file or for each partition.
     */
    DeleteWriteResult deletesAt(
            List<Position> positions, boolean perFile, Function<String, PositionDeleteIndex> earlier) {
        if (TableUtil.formatVersion(table) >= 3)
            return vectors(positions, earlier);
        List<DeleteFile> files = new ArrayList<>();
        for (List<Position> group : grouped(positions, at -> perFile ? at.file.location() : placeOf(at.file)).values())
            files.add(positionDeletes(placeOf(group.get(0).file), group.stream()
                    .map(at -> PositionDelete.<Record>create().set(at.file.location(), at.position))
                    .toList()));
        return new DeleteWriteResult(files);
    }

    private DeleteWriteResult vectors(List<Position> positions, Function<String, PositionDeleteIndex> earlier) {
        var writer = new BaseDVFileWriter(names(FileFormat.PUFFIN), earlier);
        try (writer) {
            for (Position at : positions)
                writer.delete(at.file.location(), at.position, spec(placeOf(at.file)), at.file.partition());
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return writer.result();
    }

    private static <T, R> R written(FileWriter<T, R> writer, List<T> rows) {
        try (writer) {
            writer.write(rows);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return writer.result();
    }

    private GenericFileWriterFactory.Builder writers() {
        return new GenericFileWriterFactory.Builder(table);
    }

    private OutputFileFactory names(FileFormat format) {
        return OutputFileFactory.builderFor(table, 0, 0).format(format).build();
    }

    private EncryptedOutputFile newFile(Place place) {
        OutputFileFactory names = names(FileFormat.PARQUET);
        return spec(place).isPartitioned() ? names.newOutputFile(spec(place), partition(place)) : names.newOutputFile();
    }

    private PartitionSpec spec(Place place) {
        return table.specs().get(place.specId);
    }

    private static StructLike partition(Place place) {
        return place.partition.get();
    }
}
