"""Rows that another writer deletes during a compaction stay deleted, and the compaction's work is kept."""

import random

import pytest

from bench.manifests import LIST_SCHEMA, read_records, write_records
from bench.row_delta import CatalogEntry
from support.deletes import append, delete_keys, delete_positions, delete_where, row_delta, upgrade_to_v3
from support.lake import MERGE_PAIRS, REGIONS, bulky_rows, simple_rows
from support.metadata import ADDED, DATA, local_path
from support.neve import CONFLICT, FAILED, OK
from support.readers import DELETE_READERS, assert_ids, read_duckdb
from support.shim import BEFORE_METADATA, BEFORE_SWAP, BEFORE_VALIDATION, Point

in_both_versions = pytest.mark.parametrize("version", [2, 3], ids=["position-deletes", "vectors"])
DUCKDB = [read_duckdb]
QUICK_RETRIES = {"commit.retry.min-wait-ms": 1}


def create(lake, version: int, **keywords):
    table = lake.create(properties=QUICK_RETRIES, **keywords)
    return upgrade_to_v3(table) if version == 3 else table


def three_files(lake, version: int = 2):
    """Ids 0 to 29, ten to a file."""
    table = create(lake, version)
    return table, [append(table, simple_rows(range(first, first + 10))) for first in (0, 10, 20)]


def delete_ids(table, *ids: int) -> None:
    delete_where(table, lambda row: row["id"] in ids)


def compacting(lake, shim, table, moment, *arguments):
    return shim.paused(lake.neve, moment, "compact", table.name, *MERGE_PAIRS, *arguments)


def assert_work_kept(result, carried_rows: int) -> None:
    details = result.operation["details"]
    assert (result.outcome, details["redone_groups"], details["commits"]) == ("success", 0, 1)
    assert details["carried_rows"] == carried_rows


def roll_back(table, snapshot_id: int) -> None:
    refs = {"main": {"type": "branch", "snapshot-id": snapshot_id}}
    CatalogEntry(table.lake.database, table.name).publish({"current-snapshot-id": snapshot_id, "refs": refs})


def drop_delete_files(table) -> None:
    """Commits a snapshot that has no delete files, which brings their rows back."""
    row_delta(table).commit()
    path = local_path(table.metadata.head["manifest-list"])
    kept = [listed for listed in read_records(path) if listed["content"] == DATA]
    path.unlink()
    write_records(path, LIST_SCHEMA, kept, {"format-version": table.metadata["format-version"]})


@in_both_versions
@pytest.mark.parametrize("moment", [BEFORE_VALIDATION, BEFORE_SWAP], ids=["before-validation", "before-swap"])
def test_rows_deleted_meanwhile_are_deleted_from_the_output(lake, shim, version, moment):
    """F1, F2, R2, R14, R16."""
    table, _ = three_files(lake, version)
    delete_ids(table, 0, 12)
    delete_keys(table, [{"id": 14}])

    with compacting(lake, shim, table, moment) as compaction:
        delete_ids(table, 9, 12, 14, 15, 29)
        delete_keys(table, [{"id": 21}, {"id": 22}])
        append(table, simple_rows([22]))
        assert_work_kept(compaction.finish(), carried_rows=3)

    assert_ids(table, set(range(30)) - {0, 9, 12, 14, 15, 21, 29}, DELETE_READERS)
    assert table.metadata.head["summary"]["operation"] == "replace"
    late_keys, carried = sorted(table.metadata.delete_files(), key=lambda entry: entry.sequence_number)
    assert (late_keys.file["record_count"], carried.file["record_count"]) == (2, 3)
    assert carried.file["file_format"] == ("PUFFIN" if version == 3 else "PARQUET")
    assert not table.unreferenced_files()


@in_both_versions
@pytest.mark.parametrize("seed", range(2))
def test_random_deletes_reach_the_right_rows_of_many_outputs(lake, shim, version, seed):
    """R2, R7: a writer wins five races in a row, and is sometimes rolled back."""
    chance = random.Random(seed)
    table = create(lake, version, partition_by=[("identity", "region")])
    with row_delta(table) as delta:
        for number in range(12):
            region = REGIONS[number % 2]
            delta.append(bulky_rows(range(300 * number, 300 * number + 300), region), [region], row_group_size=110)
    ids = set(range(3600))

    def delete_some(count: int) -> None:
        first = chance.randrange(3500)
        doomed = {*chance.sample(range(3600), count), *range(first, first + 60)}
        delete_where(table, lambda row: row["id"] in doomed)
        ids.difference_update(doomed)

    delete_some(300)
    states = []
    with compacting(lake, shim, table, BEFORE_SWAP, "--rewrite-all", "--target-size", "60KB") as compaction:
        planned = set(ids)
        for race in range(5):
            if race == 3:
                snapshot_id, kept = states[1 + seed]
                roll_back(table, snapshot_id)
                ids.update(kept)
            else:
                states.append((table.metadata["current-snapshot-id"], set(ids)))
                delete_some(chance.choice([1, 40]))
            assert compaction.advance()
        assert_work_kept(compaction.finish(), carried_rows=len(planned - ids))

    assert len(table.metadata.data_files()) >= 4
    assert_ids(table, ids, DUCKDB)
    assert not table.unreferenced_files()


@in_both_versions
def test_a_retry_reads_and_writes_only_the_new_deletes(lake, shim, version):
    """F4, R2."""
    table, _ = three_files(lake, version)
    attempts, new_deletes = [[]], []

    with compacting(lake, shim, table, Point("create,read", f"{table.folder}/*")) as compaction:
        while compaction.call:
            attempts[-1].append(compaction.call)
            if compaction.call.startswith("create") and ".metadata.json" in compaction.call and len(attempts) <= 4:
                delete_ids(table, 7 * len(attempts))
                new_deletes.append({str(e.path) for e in table.metadata.delete_files() if e.status == ADDED})
                attempts.append([])
            compaction.advance()
        assert_work_kept(compaction.finish(), carried_rows=4)

    seen = set()
    for calls, deletes in zip(attempts[1:], new_deletes, strict=True):
        in_data_folder = {tuple(call.split(" ", 1)) for call in calls if f"{table.folder}/data/" in call}
        assert {path for verb, path in in_data_folder if verb == "read"} == deletes - seen
        assert sum(verb == "create" for verb, _ in in_data_folder) == 1
        seen |= deletes
    assert_ids(table, set(range(30)) - {7, 14, 21, 28}, DUCKDB)
    assert not table.unreferenced_files()


@in_both_versions
def test_deletes_in_newer_files_are_no_conflict(lake, shim, version):
    """F3: in v2 the delete files have no path bounds, so only reading them tells."""
    table, _ = three_files(lake, version)

    with compacting(lake, shim, table, BEFORE_SWAP) as compaction:
        for first in (30, 32, 34):
            with row_delta(table) as delta:
                positions = [(delta.append(simple_rows([first, first + 1])), [0])]
                if version == 3:
                    delta.delete_with_vectors(positions)
                else:
                    delta.delete_positions(positions).file.update(lower_bounds=None, upper_bounds=None)
            assert compaction.advance()
        assert_work_kept(compaction.finish(), carried_rows=0)

    assert len(table.metadata.delete_files()) == 3
    assert_ids(table, [*range(30), 31, 33, 35], DELETE_READERS)


def test_a_late_delete_file_stays_for_the_other_files_that_it_names(lake, shim):
    """R12."""
    table, files = three_files(lake)

    with compacting(lake, shim, table, BEFORE_SWAP) as compaction:
        delete_positions(table, [(files[1], [3]), (append(table, simple_rows([30, 31])), [1])])
        assert_work_kept(compaction.finish(), carried_rows=1)

    assert_ids(table, set(range(31)) - {13}, DELETE_READERS)


def test_deletes_that_spark_merges_meanwhile_are_followed(lake, shim):
    """R2, R15: the merged files bear old sequence numbers, and come in a `replace`."""
    table, files = three_files(lake)
    delete_positions(table, [(files[0], [1]), (files[1], [1])])

    with compacting(lake, shim, table, BEFORE_SWAP) as compaction:
        delete_ids(table, 2, 25)
        assert compaction.advance()
        delete_ids(table, 3)
        table.sql("CALL system.rewrite_position_delete_files(table => '$table', options => map('rewrite-all', 'true'))")
        assert table.metadata.head["summary"]["operation"] == "replace"
        assert_work_kept(compaction.finish(), carried_rows=3)

    assert_ids(table, set(range(30)) - {1, 11, 2, 3, 25}, DELETE_READERS)


@in_both_versions
def test_equality_deletes_that_are_converted_meanwhile_are_followed(lake, shim, version):
    """R2, R17: one was applied by the compaction, and one came later."""
    table, _ = three_files(lake, version)
    delete_keys(table, [{"id": 4}])

    with compacting(lake, shim, table, BEFORE_SWAP) as compaction:
        delete_keys(table, [{"id": 17}])
        table.neve("rewrite-deletes", "--rewrite-all")
        assert table.metadata.head["summary"]["operation"] == "delete"
        assert_work_kept(compaction.finish(), carried_rows=1)

    assert_ids(table, set(range(30)) - {4, 17}, DUCKDB)


@in_both_versions
def test_a_conversion_gives_way_to_a_compaction_that_its_deletes_still_reach(lake, shim, version):
    """R17: the output is older than the equality delete, and the conversion knows nothing of it."""
    table, _ = three_files(lake, version)

    with compacting(lake, shim, table, BEFORE_SWAP) as compaction:
        delete_keys(table, [{"id": 17}])
        with shim.paused(lake.neve, BEFORE_SWAP, "rewrite-deletes", table.name, "--rewrite-all") as conversion:
            assert_work_kept(compaction.finish(), carried_rows=0)
            conversion.finish(expect={OK, CONFLICT})

    assert_ids(table, set(range(30)) - {17}, DUCKDB)
    assert not table.unreferenced_files()


@pytest.mark.parametrize("kind", ["position", "vector", "equality"])
def test_rows_whose_deletes_are_dropped_meanwhile_come_back(lake, shim, kind):
    """R2."""
    table, _ = three_files(lake, 3 if kind == "vector" else 2)
    if kind == "equality":
        delete_keys(table, [{"id": 5}])
    else:
        delete_ids(table, 5)

    with compacting(lake, shim, table, BEFORE_SWAP) as compaction:
        drop_delete_files(table)
        assert compaction.finish().operation["details"]["redone_groups"] == 1

    assert_ids(table, range(30), DUCKDB)


def test_only_the_group_that_lost_an_input_is_redone(lake, shim):
    """F2, R1."""
    table = lake.small_files(partitioned=True, properties=QUICK_RETRIES)

    with compacting(lake, shim, table, BEFORE_SWAP) as compaction:
        first_outputs = set(table.folder.glob("data/**/*.parquet")) - table.metadata.data_paths()
        delete_ids(table, 1, 11)
        assert compaction.advance()
        table.load().delete("id = 15")
        details = compaction.finish().operation["details"]

    assert (details["redone_groups"], details["carried_rows"]) == (1, 1)
    kept = {e.file["partition"]["region"] for e in table.metadata.data_files() if e.path in first_outputs}
    assert kept == {"east", "west"}
    assert_ids(table, set(range(180)) - {1, 11, 15}, DUCKDB)
    assert not table.unreferenced_files()


@pytest.mark.parametrize("kind", ["position", "old-spec-keys", "new-spec-keys"])
def test_rows_that_move_to_another_spec_are_redone_after_a_late_delete(lake, shim, kind):
    """R2, R25: a delete in the new spec does not reach the inputs, so it must not reach their rows either."""
    table = lake.create(partition_by=[("truncate[100]", "id")], properties=QUICK_RETRIES)
    for first in (0, 10):
        append(table, simple_rows(range(first, first + 5)) + simple_rows(range(first + 5, first + 10), "west"), [0])
    with table.load().update_spec() as update:
        update.add_identity("region")

    with compacting(lake, shim, table, BEFORE_SWAP, "--rewrite-all") as compaction:
        if kind == "position":
            delete_ids(table, 7)
        elif kind == "old-spec-keys":
            delete_keys(table, [{"id": 7}], partition=[0], spec_id=0)
        else:
            delete_keys(table, [{"id": 7}], partition=[0, "west"])
        assert compaction.finish().operation["details"]["redone_groups"] == 1

    assert_ids(table, set(range(20)) - (set() if kind == "new-spec-keys" else {7}), DELETE_READERS)


@in_both_versions
def test_a_corrupt_late_delete_file_stops_the_compaction(lake, shim, version):
    """R3."""
    table, _ = three_files(lake, version)

    with compacting(lake, shim, table, BEFORE_SWAP) as compaction:
        delete_ids(table, 3)
        (late,) = table.metadata.delete_files()
        late.path.write_bytes(bytes(late.file["file_size_in_bytes"]))
        location = table.metadata_location
        assert late.path.name in compaction.finish(expect=FAILED).output

    assert table.metadata_location == location
    assert not table.unreferenced_files()


@pytest.mark.parametrize("command", [("compact", *MERGE_PAIRS), ("rewrite-manifests",)], ids=lambda words: words[0])
def test_row_ids_that_are_assigned_meanwhile_are_kept(lake, shim, command):
    """F13, R23, M9: the first commit after an upgrade gives the old rows their ids."""
    table = upgrade_to_v3(lake.small_files(properties=QUICK_RETRIES))
    query = "SELECT id, _row_id, _last_updated_sequence_number FROM $table ORDER BY id"

    with shim.paused(lake.neve, BEFORE_SWAP, command[0], table.name, *command[1:]) as rewrite:
        append(table, simple_rows([60]))
        lineage = table.sql(query)
        rewrite.finish(expect={OK, CONFLICT})
    table.neve(*command)

    assert table.metadata.head["summary"]["operation"] == "replace"
    assert sorted(row["_row_id"] for row in lineage) == list(range(61))
    assert table.sql(query) == lineage


@pytest.mark.parametrize("moment", [Point("read", "*-m0.avro"), BEFORE_METADATA], ids=["planning", "before-swap"])
def test_only_the_dangling_delete_goes_beside_an_upsert(lake, shim, moment):
    """F12, R12, R13."""
    table = create(lake, 2)
    dangling = delete_keys(table, [{"id": 1}])
    append(table, simple_rows([1, 2]))

    with shim.paused(lake.neve, moment, "rewrite-deletes", table.name) as removal:
        with row_delta(table) as upsert:
            needed = upsert.delete_keys([{"id": 2}], ["id"])
            upsert.append(simple_rows([2]))
        assert removal.finish().outcome == "success"

    assert [entry.path for entry in table.metadata.delete_files()] == [needed.path] != [dangling.path]
    assert_ids(table, [1, 2], DELETE_READERS)
