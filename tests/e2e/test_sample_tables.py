"""Tables written by Flink, Hive, Impala, Trino and others: see the README in the samples folder."""

import re

import pytest

from support.metadata import DATA, DELETED, Metadata, read_avro
from support.neve import CHECK_FAILED, OK

ICE = "/test-warehouse/iceberg_test/hadoop_catalog/ice/{}"
HDFS = "hdfs://localhost:20500/test-warehouse/{}"

# The location that the metadata expects.
TABLES = {
    "iceberg_v2_delete_equality": ICE,
    "iceberg_v2_delete_both_eq_and_pos": ICE,
    "iceberg_v2_delete_equality_partition_evolution": ICE,
    "iceberg_v2_delete_positional": ICE,
    "iceberg_v2_partitioned_position_deletes": ICE,
    "iceberg_v3_deletion_vectors": HDFS,
    "iceberg_v3_row_lineage": HDFS,
    "iceberg_v3_all_types": HDFS,
    "iceberg_v3_default_value": HDFS,
    "trino_variant": "/test-warehouse/{}",
    "iceberg_migrated_alter_test": "/test-warehouse/{}",
    "iceberg_mixed_file_format_test": "/test-warehouse/{}",
    "iceberg_non_partitioned": "/test-warehouse/iceberg_test/{}",
    "hive_partitioned_table": "data/persistent/{}",
    "lineitem_iceberg": "{}",
}


def run(neve, samples, name: str, *command: str, **keywords) -> dict:
    folder = samples / "tables" / name
    return neve(*command, folder, "--map-prefix", f"{TABLES[name].format(name)}={folder}", **keywords).table


@pytest.mark.parametrize("name", TABLES)
def test_health_agrees_with_the_manifests(neve, samples, name):
    folder = samples / "tables" / name
    newest = max(folder.glob("metadata/*.metadata.json"), key=lambda path: int(re.search(r"\d+", path.name)[0]))
    metadata = Metadata(newest)

    def read(location: str) -> list[dict]:
        return read_avro(str(folder / "metadata" / location.rpartition("/")[2]))[1]

    entries = [entry for listed in read(metadata.head["manifest-list"]) for entry in read(listed["manifest_path"])]
    files = [entry["data_file"] for entry in entries if entry["status"] != DELETED]
    data = [file for file in files if file.get("content", DATA) == DATA]

    metrics = run(neve, samples, name, "health")["metrics"]

    assert metrics["records"] == sum(file["record_count"] for file in data)
    assert (metrics["data_files"], metrics["delete_files"]) == (len(data), len(files) - len(data))
    assert metrics["snapshots"] == len(metadata.snapshots)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("iceberg_migrated_alter_test", 3),
        ("iceberg_non_partitioned", 20),
        ("hive_partitioned_table", 6),
        ("lineitem_iceberg", 51_793),
    ],
)
def test_verify_counts_the_published_rows(neve, samples, name, rows):
    # Some of the manifests misstate the sizes of their files.
    assert run(neve, samples, name, "verify", "--rows", expect={OK, CHECK_FAILED})["rows"] == rows
