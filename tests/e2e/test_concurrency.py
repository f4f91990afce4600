"""Another writer commits while neve is at work."""

import pytest

from support.audit import audit
from support.java import delete_by_equality, delete_by_position
from support.lake import EXPIRE_ALL, MERGE_PAIRS, simple_rows
from support.metadata import ADDED, EQUALITY_DELETES
from support.neve import CONFLICT, FAILED, OK, spark_options
from support.readers import ALL_READERS, DELETE_READERS, assert_ids
from support.shim import BEFORE_METADATA, BEFORE_SWAP, BEFORE_VALIDATION, Point
from support.tamper import split_manifest

at_both_moments = pytest.mark.parametrize(
    "moment", [BEFORE_VALIDATION, BEFORE_SWAP], ids=["before-validation", "before-swap"]
)


@pytest.fixture
def two_files(lake):
    table = lake.create()
    table.append(simple_rows([1, 2]))
    table.append(simple_rows([3]))
    return table


@at_both_moments
def test_an_equality_delete_during_compaction_still_applies(lake, shim, two_files, moment):
    """F1, R4, R5."""
    table, planned = two_files, two_files.metadata

    with shim.paused(lake.neve, moment, "compact", table.name, *MERGE_PAIRS) as compaction:
        delete_by_equality(table, 2)
        table.append(simple_rows([4]))
        assert compaction.finish().outcome == "success"

    assert_ids(table, [1, 3, 4], DELETE_READERS)
    (output,) = [entry for entry in table.metadata.data_files() if entry.file["record_count"] == 3]
    assert output.sequence_number == planned.head["sequence-number"]
    assert [entry.content for entry in table.metadata.delete_files()] == [EQUALITY_DELETES]
    audit(table, planned)
    assert not table.unreferenced_files()


def delete_by_vector(table, id_: int) -> None:
    table.sql("ALTER TABLE $table SET TBLPROPERTIES ('format-version' = '3')")
    delete_by_position(table, id_)


def delete_by_overwrite(table, id_: int) -> None:
    table.load().delete(f"id = {id_}")


@at_both_moments
@pytest.mark.parametrize("delete", [delete_by_position, delete_by_vector, delete_by_overwrite])
def test_a_row_deleted_during_compaction_stays_deleted(lake, shim, two_files, moment, delete):
    """F2, C1, R1, R2."""
    with shim.paused(lake.neve, moment, "compact", two_files.name, *MERGE_PAIRS) as compaction:
        delete(two_files, 2)
        result = compaction.finish(expect={OK, CONFLICT, FAILED} if delete is delete_by_vector else {OK, CONFLICT})

    assert result.reason or result.outcome == "success"
    assert_ids(two_files, [1, 3], DELETE_READERS)
    assert not two_files.unreferenced_files()


def test_a_position_delete_in_another_partition_is_no_conflict(lake, shim):
    """R6."""
    table = lake.small_files(partitioned=True)

    with shim.paused(lake.neve, BEFORE_SWAP, "compact", table.name, "--where", "region = 'west'") as compaction:
        delete_by_position(table, 1)
        assert compaction.finish().outcome == "success"

    assert_ids(table, set(range(180)) - {1}, ALL_READERS)


def test_appends_do_not_starve_compaction_and_retries_reuse_its_files(lake, shim):
    """F4, C4: the table has 200 manifests, and an append wins four races in a row."""
    table = lake.create(properties={"commit.retry.min-wait-ms": 1})
    table.register(*(table.write_file(f"{id_}.parquet", simple_rows([id_])) for id_ in range(200)))
    split_manifest(table)
    before, created = table.metadata, [[]]

    with shim.paused(lake.neve, Point("create", f"{table.folder}/*"), "compact", table.name) as compaction:
        while compaction.call:
            created[-1].append(compaction.call)
            if ".metadata.json" in compaction.call and len(created) <= 4:
                table.append(simple_rows([199 + len(created)]))
                created.append([])
            compaction.advance()
        assert compaction.finish().outcome == "success"

    # A retry writes a manifest list and a metadata file, and neither data nor manifests.
    assert [len(attempt) for attempt in created[1:]] == [2] * 4, created
    assert len(table.metadata.data_files()) == 5
    assert_ids(table, range(204))
    audit(table, before)
    assert not table.unreferenced_files()


def test_neve_gives_way_when_its_retries_are_spent(lake, shim):
    """C4, C7."""
    table = lake.small_files(properties={"commit.retry.num-retries": 1, "commit.retry.min-wait-ms": 1})
    appended = []

    with shim.paused(lake.neve, BEFORE_SWAP, "compact", table.name) as compaction:
        while compaction.call:
            appended.append(60 + len(appended))
            table.append(simple_rows(appended[-1:]))
            compaction.advance()
        assert compaction.finish(expect=CONFLICT).outcome == "conflict"

    assert_ids(table, range(62))
    assert not table.unreferenced_files()


def test_partial_progress_redoes_only_the_group_that_had_a_conflict(lake, shim):
    """R1."""
    table = lake.small_files(partitioned=True)
    before = table.metadata
    options = spark_options({"partial-progress.enabled": "true"})

    with shim.paused(lake.neve, BEFORE_VALIDATION, "compact", table.name, *options) as compaction:
        delete_by_overwrite(table, 15)
        assert compaction.finish().outcome == "success"

    regions = sorted(entry.file["partition"]["region"] for entry in table.metadata.data_files())
    assert regions == ["east", "north", "north", "west"]
    assert_ids(table, set(range(180)) - {15})
    audit(table, before)
    assert not table.unreferenced_files()


def test_of_two_compactions_of_the_same_files_only_one_commits(lake, shim):
    """R1."""
    table = lake.small_files()

    with shim.paused(lake.neve, BEFORE_SWAP, "compact", table.name) as slower:
        assert table.neve("compact").outcome == "success"
        slower.finish(expect={OK, CONFLICT})

    assert len(table.metadata.snapshots) == 7
    assert_ids(table, range(60))
    assert not table.unreferenced_files()


def test_a_rollback_during_compaction_is_not_undone(lake, shim):
    """R1."""
    table = lake.small_files()
    earlier = list(table.metadata.ancestors())[3]["snapshot-id"]

    with shim.paused(lake.neve, BEFORE_SWAP, "compact", table.name) as compaction:
        table.load().manage_snapshots().rollback_to_snapshot(earlier).commit()
        compaction.finish(expect={OK, CONFLICT})

    assert_ids(table, range(30))


def test_a_table_dropped_and_created_again_is_not_committed_to(lake, shim):
    """C1."""
    table = lake.small_files()

    with shim.paused(lake.neve, BEFORE_SWAP, "compact", table.name) as compaction:
        lake.catalog.drop_table(table.name)
        lake.create(table.name).append(simple_rows([1]))
        compaction.finish(expect={FAILED, CONFLICT})

    assert_ids(table, [1])


def test_other_writers_can_see_which_files_compaction_removed(lake):
    """M4."""
    table = lake.small_files()
    inputs = table.metadata.data_paths()

    table.neve("compact")

    deleted = table.sql("SELECT data_file.file_path FROM $table.entries WHERE status = 2")
    assert {row[0] for row in deleted} == {f"file://{path}" for path in inputs}


@pytest.mark.parametrize("rival", ["append", "overwrite"])
def test_a_manifest_rewrite_keeps_what_was_committed_meanwhile(lake, shim, rival):
    """M3."""
    table = lake.small_files()

    with shim.paused(lake.neve, BEFORE_SWAP, "rewrite-manifests", table.name) as rewrite:
        getattr(table, rival)(simple_rows([60]))
        rewrite.finish(expect=OK if rival == "append" else {OK, CONFLICT})

    assert_ids(table, range(61) if rival == "append" else [60])
    assert [entry.status for entry in table.metadata.data_files()].count(ADDED) == 1
    assert not table.unreferenced_files()


def test_a_tag_made_during_expiry_keeps_its_snapshot(lake, shim):
    """E5."""
    table = lake.small_files(commits=2)
    tagged = table.metadata["current-snapshot-id"]
    table.overwrite(simple_rows([100]))

    with shim.paused(lake.neve, BEFORE_METADATA, "expire", table.name, *EXPIRE_ALL) as expiry:
        table.load().manage_snapshots().create_tag(tagged, "late").commit()
        expiry.finish(expect={OK, CONFLICT})

    assert table.load().scan(snapshot_id=tagged).to_arrow().num_rows == 20


def test_expiry_stops_if_gc_is_disabled_meanwhile(lake, shim):
    """E1."""
    table = lake.small_files()

    with shim.paused(lake.neve, BEFORE_METADATA, "expire", table.name, *EXPIRE_ALL) as expiry:
        table.set_properties({"gc.enabled": "false"})
        assert "gc.enabled" in expiry.finish(expect=FAILED).output

    assert len(table.metadata.snapshots) == 6


def test_expiry_and_orphan_removal_spare_a_running_compaction(lake, shim):
    """E11, O9."""
    table = lake.small_files()

    with shim.paused(lake.neve, BEFORE_SWAP, "compact", table.name) as compaction:
        table.append(simple_rows([60]))
        table.append(simple_rows([61]))
        table.age_files()
        table.neve("expire", *EXPIRE_ALL)
        table.neve("orphans", expect={OK, FAILED})
        assert compaction.finish().outcome == "success"

    assert len(table.metadata.data_files()) == 3
    assert_ids(table, range(62))


@pytest.mark.parametrize(
    ("command", "status"),
    [(["expire", "--older-than", "0s", "--retain-last", "5"], CONFLICT), (["orphans"], CONFLICT), (["verify"], OK)],
    ids=["expire", "orphans", "verify"],
)
def test_files_that_another_expiry_deletes_are_not_taken_for_damage(lake, shim, command, status):
    table = lake.small_files()
    table.add_stray()
    table.age_files()
    parent = list(table.metadata.ancestors())[1]
    moment = Point("read", f"*/snap-{parent['snapshot-id']}-*")

    with shim.paused(lake.neve, moment, *command, table.name) as paused:
        table.neve("expire", *EXPIRE_ALL)
        paused.finish(expect=status)

    assert_ids(table, range(60))
