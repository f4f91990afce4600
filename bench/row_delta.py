"""Commits data files with every kind of delete file, in format v2 or v3. PyIceberg writes neither deletes nor v3."""

import json
import random
import sqlite3
import struct
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.io.pyarrow import (
    compute_statistics_plan,
    data_file_statistics_from_parquet_metadata,
    parquet_path_to_id_mapping,
    schema_to_pyarrow,
)
from pyiceberg.schema import Schema, prune_columns
from pyiceberg.types import LongType, NestedField, StringType
from pyroaring import BitMap64

from bench.make_lake import local_path
from bench.manifests import LIST_SCHEMA, Json, entry_schema, read_records, write_records

EXISTING, ADDED, DELETED = 0, 1, 2
DATA, POSITION_DELETES, EQUALITY_DELETES = 0, 1, 2
POSITION_SCHEMA = Schema(
    NestedField(2147483546, "file_path", StringType(), required=True),
    NestedField(2147483545, "pos", LongType(), required=True),
)
PARQUET_OPTIONS = {"compression": "zstd", "store_decimal_as_integer": True, "store_schema": False}
METRICS = ("column_sizes", "value_counts", "null_value_counts", "nan_value_counts", "lower_bounds", "upper_bounds")

Rows: TypeAlias = list[Json] | pa.Table


class TableFile(Protocol):
    @property
    def spec_id(self) -> int: ...
    @property
    def file(self) -> Json: ...


@dataclass(frozen=True)
class NewFile:
    """`file` is the manifest's record, which may be changed until the commit."""

    spec_id: int
    file: Json

    @property
    def path(self) -> Path:
        return local_path(self.file["file_path"])


Positions = Iterable[tuple[TableFile, Iterable[int]]]


def vector_blob(positions: Iterable[int]) -> bytes:
    bitmap = BitMap64(positions)
    bitmap.run_optimize()
    body = b"\xd1\xd3\x39\x64" + bitmap.serialize()
    return struct.pack(">i", len(body)) + body + struct.pack(">I", zlib.crc32(body))


def deleted_positions(delete_file: Json, data_location: str) -> list[int]:
    """What a position delete file or a deletion vector deletes from one data file."""
    path = local_path(delete_file["file_path"])
    if delete_file.get("referenced_data_file") not in (None, data_location):
        return []
    if delete_file["file_format"].upper() != "PUFFIN":
        rows = pq.read_table(path, filters=[("file_path", "=", data_location)], partitioning=None)
        return list(rows["pos"].to_pylist())
    blob = path.read_bytes()[delete_file["content_offset"] :][: delete_file["content_size_in_bytes"]]
    return list(BitMap64.deserialize(blob[8:-4]))


class CatalogEntry:
    """A table's row in a SQLite catalog."""

    def __init__(self, database: Path, name: str) -> None:
        self._database = database
        self._name = name
        ((self.location,),) = self._run("SELECT metadata_location FROM iceberg_tables WHERE {}")
        self.metadata: Json = json.loads(local_path(self.location).read_text())

    def _run(self, statement: str, *parameters: str) -> list[Any]:
        statement = statement.format("table_namespace || '.' || table_name = ?")
        with closing(sqlite3.connect(self._database, timeout=60, isolation_level=None)) as database:
            return database.execute(statement, (*parameters, self._name)).fetchall()

    def publish(self, changes: Json) -> None:
        """Commits the metadata with these members replaced, unless another writer has come first."""
        logged = {"metadata-file": self.location, "timestamp-ms": self.metadata["last-updated-ms"]}
        log = [*self.metadata.get("metadata-log", ()), logged]
        metadata = self.metadata | {"last-updated-ms": self.now_ms(), "metadata-log": log} | changes
        folder, _, name = self.location.rpartition("/")
        location = f"{folder}/{int(name.split('-')[0]) + 1:05}-{uuid.uuid4()}.metadata.json"
        local_path(location).write_text(json.dumps(metadata))
        swap = "UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = ?"
        if not self._run(swap + " WHERE metadata_location = ? AND {} RETURNING 1", location, *[self.location] * 2):
            raise RuntimeError(f"another writer committed to {self._name} first")
        self.location, self.metadata = location, metadata

    def now_ms(self) -> int:
        return max(int(time.time() * 1000), int(self.metadata["last-updated-ms"]))


class RowDelta:
    """One commit to the main branch, made when the `with` block ends. Nothing is validated, so that it can lie.

    `partition` holds a value for each field of the spec, which is the table's default unless `spec_id` is given.
    Other keywords go to pyarrow's writer.
    """

    def __init__(self, entry: CatalogEntry) -> None:
        self._entry = entry
        self._metadata = entry.metadata
        self._snapshot_id = random.SystemRandom().randrange(1, 1 << 63)
        self._sequence_number = self._metadata["last-sequence-number"] + 1
        self._schema = next(
            s for s in self._metadata["schemas"] if s["schema-id"] == entry.metadata["current-schema-id"]
        )
        snapshots = {snapshot["snapshot-id"]: snapshot for snapshot in self._metadata.get("snapshots", ())}
        self._parent = snapshots.get(self._metadata.get("current-snapshot-id"))
        self._listed = read_records(local_path(self._parent["manifest-list"])) if self._parent else []
        self._added: list[NewFile] = []
        self._replaced_vectors: set[str] = set()
        self.summary: dict[str, str] = {}

    def __enter__(self) -> "RowDelta":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self.commit()

    def append(
        self, rows: Rows, partition: Sequence[object] = (), spec_id: int | None = None, **options: Any
    ) -> NewFile:
        """Adds one data file."""
        schema = Schema.model_validate(self._schema)
        return self.add(self._write(DATA, rows, schema, options), partition, spec_id)

    def delete_keys(
        self,
        keys: Rows,
        columns: Sequence[str],
        partition: Sequence[object] = (),
        spec_id: int | None = None,
        **options: Any,
    ) -> NewFile:
        """Adds one equality delete file. A nested column is named `a.b`, and its keys are nested as its rows are."""
        schema = Schema.model_validate(self._schema)
        ids = [schema.find_field(column).field_id for column in columns]
        file = self._write(EQUALITY_DELETES, keys, prune_columns(schema, set(ids)), options)
        return self.add(file | {"equality_ids": ids}, partition, spec_id)

    def delete_positions(self, positions: Positions, **options: Any) -> NewFile:
        """Adds one position delete file for pairs of a data file and its positions, in the first one's partition."""
        pairs = sorted(positions, key=lambda pair: pair[0].file["file_path"])
        arrays = [np.sort(np.fromiter(listed, np.int64)) for _, listed in pairs]
        paths = pa.array([data.file["file_path"] for data, _ in pairs])
        owners = np.repeat(np.arange(len(pairs)), list(map(len, arrays)))
        rows = pa.table({"file_path": paths.take(owners), "pos": np.concatenate(arrays)})
        file = self._write(POSITION_DELETES, rows, POSITION_SCHEMA, {"use_dictionary": ["file_path"]} | options)
        return self.add(file, list(pairs[0][0].file["partition"].values()), pairs[0][0].spec_id)

    def delete_with_vectors(self, positions: Positions, merge: bool = True) -> list[NewFile]:
        """Adds one Puffin file. With `merge`, a vector takes in earlier positions and replaces the old vector."""
        location = self._new_location("data", "deletes.puffin")
        earlier = [
            entry["data_file"]
            for listed in self._listed
            if merge and listed["content"] != DATA
            for entry in self._live_entries(listed)
            if entry["data_file"]["content"] == POSITION_DELETES
        ]
        content, blobs, added = bytearray(b"PFA1"), [], []
        for data, listed in positions:
            target = data.file["file_path"]
            deleted = {*map(int, listed)}.union(*(deleted_positions(file, target) for file in earlier))
            blob = vector_blob(deleted)
            file = {"content": POSITION_DELETES, "file_path": location, "file_format": "PUFFIN"}
            file |= {"record_count": len(deleted), "referenced_data_file": target}
            file |= {"content_offset": len(content), "content_size_in_bytes": len(blob)}
            added.append(self.add(file, list(data.file["partition"].values()), data.spec_id))
            described = {"type": "deletion-vector-v1", "fields": [2147483645], "snapshot-id": -1, "sequence-number": -1}
            properties = {"referenced-data-file": target, "cardinality": str(len(deleted))}
            blobs.append(described | {"offset": len(content), "length": len(blob), "properties": properties})
            content += blob
            self._replaced_vectors |= {target} if merge else set()
        footer = json.dumps({"blobs": blobs}).encode()
        content += b"PFA1" + footer + struct.pack("<ii", len(footer), 0) + b"PFA1"
        local_path(location).write_bytes(content)
        for vector in added:
            vector.file["file_size_in_bytes"] = len(content)
        return added

    def add(self, file: Json, partition: Sequence[object] = (), spec_id: int | None = None) -> NewFile:
        """Adds a file that is already written, given its manifest record without the partition."""
        spec = self._spec(self._metadata["default-spec-id"] if spec_id is None else spec_id)
        values = dict(zip((field["name"] for field in spec["fields"]), partition, strict=True))
        self._added.append(NewFile(spec["spec-id"], file | {"partition": values}))
        return self._added[-1]

    def commit(self) -> None:
        groups = defaultdict(list)
        for new in self._added:
            groups[new.spec_id, new.file["content"] != DATA].append({"status": ADDED, "data_file": new.file})
        listed = [self._write_manifest(spec_id, entries) for (spec_id, _), entries in groups.items()]
        listed += map(self._without_replaced_vectors, self._listed)

        kinds = {deletes for _, deletes in groups}
        operation = "overwrite" if len(kinds) == 2 else "delete" if True in kinds else "append"
        snapshot = {
            "snapshot-id": self._snapshot_id,
            "sequence-number": self._sequence_number,
            "timestamp-ms": self._entry.now_ms(),
            "manifest-list": self._new_location("metadata", "snap.avro"),
            "summary": {"operation": operation} | self.summary,
            "schema-id": self._schema["schema-id"],
        } | ({"parent-snapshot-id": self._parent["snapshot-id"]} if self._parent else {})
        changes = self._assign_row_ids(snapshot, listed) if self._metadata["format-version"] >= 3 else {}
        header = {key: snapshot[key] for key in ("snapshot-id", "sequence-number")}
        header["format-version"] = self._metadata["format-version"]
        write_records(local_path(snapshot["manifest-list"]), LIST_SCHEMA, listed, header)

        refs = self._metadata.get("refs", {})
        logged = {key: snapshot[key] for key in ("snapshot-id", "timestamp-ms")}
        changes |= {
            "last-sequence-number": self._sequence_number,
            "current-snapshot-id": self._snapshot_id,
            "snapshots": [*self._metadata.get("snapshots", ()), snapshot],
            "snapshot-log": [*self._metadata.get("snapshot-log", ()), logged],
            "refs": refs | {"main": refs.get("main", {"type": "branch"}) | {"snapshot-id": self._snapshot_id}},
        }
        self._entry.publish(changes)

    def _spec(self, spec_id: int) -> Json:
        specs: list[Json] = self._metadata["partition-specs"]
        return next(spec for spec in specs if spec["spec-id"] == spec_id)

    def _new_location(self, folder: str, suffix: str) -> str:
        location = f"{self._metadata['location']}/{folder}/{uuid.uuid4()}-{suffix}"
        local_path(location).parent.mkdir(parents=True, exist_ok=True)
        return location

    def _write(self, content: int, rows: Rows, schema: Schema, options: Mapping[str, Any]) -> Json:
        arrow = schema_to_pyarrow(schema)
        table = rows.cast(arrow) if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows, arrow)
        location = self._new_location("data", "data.parquet" if content == DATA else "deletes.parquet")
        path = local_path(location)
        pq.write_table(table, path, **{**PARQUET_OPTIONS, **options})
        full = {"write.metadata.metrics.default": "full"} if content == POSITION_DELETES else {}
        plan = compute_statistics_plan(schema, full)
        found = data_file_statistics_from_parquet_metadata(
            pq.read_metadata(path), plan, parquet_path_to_id_mapping(schema)
        )
        file = found.to_serialized_dict()
        for name in METRICS:
            file[name] = [{"key": key, "value": value} for key, value in file[name].items()]
        size = path.stat().st_size
        return file | {"content": content, "file_path": location, "file_format": "PARQUET", "file_size_in_bytes": size}

    def _write_manifest(self, spec_id: int, entries: list[Json]) -> Json:
        spec = self._spec(spec_id)
        deletes = entries[0]["data_file"]["content"] != DATA
        location = self._new_location("metadata", "m0.avro")
        header = {"schema": self._schema, "schema-id": self._schema["schema-id"], "partition-spec": spec["fields"]}
        header |= {"partition-spec-id": spec_id, "format-version": self._metadata["format-version"]}
        header |= {"content": "deletes" if deletes else "data"}
        write_records(local_path(location), entry_schema(spec, self._metadata["schemas"]), entries, header)
        kept = [entry["sequence_number"] for entry in entries if entry["status"] == EXISTING]
        listed = {
            "manifest_path": location,
            "manifest_length": local_path(location).stat().st_size,
            "partition_spec_id": spec_id,
            "content": int(deletes),
            "sequence_number": self._sequence_number,
            "min_sequence_number": min(kept, default=self._sequence_number),
            "added_snapshot_id": self._snapshot_id,
        }
        for status, word in enumerate(("existing", "added", "deleted")):
            counts = [entry["data_file"]["record_count"] for entry in entries if entry["status"] == status]
            listed |= {f"{word}_files_count": len(counts), f"{word}_rows_count": sum(counts)}
        return listed

    @staticmethod
    def _live_entries(listed: Json) -> list[Json]:
        """As EXISTING entries, with what they inherit spelled out."""
        inherited = dict.fromkeys(("sequence_number", "file_sequence_number"), listed["sequence_number"])
        inherited["snapshot_id"] = listed["added_snapshot_id"]
        return [
            inherited | {key: value for key, value in entry.items() if value is not None} | {"status": EXISTING}
            for entry in read_records(local_path(listed["manifest_path"]))
            if entry["status"] != DELETED
        ]

    def _without_replaced_vectors(self, listed: Json) -> Json:
        entries = self._live_entries(listed) if self._replaced_vectors and listed["content"] != DATA else []
        vectors = [entry for entry in entries if entry["data_file"].get("content_offset") is not None]
        replaced = [entry for entry in vectors if entry["data_file"]["referenced_data_file"] in self._replaced_vectors]
        for entry in replaced:
            entry |= {"status": DELETED, "snapshot_id": self._snapshot_id}
        return self._write_manifest(listed["partition_spec_id"], entries) if replaced else listed

    def _assign_row_ids(self, snapshot: Json, listed: list[Json]) -> Json:
        first = following = self._metadata["next-row-id"]
        for manifest in listed:
            if manifest["content"] == DATA and manifest.get("first_row_id") is None:
                manifest["first_row_id"] = following
                following += manifest["added_rows_count"] + manifest["existing_rows_count"]
        snapshot |= {"first-row-id": first, "added-rows": following - first}
        return {"next-row-id": following}
