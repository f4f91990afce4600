"""Deleted rows leave every column alike, and the pages that no delete touches keep their fast routes (P1, P4)."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.deletes import delete_positions
from support.random_files import compacted, filled, random_rows, random_writer

ROWS = 30000


@pytest.fixture(scope="module")
def rows() -> pa.Table:
    return random_rows(random.Random(1), 0, ROWS)


def delete_ids(table, rows: pa.Table, ids: set[int]) -> pa.Table:
    """Returns the rows that remain."""
    positions = []
    for entry in table.metadata.data_files():
        stored = pq.read_table(entry.path, columns=["id"])["id"].to_pylist()
        positions.append((entry, [position for position, id_ in enumerate(stored) if id_ in ids]))
    delete_positions(table, [pair for pair in positions if pair[1]])
    return rows.filter(pa.array([id_ not in ids for id_ in range(len(rows))]))


def random_deletes(rng: random.Random) -> set[int]:
    """Stretches that are untouched, gone, sparse and dense. Row 5, which spans pages, goes in half of the cases."""
    edges = [0, *sorted(rng.sample(range(ROWS), 11)), ROWS]
    shares = [0, 1, 0.001, 0.1, 0.5, 0.99] * 2
    rng.shuffle(shares)
    stretches = zip(edges, edges[1:], shares, strict=False)
    ids = {id_ for start, end, share in stretches for id_ in range(start, end) if rng.random() < share}
    return (ids - {4, 5, 6}) | rng.choice([{5}, {4, 6}])


@pytest.mark.parametrize("seed", range(8))
def test_any_deletes_in_any_files_leave_the_other_rows_in_order(lake, rows, seed):
    rng = random.Random(seed)
    properties = {
        "write.parquet.row-group-size-bytes": rng.choice([200_000, 1_000_000, 1 << 27]),
        "write.metadata.metrics.default": "full",
    }
    cuts = sorted(rng.sample(range(1, ROWS), rng.randrange(6)))
    table = filled(lake, rows, cuts, [random_writer(rng) for _ in range(rng.randrange(1, 4))], properties)
    remaining = delete_ids(table, rows, random_deletes(rng))
    compacted(table, remaining, "--target-size", rng.choice(["500KB", "512MB"]), "--verify")


def test_pages_without_a_deleted_row_are_still_spliced(lake):
    rng = random.Random(0)
    rows = pa.table({"id": range(5 * ROWS), "noise": [rng.randbytes(20) for _ in range(5 * ROWS)]})
    writer = {"use_dictionary": False, "compression_level": 3}
    table = filled(lake, rows, [100_000], [writer], {})
    routes, _ = compacted(table, delete_ids(table, rows, {30000}))
    assert routes["spliced"] > 2 * routes["reencoded"] > 0


def test_a_deleted_value_does_not_linger_in_a_copied_dictionary(lake):
    names = ["forget-me" if id_ == 29000 else f"name-{id_ % 50}" for id_ in range(ROWS)]
    rows = pa.table({"id": range(ROWS), "name": names})
    table = filled(lake, rows, [], [{"compression": "none"}], {"write.parquet.compression-codec": "uncompressed"})
    (original,) = table.metadata.data_paths()
    table.set_properties({"write.parquet.row-group-size-bytes": original.stat().st_size})
    compacted(table, delete_ids(table, rows, {29000}))
    assert b"forget-me" in original.read_bytes()
    assert all(b"forget-me" not in path.read_bytes() for path in table.metadata.data_paths())
