"""A declared reader keeps the snapshots from its position to the head, so that its incremental reads go on."""

from datetime import UTC, datetime

import pytest

from support.lake import EXPIRE_ALL, MAINTAIN_ALL, simple_rows
from support.neve import FAILED, USAGE
from support.readers import untouched
from support.tamper import age_history

PROPERTY = "neve.expire.reader."


def history(table) -> list[int]:
    """Snapshot ids of main, oldest first."""
    return [snapshot["snapshot-id"] for snapshot in table.metadata.ancestors()][::-1]


@pytest.fixture
def table(lake):
    """Five commits of one row, made from five days to one day ago."""
    table = lake.create()
    for id_ in range(5):
        table.append(simple_rows([id_]))
        age_history(table, days=1)
    return table


def test_a_reader_goes_on_from_its_snapshot_after_compaction_and_expiry(table):
    position = history(table)[1]
    table.set_properties({PROPERTY + "billing": str(position)})
    table.neve("compact")

    result = table.neve("maintain", *MAINTAIN_ALL).operations["expire"]

    assert history(table)[0] == position
    assert result["details"]["readers"] == [
        {"name": "billing", "position": str(position), "kept_snapshots": 4, "oldest_kept_snapshot_id": position}
    ]
    assert "4 snapshots for reader billing" in result["notes"][0]
    unread = table.lake.spark.read.option("start-snapshot-id", position).table(table.spark_name)
    assert sorted(row.id for row in unread.collect()) == [2, 3, 4]


@pytest.mark.parametrize("form", ["lag", "time"])
def test_a_time_or_a_lag_keeps_the_snapshot_that_was_current_then(table, form):
    snapshots = history(table)
    reached = datetime.fromtimestamp(table.metadata.snapshots[snapshots[2]]["timestamp-ms"] / 1000 + 3600, UTC)

    table.neve("expire", *EXPIRE_ALL, "--reader", "audit=" + ("60h" if form == "lag" else f"{reached:%F %T}"))

    assert history(table) == snapshots[2:]


def test_the_slowest_reader_decides_and_an_option_overrides_a_property(table):
    snapshots = history(table)
    table.set_properties({PROPERTY + "a": str(snapshots[0]), PROPERTY + "b": str(snapshots[2])})

    result = table.neve("expire", *EXPIRE_ALL, "--reader", f"a={snapshots[3]}", "--reader", "c=1h")

    assert history(table) == snapshots[2:]
    kept = {reader["name"]: reader["kept_snapshots"] for reader in result.operation["details"]["readers"]}
    assert kept == {"a": 1, "b": 2, "c": 0}

    table.load().transaction().remove_properties(PROPERTY + "a", PROPERTY + "b").commit_transaction()
    table.neve("expire", *EXPIRE_ALL)
    assert history(table) == snapshots[-1:]


def test_a_position_that_the_table_does_not_know_keeps_everything_and_is_reported(table):
    with untouched(table):
        result = table.neve("expire", *EXPIRE_ALL, "--reader", "typo=12345")

    assert "Reader typo is declared at snapshot 12345" in result.operation["notes"][0]


def test_a_held_snapshot_cannot_be_expired_by_id(table):
    first, second, *_ = history(table)

    with untouched(table):
        result = table.neve("expire", "-o", f"snapshot_ids={second}", "--reader", f"a={first}", expect=FAILED)

    assert "reader" in result.reason


def test_a_malformed_declaration_is_named_and_expires_nothing(table):
    table.set_properties({PROPERTY + "a": "yesterday"})

    with untouched(table):
        assert PROPERTY + "a" in table.neve("expire", *EXPIRE_ALL, expect=USAGE).reason
        assert "--reader" in table.neve("expire", *EXPIRE_ALL, "--reader", "b=soon", expect=USAGE).stderr


def test_flink_finds_its_checkpoint_behind_a_snapshot_of_its_own_that_has_none(table):
    """E8."""
    job = {"flink.job-id": "a1", "flink.operator-id": "sink"}
    table.append(simple_rows([5]), snapshot_properties=job | {"flink.max-committed-checkpoint-id": "7"})
    table.append(simple_rows([6]), snapshot_properties=job)
    snapshots = history(table)

    table.neve("expire", *EXPIRE_ALL)

    assert history(table) == snapshots[-2:]
