"""P10: a variant keeps its shredding where the inputs agree on it, and is otherwise made whole."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench.engines import open_duckdb
from support import deletes
from support.format_v3 import (
    add_file,
    as_array,
    column,
    create,
    field,
    leaves,
    list_of,
    partition_by,
    rewrite,
    set_schema,
    struct,
)
from support.neve import FAILED
from support.readers import untouched
from support.variants import KINDS, Primitive, decode, random_value, shred, stored_type

ID, ID_COLUMN = field(1, "id", "long"), column(1, "id", pa.int64())
VARIANT = field(2, "v", "variant")
EVENT = """parse_json(format_string('{"n": %d, "tags": ["a", "%d"], "at": {"x": 1.5, "k%d": true}}', id, id, id))"""


def spark_table(lake, shredded: bool):
    table = lake.table("db.events")
    columns = "id bigint, v variant, box struct<v: variant>, many array<variant>, by map<string, variant>"
    properties = f"'format-version' = 3, 'write.parquet.shred-variants' = {shredded}"
    table.sql(f"CREATE TABLE $table ({columns}) USING iceberg TBLPROPERTIES ({properties})")
    return table


def insert(table, first: int, value: str = EVENT) -> None:
    columns = "id, v, struct(v), array(v, NULL, v), map('k', v)"
    rows = f"SELECT id, if(id % 5 = 0, NULL, {value}) AS v FROM range({first}, {first + 10}, 1, 1)"
    table.sql(f"INSERT INTO $table SELECT {columns} FROM ({rows})")


def as_spark_reads(table) -> list:
    filters = ("true", "v IS NULL", "try_variant_get(v, '$.n', 'int') = 3")
    return [table.sql(f"SELECT to_json(struct(*)) FROM $table WHERE {where} ORDER BY id") for where in filters]


def test_spark_reads_the_same_unshredded_variants_at_every_depth(lake):
    table = spark_table(lake, shredded=False)
    insert(table, 0)
    insert(table, 10, "parse_json('null')")
    before = as_spark_reads(table)
    file = rewrite(table)
    assert as_spark_reads(table) == before
    assert [path for path in leaves(file) if path.startswith("v.")] == ["v.metadata", "v.value"]
    assert "optional group field_id=2 v (Variant(1))" in str(file.schema)
    (entry,) = table.metadata.data_files()
    assert (entry.metric("value_counts")[2], entry.metric("null_value_counts")[2]) == (20, 4)
    assert 2 not in entry.metric("lower_bounds") | entry.metric("upper_bounds"), "R27"


def test_what_spark_shreds_stays_shredded_until_a_file_differs(lake):
    def as_duckdb_reads(path):
        return open_duckdb().sql(f"SELECT id, v::JSON FROM '{path}' WHERE id < 10 ORDER BY id").fetchall()

    table = spark_table(lake, shredded=True)
    for _ in range(2):
        insert(table, 0)
    paths = list(leaves(pq.ParquetFile(table.metadata.data_files()[0].path)))
    assert "v.typed_value.tags.typed_value.list.element.value" in paths
    before = as_spark_reads(table)
    assert list(leaves(rewrite(table))) == paths
    assert as_spark_reads(table) == before
    shredded = as_duckdb_reads(table.metadata.data_files()[0].path)

    insert(table, 1000)
    insert(table, 2000, "parse_json('[1.25, \"text\"]')")
    before = as_spark_reads(table)
    assert not any("typed_value" in path for path in leaves(rewrite(table)))
    assert as_spark_reads(table) == before
    assert as_duckdb_reads(table.metadata.data_files()[0].path) == shredded


LAYOUTS = [
    {kind: kind for kind in KINDS},
    {"z": [{"a": "int8", "b": ["string"]}], "é": {"a": None}, "a": [["double"]]},
    [{"a": "decimal16"}],
    "boolean",
    None,
]


def random_variants(noise: random.Random, layout: object, count: int) -> tuple[list, list]:
    """Each value in a list of its own, or None for a null column; and the same as they are stored."""
    values = [[random_value(noise, layout)] if noise.random() < 0.9 else None for _ in range(count)]
    return values, [value and shred(value[0], layout, sorted_keys=noise.random() < 0.5) for value in values]


def decoded(stored: list) -> list:
    return [item and [decode(item)] for item in stored]


def test_every_layout_is_rebuilt_exactly_in_and_outside_lists(lake):
    noise = random.Random(1)
    table = create(lake, ID, VARIANT, field(3, "many", list_of(4, struct(field(5, "v", "variant")))))
    expected = []
    for number, layout in enumerate(LAYOUTS):
        rows = []
        for _ in range(300):
            values, stored = random_variants(noise, layout, 1 + noise.randrange(4))
            rows.append({"id": len(expected), "v": stored[0], "many": [{"v": item} for item in stored[1:]]})
            expected.append(values)
        kind = stored_type(layout, metadata_last=number % 2 == 1)
        many = column(3, "many", pa.list_(column(4, "element", pa.struct([column(5, "v", kind)]))))
        pages = {"row_group_size": 110, "data_page_size": 200, "write_batch_size": 7, "use_dictionary": number % 2 == 0}
        add_file(table, rows, ID_COLUMN, column(2, "v", kind), many, **pages)
    doomed = {*range(20, 90), *range(110, 220), *range(0, 300, 9)}
    deletes.delete_with_vectors(table, [(entry, doomed) for entry in table.metadata.data_files()])

    found = rewrite(table).read().sort_by("id").to_pylist()
    assert [decoded([row["v"], *(item["v"] for item in row["many"])]) for row in found] == [
        values for id_, values in enumerate(expected) if id_ % 300 not in doomed
    ]


def test_a_shared_layout_is_kept_in_any_order_of_columns_and_beside_files_without_the_column(lake):
    noise = random.Random(2)
    table = create(lake, ID)
    add_file(table, [{"id": 0}], ID_COLUMN)
    set_schema(table, ID, VARIANT | {"name": "renamed"})
    layout, rows = LAYOUTS[0] | LAYOUTS[1], [{"id": 0, "v": None}]
    for backwards in (False, True):
        _, stored = random_variants(noise, layout, 200)
        added = [{"id": len(rows) + n, "v": item} for n, item in enumerate(stored)]
        order = dict(reversed(layout.items())) if backwards else layout
        add_file(table, added, ID_COLUMN, column(2, "v", stored_type(order, backwards)))
        rows += added

    found = rewrite(table).read().sort_by("id")["renamed"].combine_chunks()
    assert found.cast(stored_type(layout)) == as_array([row["v"] for row in rows], stored_type(layout))


def test_variants_and_row_ids_move_to_another_spec(lake):
    noise = random.Random(3)
    table = create(lake, ID, VARIANT)
    expected = []
    for layout in LAYOUTS[1:3]:
        values, stored = random_variants(noise, layout, 100)
        rows = [{"id": len(expected) + n, "v": item} for n, item in enumerate(stored)]
        add_file(table, rows, ID_COLUMN, column(2, "v", stored_type(layout)))
        expected += values
    partition_by(table, 1, "bucket[40]")

    table.neve("compact", "--rewrite-all", "--verify", "-o", "output-spec-id=1")
    entries = table.metadata.data_files()
    assert len(entries) > 30
    found = pa.concat_tables(pq.ParquetFile(entry.path).read() for entry in entries).sort_by("id").to_pydict()
    assert decoded(found["v"]) == expected
    assert found["_row_id"] == found["id"]


ONE = Primitive(3, b"\1")
CONTRADICTIONS = {
    "both typed and encoded": ("int8", shred(ONE, "int8") | {"value": b"\0"}),
    "is no object": ({"a": "int8"}, shred({"a": ONE}, {"a": "int8"}) | {"value": b"\0"}),
    "also among its others": ({"a": "int8"}, shred({"a": ONE}, {"a": "int8"}) | shred({"a": None}, None)),
    "lacks the key": ({"a": "int8"}, shred({"a": ONE}, {"a": "int8"}) | {"metadata": b"\1\0\0"}),
    "variant value is corrupt": ({"a": "int8"}, shred({"a": ONE}, {"a": "int8"}) | {"value": b"\2\5"}),
}


@pytest.mark.parametrize("cause", CONTRADICTIONS)
def test_a_variant_that_contradicts_itself_is_not_guessed_at(lake, cause):
    layout, stored = CONTRADICTIONS[cause]
    table = create(lake, ID, VARIANT)
    add_file(table, [{"v": shred(ONE, None)}], column(2, "v", stored_type(None)))
    path = add_file(table, [{"v": stored}], column(2, "v", stored_type(layout)))
    with untouched(table):
        output = table.neve("compact", "--rewrite-all", expect=FAILED).output
    assert f'{path.name}: column "v"' in output
    assert cause in output


@pytest.mark.parametrize("extra", [pa.field("typed_value", pa.uint32()), pa.field("typed_value_v2", pa.int32())])
def test_a_column_that_cannot_be_understood_is_not_dropped(lake, extra):
    table = create(lake, ID, VARIANT)
    add_file(table, [{"v": shred(ONE, None) | {extra.name: 7}}], column(2, "v", pa.struct([*stored_type(None), extra])))
    with untouched(table):
        assert (
            "cannot be read as the table's type, variant" in table.neve("compact", "--rewrite-all", expect=None).output
        )
