"""Files of an older partition spec move to the current one when that is asked for, or leaves fewer files."""

from collections import Counter
from datetime import datetime, timedelta

import pytest
from pyiceberg.schema import Schema
from pyiceberg.transforms import parse_transform
from pyiceberg.types import LongType, NestedField, StringType, TimestampType

from support.audit import preserved
from support.deletes import append, delete_keys, row_delta
from support.lake import simple_rows
from support.neve import FAILED
from support.readers import ALL_READERS, DELETE_READERS, assert_ids, read_duckdb, untouched
from support.shim import BEFORE_SWAP, BEFORE_VALIDATION

EVENTS = Schema(
    NestedField(1, "id", LongType()),
    NestedField(2, "name", StringType()),
    NestedField(3, "happened", TimestampType()),
)
# Two days in each of three months, on both sides of the epoch.
DAYS = [
    datetime(1969, 12, 1, 5),
    datetime(1969, 12, 31, 23, 59),
    *(datetime(1970, m, d) for m in (1, 2) for d in (1, 9)),
]


def events(days: list[datetime], first_id: int = -6) -> list[dict]:
    return [
        {"id": first_id + n, "name": f"é{n % 2}{n}", "happened": day + timedelta(seconds=n)}
        for n, day in enumerate(days * 2)
    ]


def evolve(table, *fields: tuple[str, str]) -> None:
    """Makes these the fields of the default spec."""
    with table.load().update_spec() as update:
        for field in table.load().spec().fields:
            update.remove_field(field.name)
    with table.load().update_spec() as update:
        for transform, column in fields:
            name = column if transform == "identity" else f"new_{column}_{transform.split('[')[0]}"
            update.add_field(column, parse_transform(transform), name)


def evolved(lake, old: list[tuple[str, str]], new: list[tuple[str, str]]):
    table = lake.create(schema=EVENTS, partition_by=old)
    table.append([*events(DAYS), {"id": None, "name": None, "happened": None}])
    evolve(table, *new)
    return table


def files_by_spec(table) -> Counter[str]:
    current = table.metadata["default-spec-id"]
    return Counter("current" if entry.spec_id == current else "old" for entry in table.metadata.data_files())


def assert_settled(table, *arguments: str) -> None:
    """F6."""
    with untouched(table):
        assert table.neve("compact", *arguments).outcome == "skipped"


CHANGES = {
    "hour-to-day": ([("hour", "happened")], [("day", "happened")], 7),
    "day-to-month": ([("day", "happened")], [("month", "happened")], 4),
    "month-to-year": ([("month", "happened")], [("year", "happened")], 3),
    "month-to-day": ([("month", "happened")], [("day", "happened")], 7),
    "fewer-buckets": ([("bucket[8]", "id")], [("bucket[2]", "id")], 3),
    "other-buckets": ([("bucket[2]", "id")], [("bucket[3]", "id")], 4),
    "wider-ranges": ([("truncate[2]", "id")], [("truncate[4]", "id")], 5),
    "shorter-prefix": ([("identity", "name")], [("truncate[2]", "name")], 3),
    "dropped-field": ([("day", "happened"), ("bucket[2]", "id")], [("bucket[2]", "id")], 3),
    "first-field": ([], [("month", "happened")], 4),
}


@pytest.mark.parametrize("change", CHANGES)
def test_output_spec_id_moves_every_row_to_its_partition(lake, change):
    """R24: the audit computes each row's tuple with PyIceberg."""
    old, new, partitions = CHANGES[change]
    table = evolved(lake, old, new)
    asked = ("-o", f"output-spec-id={table.metadata['default-spec-id']}")

    with preserved(table, "happened < '1970-01-01T00:00:00'", "id = -3", "name = 'é13'"):
        table.neve("compact", *asked, "--verify")

    assert files_by_spec(table) == {"current": partitions}
    assert_settled(table, *asked)


def test_rewrite_all_moves_to_the_current_spec_as_spark_does(lake):
    table = evolved(lake, [("identity", "name")], [("month", "happened"), ("bucket[2]", "id")])

    with preserved(table, "happened >= '1970-02-01T00:00:00'", readers=ALL_READERS):
        result = table.neve("compact", "--rewrite-all")

    assert set(files_by_spec(table)) == {"current"}
    assert result.operation["details"]["moved_files"] == 13


def test_days_join_their_month_when_that_leaves_fewer_files(lake):
    """February has too few files to be worth it. March's own file is merged too, and each day's rows stay together."""
    table = lake.create(schema=EVENTS, partition_by=[("day", "happened")])
    days = [datetime(2026, 2, 27), datetime(2026, 2, 28), *(datetime(2026, 3, day) for day in (3, 1, 2))]
    table.append(events(days, 0))
    table.append(events(days[2:], 100))
    evolve(table, ("month", "happened"))
    table.append(events([datetime(2026, 3, 4)], 200))

    with preserved(table, "happened < '2026-03-02T00:00:00'"):
        assert table.neve("compact").operation["details"]["moved_files"] == 6

    assert files_by_spec(table) == {"old": 2, "current": 1}
    march = table.load().scan(row_filter="happened >= '2026-03-01T00:00:00'").to_arrow()["happened"].to_pylist()
    assert [time.day for time in march] == sorted(time.day for time in march)
    assert_settled(table)


def test_rows_are_sorted_into_new_partitions_when_bounds_show_that_there_are_fewer(lake):
    table = lake.create(schema=EVENTS, partition_by=[("identity", "name")])
    table.append(events(DAYS))
    evolve(table, ("month", "happened"))

    assert table.neve("compact", "--dry-run").operation["details"]["expected_output_files"] == 3
    with preserved(table, "happened < '1970-01-01T00:00:00'"):
        table.neve("compact")

    assert files_by_spec(table) == {"current": 3}
    assert_settled(table)


def test_output_spec_id_may_name_an_older_spec(lake):
    table = lake.small_files(partitioned=True)
    evolve(table)
    table.append(simple_rows([180]) + simple_rows([181], "west"))

    with preserved(table, "region = 'west'"):
        table.neve("compact", "-o", "output-spec-id=0")

    assert set(files_by_spec(table)) == {"old"}


def test_files_stay_in_their_spec_when_moving_would_make_more(lake):
    table = lake.small_files()
    evolve(table, ("bucket[8]", "id"))

    with preserved(table):
        table.neve("compact")

    assert files_by_spec(table) == {"old": 1}
    assert_settled(table)


def test_deletes_keep_the_scope_of_each_files_own_spec(lake):
    """F11, R6: id 2 is stored under two specs with equal tuples, and in another partition; one copy is deleted."""
    table = lake.create(partition_by=[("identity", "region")])
    append(table, simple_rows([1, 2]), ["east"])
    append(table, simple_rows([2], "west"), ["west"])
    evolve(table, ("truncate[4]", "region"))
    append(table, simple_rows([2, 3]), ["east"])
    delete_keys(table, [{"id": 2}, {"id": 3}], ["id"], ["east"], spec_id=0)

    table.neve("compact", "--rewrite-all", "--verify")

    assert files_by_spec(table) == {"current": 2}
    assert table.metadata.delete_files() == []
    assert_ids(table, [1, 2, 2, 3], DELETE_READERS)


def test_a_move_that_equality_deletes_keep_overtaking_is_done_in_place(lake, shim):
    """R25."""
    table = lake.small_files(partitioned=True)
    evolve(table, ("truncate[1000]", "id"))
    deleted = []

    with shim.paused(lake.neve, BEFORE_VALIDATION, "compact", table.name) as compaction:
        while compaction.call:
            deleted.append(len(deleted))
            delete_keys(table, [{"id": deleted[-1]}], ["id"], ["east"], spec_id=0)
            compaction.advance()
        assert compaction.finish().operation["details"]["redone_groups"] == 2

    assert files_by_spec(table) == {"old": 3}
    assert_ids(table, set(range(180)) - set(deleted), (read_duckdb,))


def commit_key_delete(table, id_: int, partition: list, spec_id: int) -> None:
    with row_delta(table) as delta:
        delta.summary["added-equality-delete-files"] = "1"
        delta.delete_keys([{"id": id_}], ["id"], partition, spec_id=spec_id)


def test_no_file_moves_unasked_from_under_a_writer_that_deletes_by_key_in_the_old_spec(lake):
    """R6: a Flink job keeps its spec until it is restarted."""
    table = lake.small_files(partitioned=True)
    commit_key_delete(table, 0, ["east"], 0)
    evolve(table, ("truncate[1000]", "id"))

    assert "keep their specs" in table.neve("compact").operation["notes"][0]
    assert table.metadata.delete_files() == []
    assert_settled(table, "-o", "min-input-files=2")
    assert "Restart their writer" in table.neve("compact", "--rewrite-all", "--dry-run").operation["notes"][0]
    commit_key_delete(table, 1, ["east"], 0)
    assert_ids(table, range(2, 180), DELETE_READERS)

    commit_key_delete(table, 500, [0], table.metadata["default-spec-id"])
    table.neve("compact", "-o", "min-input-files=2")
    assert files_by_spec(table) == {"current": 1}
    assert_ids(table, range(2, 180), DELETE_READERS)


def test_a_new_partitions_delete_does_not_reach_rows_that_were_on_their_way_there(lake, shim):
    """R25: when the delete was committed, id 1 was outside its scope."""
    table = lake.small_files(partitioned=True)
    evolve(table, ("truncate[1000]", "id"))

    with shim.paused(lake.neve, BEFORE_SWAP, "compact", table.name) as compaction:
        with row_delta(table) as delta:
            delta.delete_keys([{"id": 1}], ["id"], [0])
        assert compaction.finish().outcome == "success"

    assert files_by_spec(table) == {"current": 1}
    assert_ids(table, range(180), DELETE_READERS)


def test_rows_leave_a_spec_whose_column_was_dropped_but_cannot_return(lake):
    """F14."""
    table = evolved(lake, [("bucket[8]", "name")], [("bucket[2]", "id")])
    table.load().update_schema().delete_column("name").commit()

    table.neve("compact", "--rewrite-all", "--verify")

    assert files_by_spec(table) == {"current": 3}
    assert Counter(table.load().scan().to_arrow()["id"].to_pylist()) == Counter([None, *range(-6, 6)])
    with untouched(table):
        assert "dropped column" in table.neve("compact", "-o", "output-spec-id=0", expect=FAILED).reason
