"""Which files with deletes are compacted, what `maintain` chooses, and what both leave to a writer."""

from collections import Counter

import pytest

from support.audit import preserved
from support.deletes import (
    append,
    delete_keys,
    delete_positions,
    delete_where,
    delete_with_vectors,
    row_delta,
    upgrade_to_v3,
)
from support.lake import MERGE_PAIRS, REGIONS, bulky_rows, simple_rows
from support.metadata import EQUALITY_DELETES, POSITION_DELETES
from support.neve import CONFLICT, FAILED, USAGE, spark_options
from support.readers import DELETE_READERS, assert_ids, read_duckdb, untouched
from support.shim import BEFORE_SWAP, BEFORE_VALIDATION
from support.tamper import age_history

DUCKDB = (read_duckdb,)


def one_file_each(lake, version=2, rows=simple_rows, count=100, **keywords):
    """A table with one file in each region, ids from 0; and those files."""
    table = lake.create(partition_by=[("identity", "region")], **keywords)
    if version == 3:
        upgrade_to_v3(table)
    with row_delta(table) as delta:
        files = [
            delta.append(rows(range(count * n, count * n + count), region), [region])
            for n, region in enumerate(REGIONS)
        ]
    return table, files


def rows_by_region(table) -> dict[str, int]:
    return {entry.file["partition"]["region"]: entry.file["record_count"] for entry in table.metadata.data_files()}


def files_by_region(table) -> Counter[str]:
    return Counter(entry.file["partition"]["region"] for entry in table.metadata.data_files())


def assert_settled(table, *arguments: str) -> None:
    """F6."""
    with untouched(table):
        table.neve(*arguments)


@pytest.mark.parametrize("version", [2, 3], ids=["v2", "v3"])
def test_the_share_of_deleted_rows_selects_a_file(lake, version):
    """R14: west is deleted entirely, so its group commits without an output."""
    table, _ = one_file_each(lake, version)
    delete_where(table, lambda row: row["id"] % 100 < {"east": 29, "north": 30, "west": 100}[row["region"]])

    with preserved(table, readers=DELETE_READERS):
        details = table.neve("compact", "--verify").operation["details"]

    assert rows_by_region(table) == {"east": 100, "north": 70}
    assert (details["deleted_rows"], details["removed_delete_files"]) == (130, 2)
    assert_settled(table, "compact")
    table.neve("compact", "-o", "delete-ratio-threshold=0.25")
    assert rows_by_region(table) == {"east": 71, "north": 70}
    assert table.metadata.delete_files() == []


def test_a_table_whose_rows_are_all_deleted_is_left_with_no_files(lake):
    table = lake.small_files()
    delete_keys(table, [{"id": id_} for id_ in range(60)])

    assert table.neve("compact", "--verify").outcome == "success"

    assert table.metadata.live_entries() == []
    assert table.sql("SELECT count(*) FROM $table")[0] == (0,)


@pytest.mark.parametrize("ratio", ["0", "1.5", "nan"])
def test_the_ratio_must_be_a_share(lake, ratio):
    result = lake.create().neve("compact", "-o", f"delete-ratio-threshold={ratio}", expect=USAGE)
    assert "delete-ratio-threshold" in result.output


def test_the_number_of_delete_files_selects_a_file_once(lake):
    """F6: without bounds on the paths, the kept deletes seem to apply to the output, which has their number."""
    table, files = one_file_each(lake)
    with row_delta(table) as delta:
        for file, position in ((files[0], 1), (files[0], 2), (files[1], 1)):
            delta.delete_positions([(file, [position])]).file.update(lower_bounds=None, upper_bounds=None)
    options = spark_options({"delete-file-threshold": 2, "remove-dangling-deletes": "false"})

    with preserved(table, readers=DUCKDB):
        table.neve("compact", *options)

    assert rows_by_region(table) == {"east": 98, "north": 100, "west": 100}
    assert len(table.metadata.delete_files()) == 3
    assert_settled(table, "compact", *options)


@pytest.mark.parametrize(("setting", "left"), [(None, {"north"}), ("true", set()), ("false", {"east", "north"})])
def test_remove_dangling_deletes_says_which_go(lake, setting, left):
    """R12: north's delete dangles from the start, and east's once it has been applied."""
    table = lake.create(partition_by=[("identity", "region")])
    delete_keys(table, [{"id": 1}], ["id"], ["north"])
    append(table, simple_rows([1, 2]), ["east"])
    delete_keys(table, [{"id": 1}], ["id"], ["east"])

    with preserved(table, readers=DUCKDB):
        table.neve("compact", *spark_options({"remove-dangling-deletes": setting} if setting else {}))

    assert {entry.file["partition"]["region"] for entry in table.metadata.delete_files()} == left


def test_outputs_are_expected_net_of_deletes(lake):
    table = lake.create()
    with row_delta(table) as delta:
        files = [delta.append(bulky_rows(range(1000 * n, 1000 * n + 1000))) for n in range(4)]
    delete_positions(table, [(file, range(500)) for file in files])
    target = ("--target-size", str(files[0].file["file_size_in_bytes"]))

    assert table.neve("compact", *target, "--dry-run").operation["details"]["expected_output_files"] == 2
    assert table.neve("compact", *target).operation["details"]["output_files"] == 2


def test_a_shared_delete_does_not_weigh_more_once_some_of_its_files_are_compacted(lake):
    """F6."""
    table = lake.small_files(partitioned=True)
    append(table, simple_rows(range(180, 190), "south"), ["south"])
    table.load().update_spec().remove_field("region").commit()
    delete_keys(table, [{"id": id_} for id_ in range(0, 190, 10)])

    table.neve("compact", "--where", "region != 'south'")

    assert [entry.content for entry in table.metadata.delete_files()] == [EQUALITY_DELETES]
    assert_settled(table, "compact")


@pytest.mark.parametrize("partial", ["false", "true"])
def test_a_delete_file_that_contradicts_one_group_commits_no_other_that_it_covers(lake, partial):
    """R3."""
    table = lake.create()
    files = [append(table, simple_rows([2 * n, 2 * n + 1])) for n in range(4)]
    wrong = delete_positions(table, [(files[0], [1]), (files[3], [2])])
    options = {"max-file-group-input-files": 2, "partial-progress.enabled": partial, "partial-progress.max-commits": 1}

    with untouched(table):
        result = table.neve("compact", *MERGE_PAIRS, *spark_options(options), expect=FAILED)

    assert wrong.path.name in result.reason


@pytest.mark.parametrize("command", ["compact", "rewrite-deletes"])
def test_each_of_very_many_equality_deletes_is_applied(lake, command):
    """R4: so many are only outlined for planning. Ids below 300 are written again between the two batches."""
    table = lake.create()
    append(table, simple_rows(range(1000)))
    for ids in (range(520), range(100, 103)):
        with row_delta(table) as delta:
            for id_ in ids:
                delta.delete_keys([{"id": id_}], ["id"])
            delta.append(simple_rows(range(300) if len(ids) > 3 else [1000]))

    table.neve(command, "--verify")

    assert EQUALITY_DELETES not in {entry.content for entry in table.metadata.delete_files()}
    assert_ids(table, [*range(100), *range(103, 300), *range(520, 1001)], DUCKDB)


def test_only_the_overtaken_group_is_written_again(lake, shim):
    """F2, R1."""
    table = lake.small_files(partitioned=True)

    with shim.paused(lake.neve, BEFORE_SWAP, "compact", table.name) as compaction:
        written = table.unreferenced_files()
        table.load().delete("id = 15")
        details = compaction.finish().operation["details"]

    assert (details["redone_groups"], details["commits"]) == (1, 2)
    assert files_by_region(table) == {"east": 1, "north": 2, "west": 1}
    assert len(written & table.metadata.data_paths()) == 2
    assert_ids(table, set(range(180)) - {15})
    assert not table.unreferenced_files()


def test_a_group_that_is_overtaken_every_time_is_given_up(lake, shim):
    table = lake.small_files(commits=8)
    deleted = []

    with shim.paused(lake.neve, BEFORE_VALIDATION, "compact", table.name) as compaction:
        while compaction.call:
            deleted.append(10 * len(deleted))
            table.load().delete(f"id = {deleted[-1]}")
            compaction.advance()
        assert compaction.finish(expect=CONFLICT).outcome == "conflict"

    assert len(deleted) == 4
    assert_ids(table, set(range(80)) - set(deleted))
    assert not table.unreferenced_files()


def test_partial_progress_finishes_in_a_table_that_was_just_upgraded(lake):
    """R23: the first commit gives every row an id, which the later groups were planned without."""
    table = upgrade_to_v3(lake.small_files(partitioned=True))

    with preserved(table, readers=DUCKDB):
        assert table.neve("compact", "-o", "partial-progress.enabled=true").outcome == "success"

    assert files_by_region(table) == dict.fromkeys(REGIONS, 1)


@pytest.mark.parametrize("given_by", ["option", "property"])
def test_a_settling_time_leaves_fresh_partitions_to_their_writer(lake, given_by):
    properties = {"neve.settle-time-ms": 3_600_000} if given_by == "property" else {}
    option = ("-o", "settle-time=1h") if given_by == "option" else ()
    table = lake.small_files(partitioned=True, properties=properties)
    age_history(table, days=1)
    delete_keys(table, [{"id": 15}], ["id"], ["north"])

    assert "1 partition written in the last 1 hour" in table.neve("compact", *option).reason
    assert files_by_region(table) == {"east": 1, "north": 6, "west": 1}
    with untouched(table):
        assert "settling" in table.neve("compact", *option).reason
        assert "settling" in table.neve("rewrite-deletes", *option).output
    # Compaction's own commit has not made east fresh.
    assert table.neve("compact", *option, "--rewrite-all").operation["details"]["groups"] == 2
    assert table.neve("compact", "-o", "settle-time=0s").outcome == "success"


def choices(result) -> dict[str, str]:
    return {each["partition"]: each["choice"] for each in result.operations["compact"]["details"]["delete_choices"]}


def test_maintain_rewrites_data_or_deletes_as_costs_less_and_plan_says_which(lake):
    """Both have five delete files, and neither reaches the ratio. West has one, which is not worth any work."""
    table, files = one_file_each(lake, rows=bulky_rows, count=2000)
    for n in range(5):
        delete_positions(table, [(files[0], [n])])
        delete_positions(table, [(files[1], range(119 * n, 119 * n + 119))])
    delete_positions(table, [(files[2], [0])])

    with untouched(table):
        plan = table.neve("plan")
    with preserved(table, readers=DUCKDB):
        result = table.neve("maintain")

    assert choices(plan) == choices(result) == {"region=east": "rewrite-deletes", "region=north": "compact"}
    assert "For region=east, rewriting the deletes costs less" in plan.output
    assert plan.operations["rewrite-deletes"]["reason"] == "would rewrite 5 position delete files"
    assert rows_by_region(table) == {"east": 2000, "north": 1405, "west": 2000}
    assert sorted(entry.file["record_count"] for entry in table.metadata.delete_files()) == [1, 5]
    assert_settled(table, "maintain")


def test_plan_says_when_deletes_go_with_files_that_are_compacted_anyway(lake):
    table = lake.small_files()
    delete_keys(table, [{"id": 1}])

    plan = table.neve("plan", "-o", "convert-equality-deletes=true")

    assert choices(plan) == {"": "compact"}
    assert plan.operations["rewrite-deletes"]["outcome"] == "skipped"


@pytest.mark.parametrize("given_by", ["option", "property"])
def test_maintain_converts_equality_deletes_only_where_that_is_enabled(lake, given_by):
    """R17."""
    table, _ = one_file_each(lake, rows=bulky_rows, count=2000)
    delete_keys(table, [{"id": 1}], ["id"], ["east"])

    with untouched(table):
        result = table.neve("maintain")
    assert choices(result) == {"region=east": "keep"}
    assert "convert-equality-deletes" in result.output

    if given_by == "property":
        table.set_properties({"neve.convert-equality-deletes": "true"})
    with preserved(table, readers=DUCKDB):
        result = table.neve("maintain", *(("-o", "convert-equality-deletes=true") if given_by == "option" else ()))
    assert choices(result) == {"region=east": "rewrite-deletes"}
    assert [entry.content for entry in table.metadata.delete_files()] == [POSITION_DELETES]


def test_maintain_applies_equality_deletes_that_it_may_not_convert_once_they_weigh_enough(lake):
    table, _ = one_file_each(lake)
    for id_ in range(3):
        delete_keys(table, [{"id": id_}], ["id"], ["east"])
    before = table.metadata

    with preserved(table, readers=DUCKDB):
        assert choices(table.neve("maintain")) == {"region=east": "compact"}

    assert table.metadata.delete_files() == []
    added = [snapshot for id_, snapshot in table.metadata.snapshots.items() if id_ not in before.snapshots]
    assert {snapshot["summary"]["operation"] for snapshot in added} == {"replace"}


def test_sizes_given_to_maintain_are_for_data_files(lake):
    table, files = one_file_each(lake, 3)
    delete_with_vectors(table, [(files[0], [1])])

    result = table.neve("maintain", "-o", "min-file-size-bytes=400MB")

    assert result.operations["rewrite-deletes"]["outcome"] == "skipped"
