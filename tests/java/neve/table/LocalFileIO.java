package neve.table;

import java.io.File;
import java.util.Map;
import org.apache.iceberg.Files;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;

/** Local files without Hadoop's file system, which starts a process for each file it creates. */
public final class LocalFileIO implements FileIO {
    private static final long serialVersionUID = 1;

    public static File fileAt(String location) {
        return new File(location.startsWith("file:") ? location.substring("file:".length()) : location);
    }

    @Override
    public InputFile newInputFile(String location) {
        return Files.localInput(fileAt(location));
    }

    @Override
    public OutputFile newOutputFile(String location) {
        return Files.localOutput(fileAt(location));
    }

    @Override
    public void deleteFile(String location) {
        fileAt(location).delete();
    }

    @Override
    public Map<String, String> properties() {
        return Map.of();
    }
}
