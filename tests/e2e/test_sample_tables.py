"""Tables that Flink, Hive, Impala, Spark, Trino and PyIceberg wrote give their rows, and keep them when rewritten."""

import json
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from support.lake import EXPIRE_ALL, FilesystemTable, Table
from support.neve import CHECK_FAILED, FAILED, OK
from support.readers import assert_same_rows, read_spark, untouched
from support.relocate import Relocation

WAREHOUSE = "/test-warehouse/{}"
ICE = "/test-warehouse/iceberg_test/hadoop_catalog/ice/{}"
HDFS = "hdfs://localhost:20500/test-warehouse/{}"

# The location that each table records, and its rows as its source states them.
TABLES = {
    "iceberg_v2_delete_equality": (ICE, 2),
    "iceberg_v2_delete_both_eq_and_pos": (ICE, 2),
    "iceberg_v2_delete_equality_partition_evolution": (ICE, 2),
    "iceberg_v2_delete_positional": (ICE, 2),
    "iceberg_v2_partitioned_position_deletes": (ICE, 10),
    "iceberg_v3_deletion_vectors": (HDFS, 3),
    "iceberg_v3_row_lineage": (HDFS, 3),
    "iceberg_v3_all_types": (HDFS, 2),
    "iceberg_v3_default_value": (HDFS, 2),
    "trino_variant": (WAREHOUSE, 55),
    "iceberg_migrated_alter_test": (WAREHOUSE, 3),
    "iceberg_mixed_file_format_test": (WAREHOUSE, 4),
    "iceberg_non_partitioned": ("/test-warehouse/iceberg_test/{}", 20),
    "hive_partitioned_table": ("data/persistent/{}", 6),
    "equality_delete_cross_partition": ("data/persistent/{}/warehouse/ns/t", 3),
    "lineitem_iceberg": ("{}", 51_793),
}
WITH_MISSTATED_SIZES = {"iceberg_v2_delete_positional": 1, "hive_partitioned_table": 6}
WITH_VARIANTS = "trino_variant"
WITH_ORC = "iceberg_mixed_file_format_test"
WITH_OVERSIZED_ID = "equality_delete_cross_partition"


def mapped(samples: Path, name: str) -> tuple:
    folder = samples / "tables" / name
    return folder, "--map-prefix", f"{TABLES[name][0].format(name)}={folder}"


def relocate(lake, samples: Path, name: str, true_sizes: bool = False) -> Table:
    table = FilesystemTable(lake, f"{'corrected' if true_sizes else 'samples'}.{name}")
    Relocation(samples / "tables" / name, TABLES[name][0].format(name), Path(table.name), true_sizes)
    return table


def verify_in_place(neve, samples: Path, name: str) -> dict:
    status = CHECK_FAILED if name in WITH_MISSTATED_SIZES else OK
    return neve("verify", *mapped(samples, name), "--rows", "--deep", expect=status).table


def spark_rows(table: Table) -> tuple:
    """A count and a sum of hashes, with row lineage in v3."""
    lineage = ", _row_id, _last_updated_sequence_number" if table.metadata["format-version"] >= 3 else ""
    table.sql("REFRESH TABLE $table")
    row_hash = f"xxhash64(cast(struct(*{lineage}) AS string))"
    return tuple(table.sql(f"SELECT count(*), sum(cast({row_hash} AS decimal(38))) FROM $table")[0])


def stored_rows(table: Table) -> pa.Table:
    return pa.concat_tables(pq.ParquetFile(path).read() for path in table.metadata.data_paths())


def assert_rewrite_keeps_rows(table: Table, original: dict) -> None:
    inputs = table.metadata.data_paths()

    assert table.neve("compact", "--rewrite-all", "--verify").outcome == "success"

    assert not inputs & table.metadata.data_paths()
    table.neve("expire", *EXPIRE_ALL)
    after = table.neve("verify", "--rows", "--deep").table
    assert after["digest"]
    assert (after["rows"], after["digest"]) == (original["rows"], original["digest"])


def test_every_sample_is_listed_here(samples):
    assert {folder.name for folder in (samples / "tables").iterdir() if folder.is_dir()} == set(TABLES)


@pytest.mark.parametrize("name", TABLES)
def test_a_sample_is_read_where_it_lies(neve, samples, name):
    report = verify_in_place(neve, samples, name)

    assert report["rows"] == TABLES[name][1]
    assert ["but the table records" in text for text in report["problems"]] == [True] * WITH_MISSTATED_SIZES.get(
        name, 0
    )
    assert neve("health", *mapped(samples, name)).table["metrics"]["records"] >= report["rows"]
    assert all(step["before"] for step in neve("plan", *mapped(samples, name)).operations.values())


@pytest.mark.parametrize("name", sorted(set(TABLES) - {WITH_VARIANTS, WITH_ORC, WITH_OVERSIZED_ID}))
def test_a_relocated_sample_keeps_its_rows_through_compaction(lake, neve, samples, name):
    table = relocate(lake, samples, name)
    # Spark looks for a footer where the recorded size says that it is.
    before = spark_rows(relocate(lake, samples, name, true_sizes=True) if name in WITH_MISSTATED_SIZES else table)
    assert before[0] == TABLES[name][1]

    assert_rewrite_keeps_rows(table, verify_in_place(neve, samples, name))

    assert spark_rows(table) == before


def test_trinos_variants_keep_their_bytes_and_row_ids(lake, neve, samples):
    """P10, R23. Spark cannot decode all of these variants, so pyarrow compares them as stored."""
    table = relocate(lake, samples, WITH_VARIANTS)
    before, (file,) = stored_rows(table), table.metadata.data_files()
    first_row_id = file.file["first_row_id"] or table.metadata.manifests()[0].listed["first_row_id"]

    assert_rewrite_keeps_rows(table, verify_in_place(neve, samples, WITH_VARIANTS))

    after = stored_rows(table)
    assert after.select(before.column_names).to_pylist() == before.to_pylist()
    assert after["_row_id"].to_pylist() == list(range(first_row_id, first_row_id + 55))


def test_a_sample_that_writes_orc_is_left_alone(lake, samples):
    """R21."""
    table = relocate(lake, samples, WITH_ORC)

    with untouched(table):
        assert "orc" in table.neve("compact", "--rewrite-all", expect=FAILED).reason.lower()


def test_a_sample_with_an_impossible_snapshot_id_is_rewritten_only_once_that_is_corrected(lake, neve, samples):
    """C13, R6."""
    table = relocate(lake, samples, WITH_OVERSIZED_ID)
    (path,) = Path(table.name).glob("metadata/*.json")
    path = path.rename(path.with_name("v1.metadata.json"))
    oversized = json.loads(path.read_text())["current-snapshot-id"]

    with untouched(table):
        assert f"{oversized} does not fit" in table.neve("compact", "--rewrite-all", expect=FAILED).reason

    metadata = json.loads(re.sub(rf"(?<=: ){oversized}", "7", path.read_text()))
    path.write_text(json.dumps(metadata | {"snapshot-log": []}))
    # Spark cannot read the delete manifest, whose equality ids are longs, and DuckDB applies it to both partitions.
    expected = stored_rows(table).filter((pc.field("part") != 0) | (pc.field("key") != 100))
    assert_rewrite_keeps_rows(table, verify_in_place(neve, samples, WITH_OVERSIZED_ID))
    assert_same_rows(read_spark(table), expected)
