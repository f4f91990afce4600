package neve.table;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.jdbc.JdbcCatalog;

/** A folder with a SQLite catalog, which is to hold one table. */
public final class Lake implements AutoCloseable {
    public static final String TABLE = "db.events";

    public final Path folder;
    private final JdbcCatalog catalog = new JdbcCatalog();

    public Lake(Path folder) throws IOException {
        this.folder = Files.createDirectories(folder);
        catalog.initialize("default", Map.of(
                "uri", "jdbc:sqlite:" + folder.resolve("catalog.db") + "?busy_timeout=60000",
                "warehouse", folder.resolve("warehouse").toString(),
                "io-impl", LocalFileIO.class.getName(),
                "jdbc.schema-version", "V1"));
    }

    public Table create(Schema schema, PartitionSpec spec, Map<String, String> properties) {
        return catalog.createTable(TableIdentifier.parse(TABLE), schema, spec, properties);
    }

    /** Another handle on the table, for another thread. */
    public Table load() {
        return catalog.loadTable(TableIdentifier.parse(TABLE));
    }

    public String uri() {
        return "sqlite:///" + folder.resolve("catalog.db");
    }

    public Path tableFolder() {
        return folder.resolve("warehouse").resolve(TABLE.replace('.', '/'));
    }

    @Override
    public void close() {
        catalog.close();
    }

    public static void delete(Path folder) throws IOException {
        try (Stream<Path> paths = Files.walk(folder)) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList())
                Files.delete(path);
        }
    }
}
