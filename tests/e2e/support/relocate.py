"""Makes a writable copy of a table that was written elsewhere, by replacing its location wherever it is recorded."""

import json
import re
import shutil
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from support.metadata import POSITION_DELETES, read_avro
from support.tamper import rewrite_avro


class Relocation:
    """Sizes change by as much as their files do, so one that was misstated stays so, unless `true_sizes`."""

    def __init__(self, source: Path, prefix: str, folder: Path, true_sizes: bool = False):
        self.folder = folder
        self._true_sizes = true_sizes
        self._old = re.compile(rf"^(\w+://[^/]*|\./)?{re.escape(prefix)}(?=/|$)")
        self._growth: dict[str, int] = {}
        shutil.copytree(source, folder, copy_function=shutil.copyfile)
        for path in (folder, *folder.rglob("*/")):
            path.chmod(0o755)

        avro_files = sorted(folder.glob("metadata/*.avro"), key=lambda path: path.name.startswith("snap-"))
        for path in avro_files:
            size = path.stat().st_size
            records = [self._move_record(record) for record in read_avro(str(path))[1]]
            rewrite_avro(path, lambda _, records=records: records)
            self._growth[str(path)] = path.stat().st_size - size
        for path in folder.glob("metadata/*.metadata.json"):
            path.write_text(json.dumps(self._move(json.loads(path.read_text()))))

    def _move(self, value):
        match value:
            case str():
                return self._old.sub(lambda _: str(self.folder), value)
            case bytes():
                return self._move(value.decode("latin-1")).encode("latin-1")
            case list():
                return [self._move(item) for item in value]
            case dict():
                return {key: self._move(item) for key, item in value.items()}
        return value

    def _move_record(self, record: dict) -> dict:
        record = self._move(record)
        if "manifest_path" in record:
            record["manifest_length"] += self._growth[record["manifest_path"]]
            return record
        file = record["data_file"]
        if file.get("content") == POSITION_DELETES:
            file["file_size_in_bytes"] += self._move_deletes(Path(file["file_path"]))
            file["split_offsets"] = None
        if self._true_sizes:
            file |= {"file_size_in_bytes": Path(file["file_path"]).stat().st_size, "split_offsets": None}
        return record

    def _move_deletes(self, path: Path) -> int:
        if str(path) not in self._growth:
            content = path.read_bytes()
            if content.startswith(b"PFA1"):
                start = len(content) - 12 - struct.unpack_from("<i", content, len(content) - 12)[0]
                footer = json.dumps(self._move(json.loads(content[start:-12]))).encode()
                path.write_bytes(content[:start] + footer + struct.pack("<i", len(footer)) + content[-8:])
            else:
                rows = pq.ParquetFile(path).read()
                paths = pa.array(self._move(rows["file_path"].to_pylist()))
                pq.write_table(rows.set_column(0, rows.field("file_path"), paths), path, store_schema=False)
            self._growth[str(path)] = path.stat().st_size - len(content)
        return self._growth[str(path)]
