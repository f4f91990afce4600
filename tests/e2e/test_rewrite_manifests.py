"""A manifest rewrite regroups entries by partition and changes nothing about them."""

import random
import sys
from dataclasses import replace
from itertools import pairwise

import pytest

from bench import timed
from support.audit import audit, preserved
from support.java import delete_by_equality, delete_by_position
from support.lake import simple_rows
from support.metadata import EXISTING
from support.readers import DELETE_READERS, untouched

KB = 1024


def partition_ranges(table) -> list[list[int]]:
    summaries = [manifest.listed["partitions"][0] for manifest in table.metadata.manifests()]
    return sorted([int.from_bytes(s[bound], "little") for bound in ("lower_bound", "upper_bound")] for s in summaries)


@pytest.mark.parametrize("version", [1, 2])
def test_small_manifests_become_one_with_the_same_entries(lake, version):
    """M2, M3."""
    table = lake.small_files(partitioned=True, properties={"format-version": version})
    files = {entry.path: entry.file for entry in table.metadata.data_files()}

    with preserved(table, "region = 'west'"):
        operation = table.neve("rewrite-manifests").operation

    assert (operation["before"]["manifests"], operation["after"]["manifests"]) == (6, 1)
    entries = table.metadata.data_files()
    assert {entry.status for entry in entries} == {EXISTING}
    for entry in entries:
        assert {name: value for name, value in files[entry.path].items() if value}.items() <= entry.file.items()
    with untouched(table):
        assert table.neve("rewrite-manifests").outcome == "skipped"


def test_deletes_apply_to_the_same_rows_afterwards(lake):
    """M1, M6, R4: id 5 is deleted and then written again."""
    table = lake.small_files()
    delete_by_position(table, 1)
    delete_by_equality(table, 5)
    table.append(simple_rows([5]))
    delete_by_position(table, 12)

    with preserved(table, "id = 5", readers=DELETE_READERS):
        assert table.neve("rewrite-manifests").outcome == "success"

    assert len(table.metadata.delete_files()) == 3


def test_manifests_written_before_an_upgrade_to_v2_keep_sequence_number_zero(lake):
    """M1."""
    table = lake.small_files(commits=3, properties={"format-version": 1})
    table.load().transaction().upgrade_table_version(2).commit_transaction()
    table.append(simple_rows([30]))

    with preserved(table):
        table.neve("rewrite-manifests")

    (manifest,) = table.metadata.manifests()
    assert sorted(entry.sequence_number for entry in manifest.entries) == [0, 0, 0, 1]


def test_spec_id_chooses_whose_manifests_are_rewritten(lake):
    """M5."""
    table = lake.small_files(commits=3)
    table.load().update_spec().add_identity("region").commit()
    for id_ in (30, 31, 32):
        table.append(simple_rows([id_]))

    with preserved(table, "region = 'east'"):
        table.neve("rewrite-manifests", "-o", "spec_id=0")

    assert sorted(manifest.listed["partition_spec_id"] for manifest in table.metadata.manifests()) == [0, 1, 1, 1]


def test_sort_by_chooses_the_field_to_cluster_on(lake):
    table = lake.create(partition_by=[("identity", "region"), ("identity", "id")])
    table.register_imaginary(*([((region, id_), 100) for id_ in range(5)] for region in ("east", "west")))

    table.neve("rewrite-manifests", "-o", "sort_by=id")

    assert [entry.file["partition"]["id"] for entry in table.metadata.data_files()] == sorted([*range(5)] * 2)


def test_fifty_thousand_shuffled_partitions_are_clustered_within_the_memory_budget(lake):
    """F15, M10."""
    target = 256 * KB
    table = lake.create(partition_by=[("identity", "id")], properties={"commit.manifest.target-size-bytes": target})
    files = [((id_,), 1000) for id_ in random.Random(1).sample(range(50_000), 50_000)]
    table.register_imaginary(*(files[start::100] for start in range(100)))
    before = table.metadata
    measured = replace(lake.neve, program=(sys.executable, timed.__file__, *lake.neve.program))

    result = measured("rewrite-manifests", table.name, "--memory", "256MB")

    assert int(result.stderr.split()[-1]) <= 256 * KB * KB
    audit(table, before, files_exist=False)
    sizes = sorted(manifest.listed["manifest_length"] for manifest in table.metadata.manifests())
    assert len(sizes) > 1
    assert target / 2 <= sizes[1] <= sizes[-1] <= target * 1.25
    assert all(first[1] < second[0] for first, second in pairwise(partition_ranges(table)))
    assert len(list(table.load().scan("id = 31337").plan_files())) == 1
    with untouched(table):
        assert table.neve("rewrite-manifests").outcome == "skipped"
