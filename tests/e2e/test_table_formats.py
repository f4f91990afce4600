"""The ways a table's metadata can be stored and found."""

import gzip
import shutil

import pytest

from support.audit import preserved
from support.lake import EXPIRE_ALL, MAINTAIN_ALL, FilesystemTable, simple_rows
from support.metadata import local_path
from support.neve import FAILED
from support.readers import ALL_READERS, assert_ids, read_spark, untouched
from support.shim import BEFORE_SWAP
from support.tamper import edit_metadata, rewrite_head_manifests


def spark_table(table, properties: str = "'comment' = 'six small files'"):
    table.sql(f"CREATE TABLE $table (id bigint, note string) USING iceberg TBLPROPERTIES ({properties})")
    for start in range(0, 60, 10):
        insert(table, range(start, start + 10))
    return table


def insert(table, ids: range) -> None:
    table.sql(f"INSERT INTO $table SELECT id, concat('note ', id) FROM range({ids.start}, {ids.stop}, 1, 1)")


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"])
def test_manifests_in_every_avro_codec_are_read(lake, codec):
    table = lake.small_files()
    rewrite_head_manifests(table, codec=codec)

    assert table.neve("compact").outcome == "success"

    assert len(table.metadata.data_files()) == 1
    assert_ids(table, range(60))


@pytest.mark.parametrize(("setting", "codec"), [("zstd", "zstandard"), ("snappy", "snappy"), ("uncompressed", "null")])
def test_manifests_are_written_in_the_codec_that_the_table_names(lake, setting, codec):
    table = lake.small_files()
    table.set_properties({"write.manifest.compression-codec": setting})

    table.neve("compact")

    assert {manifest.header.get("avro.codec", "null") for manifest in table.metadata.manifests()} == {codec}
    assert_ids(table, range(60), [read_spark])


def test_gzip_metadata_is_read_and_written(lake):
    """C13."""
    table = spark_table(lake.table("db.zipped"), "'write.metadata.compression-codec' = 'gzip'")

    with preserved(table, "id > 25", readers=ALL_READERS):
        assert table.neve("compact").outcome == "success"
        assert table.neve("expire", *EXPIRE_ALL).outcome == "success"

    assert table.metadata_location.endswith(".gz.metadata.json")
    assert gzip.decompress(table.metadata.path.read_bytes()).startswith(b"{")
    insert(table, range(60, 70))
    assert_ids(table, range(70), ALL_READERS)


def test_unknown_members_and_64_bit_integers_are_carried_over(lake):
    """C13."""
    table = lake.small_files()
    extension = {"exact": 2**63 - 1, "list": [None, 0.5, "é"]}
    edit_metadata(table, lambda metadata: (metadata.update(vendor=extension), metadata.head.update(vendor=extension)))
    marked = table.metadata.head["snapshot-id"]

    assert table.neve("compact").outcome == "success"

    assert table.metadata["vendor"] == table.metadata.snapshots[marked]["vendor"] == extension


@pytest.mark.parametrize("delete_after_commit", [False, True])
def test_metadata_log_is_trimmed_and_old_files_go_only_if_the_table_says_so(lake, delete_after_commit):
    """C11."""
    table = lake.small_files(properties={"write.metadata.previous-versions-max": 2})
    table.set_properties({"write.metadata.delete-after-commit.enabled": delete_after_commit})
    before = table.metadata
    oldest, newest = (local_path(entry["metadata-file"]) for entry in before["metadata-log"])

    table.neve("compact")

    assert table.metadata.logged() == {newest, before.path}
    assert oldest.exists() != delete_after_commit


def test_compaction_moves_main_and_no_other_ref(lake):
    """C10."""
    table = lake.small_files()
    head = table.metadata.head["snapshot-id"]
    table.load().manage_snapshots().create_tag(head, "audited").create_branch(head, "trial", 10**12).commit()
    table.append(simple_rows([100]), branch="trial")
    refs = table.metadata["refs"]

    with preserved(table):
        table.neve("compact")

    after = table.metadata
    assert after["refs"] == refs | {"main": refs["main"] | {"snapshot-id": after["current-snapshot-id"]}}
    assert after.head["parent-snapshot-id"] == head
    assert table.sql("SELECT count(*) FROM $table VERSION AS OF 'trial'")[0][0] == 61
    assert table.sql("SELECT count(*) FROM $table VERSION AS OF 'audited'")[0][0] == 60


def test_a_branch_is_compacted_without_moving_main_and_a_tag_is_refused(lake):
    """C9, C10."""
    table = lake.small_files()
    head = table.metadata.head["snapshot-id"]
    table.load().manage_snapshots().create_tag(head, "audited").create_branch(head, "trial").commit()
    table.append(simple_rows([100]))
    before = table.metadata

    with untouched(table):
        assert "tag" in table.neve("compact", "--branch", "audited", expect=FAILED).output
    with preserved(table):
        assert table.neve("compact", "--branch", "trial").outcome == "success"

    after = table.metadata
    compacted = after.snapshots[after["refs"]["trial"]["snapshot-id"]]
    assert (after.head, after["snapshot-log"]) == (before.head, before["snapshot-log"])
    assert compacted["sequence-number"] == before["last-sequence-number"] + 1
    assert len(after.live_entries(compacted)) == 1
    assert table.sql("SELECT count(*) FROM $table VERSION AS OF 'trial'")[0][0] == 60


@pytest.mark.parametrize("version", [1, 2])
def test_a_filesystem_table_is_maintained_by_its_location(lake, neve, version):
    table = spark_table(FilesystemTable(lake, "db.orders"), f"'format-version' = '{version}'")
    stray = table.add_stray()
    table.age_files()

    with preserved(table, "id > 25", readers=ALL_READERS):
        neve("maintain", table.name, *MAINTAIN_ALL)

    assert len(table.metadata.data_files()) == 1
    assert not stray.exists()
    hint = (table.folder / "metadata/version-hint.text").read_text().strip()
    assert table.metadata.path.name == f"v{hint}.metadata.json"
    insert(table, range(60, 70))
    assert_ids(table, range(70), ALL_READERS)


def test_a_filesystem_commit_never_overwrites_a_rival_version(lake, neve, shim):
    """C2, C4."""
    table = spark_table(FilesystemTable(lake, "db.orders"))

    with shim.paused(neve, BEFORE_SWAP, "compact", table.name) as compaction:
        insert(table, range(60, 70))
        assert compaction.finish().outcome == "success"

    assert len(table.metadata.data_files()) == 2
    assert_ids(table, range(70), ALL_READERS)


@pytest.mark.parametrize("written_since", [False, True])
def test_a_lake_copied_with_its_catalog_never_changes_the_original(lake, neve, tmp_path, written_since):
    """C15, E12."""
    table = lake.small_files()
    copy = shutil.copytree(lake.folder, tmp_path / "trials" / "copy")
    if written_since:
        table.append(simple_rows([60]))
        shutil.copy(lake.database, copy)
    through_copy = neve.with_options("--uri", f"sqlite:///{copy}/catalog.db")

    with untouched(table):
        for command in (["compact"], ["expire", *EXPIRE_ALL], ["orphans"], ["rewrite-manifests"]):
            assert f"a copy of {lake.database}" in through_copy(*command, table.name, expect=FAILED).reason
        assert through_copy("verify", table.name).table["ok"]

    assert table.neve("compact").outcome == "success"


def test_a_copy_of_a_filesystem_table_is_never_written(lake, neve, tmp_path):
    """C15: it names the original's files."""
    table = spark_table(FilesystemTable(lake, "db.orders"))
    copy = shutil.copytree(table.folder, tmp_path / "copy")
    files = set(copy.rglob("*"))

    with untouched(table):
        for command in (["expire", *EXPIRE_ALL], ["compact"]):
            assert "read-only" in neve(*command, copy, expect=FAILED).output

    assert set(copy.rglob("*")) == files


def test_a_catalog_table_opened_by_its_files_is_read_only(lake, neve):
    """C15."""
    table = lake.small_files()

    with untouched(table):
        for target in (table.metadata.path, table.folder):
            assert neve("health", target).table["metrics"]["records"] == 60
            assert "read-only" in neve("compact", target, expect=FAILED).output


def test_a_catalog_without_the_view_column_is_left_without_it(lake):
    """JdbcCatalog's first schema has no `iceberg_type`."""
    table = lake.small_files()
    lake.query("ALTER TABLE iceberg_tables DROP COLUMN iceberg_type")
    definitions = lake.query("SELECT sql FROM sqlite_master")
    base = table.metadata_location

    assert table.neve("compact").outcome == "success"

    assert lake.query("SELECT previous_metadata_location FROM iceberg_tables") == [(base,)]
    assert lake.query("SELECT sql FROM sqlite_master") == definitions
