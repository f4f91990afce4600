"""Reads a table with engines that share no code with neve, and compares the rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache

import duckdb
import pyarrow as pa

from bench.engines import open_duckdb
from support.lake import Table

Reader = Callable[[Table, str | None], pa.Table]

_duckdb: Callable[[], duckdb.DuckDBPyConnection] = cache(open_duckdb)


def read_pyiceberg(table: Table, where: str | None = None) -> pa.Table:
    return table.load().scan(row_filter=where or "true").to_arrow()


def read_spark(table: Table, where: str | None = None) -> pa.Table:
    return table.lake.spark.sql(f"SELECT * FROM {table.spark_name} WHERE {where or 'true'}").toArrow()


def read_duckdb(table: Table, where: str | None = None) -> pa.Table:
    codec = "gzip" if ".gz." in table.metadata_location else "none"
    scan = f"iceberg_scan('{table.metadata_location}', metadata_compression_codec = '{codec}')"
    return _duckdb().sql(f"SELECT * FROM {scan} WHERE {where or 'true'}").to_arrow_table()


ALL_READERS = (read_pyiceberg, read_spark, read_duckdb)
# For tests whose subject is not the files' format: these two start in no time.
QUICK_READERS = (read_pyiceberg, read_duckdb)
# PyIceberg does not read equality deletes.
DELETE_READERS = (read_spark, read_duckdb)


def row_multiset(rows: pa.Table) -> Counter[str]:
    """Rows as text, so that order does not matter, NaN equals NaN and -0.0 differs from 0.0."""
    return Counter(map(repr, rows.to_pylist()))


def assert_same_rows(actual: pa.Table, expected: pa.Table, context: object = "") -> None:
    found, wanted = row_multiset(actual), row_multiset(expected)
    lost, gained = list(wanted - found), list(found - wanted)
    assert found == wanted, f"{context}: {len(lost)} rows lost, as {lost[:2]}; {len(gained)} gained, as {gained[:2]}"


def assert_ids(table: Table, expected: Iterable[int], readers: Iterable[Reader] = QUICK_READERS) -> None:
    wanted = sorted(expected)
    for reader in readers:
        assert sorted(reader(table, None)["id"].to_pylist()) == wanted, reader.__name__


class Rows:
    """What each reader returns now, in full and under each filter, to compare with later."""

    def __init__(self, table: Table, filters: Iterable[str] = (), readers: Iterable[Reader] = QUICK_READERS):
        self.table = table
        self.scans = {(reader, where): reader(table, where) for reader in readers for where in (None, *filters)}
        for (reader, where), rows in self.scans.items():
            assert rows.num_rows, f"{reader.__name__} finds no row where {where}, so a comparison would prove nothing"

    def assert_unchanged(self) -> None:
        for (reader, where), expected in self.scans.items():
            assert_same_rows(reader(self.table, where), expected, f"{reader.__name__} where {where}")


@contextmanager
def untouched(table: Table) -> Iterator[None]:
    """Asserts that the block commits nothing, and neither leaves, changes nor removes a file of the table."""
    location, files = table.metadata_location, table.files_on_disk()
    yield
    assert table.metadata_location == location
    assert table.files_on_disk() == files
