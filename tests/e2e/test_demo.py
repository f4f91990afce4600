"""`neve demo` needs nothing but itself, and leaves a lake that other engines can use."""

from bench.make_lake import open_catalog
from support.lake import Lake
from support.neve import FAILED, USAGE
from support.readers import ALL_READERS


def test_the_demo_lake_ends_healthy_and_reads_in_every_engine(neve, spark, tmp_path):
    folder = tmp_path / "demo"

    shown = neve.with_environment(PATH="").text("demo", folder).stdout

    assert "critical" in shown
    assert "healthy" in shown
    lake = Lake(folder, neve, spark)
    reports = lake.neve("health", "--fail-on", "warning").tables
    assert reports
    for report in reports:
        table = lake.table(report["table"])
        assert {reader(table, None).num_rows for reader in ALL_READERS} == {report["metrics"]["records"]}


def test_the_demo_does_not_touch_a_folder_that_holds_something_else(neve, tmp_path):
    folder = tmp_path / "mine"
    open_catalog(folder).close()
    content = (folder / "catalog.db").read_bytes()

    assert str(folder) in neve.text("demo", folder, expect={FAILED, USAGE}).stderr

    assert (folder / "catalog.db").read_bytes() == content
