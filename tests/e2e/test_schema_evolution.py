"""Old files are read by the specification's column projection, whatever has happened to the schema since."""

import math
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import types
from pyiceberg.schema import Schema

from support.audit import preserved
from support.lake import EXPIRE_ALL, MERGE_PAIRS, simple_rows
from support.metadata import Entry
from support.neve import FAILED
from support.readers import ALL_READERS, assert_same_rows, read_pyiceberg, read_spark, untouched
from support.tamper import record_true_sizes


def only_file(table) -> Entry:
    (entry,) = table.metadata.data_files()
    return entry


def stored_rows(table) -> list[dict]:
    """What the one data file holds, without any projection."""
    return pq.ParquetFile(only_file(table).path).read().sort_by("id").to_pylist()


def import_file(table, name: str, rows: pa.Table, **parquet_options) -> None:
    """Adds a file that has no field ids; PyIceberg gives the table a name mapping."""
    path = table.lake.folder / name
    pq.write_table(rows, path, **parquet_options)
    table.load().add_files([f"file://{path}"])


def schema_of(**columns: types.IcebergType) -> Schema:
    fields = {"id": types.LongType(), **columns}.items()
    return Schema(*(types.NestedField(n, name, kind) for n, (name, kind) in enumerate(fields, start=1)))


@pytest.mark.parametrize("imported", [False, True], ids=["field-ids", "name-mapping"])
def test_a_renamed_column_keeps_its_values_and_a_re_added_one_is_null(lake, imported):
    """F7, R19."""
    table = lake.create(schema=schema_of(a=types.StringType(), b=types.StringType()))
    old = [{"id": 1, "a": "old a", "b": "old b"}]
    if imported:
        import_file(table, "old.parquet", pa.Table.from_pylist(old))
    else:
        table.append(old)
    table.load().update_schema().rename_column("a", "c").delete_column("b").commit()
    table.load().update_schema().add_column("b", types.StringType()).commit()
    if imported:
        # Writers hand the name to the new column, which would make the old values reappear in every reader.
        mapping = '[{"field-id":1,"names":["id"]},{"field-id":2,"names":["a","c"]},{"field-id":3,"names":["b"]}]'
        table.set_properties({"schema.name-mapping.default": mapping})
    new = {"id": 2, "c": "new c", "b": "new b"}
    table.append([new])

    with preserved(table, "c = 'old a'", "b IS NULL", readers=ALL_READERS):
        table.neve("compact", *MERGE_PAIRS)

    assert stored_rows(table) == [{"id": 1, "c": "old a", "b": None}, new]


def test_nested_fields_are_resolved_by_id_at_every_depth(lake):
    """R19, R20."""
    table = lake.table("db.nested")
    table.sql(
        "CREATE TABLE $table (id bigint, s struct<a: int, b: string>, l array<struct<a: int, b: string>>,"
        " m map<string, struct<a: int>>, gone struct<only: int>) USING iceberg"
    )
    table.sql(
        "INSERT INTO $table VALUES (1, (1, 'x'), array((2, 'y'), null), map('k', struct(3), 'n', null), struct(4)),"
        " (2, null, array(), null, null), (3, (null, null), null, map(), struct(cast(null AS int)))"
    )
    for change in [
        "RENAME COLUMN s.a TO c",
        "DROP COLUMN s.b",
        "ADD COLUMNS (s.a string, l.element.added double, m.value.added date, gone.other string, fresh array<int>)",
        "ALTER COLUMN l.element.a TYPE bigint",
        "ALTER COLUMN l.element.b FIRST",
        "ALTER COLUMN id AFTER m",
    ]:
        table.sql(f"ALTER TABLE $table {change}")
    table.sql("INSERT INTO $table (id, s, fresh) VALUES (4, (5, 'new'), array(6))")

    with preserved(table, "id > 1", readers=ALL_READERS):
        assert table.neve("compact", *MERGE_PAIRS).outcome == "success"

    assert len(stored_rows(table)) == 4


def test_promoted_columns_are_widened_exactly(lake):
    """R22."""
    narrow = {"count": types.IntegerType(), "ratio": types.FloatType(), "price": types.DecimalType(5, 2)}
    wide = {"count": types.LongType(), "ratio": types.DoubleType(), "price": types.DecimalType(30, 2)}
    table = lake.create(schema=schema_of(**narrow), partition_by=[("truncate[1000]", "count")])
    table.append([{"id": 1, "count": -7, "ratio": 0.1, "price": Decimal("-999.99")}, {"id": 2, "count": -8}])
    with table.load().update_schema() as update:
        for name, kind in wide.items():
            update.update_column(name, kind)
    table.append([{"id": 3, "count": -9, "ratio": math.pi, "price": Decimal("1e27")}])

    with preserved(table, "count = -7", "price < 0.00", readers=[read_spark]):
        table.neve("compact", *MERGE_PAIRS)

    assert stored_rows(table)[0] == {"id": 1, "count": -7, "ratio": 0.10000000149011612, "price": Decimal("-999.99")}
    assert read_pyiceberg(table, "count = -9")["ratio"].to_pylist() == [math.pi]


def test_identity_partition_values_absent_from_the_files_are_written_out(lake):
    """R20, R21: a Hive table keeps them in folder names only."""
    hive = lake.folder / "hive"
    for number in range(6):
        folder = hive / f"day=2024-02-2{number % 2}" / "shop=7"
        folder.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"id": [number]}), folder / f"{number}.parquet")
    table = lake.table("db.migrated")
    table.sql("CREATE TABLE $table (id bigint, day date, shop int) USING iceberg PARTITIONED BY (day, shop)")
    table.sql(f"CALL system.add_files('$table', '`parquet`.`{hive}`')")

    with preserved(table, "day = '2024-02-21'", "shop = 7", readers=ALL_READERS):
        table.neve("compact", *MERGE_PAIRS)

    files = [pq.ParquetFile(entry.path).read() for entry in table.metadata.data_files()]
    assert len(files) == 2
    assert_same_rows(pa.concat_tables(files), read_pyiceberg(table))


def test_int96_and_millisecond_timestamps_are_converted(lake):
    """P9."""
    table = lake.create(schema=schema_of(seen=types.TimestampType()))
    moments = [datetime(1969, 12, 31, 23, 59, 59, 123_000), datetime(2024, 2, 29, 1, 2, 3, 456_000)]
    for id_, moment in enumerate(moments):
        import_file(table, f"{id_}.parquet", pa.table({"id": [id_], "seen": [moment]}))
    # PyIceberg imports neither form, so the files are replaced afterwards.
    for entry, options in zip(
        table.metadata.data_files(),
        [{"use_deprecated_int96_timestamps": True}, {"coerce_timestamps": "ms"}],
        strict=True,
    ):
        pq.write_table(pq.read_table(entry.path), entry.path, **options)
    record_true_sizes(table)

    table.neve("compact", *MERGE_PAIRS)

    assert [row["seen"] for row in stored_rows(table)] == moments
    assert pq.read_schema(only_file(table).path).field("seen").type == pa.timestamp("us")


def test_files_without_field_ids_are_refused_when_there_is_no_name_mapping(lake):
    """R19: guessing by position is how columns get swapped."""
    table = lake.create()
    for id_ in range(2):
        import_file(table, f"{id_}.parquet", pa.Table.from_pylist(simple_rows([id_ + 1])))
    table.load().transaction().remove_properties("schema.name-mapping.default").commit_transaction()

    with untouched(table):
        assert "name-mapping" in table.neve("compact", *MERGE_PAIRS, expect=FAILED).output


@pytest.mark.parametrize("command", [["compact", *MERGE_PAIRS], ["rewrite-manifests"], ["expire", *EXPIRE_ALL]])
def test_an_old_spec_may_name_a_dropped_column(lake, command):
    """F14."""
    table = lake.table("db.evolved")
    table.sql("CREATE TABLE $table (id bigint, a bigint, b bigint) USING iceberg PARTITIONED BY (bucket(8, a))")
    for start in (0, 20):
        table.sql(f"INSERT INTO $table SELECT id, id % 3, id % 5 FROM range({start}, {start + 20})")
    table.sql("ALTER TABLE $table REPLACE PARTITION FIELD bucket(8, a) WITH bucket(4, b)")
    for start in (40, 60):
        table.sql(f"INSERT INTO $table SELECT id, id % 3, id % 5 FROM range({start}, {start + 20})")
    table.load().update_schema().delete_column("a").commit()
    table.age_files()

    # DuckDB cannot open this table, before or after.
    with preserved(table, "b = 2", readers=[read_pyiceberg, read_spark]):
        assert table.neve("health").table["metrics"]["records"] == 80
        assert table.neve(*command).outcome == "success"
        table.neve("orphans")
        assert table.neve("verify", "--deep").table["ok"]

    files = table.metadata.data_files()
    assert [sum(entry.file["record_count"] for entry in files if entry.spec_id == spec) for spec in (0, 1)] == [40, 40]
