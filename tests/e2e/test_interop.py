"""Tables of every type and transform read the same in PyIceberg, Spark and DuckDB after each operation."""

import uuid
from collections.abc import Callable
from datetime import date
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from support.audit import audit, preserved
from support.every_type import PRIMITIVES, TIME_OF_DAY, every_type_rows, every_type_schema
from support.lake import EXPIRE_ALL, MAINTAIN_ALL, MERGE_PAIRS, Table, partition_name
from support.readers import ALL_READERS, QUICK_READERS, Rows, assert_ids

BUCKETED = ["small", "big", "price", "total", "huge", "born", "seen", "sent", "label", "token", "code", "blob"]
SPECS = {
    "unpartitioned": [],
    # PyIceberg cannot partition by a UUID, and both writers make malformed manifests of a value of type fixed.
    "identity": [("identity", column) for column in PRIMITIVES if column not in ("token", "code")],
    "bucket": [("bucket[7]", column) for column in BUCKETED],
    "truncate": [("truncate[10]", column) for column in ("small", "big", "price", "total", "huge")]
    + [("truncate[2]", "label")],
    "year-month-hour": [("year", "born"), ("month", "seen"), ("hour", "sent")],
    "day-void": [("day", "born"), ("day", "seen"), ("year", "sent"), ("void", "label")],
}
FILTERS = [
    "id >= 50 AND id < 70",
    "small < 0 AND price < 0.00",
    "label = 'naïve' OR big IS NULL",
    "born >= '2024-02-29' AND seen < '2024-02-29T12:30:02'",
]
BATCH = 60


def append_with_pyiceberg(table: Table, ids: range) -> None:
    table.append(every_type_rows(ids))


def append_with_spark(table: Table, ids: range) -> None:
    source = table.lake.create(f"staging.from_{ids.start}", every_type_schema())
    source.append(every_type_rows(ids))
    table.sql(f"INSERT INTO $table SELECT * FROM {source.name}")


def batch(number: int) -> range:
    return range(number * BATCH, (number + 1) * BATCH)


def run_each_operation(table: Table, check: Callable[[], None]) -> None:
    stray = table.add_stray()
    table.age_files()
    for command in (["rewrite-manifests"], ["compact", *MERGE_PAIRS], ["expire", *EXPIRE_ALL], ["orphans"]):
        before = table.metadata
        assert table.neve(*command).outcome == "success", command
        audit(table, before)
        check()
    assert not stray.exists()
    assert len(table.metadata.snapshots) == 1


@pytest.mark.parametrize("append", [append_with_pyiceberg, append_with_spark], ids=["pyiceberg", "spark"])
@pytest.mark.parametrize(
    ("spec", "version"),
    [
        ("unpartitioned", 1),
        ("unpartitioned", 2),
        ("identity", 2),
        ("bucket", 2),
        ("truncate", 1),
        ("year-month-hour", 2),
        ("day-void", 1),
    ],
)
def test_every_reader_finds_the_same_rows_after_each_operation(lake, append, spec, version):
    table = lake.create("db.typed", every_type_schema(), SPECS[spec], {"format-version": version})
    for number in range(3):
        append(table, batch(number))
    partitions = {repr(entry.file["partition"]) for entry in table.metadata.data_files()}

    run_each_operation(table, Rows(table, FILTERS, ALL_READERS).assert_unchanged)
    assert len(table.metadata.data_files()) == len(partitions)

    append(table, batch(3))
    assert_ids(table, range(4 * BATCH), ALL_READERS)


def test_partitions_that_only_spark_writes_survive_each_operation(lake):
    table = lake.create("db.typed", every_type_schema(), [("identity", "token"), ("truncate[2]", "blob")])
    for number in range(3):
        append_with_spark(table, batch(number))

    run_each_operation(table, Rows(table, FILTERS, ALL_READERS).assert_unchanged)


def test_time_of_day_survives_each_operation(lake):
    primitives = PRIMITIVES | TIME_OF_DAY
    table = lake.create("db.typed", every_type_schema(primitives), [("identity", "clock")])
    for number in range(3):
        table.append(every_type_rows(batch(number), primitives))

    run_each_operation(table, Rows(table, ["clock > '12:00:00'"], QUICK_READERS).assert_unchanged)


def test_files_of_both_writers_merge_and_both_can_write_afterwards(lake):
    table = lake.create("db.typed", every_type_schema())
    writers = [append_with_pyiceberg, append_with_spark] * 4
    for number, append in enumerate(writers[:6]):
        append(table, batch(number))

    with preserved(table, *FILTERS, readers=ALL_READERS):
        table.neve("maintain", *MAINTAIN_ALL)
    assert len(table.metadata.data_files()) == 1

    for number, append in enumerate(writers[6:], start=6):
        append(table, batch(number))
    table.load().delete("id < 10")
    table.sql("DELETE FROM $table WHERE id < 20")
    assert_ids(table, range(20, 8 * BATCH), ALL_READERS)


def filter_literal(value: object) -> str:
    match value:
        case bytes():
            return f"'{uuid.UUID(bytes=value) if len(value) == 16 else value.hex()}'"
        case date():
            return f"'{value.isoformat()}'"
        case str():
            return f"'{value}'"
        case Decimal():
            return f"{value:f}"
    return str(value)


@pytest.mark.parametrize("spec", [name for name, fields in SPECS.items() if fields])
def test_where_finds_the_partition_of_a_value_under_every_transform(lake, spec):
    """Without column metrics only the transform can rule a file out."""
    table = lake.create("db.typed", every_type_schema(), SPECS[spec], {"write.metadata.metrics.default": "none"})
    append_with_pyiceberg(table, batch(0))

    for transform, column in SPECS[spec]:
        for number in (0, 2, 3):
            value = PRIMITIVES[column][1][number]
            files = table.metadata.data_files()
            field = partition_name(transform, column)
            (home,) = [e for e in files if number in pq.ParquetFile(e.path).read(["id"])["id"].to_pylist()]
            matching = {e.path for e in files if e.file["partition"][field] == home.file["partition"][field]}

            table.neve("compact", "--rewrite-all", "--where", f"{column} = {filter_literal(value)}")

            replaced = {entry.path for entry in files} - table.metadata.data_paths()
            assert home.path in replaced, (transform, column, value)
            assert replaced <= matching, (transform, column, value)
