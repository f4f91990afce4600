"""Expiry drops the snapshots that retention allows, and deletes exactly the files that only they reach."""

from datetime import UTC, datetime, timedelta

import pytest

from support.audit import preserved
from support.java import delete_by_equality, delete_by_position
from support.lake import EXPIRE_ALL, MERGE_PAIRS, simple_rows
from support.metadata import local_path
from support.neve import FAILED, OK, USAGE
from support.readers import ALL_READERS, DELETE_READERS, assert_ids, untouched
from support.tamper import DAMAGE, DAY_MS, age_history, edit_metadata


def history(table) -> list[int]:
    """Snapshot ids of main, oldest first."""
    return [snapshot["snapshot-id"] for snapshot in table.metadata.ancestors()][::-1]


def ids_at(table, version: int | str) -> list[int]:
    return sorted(row[0] for row in table.sql(f"SELECT id FROM $table VERSION AS OF {version!r}"))


def test_files_go_only_when_no_retained_snapshot_reaches_them(lake):
    """E5, E6, E9."""
    table = lake.small_files()
    table.load().delete("id < 20")
    table.append(simple_rows([60]))
    data_files, kept = set(table.folder.glob("data/*")), history(table)[-2:]
    stray = table.add_stray()

    with preserved(table):
        operation = table.neve("expire", "--older-than", "0s", "--retain-last", 2).operation

    after = table.metadata
    assert list(after.snapshots) == [entry["snapshot-id"] for entry in after["snapshot-log"]] == kept
    assert (operation["before"]["snapshots"], operation["after"]["snapshots"]) == (8, 2)
    assert len([path for path in data_files if not path.exists()]) == 2
    assert table.unreferenced_files() == {stray}
    with untouched(table):
        assert table.neve("expire", "--older-than", "0s", "--retain-last", 2).outcome == "skipped"


def test_the_default_keeps_seven_days_and_ten_snapshots(lake):
    table = lake.small_files(commits=12)
    age_history(table, days=6.9)
    with untouched(table):
        assert table.neve("expire").reason

    age_history(table, days=0.2)
    table.neve("expire")

    assert len(table.metadata.snapshots) == 10


def test_the_tables_own_retention_replaces_the_default(lake):
    """E3."""
    retention = {"history.expire.max-snapshot-age-ms": DAY_MS, "history.expire.min-snapshots-to-keep": 3}
    table = lake.small_files(properties=retention)
    age_history(table, days=2)

    table.neve("expire")

    assert len(table.metadata.snapshots) == 3


def test_older_than_takes_a_time_in_utc(lake):
    table = lake.small_files(commits=2)
    age_history(table, days=0.1)
    between = datetime.now(UTC) - timedelta(days=10.05)
    table.append(simple_rows([20]))
    table.append(simple_rows([21]))
    age_history(table, days=10)
    newest_two = history(table)[-2:]
    far_from_utc = lake.neve.with_environment(TZ="XXX+12")

    far_from_utc("expire", table.name, "--older-than", f"{between:%Y-%m-%d %H:%M:%S}", "--retain-last", 1)

    assert history(table) == newest_two


def test_an_old_snapshot_that_was_head_a_moment_ago_is_kept(lake):
    """E11."""
    table = lake.small_files()
    age_history(table, days=30)
    table.append(simple_rows([60]))
    newest_two = history(table)[-2:]

    table.neve("expire", "--retain-last", 1)

    assert history(table) == newest_two


def test_branches_and_tags_keep_their_snapshots_and_files(lake):
    """E2, E3."""
    table = lake.small_files()
    ids = history(table)
    table.load().manage_snapshots().create_tag(ids[0], "first").create_branch(ids[3], "trial", None, None, 2).commit()
    table.overwrite(simple_rows([100]))

    with preserved(table):
        table.neve("expire", *EXPIRE_ALL)

    assert set(table.metadata.snapshots) == {ids[0], ids[2], ids[3], history(table)[-1]}
    assert (ids_at(table, "first"), ids_at(table, "trial")) == (list(range(10)), list(range(40)))
    assert not table.unreferenced_files()


def test_a_ref_expires_at_its_own_age_and_main_never_does(lake):
    """E2."""
    table = lake.small_files(commits=3)
    ids = history(table)
    table.load().manage_snapshots().create_tag(ids[0], "brief", DAY_MS).create_tag(ids[1], "long", 9 * DAY_MS).commit()
    table.set_properties({"history.expire.max-ref-age-ms": 1})
    age_history(table, days=2)

    with preserved(table):
        table.neve("expire", *EXPIRE_ALL)

    assert set(table.metadata["refs"]) == {"main", "long"}
    assert set(table.metadata.snapshots) == set(ids[1:])


def test_a_branch_survives_a_minimum_of_zero_snapshots(lake):
    """F16."""
    table = lake.small_files(commits=2)
    table.load().manage_snapshots().create_branch(history(table)[0], "old").commit()
    table.overwrite(simple_rows([100]))
    table.set_properties({"history.expire.min-snapshots-to-keep": 0})

    with preserved(table, readers=ALL_READERS):
        table.neve("expire", "--older-than", "0s", expect={OK, FAILED, USAGE})

    assert ids_at(table, "old") == list(range(10))


def test_a_staged_snapshot_is_kept_until_the_age_limit(lake):
    """E3."""
    table = lake.small_files(commits=2)
    age_history(table, days=30)
    table.append(simple_rows([100]), branch=None)
    (staged,) = set(table.metadata.snapshots) - set(history(table))

    table.neve("expire", "--retain-last", 1)
    assert 100 in ids_at(table, staged)

    with preserved(table):
        table.neve("expire", *EXPIRE_ALL)
    assert staged not in table.metadata.snapshots
    assert not table.unreferenced_files()


@pytest.mark.parametrize(
    "marker",
    [
        {"flink.job-id": "a1", "flink.max-committed-checkpoint-id": "{}"},
        {"kafka.connect.offsets.topic.group": "{}"},
        {"spark.sql.streaming.queryId": "q1", "spark.sql.streaming.epochId": "{}"},
    ],
    ids=["flink", "kafka-connect", "spark"],
)
def test_a_streaming_writer_still_finds_its_last_checkpoint(lake, marker):
    """F17, E8, C14."""
    table = lake.create()
    for checkpoint in (1, 2):
        summary = {key: value.format(checkpoint) for key, value in marker.items()}
        table.append(simple_rows([checkpoint]), snapshot_properties=summary)
    table.neve("compact", *MERGE_PAIRS)
    table.append(simple_rows([3]))

    with preserved(table):
        result = table.neve("expire", *EXPIRE_ALL)

    found = [summary.items() <= snapshot["summary"].items() for snapshot in table.metadata.ancestors()]
    assert found == [False, False, True]
    assert "checkpoint" in result.output

    age_history(table, days=2)
    table.neve("expire", *EXPIRE_ALL, "-o", "max_checkpoint_age=1d")
    assert len(table.metadata.snapshots) == 1


def test_live_delete_files_stay_and_replaced_ones_go(lake):
    """E5."""
    table = lake.small_files()
    delete_by_position(table, 1)
    table.sql("CALL system.rewrite_data_files('$table')")
    table.sql("CALL system.rewrite_position_delete_files(table => '$table', options => map('rewrite-all', 'true'))")
    delete_by_position(table, 2)
    delete_by_equality(table, 3)
    table.append(simple_rows([60]))
    unreferenced = table.unreferenced_files()

    table.neve("expire", *EXPIRE_ALL)

    assert_ids(table, [0, *range(4, 61)], DELETE_READERS)
    assert len(table.metadata.snapshots) == 1
    assert table.unreferenced_files() == unreferenced


def test_statistics_go_with_their_snapshot_and_not_before(lake):
    """E9."""
    table = lake.small_files(commits=1, partitioned=True)
    for id_ in (100, 101):
        table.append(simple_rows([id_]))
        table.sql("CALL system.compute_table_stats('$table')")
        table.sql("CALL system.compute_partition_stats('$table')")
    before = table.metadata

    table.neve("expire", *EXPIRE_ALL)

    for kind in ("statistics", "partition-statistics"):
        kept = [entry for entry in before[kind] if entry["snapshot-id"] == before["current-snapshot-id"]]
        assert table.metadata[kind] == kept
        assert [entry for entry in before[kind] if local_path(entry["statistics-path"]).exists()] == kept
        assert len(kept) == 1 < len(before[kind])


def test_imported_files_outside_the_table_are_reported_and_kept(lake):
    """E12."""
    table = lake.create()
    imported = table.write_file("a.parquet", simple_rows([1])).rename(lake.folder / "imported.parquet")
    table.register(imported)
    table.overwrite(simple_rows([2]))

    result = table.neve("expire", *EXPIRE_ALL)

    assert len(table.metadata.snapshots) == 1
    assert imported.exists()
    assert "outside" in result.output


def test_a_file_that_is_live_under_another_spelling_is_kept(lake):
    """E6, O2."""
    table = lake.create()
    path = table.write_file("a.parquet", simple_rows([1]))
    table.register(f"file://{path}")
    table.load().delete()
    table.register(path)

    with preserved(table):
        assert table.neve("expire", *EXPIRE_ALL).outcome == "success"


def test_a_table_registered_under_two_names_is_refused(lake):
    """E12."""
    table = lake.small_files()
    lake.catalog.register_table("db.twin", table.metadata_location)

    with untouched(table):
        assert "db.twin" in table.neve("expire", *EXPIRE_ALL, expect=FAILED).output


@pytest.mark.parametrize("damage", DAMAGE)
def test_nothing_is_deleted_if_a_retained_manifest_cannot_be_read(lake, damage):
    """E5."""
    table = lake.small_files()
    table.neve("rewrite-manifests")
    (manifest,) = table.metadata.manifests()
    DAMAGE[damage](manifest.path)
    files = table.files_on_disk()

    assert manifest.path.name in table.neve("expire", *EXPIRE_ALL, expect=FAILED).output

    assert files.items() <= table.files_on_disk().items()


def test_v1_snapshots_that_list_their_manifests_inline_are_walked(lake):
    """E5."""
    table = lake.small_files(commits=3, properties={"format-version": 1})
    manifests = [manifest.listed["manifest_path"] for manifest in table.metadata.manifests()]
    files = table.metadata.data_paths()
    edit_metadata(
        table, lambda metadata: (metadata.head.pop("manifest-list"), metadata.head.update(manifests=manifests))
    )

    assert table.neve("expire", *EXPIRE_ALL).outcome == "success"

    assert all(path.exists() for path in (*files, *map(local_path, manifests)))
    assert table.sql("SELECT count(id) FROM $table")[0][0] == 30


def test_snapshot_ids_names_particular_snapshots_but_never_a_head(lake):
    table = lake.small_files()
    ids = history(table)

    with untouched(table):
        table.neve("expire", "-o", f"snapshot_ids={ids[-1]}", expect={FAILED, USAGE})
    with preserved(table):
        table.neve("expire", "-o", f"snapshot_ids={ids[1]},{ids[2]}")

    assert set(table.metadata.snapshots) == {ids[0], *ids[3:]}


def test_clean_expired_metadata_drops_unused_schemas_and_specs(lake):
    """E10."""
    table = lake.small_files(commits=1, partitioned=True)
    table.load().update_spec().remove_field("region").commit()
    table.load().update_schema().rename_column("note", "remark").commit()
    table.sql("INSERT OVERWRITE $table VALUES (1, 'east', 'new')")
    table.sql("INSERT INTO $table VALUES (2, 'east', 'new')")

    with preserved(table, readers=ALL_READERS):
        table.neve("expire", *EXPIRE_ALL, "-o", "clean_expired_metadata=true")

    assert [schema["schema-id"] for schema in table.metadata["schemas"]] == [1]
    assert [spec["spec-id"] for spec in table.metadata["partition-specs"]] == [1]
