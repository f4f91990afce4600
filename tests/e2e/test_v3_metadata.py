"""Expiry, orphan removal and manifest rewrites on format v3: shared Puffin files stay, and so do row ids."""

import pytest

from support.deletes import append, delete_with_vectors, upgrade_to_v3
from support.lake import EXPIRE_ALL, simple_rows
from support.metadata import local_path
from support.neve import FAILED
from support.readers import assert_ids, untouched
from support.tamper import edit_metadata


def lineage(table) -> list[tuple]:
    return sorted(map(tuple, table.sql("SELECT id, _row_id, _last_updated_sequence_number FROM $table")))


def test_a_puffin_file_stays_until_its_last_vector_is_gone(lake):
    """E5, E6, E9, O1."""
    table = upgrade_to_v3(lake.create())
    first, second = append(table, simple_rows(range(5))), append(table, simple_rows(range(5, 10)))
    shared = local_path(delete_with_vectors(table, [(first, [0]), (second, [0])])[0].file["file_path"])

    def clean_up() -> None:
        stray = table.add_stray("data/stray.puffin")
        table.age_files()
        table.neve("expire", *EXPIRE_ALL)
        assert table.neve("orphans").operation["details"]["deleted_files"] == 1
        assert not stray.exists()
        assert (len(table.metadata.snapshots), table.metadata["next-row-id"]) == (1, 10)

    delete_with_vectors(table, [(first, [1])])
    clean_up()
    assert shared.exists()
    assert_ids(table, [2, 3, 4, 6, 7, 8, 9])

    delete_with_vectors(table, [(second, [1])])
    clean_up()
    assert not shared.exists()
    assert_ids(table, [2, 3, 4, 7, 8, 9])


def test_rows_keep_their_ids_through_a_manifest_rewrite_after_an_upgrade(lake):
    """F13, M3, M8, M9."""
    table = upgrade_to_v3(lake.small_files(commits=2, partitioned=True))
    files = [append(table, simple_rows([100 + n, 200 + n], region), [region]) for n, region in enumerate(("x", "a"))]
    delete_with_vectors(table, [(file, [0]) for file in files])
    delete_with_vectors(table, [(table.metadata.data_files()[-1], [3])])
    before, next_row_id = lineage(table), table.metadata["next-row-id"]
    assert len({row_id for _, row_id, _ in before} - {None}) == 61

    table.neve("rewrite-manifests")

    metadata = table.metadata
    assert len(metadata.manifests()) == 2
    assert lineage(table) == before
    assert metadata.head["first-row-id"] == next_row_id
    assert metadata["next-row-id"] == next_row_id + metadata.head["added-rows"]

    table.sql("INSERT INTO $table VALUES (300, 'a', NULL)")
    table.neve("expire", *EXPIRE_ALL)
    *old, (_, row_id, _) = lineage(table)
    assert old == before
    assert row_id >= next_row_id


def test_a_manifest_rewrite_that_is_the_first_commit_in_v3_gives_every_row_an_id(lake):
    """M9."""
    table = upgrade_to_v3(lake.small_files(commits=3))

    table.neve("rewrite-manifests")

    assert sorted(row_id for _, row_id, _ in lineage(table)) == list(range(30))
    assert table.metadata["next-row-id"] == 30


@pytest.mark.parametrize(
    "sign",
    [
        {"properties": {"encryption.key-id": "master"}},
        {"encryption-keys": [{"key-id": "k", "encrypted-key-metadata": "AA=="}]},
    ],
    ids=["property", "keys"],
)
def test_an_encrypted_table_is_left_alone(lake, sign):
    """P11."""
    table = upgrade_to_v3(lake.small_files())
    edit_metadata(table, lambda metadata: metadata.update(sign))
    table.add_stray()
    table.age_files()

    with untouched(table):
        for command in (["expire", *EXPIRE_ALL], ["orphans"], ["compact"], ["rewrite-manifests"], ["rollback"]):
            assert "encrypted" in table.neve(*command, expect=FAILED).reason
