"""Bad input gives a message that names the table, the file and the cause, and leaves the table as it was."""

import errno
import os

import pyarrow.parquet as pq
import pytest

from support.audit import preserved
from support.lake import EXPIRE_ALL, bulky_rows, simple_rows
from support.neve import FAILED, USAGE
from support.readers import untouched
from support.shim import Point
from support.tamper import DAMAGE, FILES, edit_data_files, edit_metadata


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", FILES)
def test_a_damaged_file_fails_its_table_and_no_other(lake, kind, damage):
    broken, sound = lake.small_files("db.a"), lake.small_files("db.b", commits=5)
    path = FILES[kind](broken)
    DAMAGE[damage](path)

    with untouched(broken):
        result = lake.neve("compact", "--all", expect=FAILED)
        message = lake.neve.text("compact", broken.name, expect=FAILED).stderr

    assert broken.name in message
    assert path.name in message
    assert [path.name in table.get("error", "") for table in result.tables] == [True, False]
    assert len(sound.metadata.data_files()) == 1


def test_a_page_that_fails_its_checksum_is_not_copied(lake):
    """P5: the pages are large enough to be moved without being decoded."""
    table = lake.create()
    options = {"write_page_checksum": True, "use_dictionary": False}
    paths = [table.write_file(f"{n}.parquet", bulky_rows(range(n, n + 5000)), **options) for n in range(5)]
    table.register(*paths)
    chunk = pq.read_metadata(paths[3]).row_group(0).column(2)
    content = bytearray(paths[3].read_bytes())
    content[chunk.data_page_offset + chunk.total_compressed_size // 2] ^= 1
    paths[3].write_bytes(content)

    with untouched(table):
        message = table.neve("compact", expect=FAILED).table["error"]

    assert paths[3].name in message
    assert "checksum" in message


def test_a_file_that_does_not_hold_its_record_count_stops_the_job(lake):
    """R3."""
    table = lake.small_files()
    short = FILES["data"](table)
    edit_data_files(table, lambda file: {"record_count": 11} if file["file_path"].endswith(short.name) else {})

    with untouched(table):
        assert short.name in table.neve("compact", expect=FAILED).table["error"]


def test_a_format_version_from_the_future_is_refused(lake):
    """C1."""
    table = lake.small_files()
    edit_metadata(table, lambda metadata: metadata.update({"format-version": 4}))

    with untouched(table):
        assert "version 4" in table.neve("compact", expect=FAILED).output


def test_nothing_is_written_under_an_unknown_transform(lake):
    """R24."""
    table = lake.small_files(partitioned=True)
    edit_metadata(table, lambda metadata: metadata["partition-specs"][0]["fields"][0].update(transform="zodiac"))

    with untouched(table):
        assert "unknown transform" in table.neve("compact", expect=FAILED).output


@pytest.mark.parametrize("name", ["write.target-file-size-bytes", "write.parquet.compression-codec"])
def test_a_table_property_that_makes_no_sense_is_named(lake, name):
    table = lake.small_files()
    table.set_properties({name: "plenty"})

    with untouched(table):
        assert name in table.neve("compact", expect={FAILED, USAGE}).output


@pytest.mark.parametrize("path", ["catalgo.db", "missing/catalog.db"])
@pytest.mark.parametrize("command", [["tables"], ["maintain", "--all"]], ids=["tables", "maintain"])
def test_a_mistyped_catalog_path_creates_nothing(neve, tmp_path, command, path):
    message = neve.text(*command, "--uri", f"sqlite:///{tmp_path / path}", expect={FAILED, USAGE}).stderr

    assert path in message
    assert [found for found in tmp_path.rglob("*") if found.is_file()] == []


@pytest.mark.parametrize(
    "content", [b"", b"not a database, but long enough to be read as one " * 20], ids=["empty", "text"]
)
def test_a_file_that_is_no_catalog_is_named_and_not_changed(neve, tmp_path, content):
    path = tmp_path / "notes.db"
    path.write_bytes(content)

    assert path.name in neve.text("maintain", "--all", "--uri", f"sqlite:///{path}", expect={FAILED, USAGE}).stderr

    assert path.read_bytes() == content


def test_a_locked_catalog_fails_the_commit_and_the_outputs_are_removed(lake):
    """C7."""
    table = lake.small_files(properties={"commit.retry.num-retries": 0})

    with untouched(table), lake.locked():
        message = lake.neve.text("compact", table.name, expect=FAILED).stderr

    assert all(word in message for word in (table.name, lake.database.name, "locked"))


@pytest.mark.parametrize("call", ["create", "write", "sync"])
@pytest.mark.parametrize("pattern", ["*.parquet", "*-m[0-9]*.avro", "*/snap-*.avro", "*.metadata.json*"])
def test_a_full_disk_leaves_the_table_as_it_was(lake, shim, call, pattern):
    """C7, C8."""
    table = lake.small_files(commits=5, partitioned=True)
    full = shim.failing(lake.neve, Point(call, pattern), errno.ENOSPC)

    with untouched(table):
        message = full.text("compact", table.name, expect=FAILED).stderr

    assert table.name in message
    assert str(table.folder) in message
    assert os.strerror(errno.ENOSPC).lower() in message.lower()


@pytest.mark.parametrize("call", ["write", "sync"])
@pytest.mark.parametrize("database", ["catalog.db", "state.db"])
def test_a_database_that_cannot_be_written_never_costs_a_row(lake, shim, call, database):
    """C5, C6."""
    table = lake.small_files()
    table.neve("rewrite-manifests")
    full = shim.failing(lake.neve, Point(call, f"*/{database}*"), errno.ENOSPC)

    with preserved(table):
        assert database in full.text("compact", table.name, expect=FAILED).stderr
    with preserved(table):
        table.neve("compact")

    assert len(table.metadata.data_files()) == 1


def test_expiry_deletes_nothing_if_its_commit_fails(lake, shim):
    """E4."""
    table = lake.small_files()
    table.overwrite(simple_rows([1]))
    full = shim.failing(lake.neve, Point("write", "*.metadata.json*"), errno.ENOSPC)

    with untouched(table):
        full("expire", table.name, *EXPIRE_ALL, expect=FAILED)


def test_a_file_that_cannot_be_deleted_is_named(lake, shim):
    table = lake.small_files(commits=1)
    stuck, loose = table.add_stray("data/stuck.parquet"), table.add_stray()
    table.age_files()
    denied = shim.failing(lake.neve, Point("remove", f"*/{stuck.name}"), errno.EACCES)

    assert stuck.name in denied("orphans", table.name, expect=FAILED).output

    assert not loose.exists()
