"""`health` measures a table from its metadata, and raises an insight only where maintenance would help."""

import pytest

from support import deletes
from support.lake import bulky_rows, simple_rows
from support.neve import CHECK_FAILED, OK
from support.readers import untouched
from support.tamper import age_history

MB = 1 << 20
FULL = 500 * MB


def insights(table) -> dict[str, dict]:
    return {insight["kind"]: insight for insight in table.neve("health").table["insights"]}


def severity(table, kind: str) -> str | None:
    return insights(table).get(kind, {}).get("severity")


def imaginary(lake, *commits: list[tuple[int, int]], name: str = "db.orders"):
    """A table with one manifest of (partition, file size) for each list."""
    table = lake.create(name, partition_by=[("identity", "id")])
    table.register_imaginary(*([((partition,), size) for partition, size in files] for files in commits))
    return table


def test_metrics_match_the_manifests_and_no_data_file_is_opened(lake):
    table = lake.small_files()
    table.load().delete("id < 10")
    deletes.delete_keys(table, [{"id": 11}])
    metadata = table.metadata
    expected = {
        "records": 50,
        "data_files": 5,
        "data_bytes": sum(entry.file["file_size_in_bytes"] for entry in metadata.data_files()),
        "delete_files": 1,
        "manifests": len(metadata.manifests()),
        "snapshots": 8,
    }
    for path in (table.folder / "data").iterdir():
        path.unlink()

    with untouched(table):
        report = table.neve("health").table

    assert (report["catalog"], report["table"]) == ("default", "db.orders")
    assert expected.items() <= report["metrics"].items()
    assert report["insights"]
    assert all({"kind", "severity", "value", "threshold", "remedy"} <= set(found) for found in report["insights"])


@pytest.mark.parametrize("commits", [0, 1])
def test_an_empty_table_and_a_small_one_in_one_file_are_healthy(lake, commits):
    report = lake.small_files(commits=commits).neve("health").table

    assert (report["state"], report["score"], report["insights"]) == ("healthy", 100, [])


def test_one_small_file_in_each_partition_is_healthy(lake):
    assert insights(imaginary(lake, [(partition, MB) for partition in range(100)])) == {}


@pytest.mark.parametrize(
    ("size", "expected"), [(128 * MB, None), (128 * MB - 1, "warning"), (32 * MB, "warning"), (32 * MB - 1, "critical")]
)
def test_average_file_size(lake, size, expected):
    assert severity(imaginary(lake, [(0, size)] * 20), "small_files") == expected


@pytest.mark.parametrize(("manifests", "expected"), [(50, None), (51, "high")])
def test_manifest_count(lake, manifests, expected):
    table = imaginary(lake, *([(partition, FULL)] * 10 for partition in range(manifests)))

    assert severity(table, "many_manifests") == expected


@pytest.mark.parametrize(("files", "expected"), [(10, None), (9, "critical")])
def test_files_per_manifest(lake, files, expected):
    table = imaginary(lake, *([(partition, FULL)] * files for partition in range(20)))

    assert severity(table, "sparse_manifests") == expected


def test_delete_to_data_ratio(lake):
    table = lake.create()
    table.register(*(table.write_file(f"{id_}.parquet", simple_rows([id_])) for id_ in range(10)))
    found = []
    for id_ in range(6):
        deletes.delete_keys(table, [{"id": id_}])
        found.append(severity(table, "deletes"))

    assert found == [None, "warning", "warning", "high", "high", "critical"]


def test_deletion_vectors_count_by_their_rows_and_maintain_repairs_a_v3_table(lake):
    table = deletes.upgrade_to_v3(lake.small_files(commits=1))
    deletes.delete_where(table, lambda row: row["id"] < 1)
    report = table.neve("health").table
    assert (report["measurements"]["deletion_vectors"], report["insights"]) == (1, [])
    deletes.delete_where(table, lambda row: row["id"] < 4)
    assert severity(table, "deletes") == "high"

    table.neve("maintain")

    assert insights(table) == {}


def test_each_remedy_for_deletes_works(lake):
    table = lake.create()
    table.append(bulky_rows(range(5000)))
    deletes.delete_keys(table, [{"id": 7}])
    table.neve("maintain")

    for command in ("rewrite-deletes", "compact"):
        found = insights(table)["deletes"]
        remedy = found["remedy"].removesuffix(".").partition("run neve ")[2].split()
        assert (found["severity"], remedy[0]) == ("low", command)
        assert table.neve(*remedy).outcome == "success"
    assert "deletes" not in insights(table)


@pytest.mark.parametrize(("largest", "expected"), [(10, None), (11, "warning"), (50, "warning"), (51, "critical")])
def test_partition_skew(lake, largest, expected):
    table = imaginary(lake, [(0, MB)] * largest + [(partition, MB) for partition in range(1, 5)])

    assert severity(table, "partition_skew") == expected


@pytest.mark.parametrize(("days", "expected"), [(6, None), (8, "warning"), (34, "warning"), (36, "critical")])
def test_history_older_than_its_retention(lake, days, expected):
    table = imaginary(lake, *[[(0, FULL)] * 10] * 12)
    age_history(table, days)

    assert severity(table, "old_history") == expected


def test_old_history_that_expiry_would_keep_is_healthy(lake):
    table = imaginary(lake, *[[(0, FULL)] * 10] * 3)
    age_history(table, days=400)

    assert insights(table) == {}


def test_a_table_that_neve_leaves_alone_is_not_called_healthy(lake):
    table = lake.small_files()
    table.set_properties({"encryption.key-id": "key"})

    found = insights(table)

    assert {kind: found[kind]["severity"] for kind in found} == {
        "small_files": "critical",
        "sparse_manifests": "critical",
    }
    assert all("encrypted" in insight["remedy"] for insight in found.values())
    assert "neve maintain" not in lake.neve.text("health", table.name).stdout


def test_state_score_and_fail_on_follow_the_worst_insight(lake):
    sizes = {"healthy": FULL, "warning": 100 * MB, "critical": MB}
    tables = [imaginary(lake, [(0, size)] * 20, name=f"db.{state}") for state, size in sizes.items()]

    reports = [table.neve("health").table for table in tables]
    statuses = [
        [table.neve("health", "--fail-on", level, expect=None).status for table in tables]
        for level in ("warning", "critical")
    ]

    assert [report["state"] for report in reports] == list(sizes)
    assert 100 == reports[0]["score"] > reports[1]["score"] > reports[2]["score"] >= 0
    assert statuses == [[OK, CHECK_FAILED, CHECK_FAILED], [OK, OK, CHECK_FAILED]]
