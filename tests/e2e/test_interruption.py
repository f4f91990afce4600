"""Ctrl-C leaves a table as it was, and no moment of sudden death harms it."""

import signal
from pathlib import Path

import pytest

from support.audit import preserved
from support.lake import EXPIRE_ALL, simple_rows
from support.neve import FAILED
from support.readers import untouched
from support.shim import BEFORE_SWAP, BEFORE_VALIDATION, Point


@pytest.mark.parametrize("moment", [BEFORE_VALIDATION, BEFORE_SWAP], ids=["rewriting", "committing"])
@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM], ids=["int", "term"])
def test_an_interrupt_removes_what_was_written(lake, shim, moment, interrupt):
    """C7."""
    first, second = lake.small_files("db.a"), lake.small_files("db.b")

    with untouched(first), untouched(second), shim.paused(lake.neve, moment, "compact", "--all") as compaction:
        compaction.process.send_signal(interrupt)
        result = compaction.finish(expect={FAILED, -interrupt, 128 + interrupt})

    assert "interrupt" in result.output
    assert first.name in result.output


def test_every_new_file_and_its_folder_are_synced_before_the_swap(lake, shim):
    """C8."""
    table = lake.small_files(partitioned=True)
    base, old_files, synced = table.metadata_location, set(table.files_on_disk()), set()

    with shim.paused(lake.neve, Point("sync", f"{table.folder}/*"), "compact", table.name) as compaction:
        while compaction.call and table.metadata_location == base:
            synced.add(Path(compaction.call.removeprefix("sync ")))
            compaction.advance()
        compaction.finish()

    new_files = set(table.files_on_disk()) - old_files
    assert len(new_files) >= 6
    assert new_files | {path.parent for path in new_files} <= synced


@pytest.mark.parametrize("command", [["compact"], ["expire", *EXPIRE_ALL]], ids=["compact", "expire"])
def test_a_kill_at_any_step_leaves_a_readable_table_that_the_next_run_completes(lake, shim, command):
    """C5, C6, E4: each round kills neve one sync or deletion later, until a run gets to its end."""
    lake.small_files("db.first").neve(*command)
    step, killed, committed = 0, True, []

    while killed:
        table = lake.create(f"db.round_{step}")
        table.append(simple_rows([9]))
        table.load().delete()
        table.register(*(table.write_file(f"{id_}.parquet", simple_rows([id_])) for id_ in range(5)))
        base = table.metadata_location

        with preserved(table), shim.paused(lake.neve, Point("sync remove", "*"), *command, table.name) as run:
            killed = all(run.advance() for _ in range(step))
            run.process.kill()
            run.finish(expect=None)
        committed.append(table.metadata_location != base)

        with preserved(table):
            assert table.neve(*command).outcome == ("skipped" if committed[-1] else "success")
        step += 1

    assert set(committed[:-1]) == {False, True}


def test_a_commit_that_landed_just_before_a_kill_is_found_by_the_next_run(lake, shim):
    """C5, C6."""
    table = lake.small_files()
    base = table.metadata_location

    with shim.paused(lake.neve, Point("write", "*/state.db*"), "compact", table.name) as compaction:
        while table.metadata_location == base:
            assert compaction.advance()
        compaction.process.kill()

    with preserved(table):
        assert table.neve("compact").outcome == "skipped"
    events = table.neve("events").table["events"]
    assert [event["operation"] for event in events if event["outcome"] == "success"] == ["compact"]
