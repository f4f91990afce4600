"""Tables with deletes: the benchmark's events with a tenth deleted, and tables whose delete keys exceed memory."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog import Catalog
from pyiceberg.table import Table

from bench.make_lake import Shape
from bench.row_delta import CatalogEntry, NewFile, RowDelta

DeleteKind = Literal["position", "equality"]

CDC_SHAPE = Shape(files=200, rows_per_file=50_000, commits=20, days=4)
CDC_KEY = "event_id"
EQUALITY_COMMITS = 10


def delete_a_tenth(table: Table, database: Path, kind: DeleteKind, seed: int) -> None:
    """Deletes rows at random: with a position delete file for each data file, as Spark's MERGE does, or with an
    equality delete file for each partition in each of several commits, as Flink does."""
    rng = np.random.default_rng(seed)
    doomed = []
    for file in sorted((task.file for task in table.scan().plan_files()), key=lambda file: file.file_path):
        data = NewFile(file.spec_id, {"file_path": file.file_path, "partition": {"day": file.partition[0]}})
        doomed.append((data, rng.choice(file.record_count, file.record_count // 10, replace=False)))

    entry = CatalogEntry(database, ".".join(table.name()))
    if kind == "position":
        with RowDelta(entry) as delta:
            for pair in doomed:
                delta.delete_positions([pair])
        return

    pieces = defaultdict(list)
    for data, positions in doomed:
        pieces[data.file["partition"]["day"]].append(pq.ParquetFile(data.path).read([CDC_KEY]).take(positions))
    for commit in range(EQUALITY_COMMITS):
        with RowDelta(entry) as delta:
            for day, keys in pieces.items():
                merged = pa.concat_tables(keys)
                share = merged.take(rng.permutation(np.arange(commit, merged.num_rows, EQUALITY_COMMITS)))
                delta.delete_keys(share, [CDC_KEY], [day], use_dictionary=False)


@dataclass(frozen=True)
class KeyCase:
    """One partition. The keys are those of the even ids from 0, so those beyond the last row match nothing."""

    rows: int
    keys: int
    max_memory_mb: int
    files: int = 40

    def scaled(self, scale: float) -> "KeyCase":
        return replace(self, rows=round(self.rows * scale), keys=round(self.keys * scale))

    def remaining(self, source: str) -> str:
        return f"FROM {source} WHERE id % 2 = 1 OR id >= {2 * self.keys}"


KEY_SIZE = 32
KEY_CASE_BUDGET_MB = 256
KEY_CASES = {
    "keys-320mb": KeyCase(rows=20_000_000, keys=10_000_000, max_memory_mb=KEY_CASE_BUDGET_MB),
    "keys-2gb": KeyCase(rows=20_000_000, keys=(2 << 30) // KEY_SIZE, max_memory_mb=320),
}


def keys_of(ids: np.ndarray) -> pa.Array:
    """For each id its own KEY_SIZE hexadecimal digits, which look random."""
    words = ids.astype(np.uint64)[:, None] * np.array([0x9E3779B97F4A7C15, 0xD1B54A32D192ED03], np.uint64)
    digits = (words ^ words >> np.uint64(29)).tobytes().hex().encode()
    offsets = np.arange(len(ids) + 1, dtype=np.int32) * KEY_SIZE
    return pa.StringArray.from_buffers(len(ids), pa.py_buffer(offsets), pa.py_buffer(digits))


def build_keyed(catalog: Catalog, database: Path, name: str, case: KeyCase) -> None:
    catalog.create_namespace_if_not_exists(name.rpartition(".")[0])
    catalog.create_table(name, pa.schema({"id": pa.int64(), "key": pa.string()}))
    entry = CatalogEntry(database, name)
    with RowDelta(entry) as delta:
        for ids in np.array_split(np.arange(case.rows), case.files):
            delta.append(pa.table({"id": ids, "key": keys_of(ids)}), use_dictionary=False)
    with RowDelta(entry) as delta:
        for number in range(case.files):
            ids = 2 * np.arange(number, case.keys, case.files)
            delta.delete_keys(pa.table({"key": keys_of(ids)}), ["key"], use_dictionary=False)
