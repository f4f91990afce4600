"""A table that was moved or copied can be read through --map-prefix, and never changed through it (C15)."""

import shlex
import shutil
from pathlib import Path

import pytest

from support.deletes import delete_where
from support.lake import EXPIRE_ALL, MAINTAIN_ALL
from support.neve import CHECK_FAILED, FAILED, USAGE
from support.readers import untouched
from support.tamper import edit_metadata

CHANGING = ["compact", "expire", "orphans", "rewrite-deletes", "rewrite-manifests", "stats", "rollback"]


def move(table, folder: Path) -> str:
    """Returns the mapping."""
    old = table.folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    old.rename(folder)
    return f"{old}={folder}"


def contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_moved_table_has_the_rows_that_it_had(lake, neve, tmp_path):
    """R7: position deletes still name the old paths."""
    table = lake.small_files(commits=2, partitioned=True)
    delete_where(table, lambda row: row["id"] % 4 == 0)
    before = table.neve("verify", "--rows").table
    moved = tmp_path / "env=test/orders"
    mapping = move(table, moved)

    after = neve("verify", moved, "--rows", "--deep", "--map-prefix", mapping).table

    assert (after["ok"], after["rows"], after["digest"]) == (True, 45, before["digest"])


@pytest.mark.parametrize(("command", "status"), [("health", FAILED), ("plan", FAILED), ("verify", CHECK_FAILED)])
def test_the_failure_on_a_moved_table_gives_the_option_that_reads_it(lake, neve, tmp_path, command, status):
    moved = tmp_path / "restored orders"
    move(lake.small_files(commits=1), moved)

    complaint = neve.text(command, moved, expect=status).stderr

    neve(command, moved, *shlex.split(complaint[complaint.index("--map-prefix") :]))


def test_a_lake_that_moved_with_its_catalog_is_recognised_and_read(lake, neve, tmp_path):
    lake.small_files(commits=2)
    lake.catalog.close()
    moved = lake.folder.rename(tmp_path / "elsewhere")
    neve = neve.with_options("--uri", f"sqlite:///{moved}/catalog.db")

    mapping = neve("health", expect=FAILED).table["map_prefix"]

    assert mapping == f"file://{lake.folder}={moved}"
    assert neve("health", "--map-prefix", mapping).table["metrics"]["records"] == 20


def test_a_file_that_is_simply_lost_brings_no_suggestion(lake):
    table = lake.small_files(commits=1)
    next(table.folder.glob("metadata/snap-*")).unlink()

    assert "map" not in table.neve("health", expect=FAILED).stderr.replace(str(lake.folder), "")


def test_the_longest_prefix_wins_and_only_whole_names_match(lake, neve, tmp_path):
    table = lake.small_files(commits=1)
    old, moved, data = table.folder, tmp_path / "moved", tmp_path / "cold"
    mappings = [move(table, moved), f"file:{old}/data/={data}", f"{old}/meta=/nowhere", f"{old.parent}=/nowhere"]
    (moved / "data").rename(data)

    for ordered in (mappings, mappings[::-1]):
        assert neve("verify", moved, *(f"--map-prefix={mapping}" for mapping in ordered)).table["ok"]


def test_a_copy_inside_the_old_prefix_is_read_instead_of_the_original(lake, neve):
    table = lake.small_files(commits=1)
    copy = shutil.copytree(table.folder, table.folder.parent / "backup/orders")
    (lost,) = copy.glob("data/*")
    lost.unlink()

    result = neve("verify", copy, "--map-prefix", f"{table.folder.parent}={copy.parent}", expect=CHECK_FAILED)

    assert [str(lost) in problem for problem in result.table["problems"]] == [True]


def test_dry_runs_plan_what_the_original_would_get(lake, neve, tmp_path):
    table = lake.small_files()
    table.add_stray()
    table.age_files()
    original = table.neve("maintain", "--dry-run", *MAINTAIN_ALL).operations
    moved = tmp_path / "moved"
    mapping = move(table, moved)

    planned = neve("maintain", moved, "--dry-run", *MAINTAIN_ALL, "--map-prefix", mapping).operations

    for name in ("expire", "orphans", "compact"):
        assert (planned[name]["outcome"], planned[name]["reason"]) == ("planned", original[name]["reason"])


def test_writing_commands_say_that_the_table_is_read_only(lake, tmp_path):
    table = lake.small_files()
    table.neve("compact")
    table.add_stray()
    table.age_files()
    copy = shutil.copytree(table.folder, tmp_path / "copy")
    mapping, copied = ("--map-prefix", f"{table.folder}={copy}"), contents(copy)

    with untouched(table):
        reasons = [table.neve(command, *mapping, expect=FAILED).reason for command in CHANGING]
        reasons += [step["reason"] for step in table.neve("maintain", *MAINTAIN_ALL, *mapping).operations.values()]

    assert set(reasons) == {"a table that is read through --map-prefix is read-only"}
    assert contents(copy) == copied


@pytest.mark.parametrize("mapping", ["/old", "=/new", "/old="])
def test_a_mapping_needs_both_sides(neve, mapping):
    assert "--map-prefix" in neve.text("health", "/table", "--map-prefix", mapping, expect=USAGE).stderr


def test_a_snapshot_id_beyond_63_bits_is_read_but_never_written_back(lake):
    """C13."""
    table = lake.small_files(commits=2)
    oversized = 2**63 + 5

    def renumber(metadata: dict) -> None:
        for holder in (metadata["snapshots"][-1], metadata["snapshot-log"][-1], metadata["refs"]["main"]):
            holder["snapshot-id"] = metadata["current-snapshot-id"] = oversized

    edit_metadata(table, renumber)

    assert table.neve("health").table["metrics"]["records"] == 20
    with untouched(table):
        assert str(oversized) in table.neve("expire", *EXPIRE_ALL, expect=FAILED).reason
