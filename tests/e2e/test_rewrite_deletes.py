"""`rewrite-deletes` changes which files say that a row is deleted, and never which rows are."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow.parquet as pq
import pytest

from support.audit import preserved
from support.deletes import (
    append,
    delete_keys,
    delete_positions,
    delete_with_vectors,
    row_delta,
    upgrade_to_v3,
)
from support.lake import REGIONS, simple_rows
from support.metadata import EQUALITY_DELETES, POSITION_DELETES
from support.neve import CONFLICT, FAILED, USAGE, spark_options
from support.readers import DELETE_READERS, assert_ids, read_duckdb, read_spark, untouched
from support.shim import BEFORE_SWAP

DUCKDB = (read_duckdb,)
BY_REGION = [("identity", "region")]
in_both_versions = pytest.mark.parametrize("version", [2, 3], ids=["v2", "v3"])


def filled(lake, regions=REGIONS[:1], version=2, **keywords):
    """A table with two files of 100 rows in each region, ids from 0; and those files."""
    table = lake.create(partition_by=BY_REGION, **keywords)
    if version == 3:
        upgrade_to_v3(table)
    with row_delta(table) as delta:
        files = [
            delta.append(simple_rows(range(100 * n, 100 * n + 100), regions[n // 2]), [regions[n // 2]])
            for n in range(2 * len(regions))
        ]
    return table, files


def kinds(table) -> Counter[str]:
    def kind(entry) -> str:
        if entry.content == EQUALITY_DELETES:
            return "equality"
        return "vector" if entry.file["file_format"].upper() == "PUFFIN" else "position"

    return Counter(map(kind, table.metadata.delete_files()))


def positions(version: int) -> str:
    return "vector" if version == 3 else "position"


@contextmanager
def only_deletes_change(table, readers=DUCKDB) -> Iterator[None]:
    data = table.metadata.data_paths()
    with preserved(table, readers=readers):
        yield
    assert table.metadata.data_paths() == data
    assert not table.unreferenced_files()


def assert_settled(table, *arguments: str) -> None:
    """F6."""
    with untouched(table):
        assert table.neve("rewrite-deletes", *arguments).outcome == "skipped"


def test_position_deletes_are_merged_in_order_under_the_highest_sequence_number(lake):
    """R15."""
    table, files = filled(lake)
    for n in range(6):
        delete_positions(table, [(files[n % 2], [50 - n, 7])])
    highest = table.metadata.head["sequence-number"]
    append(table, simple_rows([200]), ["east"])

    with untouched(table):
        assert table.neve("rewrite-deletes", "--dry-run").reason == "would rewrite 6 position delete files"
    with only_deletes_change(table, DELETE_READERS):
        assert table.neve("rewrite-deletes", "--verify").outcome == "success"

    (merged,) = table.metadata.delete_files()
    rows = [tuple(row.values()) for row in pq.ParquetFile(merged.path).read().to_pylist()]
    assert rows == sorted(set(rows))
    assert (len(rows), merged.sequence_number) == (8, highest)
    assert table.metadata.head["summary"]["operation"] == "replace"
    assert_settled(table)


def test_a_few_position_deletes_are_merged_only_on_demand(lake):
    table, files = filled(lake)
    for n in range(4):
        delete_positions(table, [(files[0], [n])])
    assert_settled(table)

    with only_deletes_change(table):
        table.neve("rewrite-deletes", "-o", "min-input-files=2")
    assert_settled(table, "-o", "min-input-files=1")
    with only_deletes_change(table):
        assert table.neve("rewrite-deletes", "--rewrite-all").outcome == "success"
    assert kinds(table) == {"position": 1}


def test_file_granularity_gives_each_data_file_its_own(lake):
    table, files = filled(lake, properties={"write.delete.granularity": "file"})
    for n in range(5):
        delete_positions(table, [(files[0], [n]), (files[1], [n + 10])])

    with only_deletes_change(table):
        table.neve("rewrite-deletes", "--verify")

    named = [set(pq.ParquetFile(entry.path).read()["file_path"].to_pylist()) for entry in table.metadata.delete_files()]
    assert sorted(map(list, named)) == sorted([file.file["file_path"]] for file in files)
    assert_settled(table, "-o", "min-input-files=2")


def test_a_target_that_no_file_can_meet_is_not_tried_again(lake):
    """F6."""
    table, files = filled(lake)
    delete_positions(table, [(file, range(0, 100, 3)) for file in files])
    tiny = spark_options({"target-file-size-bytes": 10})

    with only_deletes_change(table):
        assert table.neve("rewrite-deletes", *tiny).outcome == "success"

    assert_settled(table, *tiny)


def test_rows_that_name_compacted_files_are_dropped(lake):
    """R15."""
    table, files = filled(lake)
    delete_positions(table, [(files[0], [1, 2]), (files[1], [3])])
    table.neve("compact", "--rewrite-all", "--where", "id < 100")

    with only_deletes_change(table):
        table.neve("rewrite-deletes")

    assert [entry.file["record_count"] for entry in table.metadata.delete_files()] == [1]
    assert_settled(table)


def test_after_an_upgrade_position_deletes_become_vectors(lake):
    """R11, R16: the second file has a vector already, which hides the older deletes."""
    table, files = filled(lake)
    delete_positions(table, [(files[0], [1]), (files[1], [2])])
    delete_positions(table, [(files[0], [3])])
    (vector,) = delete_with_vectors(upgrade_to_v3(table), [(files[1], [4])])

    with only_deletes_change(table, DELETE_READERS):
        table.neve("rewrite-deletes", "--verify")

    assert kinds(table) == {"vector": 2}
    assert vector.path in {entry.path for entry in table.metadata.delete_files()}
    assert_ids(table, set(range(200)) - {1, 3, 102, 104}, DUCKDB)
    assert_settled(table)


@in_both_versions
def test_equality_deletes_become_positions_in_a_delete_commit(lake, version):
    """R4, R16, R17: id 5 is written again with its delete, and id 250 is in another partition than its delete."""
    table, files = filled(lake, REGIONS[:2], version)
    (delete_with_vectors if version == 3 else delete_positions)(table, [(files[0], [3, 4])])
    with row_delta(table) as delta:
        delta.append([{"id": 5, "region": "east", "note": "again"}], ["east"])
        delta.delete_keys([{"id": id_} for id_ in (4, 5, 150, 250)], ["id"], ["east"])
    delete_keys(table, [{"note": None}], ["note"], ["north"])

    # Under an equality delete on a column, DuckDB drops the rows in which it is null.
    with only_deletes_change(table, [read_spark]):
        result = table.neve("rewrite-deletes", "--verify")

    gone = {3, 4, 150, *(id_ for id_ in range(200, 400) if id_ % 7 == 0)}
    assert_ids(table, set(range(400)) - gone, DUCKDB)
    head, deletes = table.metadata.head, table.metadata.delete_files()
    assert set(kinds(table)) == {positions(version)}
    assert sum(entry.file["record_count"] for entry in deletes) == len(gone) + 1
    assert head["summary"]["operation"] == "delete"
    assert {entry.sequence_number for entry in deletes} == {head["sequence-number"]}
    assert result.operation["details"]["converted_equality_delete_files"] == 2
    assert_settled(table)


def test_an_equality_delete_that_matches_nothing_just_goes(lake):
    """R10: bounds rule out the first, and only reading the second."""
    table, _ = filled(lake)
    delete_keys(table, [{"id": 1000}], ["id"], ["east"])
    delete_keys(table, [{"id": -1}, {"id": 1000}], ["id"], ["east"])

    with only_deletes_change(table):
        table.neve("rewrite-deletes")

    assert kinds(table) == {}


def test_a_global_delete_is_converted_everywhere_or_not_at_all(lake):
    """R6, R13."""
    table, _ = filled(lake, REGIONS)
    delete_keys(table, [{"id": 1}], ["id"], ["east"])
    table.load().update_spec().remove_field("region").commit()
    delete_keys(table, [{"id": 2}, {"id": 202}, {"id": 402}])

    with only_deletes_change(table):
        narrow = table.neve("rewrite-deletes", "--where", "region = 'east'")
    assert kinds(table) == {"equality": 1, "position": 1}
    assert any("global" in note for note in narrow.operation["notes"])
    assert_settled(table, "--where", "region = 'east'")

    with only_deletes_change(table, DELETE_READERS):
        table.neve("rewrite-deletes", "--verify")
    homes = [(entry.spec_id, entry.file["partition"]["region"]) for entry in table.metadata.delete_files()]
    assert sorted(homes) == [(0, region) for region in REGIONS]
    assert_ids(table, set(range(600)) - {1, 2, 202, 402}, DUCKDB)


def test_the_table_can_forbid_conversion_and_an_option_overrules_it(lake):
    table, _ = filled(lake, properties={"neve.convert-equality-deletes": "false"})
    delete_keys(table, [{"id": 1}], ["id"], ["east"])

    assert_settled(table)
    table.neve("rewrite-deletes", "-o", "convert-equality-deletes=true")

    assert kinds(table) == {"position": 1}


def test_only_the_dangling_delete_goes_when_an_upsert_lands_meanwhile(lake, shim):
    """F12, R12."""
    table = lake.create()
    with row_delta(table) as delta:
        delta.append(simple_rows([1, 2]))
        delta.delete_keys([{"id": 1}], ["id"])

    with shim.paused(lake.neve, BEFORE_SWAP, "rewrite-deletes", table.name) as rewrite:
        with row_delta(table) as delta:
            delta.append(simple_rows([2]))
            needed = delta.delete_keys([{"id": 2}], ["id"])
        assert rewrite.finish().reason == "dropped 1 dangling delete file"

    assert [entry.path for entry in table.metadata.delete_files()] == [needed.path]
    assert table.metadata.head["summary"]["operation"] == "replace"
    assert_ids(table, [1, 2], DUCKDB)


@in_both_versions
def test_conversion_commits_beside_a_writer_that_upserts_and_deletes(lake, shim, version):
    """R16: in v3 the late vector overtakes one partition, which alone is done again."""
    table, files = filled(lake, REGIONS[:2], version)
    delete_keys(table, [{"id": 1}], ["id"], ["east"])
    delete_keys(table, [{"id": 201}], ["id"], ["north"])

    with shim.paused(lake.neve, BEFORE_SWAP, "rewrite-deletes", table.name) as rewrite:
        (delete_with_vectors if version == 3 else delete_positions)(table, [(files[0], [2])])
        with row_delta(table) as delta:
            delta.append(simple_rows([203], "north"), ["north"])
            late = delta.delete_keys([{"id": 203}], ["id"], ["north"])
        details = rewrite.finish().operation["details"]

    assert details.get("redone_groups", 0) == (version == 3)
    assert [entry.path for entry in table.metadata.delete_files() if entry.content != POSITION_DELETES] == [late.path]
    assert_ids(table, set(range(400)) - {1, 2, 201}, DELETE_READERS)
    assert not table.unreferenced_files()


def test_conversion_gives_way_to_a_compaction_of_its_files(lake, shim):
    """R17."""
    table, _ = filled(lake)
    delete_keys(table, [{"id": 1}], ["id"], ["east"])

    with shim.paused(lake.neve, BEFORE_SWAP, "rewrite-deletes", table.name) as rewrite:
        table.neve("compact", "--rewrite-all")
        assert rewrite.finish(expect=CONFLICT).outcome == "conflict"

    assert kinds(table) == {}
    assert_ids(table, set(range(200)) - {1}, DUCKDB)
    assert not table.unreferenced_files()


def test_deleted_rows_beyond_memory_are_converted_in_pieces(lake):
    """Each file claims a set of 100 KB, and the budget has room for 40 of them."""
    table = lake.create()
    rows = table.as_arrow([{"id": 1}] * 799_999 + [{"id": 2}]).combine_chunks()
    with row_delta(table) as delta:
        for _ in range(50):
            delta.append(rows)
    delete_keys(table, [{"id": 2}])

    table.neve("rewrite-deletes", "--memory", "32MB", "--verify")

    written = [pq.ParquetFile(entry.path).read() for entry in table.metadata.delete_files()]
    assert len(written) == 2
    assert sorted(tuple(row.values()) for file in written for row in file.to_pylist()) == sorted(
        (entry.file["file_path"], 799_999) for entry in table.metadata.data_files()
    )


def test_partial_progress_order_and_limits_follow_sparks_options(lake):
    table, files = filled(lake, REGIONS)
    for region, count in enumerate((5, 7, 6)):
        for n in range(count):
            delete_positions(table, [(files[2 * region], [n])])
    options = {"partial-progress.enabled": "true", "rewrite-job-order": "files-desc", "max-files-to-rewrite": 13}

    with only_deletes_change(table):
        assert table.neve("rewrite-deletes", *spark_options(options)).operation["details"]["commits"] == 2

    regions = Counter(entry.file["partition"]["region"] for entry in table.metadata.delete_files())
    assert regions == {"east": 5, "north": 1, "west": 1}


def test_a_corrupt_delete_file_is_named_and_nothing_changes(lake):
    """R3."""
    table, _ = filled(lake, REGIONS[:2])
    delete_keys(table, [{"id": 1}], ["id"], ["east"])
    broken = delete_keys(table, [{"id": 201}], ["id"], ["north"])
    broken.path.write_bytes(bytes(broken.path.stat().st_size))

    with untouched(table):
        assert broken.path.name in table.neve("rewrite-deletes", expect=FAILED).reason


def test_deletes_in_another_format_are_left_alone_with_the_reason(lake):
    table, _ = filled(lake)
    with row_delta(table) as delta:
        delta.delete_keys([{"id": 1}, {"id": 101}], ["id"], ["east"]).file["file_format"] = "ORC"

    with untouched(table):
        assert "not Parquet" in table.neve("rewrite-deletes", expect=FAILED).reason
        assert "neither Parquet nor Puffin" in table.neve("compact", "--rewrite-all", expect=FAILED).reason


def test_an_unknown_granularity_is_refused(lake):
    table, files = filled(lake, properties={"write.delete.granularity": "row"})
    delete_positions(table, [(files[0], [1])])

    with untouched(table):
        assert "write.delete.granularity" in table.neve("rewrite-deletes", expect={FAILED, USAGE}).output
