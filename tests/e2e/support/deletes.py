"""Commits delete files, and appends to v3 tables, without a JVM.

with row_delta(table) as delta:            # one snapshot
    file = delta.append(simple_rows(range(10)), ["east"])
    delta.delete_keys([{"id": 3}], ["id"], ["east"])
delete_positions(table, [(file, [0, 4])])  # or an Entry of table.metadata.data_files()
"""

from collections.abc import Callable

import pyarrow.parquet as pq

from bench.row_delta import CatalogEntry, NewFile, Positions, RowDelta, Rows
from support.lake import Table


def row_delta(table: Table) -> RowDelta:
    return RowDelta(CatalogEntry(table.lake.database, table.name))


def upgrade_to_v3(table: Table) -> Table:
    """From now on PyIceberg can read the table but not write to it. Old rows get ids with the next snapshot."""
    CatalogEntry(table.lake.database, table.name).publish({"format-version": 3, "next-row-id": 0})
    return table


def append(table: Table, rows: Rows, partition=(), **keywords) -> NewFile:
    with row_delta(table) as delta:
        return delta.append(rows, partition, **keywords)


def delete_keys(table: Table, keys: Rows, columns=("id",), partition=(), **keywords) -> NewFile:
    with row_delta(table) as delta:
        return delta.delete_keys(keys, columns, partition, **keywords)


def delete_positions(table: Table, positions: Positions, **keywords) -> NewFile:
    with row_delta(table) as delta:
        return delta.delete_positions(positions, **keywords)


def delete_with_vectors(table: Table, positions: Positions, **keywords) -> list[NewFile]:
    with row_delta(table) as delta:
        return delta.delete_with_vectors(positions, **keywords)


def delete_where(table: Table, doomed: Callable[[dict], bool]) -> None:
    """Deletes rows by position in one commit: with vectors in v3, and else with a delete file for each data file."""
    metadata = table.metadata
    stored = [(entry, pq.ParquetFile(entry.path).read().to_pylist()) for entry in metadata.data_files()]
    positions = [(entry, [n for n, row in enumerate(rows) if doomed(row)]) for entry, rows in stored]
    positions = [(entry, listed) for entry, listed in positions if listed]
    assert positions, "no row matches"
    with row_delta(table) as delta:
        if metadata["format-version"] >= 3:
            delta.delete_with_vectors(positions)
        else:
            for pair in positions:
                delta.delete_positions([pair])
