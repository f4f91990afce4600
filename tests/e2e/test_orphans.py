"""Orphan removal deletes old files that nothing refers to, and refuses whenever it cannot be sure."""

import os
import time

import pytest

from support.audit import preserved
from support.java import delete_by_equality, delete_by_position
from support.lake import EXPIRE_ALL, simple_rows
from support.neve import FAILED, USAGE
from support.readers import ALL_READERS, DELETE_READERS, assert_ids, untouched
from support.tamper import DAMAGE, FILES, edit_data_files, edit_metadata


def assert_removes_only(table, *strays, arguments=()) -> None:
    table.age_files()
    location, files = table.metadata_location, set(table.files_on_disk())

    assert table.neve("orphans", *arguments).outcome == "success"

    assert files - set(table.files_on_disk()) == set(strays)
    assert table.metadata_location == location


def refusal(table, *arguments: str, expect=FAILED) -> str:
    """What neve says when it refuses to remove an old stray file."""
    table.add_stray()
    table.age_files()
    with untouched(table):
        return table.neve("orphans", *arguments, expect=expect).output


def test_strays_go_and_everything_that_any_snapshot_or_log_names_stays(lake):
    """O1."""
    table = lake.small_files(commits=3)
    table.append(simple_rows([100]), branch="trial")
    table.load().delete("id >= 20")
    delete_by_position(table, 1)
    delete_by_equality(table, 2)
    table.sql("CALL system.compute_table_stats('$table')")
    for name in ("data/stray.parquet", "data/a/b/c.tmp", "metadata/stray-m0.avro"):
        table.add_stray(name)

    assert_removes_only(table, *table.unreferenced_files())

    assert_ids(table, [0, *range(3, 20)], DELETE_READERS)
    with untouched(table):
        assert table.neve("orphans").outcome == "skipped"


def test_partition_statistics_and_the_version_hint_stay(lake):
    """O1."""
    table = lake.small_files(commits=1, partitioned=True)
    table.sql("CALL system.compute_partition_stats('$table')")
    table.add_stray("metadata/version-hint.text")

    assert_removes_only(table, table.add_stray())


def test_age_comes_from_the_modification_time_and_defaults_to_seven_days(lake):
    """O9."""
    table = lake.small_files(commits=1)
    stray = table.add_stray("data/1999-01-01.parquet")
    table.age_files(days=6.9)
    with untouched(table):
        table.neve("orphans")

    table.neve("orphans", "--older-than", "36h")

    assert not stray.exists()


def test_an_age_under_a_day_needs_force(lake):
    table = lake.small_files(commits=1)

    assert "--force" in refusal(table, "--older-than", "23h", expect={FAILED, USAGE})

    stray = table.add_stray()
    table.age_files(days=0.01)
    table.neve("orphans", "--older-than", "0s", "--force")
    assert not stray.exists()


@pytest.mark.parametrize("modified", [None, 0, time.time() + 86_400], ids=["now", "zero", "future"])
def test_a_file_awaiting_its_commit_survives(lake, modified):
    """F20, O9."""
    table = lake.small_files(commits=1)
    table.age_files()
    pending = table.write_file("pending.parquet", simple_rows([10]))
    if modified is not None:
        os.utime(pending, (modified, modified))

    result = table.neve("orphans")
    table.register(pending)

    assert_ids(table, range(11))
    assert modified != 0 or "unknown age" in result.output.replace("_", " ")


def test_one_file_may_be_spelled_several_ways(lake):
    """F18, O2, O3."""
    table = lake.create()
    for id_, prefix in enumerate(["file:", "file://", ""]):
        table.register(prefix + str(table.write_file(f"{id_}.parquet", simple_rows([id_]))))
    table.write_file("3.parquet", simple_rows([3]))
    table.register(f"file://{table.folder}//data//3.parquet")

    assert_removes_only(table, table.add_stray())

    assert table.sql("SELECT sum(id) FROM $table")[0][0] == 6


def test_escapes_and_punctuation_belong_to_the_name(lake):
    """O3."""
    table = lake.create(partition_by=[("identity", "region")])
    table.sql("INSERT INTO $table VALUES (1, 'a/b c+d#e?f%20é', 'note')")
    (live,) = table.metadata.data_paths()
    decoded = table.add_stray(f"data/region=a/b c+d#e?f%20é/{live.name}")

    with preserved(table, readers=ALL_READERS):
        assert_removes_only(table, decoded)


def test_another_scheme_on_the_same_path_stops_the_run(lake):
    """F18, O2. Nothing opens the file, so the scheme is never used."""
    table = lake.small_files(commits=1)
    edit_data_files(table, lambda file: {"file_path": file["file_path"].replace("file://", "viewfs://cluster")})

    assert "viewfs" in refusal(table)
    assert "prefix_mismatch_mode" in refusal(table, "-o", "prefix_mismatch_mode=DELETE", expect=USAGE)

    assert_removes_only(table, table.add_stray(), arguments=["-o", "prefix_mismatch_mode=IGNORE"])
    aliases = ["-o", "equal_schemes=viewfs=file", "-o", "equal_authorities=cluster="]
    assert_removes_only(table, table.add_stray(), arguments=aliases)


def test_neighbours_links_and_hidden_paths_are_out_of_scope(lake):
    """O4, O7."""
    table = lake.create("db.t", partition_by=[("identity", "region")])
    table.load().update_spec().rename_field("region", "_r").commit()
    table.append(simple_rows([1]))
    neighbour = lake.small_files("db.t2", commits=1)
    neighbour.add_stray()
    neighbour.age_files()
    (table.folder / "data/link").symlink_to(neighbour.folder)
    for hidden in ("_temporary/0/part.parquet", "data/.part.crc", "data/_x=1/part.parquet"):
        table.add_stray(hidden)

    with untouched(neighbour):
        assert_removes_only(table, table.add_stray("data/_r=east/stray.parquet"))


def test_two_tables_at_one_location_are_refused(lake):
    """F19, O5."""
    table = lake.small_files(commits=1)
    other = lake.small_files("db.other", commits=2, location=table.metadata["location"])

    assert other.name in refusal(table)

    # A table of another catalog is known only by its metadata files.
    other_uuid, other_location = other.metadata["table-uuid"], other.metadata_location
    lake.catalog.drop_table(other.name)
    assert other_uuid in refusal(table)

    lake.catalog.register_table(other.name, other_location)
    assert_ids(table, range(10))
    assert_ids(other, range(20))


def test_a_table_inside_another_makes_both_refuse(lake):
    """O5."""
    outer = lake.small_files("db.outer", commits=1)
    inner = lake.small_files("db.inner", commits=1, location=f"file://{outer.folder}/data/inner")

    assert inner.name in refusal(outer)
    assert outer.name in refusal(inner)


def test_a_newer_metadata_file_that_the_catalog_does_not_know_stops_the_run(lake):
    """O5: a second catalog may be writing."""
    table = lake.small_files(commits=2)
    known = table.metadata_location
    table.append(simple_rows([20]))
    newer = table.metadata.path
    lake.query("UPDATE iceberg_tables SET metadata_location = ?", known)

    assert newer.name in refusal(table)


def test_a_data_path_that_may_be_shared_is_not_swept(lake):
    """O6."""
    shared = lake.folder / "shared"
    table = lake.small_files(commits=1, properties={"write.data.path": f"file://{shared}"})
    foreign = shared / "foreign.parquet"
    foreign.touch()
    os.utime(foreign, (1e9, 1e9))

    assert_removes_only(table, table.add_stray())

    assert foreign.exists()


def test_location_narrows_the_sweep_and_cannot_widen_it(lake):
    table = lake.small_files(commits=1)
    table.add_stray("metadata/stray.avro")

    assert refusal(table, "-o", f"location={table.folder.parent}", expect={FAILED, USAGE})
    assert_removes_only(table, table.add_stray(), arguments=["-o", f"location={table.folder}/data"])


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", ["manifest", "manifest-list"])
def test_unreadable_metadata_of_any_snapshot_stops_the_run(lake, kind, damage):
    """O10."""
    table = lake.small_files(commits=3)
    path = FILES[kind](table)
    table.overwrite(simple_rows([1]))
    DAMAGE[damage](path)

    assert path.name in refusal(table)


def test_a_manifest_cut_between_blocks_stops_the_run(lake):
    """O10: what is left is a valid Avro file with no entries."""
    table = lake.small_files(commits=3)
    path = FILES["manifest"](table)
    content = path.read_bytes()
    sync_marker = content[-16:]
    path.write_bytes(content[: content.index(sync_marker) + 16])

    assert path.name in refusal(table)


def test_overstated_totals_stop_every_deletion_until_the_user_vouches_for_the_table(lake):
    """E5, O10."""
    table = lake.small_files(commits=2)
    edit_metadata(table, lambda metadata: metadata.head["summary"].update({"total-data-files": "3"}))
    table.append(simple_rows([20]))
    vouch = ("-o", "ignore_summary_totals=true")

    assert vouch[1] in refusal(table)
    with untouched(table):
        assert vouch[1] in table.neve("expire", *EXPIRE_ALL, expect=FAILED).output

    assert_removes_only(table, table.add_stray(), arguments=vouch)
    assert table.neve("expire", *EXPIRE_ALL, *vouch).outcome == "success"
    assert_ids(table, range(21))
