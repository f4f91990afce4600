"""Which files binpack selects, and what it makes of them."""

from collections import Counter
from itertools import pairwise

import pytest

from support.audit import preserved
from support.lake import MERGE_PAIRS, REGIONS, Table, bulky_rows, simple_rows
from support.neve import FAILED, USAGE, spark_options
from support.readers import assert_ids, untouched

KB = 1024


def table_of_sizes(lake, *rows_per_file: int, **keywords) -> Table:
    """One commit for each file, with ascending ids; a thousand rows take about 100 KB."""
    table, start = lake.create(**keywords), 0
    for number, rows in enumerate(rows_per_file):
        table.register(table.write_file(f"{number}.parquet", bulky_rows(range(start, start + rows))))
        start += rows
    return table


def sizes(table) -> list[int]:
    return sorted(entry.file["file_size_in_bytes"] for entry in table.metadata.data_files())


def files_per_region(table) -> dict[str, int]:
    return Counter(entry.file["partition"]["region"] for entry in table.metadata.data_files())


def test_each_partition_becomes_one_file_in_one_replace_commit(lake):
    """C7, C10."""
    table = lake.small_files(partitioned=True)
    before = table.metadata

    with preserved(table, "region = 'north'", "id = 17"):
        operation = table.neve("compact").operation

    assert files_per_region(table) == dict.fromkeys(REGIONS, 1)
    assert table.metadata.head["parent-snapshot-id"] == before["current-snapshot-id"]
    assert table.metadata.head["summary"]["operation"] == "replace"
    assert (operation["operation"], operation["outcome"]) == ("compact", "success")
    assert operation["after"] == table.neve("health").table["metrics"]
    assert (operation["before"]["data_files"], operation["after"]["data_files"]) == (18, 3)
    assert operation["duration_ms"] >= 0
    assert not table.unreferenced_files()


@pytest.mark.parametrize("commits", [0, 1, 4])
def test_fewer_than_five_small_files_are_left_alone_with_a_reason(lake, commits):
    table = lake.small_files(commits=commits)

    with untouched(table):
        result = table.neve("compact")

    assert result.outcome == "skipped"
    assert result.reason


def test_rewrite_all_ignores_the_thresholds(lake):
    table = lake.small_files(commits=1)
    for arguments in (["--rewrite-all"], ["-o", "rewrite-all=true"]):
        inputs = table.metadata.data_paths()
        with preserved(table):
            table.neve("compact", *arguments)
        assert inputs.isdisjoint(table.metadata.data_paths())


@pytest.mark.parametrize(
    ("arguments", "properties"),
    [
        (["--target-size", "400KB"], {}),
        (["-o", f"target-file-size-bytes={400 * KB}"], {}),
        ([], {"write.target-file-size-bytes": 400 * KB}),
    ],
    ids=["flag", "spark-option", "table-property"],
)
def test_outputs_are_near_the_target_size_and_keep_the_order_of_their_inputs(lake, arguments, properties):
    table = table_of_sizes(lake, *[500] * 24, properties=properties)

    with preserved(table, "id = 7777"):
        table.neve("compact", *arguments)

    assert len(sizes(table)) == 3
    assert all(300 * KB <= size <= 720 * KB for size in sizes(table))
    ranges = sorted(
        [int.from_bytes(entry.metric(bounds)[1], "little") for bounds in ("lower_bounds", "upper_bounds")]
        for entry in table.metadata.data_files()
    )
    assert all(first[1] < second[0] for first, second in pairwise(ranges))


def test_files_of_a_good_size_are_not_rewritten(lake):
    table = table_of_sizes(lake, 4000, 10, 10, 10, 10, 10)

    with preserved(table):
        table.neve("compact", "--target-size", "400KB")

    assert len(sizes(table)) == 2
    assert table.folder / "data/0.parquet" in table.metadata.data_paths()


def test_min_and_max_file_size_choose_the_candidates(lake):
    table = table_of_sizes(lake, 1000, 1000, 10, 10, 10000)
    limits = {"min-file-size-bytes": 50 * KB, "max-file-size-bytes": 2000 * KB}

    with preserved(table):
        table.neve("compact", "--target-size", "400KB", *MERGE_PAIRS, *spark_options(limits))

    assert sorted(entry.file["record_count"] for entry in table.metadata.data_files()) == [20, 1000, 1000, 10000]


@pytest.mark.parametrize("rows_per_group", [1000, 20_000], ids=["many-row-groups", "one-row-group"])
def test_an_oversized_file_is_split(lake, rows_per_group):
    table = lake.create()
    table.register(table.write_file("big.parquet", bulky_rows(range(20_000)), row_group_size=rows_per_group))

    with preserved(table, "id = 12345"):
        table.neve("compact", "--target-size", "400KB")

    assert 4 <= len(sizes(table)) <= 6
    assert max(sizes(table)) <= 720 * KB
    with untouched(table):
        table.neve("compact", "--target-size", "400KB")


@pytest.mark.parametrize("compression", ["zstd", "none"], ids=["same-size", "shrinking"])
def test_repeated_compaction_settles(lake, compression):
    """F6: six files of 60% of the target."""
    table = lake.create()
    for start in range(0, 12_000, 2000):
        ids = range(start, start + 2000)
        rows = bulky_rows(ids) if compression == "zstd" else [{"id": id_, "note": f"{id_:0100}"} for id_ in ids]
        table.register(table.write_file(f"{start}.parquet", rows, compression=compression))
    target = ("--target-size", int(sizes(table)[0] / 0.6))

    with preserved(table):
        assert table.neve("compact", *target).outcome == "success"
    assert len(sizes(table)) < 6

    with untouched(table):
        for _ in range(4):
            assert table.neve("compact", *target).outcome == "skipped"


@pytest.mark.parametrize(
    ("where", "compacted"),
    [
        ("region = 'north'", {"north"}),
        ("region in ('north', 'west')", {"north", "west"}),
        ("not (region >= 'north')", {"east"}),
        ("region like 'w%' and note is not null", {"west"}),
        ("region = 'south' or id < 0", set()),
    ],
)
def test_where_limits_the_partitions(lake, where, compacted):
    table = lake.small_files(partitioned=True)

    with preserved(table):
        table.neve("compact", "--where", where)

    assert files_per_region(table) == {region: 1 if region in compacted else 6 for region in REGIONS}


def test_where_selects_whole_files_that_might_match(lake):
    table = lake.small_files(commits=8)

    with preserved(table):
        table.neve("compact", "--where", "id >= 25 and id < 61")

    assert sorted(entry.file["record_count"] for entry in table.metadata.data_files()) == [10, 10, 10, 50]


@pytest.mark.parametrize(("where", "named"), [("colour = 'red'", "colour"), ("id = 'seven'", "seven"), ("id >", "")])
def test_a_filter_that_does_not_fit_the_table_is_refused(lake, where, named):
    table = lake.small_files()

    with untouched(table):
        assert named in table.neve("compact", "--where", where, expect={FAILED, USAGE}).output


def test_max_file_group_input_files_limits_each_group(lake):
    table = lake.small_files()

    with preserved(table):
        table.neve("compact", *MERGE_PAIRS, "-o", "max-file-group-input-files=3")

    assert [entry.file["record_count"] for entry in table.metadata.data_files()] == [30, 30]


def test_max_file_group_size_limits_each_group(lake):
    table = table_of_sizes(lake, *[1000] * 6)

    with preserved(table):
        table.neve("compact", *MERGE_PAIRS, "-o", f"max-file-group-size-bytes={250 * KB}")

    assert [entry.file["record_count"] for entry in table.metadata.data_files()] == [2000] * 3


@pytest.mark.parametrize(
    ("order", "first"), [("files-asc", "east"), ("files-desc", "west"), ("bytes-asc", "west"), ("bytes-desc", "east")]
)
def test_job_order_decides_what_a_limited_run_rewrites(lake, order, first):
    table = lake.create(partition_by=[("identity", "region")])
    shapes = {"east": (5, 500), "north": (6, 100), "west": (7, 10)}
    for region, (files, rows) in shapes.items():
        table.register(
            *(table.write_file(f"{region}{n}.parquet", bulky_rows(range(rows), region)) for n in range(files))
        )

    with preserved(table):
        table.neve("compact", *spark_options({"rewrite-job-order": order, "max-files-to-rewrite": shapes[first][0]}))

    assert files_per_region(table) == {region: 1 if region == first else shapes[region][0] for region in REGIONS}


@pytest.mark.parametrize(("max_commits", "commits"), [(10, 3), (1, 1)])
def test_partial_progress_commits_groups_separately_up_to_a_limit(lake, max_commits, commits):
    table = lake.small_files(partitioned=True)
    options = {
        "partial-progress.enabled": "true",
        "partial-progress.max-commits": max_commits,
        "max-concurrent-file-group-rewrites": 1,
    }

    with preserved(table):
        assert table.neve("compact", *spark_options(options)).outcome == "success"

    assert len(table.metadata.snapshots) == 6 + commits
    assert files_per_region(table) == dict.fromkeys(REGIONS, 1)


@pytest.mark.parametrize(
    "option",
    ["use-starting-sequence-number=false", "min-input-fiels=2", "min-input-files=many", "rewrite-job-order=sideways"],
)
def test_an_unsafe_or_mistyped_option_is_refused_by_name(lake, option):
    table = lake.small_files()

    with untouched(table):
        assert option.split("=")[0] in table.neve("compact", "-o", option, expect=USAGE).stderr


def test_options_that_users_bring_from_spark_are_accepted(lake):
    table = lake.small_files()
    options = {
        "use-starting-sequence-number": "true",
        "delete-file-threshold": 2147483647,
        "delete-ratio-threshold": 0.3,
        "remove-dangling-deletes": "false",
        "partial-progress.max-failed-commits": 1,
    }

    assert table.neve("compact", "--strategy", "binpack", *spark_options(options)).outcome == "success"


@pytest.mark.parametrize("threads", [1, 8])
def test_rows_do_not_depend_on_threads_or_memory(lake, threads):
    table = table_of_sizes(lake, *[8000] * 6)

    with preserved(table):
        assert table.neve("compact", "--threads", threads, "--memory", "64MB").outcome == "success"


def test_files_without_rows_are_merged_away(lake):
    table = lake.small_files(commits=4)
    table.register(table.write_file("a.parquet", []), table.write_file("b.parquet", simple_rows([40])))

    table.neve("compact")

    assert len(sizes(table)) == 1
    assert_ids(table, range(41))


def test_a_file_listed_twice_is_reported_and_never_silently_changed(lake):
    """F9, R3."""
    table = lake.small_files()
    twice = table.write_file("twice.parquet", simple_rows([100]))
    table.register(twice)
    table.register(twice)

    assert any("duplicate" in insight["kind"] for insight in table.neve("health").table["insights"])
    with untouched(table):
        assert twice.name in table.neve("compact", expect=FAILED).output
    with preserved(table):
        result = table.neve("rewrite-manifests", expect=None)
    assert result.outcome == "success" or twice.name in result.output
