"""A rollback puts back what a rewrite replaced and changes no row, or refuses and says why."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.types import StringType

from support.deletes import append, delete_keys, delete_positions, delete_where, upgrade_to_v3
from support.lake import EXPIRE_ALL, MERGE_PAIRS, REGIONS, simple_rows
from support.metadata import DELETED
from support.neve import CONFLICT, FAILED
from support.readers import DELETE_READERS, Rows, assert_ids, read_duckdb, untouched
from support.shim import BEFORE_SWAP, BEFORE_VALIDATION
from support.statistics import java_table
from support.tamper import DAMAGE

DUCKDB = (read_duckdb,)


def files(table) -> set[tuple]:
    """The live data and delete files, with what decides how they are read."""
    return {
        (entry.path, entry.file.get("content_offset"), entry.spec_id, entry.sequence_number)
        for entry in table.metadata.live_entries()
    }


def head(table) -> int:
    return table.metadata["current-snapshot-id"]


def compact(table, *arguments) -> int:
    assert table.neve("compact", "--rewrite-all", *arguments).outcome == "success"
    return head(table)


def roll_back(table, *arguments, readers=DUCKDB) -> dict:
    """Asserts that the rows stay, and that the history only grows by a `replace`."""
    rows, parent = Rows(table, readers=readers), head(table)
    result = table.neve("rollback", *arguments).operation
    assert result["outcome"] == "success"
    rows.assert_unchanged()
    snapshot = table.metadata.head
    assert (snapshot["parent-snapshot-id"], snapshot["summary"]["operation"]) == (parent, "replace")
    return result


def refusal(table, *arguments) -> str:
    with untouched(table):
        result = table.neve("rollback", *arguments, expect=FAILED)
    assert result.outcome == "skipped"
    return result.reason


@contextmanager
def restoring(table) -> Iterator[None]:
    """Asserts that the block ends with the files that it began with."""
    before = files(table)
    yield
    assert files(table) == before


@pytest.mark.parametrize("version", [1, 2])
def test_a_compaction_is_undone_and_later_commits_stay(lake, version):
    """M4, C14."""
    table = lake.small_files(commits=3, partitioned=True, properties={"format-version": version})
    inputs = files(table)
    rewrite = compact(table)
    outputs = files(table)
    table.append(simple_rows([100]))
    appended = files(table) - outputs

    with untouched(table):
        planned = table.neve("rollback", "--dry-run")
    result = roll_back(table)

    assert files(table) == inputs | appended
    assert planned.outcome == "planned"
    assert planned.reason.replace("would undo", "undid") == result["reason"]
    assert result["reason"].endswith("9 data files in place of 3 data files")
    assert result["details"]["rolled_back_snapshot_id"] == rewrite
    metadata = table.metadata
    entries = [entry for manifest in metadata.manifests() for entry in manifest.entries]
    assert {entry.path for entry in entries if entry.status == DELETED} == {path for path, *_ in outputs}
    assert (metadata.head["summary"]["total-data-files"], metadata.head["summary"]["total-records"]) == ("10", "91")
    assert_ids(table, [*range(90), 100])


def test_rollbacks_go_back_one_rewrite_at_a_time_and_can_be_undone(lake):
    table = lake.small_files(commits=3)
    original = files(table)
    first = compact(table)
    with restoring(table):
        compact(table)
        assert "roll it back first" in table.neve("rollback", "--snapshot", first, expect=FAILED).operation["hint"]
        assert str(first) in roll_back(table)["notes"][-1]

    with restoring(table):
        roll_back(table)
        assert files(table) == original
        assert table.neve("rollback").outcome == "skipped"
        assert "undone it already" in refusal(table, "--snapshot", first)
        roll_back(table, "--snapshot", head(table))

    assert roll_back(table)["details"]["rolled_back_snapshot_id"] == first
    assert files(table) == original


def test_a_manifest_rewrite_is_undone_beside_a_later_append(lake):
    table = lake.small_files(commits=3)
    original = {manifest.path for manifest in table.metadata.manifests()}
    table.neve("rewrite-manifests")
    table.append(simple_rows([100]))

    with restoring(table):
        roll_back(table)

    assert len({manifest.path for manifest in table.metadata.manifests()} - original) == 1
    table.neve("expire", *EXPIRE_ALL)
    assert all(path.exists() for path in original)
    assert_ids(table, [*range(30), 100])


def test_sparks_rewrites_are_undone_too(lake):
    """Its outputs here take a new sequence number, and it leaves the applied equality delete in the table."""
    table = lake.small_files(commits=3)
    delete_keys(table, [{"id": 2}])
    options = "map('rewrite-all', 'true', 'use-starting-sequence-number', 'false')"

    for call in ("rewrite_manifests('$table')", f"rewrite_data_files(table => '$table', options => {options})"):
        with restoring(table):
            table.sql(f"CALL system.{call}")
            roll_back(table, "--verify")


def test_a_manifest_rewrite_whose_manifest_has_changed_since_stays(lake):
    table = lake.small_files(commits=3)
    table.neve("rewrite-manifests")
    table.load().delete("id < 10")

    assert "rewritten its manifest" in refusal(table)


def test_the_deletes_that_a_compaction_applied_come_back_with_its_inputs(lake):
    """R4, R12."""
    table = lake.small_files(commits=3)
    delete_where(table, lambda row: row["id"] in (1, 11))
    delete_keys(table, [{"id": 2}, {"id": 22}])
    table.append(simple_rows([2]))

    with restoring(table):
        compact(table)
        assert table.metadata.delete_files() == []
        roll_back(table, "--verify", readers=DELETE_READERS)


def test_deletes_that_a_later_commit_dropped_come_back_in_any_order_of_rollbacks(lake):
    """R13: the global delete outlives the first two compactions."""
    table = lake.create()
    with table.load().update_spec() as spec:
        spec.add_identity("region")
    for n, region in enumerate(REGIONS):
        append(table, simple_rows(range(10 * n, 10 * n + 10), region), [region])
    delete_keys(table, [{"id": 1}, {"id": 11}, {"id": 21}], spec_id=0)

    before = files(table)

    rewrites = [compact(table, "--where", f"region = '{region}'") for region in REGIONS]
    assert table.metadata.delete_files() == []
    roll_back(table, "--snapshot", rewrites[0])
    undo_first = head(table)
    assert {f"neve-rollback-{rewrites[n]}" for n in (0, 2)} <= set(table.metadata["refs"])
    roll_back(table, "--snapshot", rewrites[2])
    # Undoing the first rollback would take the delete away from files that the second one restored.
    assert "may be needed by" in refusal(table, "--snapshot", undo_first)
    roll_back(table)

    # Each rollback has also deleted its input's row by position.
    assert files(table) > before
    assert len(files(table) - before) == len(REGIONS)


def test_every_snapshot_that_removed_a_restored_delete_file_is_tagged(lake):
    """E5: the delete file leaves with the second compaction, comes back, and leaves again."""
    table = lake.small_files(commits=2)
    delete_positions(table, [(entry, [1]) for entry in table.metadata.data_files()])
    first = compact(table, "--where", "id < 10")
    second = compact(table, "--where", "id >= 10")
    roll_back(table, "--snapshot", first)
    third = compact(table, "--where", "id < 10")
    assert table.metadata.delete_files() == []

    roll_back(table, "--snapshot", second)

    assert f"neve-rollback-{third}" in table.metadata["refs"]


def test_each_commit_of_a_compaction_in_parts_is_undone_by_itself(lake):
    table = lake.small_files(commits=2, partitioned=True)

    with restoring(table):
        compact(table, "-o", "partial-progress.enabled=true")
        parts = [snapshot for snapshot in table.metadata.ancestors() if snapshot["summary"]["operation"] == "replace"]
        assert len(parts) > 1
        for _ in parts:
            roll_back(table)


def test_a_later_equality_delete_reaches_the_restored_files(lake):
    """R4."""
    table = lake.small_files(commits=2)
    compact(table)
    delete_keys(table, [{"id": 3}, {"id": 13}])
    table.append(simple_rows([3]))

    roll_back(table, readers=DELETE_READERS)

    assert_ids(table, set(range(20)) - {13}, DUCKDB)


def test_a_later_equality_delete_that_would_miss_rows_of_another_spec_is_an_obstacle(lake):
    """R25."""
    table = lake.small_files(commits=2)
    with table.load().update_spec() as spec:
        spec.add_identity("region")
    compact(table, "-o", "output-spec-id=1")
    assert {entry.spec_id for entry in table.metadata.data_files()} == {1}
    delete_keys(table, [{"id": 3}], partition=["east"])

    assert "between specs" in refusal(table)


@pytest.mark.parametrize("version", [2, 3])
def test_a_later_position_delete_on_an_output_is_an_obstacle(lake, version):
    """R2."""
    table = lake.small_files(commits=2)
    if version == 3:
        append(upgrade_to_v3(table), simple_rows([100]))
    compact(table)
    delete_where(table, lambda row: row["id"] == 3)

    assert "deleted by position" in refusal(table)


def test_a_later_position_delete_without_bounds_on_another_file_is_no_obstacle(lake):
    """F3."""
    table = lake.small_files(commits=2)
    compact(table)
    delete_positions(table, [(append(table, simple_rows([100, 101])), [0])], write_statistics=False)

    roll_back(table)

    assert len(table.metadata.data_files()) == 3


@pytest.mark.parametrize("version", [2, 3])
def test_deletes_that_the_compaction_carried_over_return_to_its_inputs(lake, shim, version):
    """R2, R14."""
    table = lake.small_files(commits=2)
    if version == 3:
        append(upgrade_to_v3(table), simple_rows([100]))
    with shim.paused(lake.neve, BEFORE_VALIDATION, "compact", table.name, *MERGE_PAIRS) as compaction:
        delete_where(table, lambda row: row["id"] in (3, 13))
        before = files(table)
        compaction.finish()
    assert len(table.metadata.data_files()) == len(table.metadata.delete_files()) == 1

    roll_back(table, "--verify")

    assert files(table) == before


def test_a_merge_of_position_deletes_is_undone(lake):
    table = lake.small_files(commits=1)
    for id_ in range(6):
        delete_where(table, lambda row, id_=id_: row["id"] == id_)

    with restoring(table):
        table.neve("rewrite-deletes", "--rewrite-all")
        assert len(table.metadata.delete_files()) == 1
        roll_back(table, "--verify")


def test_rows_keep_their_ids_and_vectors_come_back(lake):
    """R23, M8, M9."""
    table = upgrade_to_v3(lake.small_files(commits=2))
    append(table, simple_rows([100, 101]))
    delete_where(table, lambda row: row["id"] in (3, 13, 100))
    query = "SELECT id, _row_id, _last_updated_sequence_number FROM $table ORDER BY id"
    before = table.sql(query)

    for rewrite in (["compact", "--rewrite-all"], ["rewrite-manifests"]):
        with restoring(table):
            assert table.neve(*rewrite).outcome == "success"
            roll_back(table)
        assert table.sql(query) == before


@pytest.mark.parametrize("rewrite", ["compact", "rewrite-manifests"])
def test_rows_that_got_their_ids_after_the_rewrite_cannot_go_back(lake, rewrite):
    """F13."""
    table = lake.small_files()
    table.neve(rewrite)
    append(upgrade_to_v3(table), simple_rows([100]))

    assert "given ids" in refusal(table)


def test_position_delete_files_cannot_return_to_a_v3_table(lake):
    """R16."""
    table = lake.small_files(commits=2)
    delete_where(table, lambda row: row["id"] == 3)
    append(upgrade_to_v3(table), simple_rows([100]))
    compact(table)

    assert "cannot be added to a v3 table" in refusal(table)


def test_an_imported_input_whose_column_name_has_been_reused_stays_out(lake):
    """R19, F7: the name mapping would now read the old notes as the new column."""
    table = lake.create()
    path = table.folder / "imported.parquet"
    pq.write_table(pa.Table.from_pylist(simple_rows(range(5))), path)
    table.load().add_files([str(path)])
    compact(table)
    table.load().update_schema().delete_column("note").commit()
    table.load().update_schema().add_column("note", StringType()).commit()

    assert "other rows" in refusal(table)


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", ["data_files", "delete_files"])
def test_a_replaced_file_that_is_gone_or_changed_is_named(lake, kind, damage):
    table = lake.small_files(commits=2)
    delete_where(table, lambda row: row["id"] == 3)
    path = getattr(table.metadata, kind)()[0].path
    compact(table)
    DAMAGE[damage](path)

    assert path.name in refusal(table)


def test_only_a_rewrite_whose_inputs_have_not_expired_can_be_undone(lake):
    table = lake.small_files(commits=2)
    assert table.neve("rollback").outcome == "skipped"
    assert "append" in refusal(table, "--snapshot", head(table))
    assert "no snapshot 42" in table.neve("rollback", "--snapshot", 42, expect=FAILED).reason

    compact(table)
    table.neve("expire", *EXPIRE_ALL)

    assert "has expired" in refusal(table)


def test_a_branch_is_rolled_back_without_main(lake):
    table = lake.small_files(commits=2)
    main = head(table)
    table.load().manage_snapshots().create_branch(main, "audit").commit()
    compact(table, "--branch", "audit")

    assert table.neve("rollback", "--branch", "audit").outcome == "success"

    metadata = table.metadata
    restored = metadata.live_entries(metadata.snapshots[metadata["refs"]["audit"]["snapshot-id"]])
    assert (head(table), {entry.path for entry in restored}) == (main, metadata.data_paths())


RIVALS = {
    "append": (lambda table: table.append(simple_rows([100])), {100}, True),
    "equality delete": (lambda table: delete_keys(table, [{"id": 3}]), {3}, True),
    "position delete": (lambda table: delete_where(table, lambda row: row["id"] == 3), {3}, False),
    "overwrite": (lambda table: table.load().delete("id = 3"), {3}, False),
}


@pytest.mark.parametrize("rival", RIVALS)
def test_a_commit_during_the_rollback_is_kept(lake, shim, rival):
    """C4, R1, R2."""
    commit, changed, compatible = RIVALS[rival]
    table = lake.small_files(commits=2)
    compact(table)

    with shim.paused(lake.neve, BEFORE_SWAP, "rollback", table.name) as rollback:
        commit(table)
        rollback.finish(expect=0 if compatible else CONFLICT)

    assert_ids(table, set(range(20)) ^ changed, DUCKDB)
    assert not table.unreferenced_files()


@pytest.mark.parametrize("shares_state", [True, False])
def test_an_expiry_during_the_rollback_never_leaves_it_without_its_files(lake, shim, tmp_path, shares_state):
    """E4, E11."""
    table = lake.small_files(commits=2)
    compact(table)

    with shim.paused(lake.neve, BEFORE_SWAP, "rollback", table.name) as rollback:
        table.neve("expire", *EXPIRE_ALL, *([] if shares_state else ["--state", tmp_path / "other.db"]))
        rollback.finish(expect=0 if shares_state else CONFLICT)

    assert len(table.metadata.data_files()) == (2 if shares_state else 1)
    assert_ids(table, range(20))


def test_a_merge_of_deletes_planned_before_a_rollback_does_not_lose_the_restored_rows_deletes(lake, shim):
    """R15: the merge leaves out the positions in files that were not live when it planned."""
    table = lake.small_files(commits=2)
    first, second = table.metadata.data_files()
    delete_positions(table, [(first, [0]), (second, [0])])
    delete_positions(table, [(first, [1]), (second, [1])])
    compact(table, "--where", "id < 10")
    rows = Rows(table, readers=DUCKDB)

    with shim.paused(lake.neve, BEFORE_SWAP, "rewrite-deletes", table.name, "--rewrite-all") as merge:
        roll_back(table)
        merge.finish(expect={0, CONFLICT})

    rows.assert_unchanged()


def plan_to_drop_deletes(table):
    """What Spark's removal of dangling deletes commits, for every delete file of the head. Call `commit()` on it."""
    loaded, iceberg = java_table(table), table.lake.spark._jvm.org.apache.iceberg
    loaded.refresh()
    snapshot = loaded.currentSnapshot()
    rewrite = loaded.newRewrite().validateFromSnapshot(snapshot.snapshotId())
    for manifest in snapshot.deleteManifests(loaded.io()):
        entries = iceberg.ManifestFiles.readDeleteManifest(manifest, loaded.io(), loaded.specs()).iterator()
        while entries.hasNext():
            rewrite.deleteFile(entries.next())
    return rewrite


@pytest.mark.parametrize(("version", "by_position"), [(2, True), (2, False), (3, True), (3, False)])
def test_java_dropping_deletes_that_dangled_before_a_rollback_brings_no_row_back(lake, version, by_position):
    """R12, R15, R16: Java does not check for data files that came after it planned."""
    table = lake.small_files(commits=2)
    if version == 3:
        append(upgrade_to_v3(table), simple_rows([100]))
    if by_position and version == 2:
        delete_positions(table, [(entry, [1]) for entry in table.metadata.data_files()])
    elif by_position:
        delete_where(table, lambda row: row["id"] in (1, 11))
    delete_keys(table, [{"id": 2}, {"id": 12}])
    compact(table, "-o", "remove-dangling-deletes=false")
    rows, drop = Rows(table, readers=DELETE_READERS), plan_to_drop_deletes(table)

    with untouched(table):
        planned = table.neve("rollback", "--dry-run", "--verify").operation
    result = roll_back(table, "--verify")
    drop.commit()

    rows.assert_unchanged()
    assert planned["details"]["written_delete_files"] == result["details"]["written_delete_files"] == 2
    assert len(table.metadata.delete_files()) == 2


def test_an_inputs_new_vector_includes_and_replaces_its_old_one(lake):
    """R11, R16."""
    table = upgrade_to_v3(lake.small_files(commits=2))
    append(table, simple_rows([100]))
    delete_where(table, lambda row: row["id"] == 1)
    (old,) = table.metadata.delete_files()
    delete_keys(table, [{"id": 2}])
    compact(table, "-o", "remove-dangling-deletes=false")

    roll_back(table, readers=DELETE_READERS)

    (new,) = (entry for entry in table.metadata.delete_files() if entry.file.get("content_offset"))
    assert (new.path != old.path, new.file["record_count"]) == (True, 2)


def test_a_delete_file_that_one_rollback_restored_is_not_relied_on_by_the_next(lake):
    """R15: in between, a merge would leave out the rows of the second input."""
    table = lake.small_files(commits=2)
    delete_positions(table, [(entry, [1]) for entry in table.metadata.data_files()])
    first = compact(table, "--where", "id < 10")
    compact(table, "--where", "id >= 10")
    assert table.metadata.delete_files() == []
    roll_back(table, "--snapshot", first)
    rows = Rows(table, readers=DUCKDB)

    assert roll_back(table)["details"]["written_delete_files"] == 1

    assert len(table.metadata.delete_files()) == 3
    rows.assert_unchanged()


def test_a_rollback_that_gives_way_takes_its_new_delete_files_along(lake, shim):
    """C7."""
    table = lake.small_files(commits=2)
    delete_keys(table, [{"id": 2}, {"id": 12}])
    compact(table, "-o", "remove-dangling-deletes=false")

    with shim.paused(lake.neve, BEFORE_SWAP, "rollback", table.name) as rollback:
        table.neve("rewrite-deletes")
        rollback.finish(expect=CONFLICT)

    assert not table.unreferenced_files()
    assert_ids(table, set(range(20)) - {2, 12})


def test_neither_javas_expiry_nor_neves_deletes_the_restored_files(lake):
    """E5: without the tag, Java deletes whatever an expired snapshot removed."""
    table = lake.small_files(commits=2)
    rewrite = compact(table)
    (output,) = table.metadata.data_paths()
    roll_back(table)
    table.append(simple_rows([100]))

    java_table(table).expireSnapshots().expireOlderThan(table.metadata["last-updated-ms"] + 1).retainLast(1).commit()
    assert set(table.metadata.snapshots) == {rewrite, head(table)}
    assert_ids(table, [*range(20), 100])

    table.neve("expire", *EXPIRE_ALL)
    assert (list(table.metadata["refs"]), len(table.metadata.snapshots), output.exists()) == (["main"], 1, False)
    assert_ids(table, [*range(20), 100])
