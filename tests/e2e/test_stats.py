"""`stats`, judged by Apache DataSketches, Spark and Iceberg's Java library."""

import errno
import json
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import types
from pyiceberg.conversions import to_bytes
from pyiceberg.schema import Schema
from pyiceberg.transforms import BucketTransform

from support import deletes, format_v3
from support.every_type import PRIMITIVES, TIME_OF_DAY, every_type_rows, every_type_schema
from support.lake import EXPIRE_ALL, MAINTAIN_ALL, MERGE_PAIRS, REGIONS, simple_rows
from support.metadata import local_path
from support.neve import CONFLICT, FAILED, USAGE
from support.readers import untouched
from support.shim import BEFORE_METADATA, Point
from support.statistics import (
    THETA,
    DataSketches,
    head_entry,
    java_blobs,
    java_partition_statistics,
    recorded_counts,
    spark_counts,
)
from support.tamper import edit_data_files, edit_metadata

PARTITION_COLUMNS = ("small", "flag", "big", "wide", "price", "huge", "born", "seen", "sent", "label")


def stored_file(table, key: str = "statistics"):
    return local_path(head_entry(table, key)["statistics-path"])


def staleness(table) -> str | None:
    insights = table.neve("health").table["insights"]
    return next((found["severity"] for found in insights if found["kind"] == "stale_statistics"), None)


def without_statistics(table) -> None:
    edit_metadata(table, lambda metadata: metadata.update({"statistics": [], "partition-statistics": []}))


def test_the_sketch_of_every_type_is_the_one_that_datasketches_builds(lake):
    """S1, S2, S3, S4"""
    primitives = PRIMITIVES | TIME_OF_DAY | {"one": (types.LongType(), [7] * 5), "none": (types.LongType(), [None] * 5)}
    table = lake.create(schema=every_type_schema(primitives))
    rows = every_type_rows(range(30), primitives)
    table.register(
        table.write_file("a.parquet", rows[:4]), table.write_file("b.parquet", rows[4:], use_dictionary=False)
    )
    snapshots = table.metadata["snapshots"]

    assert table.neve("stats").outcome == "success"

    library, blobs, counts = DataSketches(table), java_blobs(table), recorded_counts(table)
    fields = [field for field in table.load().schema().fields if field.field_type.is_primitive]
    assert set(blobs) == {(THETA, field.field_id) for field in fields}
    for field in fields:
        present = table.as_arrow(rows)[field.name].drop_null().to_pylist()
        values = {to_bytes(field.field_type, value) for value in present} - {b""}
        stored = blobs[THETA, field.field_id]
        assert library.read(stored).getEstimate() == counts[field.name] == len(values), field.name
        if values:
            assert stored == library.build(values), field.name
    head = table.metadata.head
    scanned = {(blob["snapshot-id"], blob["sequence-number"]) for blob in head_entry(table)["blob-metadata"]}
    assert scanned == {(head["snapshot-id"], head["sequence-number"])}
    assert table.metadata["snapshots"] == snapshots


def test_nanoseconds_are_sketched_with_every_digit(lake):
    """S1"""
    table = format_v3.create(
        lake, format_v3.field(1, "at", "timestamp_ns"), format_v3.field(2, "utc", "timestamptz_ns")
    )
    nanos = [-1, 0, 1, 999, 2**62 + 1]
    columns = format_v3.column(1, "at", pa.timestamp("ns")), format_v3.column(2, "utc", pa.timestamp("ns", "UTC"))
    format_v3.add_file(table, [{"at": each, "utc": each} for each in [*nanos, None, 1]], *columns)

    table.neve("stats")

    built = DataSketches(table).build(struct.pack("<q", each) for each in nanos)
    assert java_blobs(table) == {(THETA, 1): built, (THETA, 2): built}


def test_a_large_column_is_estimated_as_datasketches_does_and_appends_extend_it(lake):
    """S2, S3"""
    table = lake.create(schema=Schema(types.NestedField(1, "id", types.LongType())))
    table.register(*(table.write_file(f"{n}.parquet", pa.table({"id": range(n, 90_000, 3)})) for n in range(3)))
    table.neve("stats")
    table.register(table.write_file("later.parquet", pa.table({"id": range(80_000, 150_000)})))

    assert table.neve("stats").operation["details"]["scanned_files"] == 1

    library, stored = DataSketches(table), java_blobs(table)[THETA, 1]
    assert stored == library.trimmed(bytes(table.sql("SELECT theta_sketch_agg(id) FROM $table")[0][0]))
    assert recorded_counts(table)["id"] == int(library.read(stored).getEstimate()) == pytest.approx(150_000, rel=0.05)
    assert table.neve("stats", "-o", "recompute=true", "--threads", 1).operation["details"]["scanned_files"] == 4
    assert java_blobs(table)[THETA, 1] == stored


@pytest.mark.parametrize("version", [2, 3])
def test_deleted_values_are_not_counted(lake, version):
    """S3. A dictionary still holds them."""
    table = lake.create()
    table.register(
        table.write_file("a.parquet", [row for n in range(3) for row in simple_rows(range(n, 30, 3), REGIONS[n])])
    )
    if version == 3:
        deletes.upgrade_to_v3(table)
    table.neve("stats")
    deletes.delete_where(table, lambda row: row["region"] == "north")
    deletes.delete_keys(table, [{"id": 0}, {"id": 2}])

    result = table.neve("stats")

    expected = {"id": 18, "region": 2, "note": 16}
    assert recorded_counts(table) == result.operation["details"]["distinct_counts"] == expected


def test_spark_reports_the_counts_and_rewrites_keep_them_without_a_scan(lake):
    """S5, E9"""
    table = lake.small_files(partitioned=True, commits=2)
    expected = {"id": 60, "region": 3, "note": 51}
    assert spark_counts(table) == {}
    table.neve("stats")
    assert spark_counts(table) == expected
    sketches = stored_file(table)

    for command in (["rewrite-manifests"], ["compact", *MERGE_PAIRS], ["rollback"], ["compact", *MERGE_PAIRS]):
        assert table.neve(*command).outcome == "success"
        assert stored_file(table) == sketches
        assert spark_counts(table) == expected
        files = pq.read_table(stored_file(table, "partition-statistics"))["data_file_count"]
        assert sum(files.to_pylist()) == len(table.metadata.data_files())
        assert staleness(table) is None

    table.neve("expire", *EXPIRE_ALL)
    assert sketches.exists()
    assert spark_counts(table) == expected
    with untouched(table):
        assert table.neve("stats").reason == "the statistics are current"


def test_sketches_follow_a_conversion_of_deletes_and_another_engines_rewrite(lake):
    """S5, R17"""
    table = lake.small_files(commits=5)
    deletes.delete_keys(table, [{"id": 3}])
    table.neve("stats")
    sketches = stored_file(table)

    assert table.neve("rewrite-deletes").outcome == "success"
    assert stored_file(table) == sketches
    table.sql("CALL system.rewrite_data_files('$table')")
    assert staleness(table) == "low"
    assert table.neve("stats").reason == "kept the sketches from before the rewrite"
    assert stored_file(table) == sketches
    assert spark_counts(table)["id"] == 49


@pytest.mark.parametrize("version", [1, 2, 3])
def test_java_reads_the_partition_statistics_that_it_would_compute(lake, version):
    """S6"""
    table = lake.create(partition_by=[("identity", "region")], properties={"format-version": min(version, 2)})
    table.append([*simple_rows(range(6), "west"), *simple_rows(range(6, 9), None), *simple_rows(range(9, 20), "east")])
    table.load().update_spec().add_field("id", BucketTransform(2), "half").commit()
    table.append(simple_rows(range(20, 30), "west"))
    table.load().update_spec().remove_field("region").commit()
    table.append(simple_rows(range(30, 40), "west"))
    if version == 3:
        deletes.upgrade_to_v3(table)
    if version > 1:
        deletes.delete_where(table, lambda row: row["id"] in (1, 2, 21))
        deletes.delete_keys(table, [{"id": 10}], partition=["east"], spec_id=0)

    table.neve("stats")
    ours, our_schema = (
        java_partition_statistics(table),
        pq.ParquetFile(stored_file(table, "partition-statistics")).schema,
    )
    without_statistics(table)
    table.sql("CALL system.compute_partition_stats('$table')")

    assert len(ours) == 7
    assert ours == java_partition_statistics(table)
    assert our_schema.to_arrow_schema() == pq.read_schema(stored_file(table, "partition-statistics"))


def test_partition_values_of_every_type_are_stored_in_order(lake):
    """S6"""
    table = lake.create(schema=every_type_schema(), partition_by=[("identity", name) for name in PARTITION_COLUMNS])
    rows = every_type_rows(range(6))
    table.append(rows)

    table.neve("stats")

    stored = pq.read_table(stored_file(table, "partition-statistics"))["partition"].to_pylist()
    tuples = [{name: row[name] for name in PARTITION_COLUMNS} for row in rows]
    assert stored == [tuples[5], *sorted(tuples[:5], key=lambda values: values["small"])]
    assert len(java_partition_statistics(table)) == 6


def test_columns_narrow_the_scan_and_other_blobs_are_carried_over(lake):
    """S5"""
    table = lake.small_files(commits=1)
    head = table.metadata.head["snapshot-id"]
    blob = {"type": "histogram", "fields": [2], "snapshot-id": head, "sequence-number": 1, "properties": {"k": "v"}}
    footer = json.dumps({"blobs": [blob | {"offset": 4, "length": 5}]}).encode()
    path = table.folder / "metadata/foreign.stats"
    path.write_bytes(b"PFA1helloPFA1" + footer + struct.pack("<ii", len(footer), 0) + b"PFA1")
    sizes = {"file-size-in-bytes": path.stat().st_size, "file-footer-size-in-bytes": len(footer) + 16}
    entry = {"snapshot-id": head, "statistics-path": str(path), "blob-metadata": [blob], **sizes}
    edit_metadata(table, lambda metadata: metadata.update(statistics=[entry]))

    table.neve("stats", "--columns", "note, id")
    assert recorded_counts(table) == {"note": 8, "id": 10}
    assert table.neve("stats").operation["details"]["sketched_columns"] == 1

    assert recorded_counts(table) == {"note": 8, "id": 10, "region": 1}
    assert blob in head_entry(table)["blob-metadata"]
    assert java_blobs(table)["histogram", 2] == b"hello"


def test_a_promoted_column_is_sketched_anew_and_a_dropped_one_is_left_out(lake):
    """S1"""
    schema = Schema(types.NestedField(1, "id", types.IntegerType()), types.NestedField(2, "note", types.StringType()))
    table = lake.create(schema=schema)
    table.append(simple_rows(range(5)))
    table.neve("stats")
    table.load().update_schema().update_column("id", types.LongType()).delete_column("note").commit()
    table.append(simple_rows(range(3, 8)))

    table.neve("stats")

    assert java_blobs(table) == {(THETA, 1): DataSketches(table).build(struct.pack("<q", id_) for id_ in range(8))}


def test_a_field_of_a_struct_can_be_named_and_others_are_refused(lake):
    table = lake.create(schema=every_type_schema())
    table.append(every_type_rows(range(20)))

    with untouched(table):
        for name, cause in [("nope", "no column"), ("point", "type struct"), ("steps.name", "list or map")]:
            assert cause in table.neve("stats", "--columns", name, expect={FAILED, USAGE}).reason
        assert table.neve("stats", "--columns", "point.inner.day", "--dry-run").reason == "would sketch 1 column"
    table.neve("stats", "--columns", "point.inner.day")

    assert recorded_counts(table) == {"point.inner.day": 4}


def test_maintain_refreshes_only_the_statistics_that_a_table_has(lake):
    table = lake.small_files(commits=2, partitioned=True)
    assert table.neve("maintain").operations["stats"]["outcome"] == "skipped"
    assert (head_entry(table), staleness(table)) == (None, None)
    table.neve("stats", "--columns", "id")
    table.append(simple_rows([100]))
    assert staleness(table) == "low"
    table.append(simple_rows(range(200, 220)))
    assert staleness(table) == "warning"

    # Its expiry takes the old statistics away before the last step is reached.
    assert table.neve("maintain", *MAINTAIN_ALL).operations["stats"]["outcome"] == "success"

    assert recorded_counts(table) == {"id": 81}
    assert head_entry(table, "partition-statistics")
    assert staleness(table) is None
    assert table.neve("maintain").operations["stats"]["outcome"] == "skipped"


def test_lost_statistics_files_are_made_again(lake):
    table = lake.small_files(commits=1, partitioned=True)
    table.neve("stats")
    stored_file(table).write_bytes(b"damaged")
    stored_file(table, "partition-statistics").unlink()

    assert table.neve("stats").outcome == "success"

    assert table.neve("verify", "--deep").table["ok"]


def test_a_table_with_unreadable_rows_still_gets_partition_statistics(lake):
    table = lake.small_files(commits=1, partitioned=True)
    edit_data_files(table, lambda _: {"file_format": "ORC"})

    assert "is in ORC format" in table.neve("stats").operation["notes"][0]

    assert head_entry(table) is None
    assert pq.read_table(stored_file(table, "partition-statistics")).num_rows == 3


@pytest.mark.parametrize("point", [Point("write", "*.stats"), Point("write", "*/partition-stats-*"), BEFORE_METADATA])
def test_a_failure_leaves_no_file_behind(lake, shim, point):
    """C7"""
    table = lake.small_files(commits=1, partitioned=True)

    with untouched(table):
        shim.failing(lake.neve, point, errno.ENOSPC)("stats", table.name, expect=FAILED)


def test_statistics_go_to_the_snapshot_that_was_scanned(lake, shim):
    """S5"""
    table = lake.small_files(commits=1)
    scanned = table.metadata.head["snapshot-id"]

    with shim.paused(lake.neve, BEFORE_METADATA, "stats", table.name) as stats:
        table.append(simple_rows([50]))
        stats.finish()

    assert [entry["snapshot-id"] for entry in table.metadata["statistics"]] == [scanned]


@pytest.mark.parametrize("rival", ["expires", "sets statistics"])
def test_it_gives_way_to_a_writer_that_touches_the_same_snapshot(lake, shim, rival):
    """S5, C7"""
    table = lake.small_files(commits=1)
    scanned = table.metadata.head["snapshot-id"]

    with shim.paused(lake.neve, Point("create", "*.stats"), "stats", table.name) as stats:
        if rival == "expires":
            table.append(simple_rows([50]))
            table.load().maintenance.expire_snapshots().by_id(scanned).commit()
        else:
            table.neve("stats", "--columns", "note")
        theirs = table.metadata.get("statistics", [])
        assert "meanwhile" in stats.finish(expect=CONFLICT).reason

    assert table.metadata.get("statistics", []) == theirs
    assert len(list(table.folder.rglob("*.stats"))) == len(theirs)
