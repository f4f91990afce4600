"""Whole runs of the binaries built with sanitizers, which `make test` leaves in build/asan and build/tsan."""

import random
from dataclasses import replace

import pytest

from support.audit import preserved
from support.deletes import delete_where, upgrade_to_v3
from support.every_type import every_type_rows, every_type_schema
from support.lake import MAINTAIN_ALL
from support.neve import CHECK_FAILED, FAILED, OK, ROOT, Neve
from support.readers import assert_ids, read_duckdb
from support.shim import BEFORE_SWAP
from support.tamper import DAMAGE, FILES

# No status of neve's own, so that a report cannot pass for an expected failure.
ON_REPORT = "exitcode=99:halt_on_error=1"


@pytest.fixture(params=["asan", "tsan"])
def neve(request, neve) -> Neve:
    binary = ROOT / "build" / request.param / "neve"
    assert binary.exists(), "run `make test` first"
    # As in scripts/run_tests.py: the sanitizers need address randomisation off.
    return replace(neve, program=("setarch", "-R", binary)).with_environment(
        G_SLICE="always-malloc", ASAN_OPTIONS=ON_REPORT, UBSAN_OPTIONS=ON_REPORT, TSAN_OPTIONS=ON_REPORT
    )


def test_demo(neve, tmp_path):
    assert "healthy" in neve.text("demo", tmp_path / "demo").stdout


def test_every_command_on_every_type_with_many_threads(lake):
    table = lake.create("db.typed", every_type_schema(), [("bucket[3]", "id")])
    for start in range(0, 3000, 500):
        table.append(every_type_rows(range(start, start + 500)))
    table.add_stray()
    table.age_files()
    threaded = lake.neve.with_options("--threads", "8")

    with preserved(table):
        for command in ("tables", "health", "plan", "rewrite-manifests"):
            threaded.text(command, table.name)
        threaded.text("maintain", table.name, *MAINTAIN_ALL)
        threaded.text("compact", table.name, "--where", "id > 5 and label <> 'A'", "--target-size", "8KB")
        threaded.text("events")
    threaded.text("rollback", table.name, "--verify")

    assert threaded("verify", "--deep").table["ok"]


@pytest.mark.parametrize("version", [2, 3])
def test_deletes_carried_over_for_several_groups_at_once(lake, shim, version):
    table = lake.small_files(commits=2, partitioned=True)
    if version == 3:
        upgrade_to_v3(table)
    delete_where(table, lambda row: row["id"] % 10 == 0)
    # The shim is loaded before the sanitizer's runtime.
    preloadable = lake.neve.with_environment(ASAN_OPTIONS=f"{ON_REPORT}:verify_asan_link_order=0")

    with shim.paused(preloadable, BEFORE_SWAP, "compact", table.name, "--rewrite-all", "--threads", "4") as compaction:
        delete_where(table, lambda row: row["id"] % 10 == 1)
        assert compaction.advance()
        delete_where(table, lambda row: row["id"] % 10 == 2)
        assert compaction.finish().operation["details"]["carried_rows"] == 12

    assert_ids(table, [id_ for id_ in range(60) if id_ % 10 > 2], [read_duckdb])


def test_damaged_files(lake):
    for kind in FILES:
        for name, damage in DAMAGE.items():
            damage(FILES[kind](lake.small_files(f"db.{kind.replace('-', '_')}_{name}", commits=3)))

    result = lake.neve("compact", "--all", "--rewrite-all", expect=FAILED)
    lake.neve("maintain", "--all", *MAINTAIN_ALL, expect=FAILED)
    lake.neve("verify", "--deep", expect=FAILED)

    assert all("error" in table for table in result.tables)


def test_random_damage_to_a_data_file_is_an_error_or_goes_unnoticed(lake):
    table = lake.create("db.typed", every_type_schema())
    path = table.write_file("a.parquet", every_type_rows(range(200)), compression="none")
    table.register(path)
    base, original, chance = table.metadata_location, path.read_bytes(), random.Random(1)
    statuses = set()

    for _ in range(25):
        content = bytearray(original)
        for position in chance.sample(range(len(content)), 8):
            content[position] = chance.randrange(256)
        path.write_bytes(content)
        table.neve("verify", "--deep", expect={OK, FAILED, CHECK_FAILED})
        statuses.add(table.neve("compact", "--rewrite-all", expect={OK, FAILED}).status)
        lake.query("UPDATE iceberg_tables SET metadata_location = ?", base)

    assert FAILED in statuses
