"""Each public Parquet file, imported into a table and rewritten, holds what pyarrow reads from the original."""

import os
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import types
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.schema import Schema
from pyiceberg.table.name_mapping import create_mapping_from_schema
from pyiceberg.typedef import Record

from support.neve import FAILED
from support.parquet_pages import audit_pages
from support.readers import untouched

FOLDER = Path(os.environ.get("NEVE_SAMPLES") or "unset", "parquet")
PRIMITIVES = {
    "bool": types.BooleanType(),
    **dict.fromkeys(("null", "int8", "int16", "int32", "uint8", "uint16"), types.IntegerType()),
    **dict.fromkeys(("int64", "uint32"), types.LongType()),
    "uint64": types.DecimalType(20, 0),
    **dict.fromkeys(("halffloat", "float"), types.FloatType()),
    "double": types.DoubleType(),
    "string": types.StringType(),
    "binary": types.BinaryType(),
}


def files(pattern: str) -> list[str]:
    return sorted(str(path.relative_to(FOLDER)) for path in FOLDER.rglob(pattern)) or ["none found"]


def iceberg_type(kind: pa.DataType, ids: count) -> types.IcebergType:
    if pa.types.is_struct(kind):
        return types.StructType(*(types.NestedField(next(ids), f.name, iceberg_type(f.type, ids)) for f in kind))
    if pa.types.is_map(kind):
        key, item = (iceberg_type(part, ids) for part in (kind.key_type, kind.item_type))
        return types.MapType(next(ids), key, next(ids), item, value_required=False)
    if pa.types.is_list(kind):
        return types.ListType(next(ids), iceberg_type(kind.value_type, ids), element_required=False)
    if pa.types.is_decimal(kind):
        return types.DecimalType(kind.precision, kind.scale)
    if pa.types.is_fixed_size_binary(kind):
        return types.FixedType(kind.byte_width)
    if pa.types.is_timestamp(kind):
        return types.TimestamptzType() if kind.tz else types.TimestampType()
    return PRIMITIVES[str(kind)]


def imported(lake, path: Path, columns: pa.Schema, row_count: int):
    # A new table numbers its columns from 1, so fillers bring it to the id with which the file begins.
    first_id = int((columns[0].metadata or {}).get(b"PARQUET:field_id", 1))
    columns = [*(pa.field(f"filler_{n}", pa.int32()) for n in range(1, first_id)), *columns]
    table = lake.create(schema=Schema(*iceberg_type(pa.struct(columns), count(1)).fields))
    mapping = create_mapping_from_schema(table.load().schema())
    table.set_properties({"schema.name-mapping.default": mapping.model_dump_json()})
    with table.load().transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        described = {"record_count": row_count, "file_size_in_bytes": path.stat().st_size, "partition": Record()}
        append.append_data_file(
            DataFile.from_args(
                content=DataFileContent.DATA, file_path=str(path), file_format=FileFormat.PARQUET, **described
            )
        )
    return table


def comparable(array: pa.Array) -> list:
    """Values without their field names, widths or units, and with NaN equal to NaN."""
    if pa.types.is_struct(array.type):
        return [array.is_valid().to_pylist(), *map(comparable, array.flatten())]
    if pa.types.is_map(array.type):
        array = array.cast(pa.list_(pa.struct([array.type.key_field, array.type.item_field])))
    if pa.types.is_list(array.type):
        return [array.value_lengths().to_pylist(), comparable(array.flatten())]
    if pa.types.is_timestamp(array.type):
        return array.cast(pa.timestamp("us", array.type.tz)).view(pa.int64()).to_pylist()
    if pa.types.is_floating(array.type):
        return [repr(value) for value in array.cast(pa.float64()).to_pylist()]
    return array.to_pylist()


@pytest.mark.parametrize("name", files("*.parquet"))
def test_a_rewrite_holds_what_pyarrow_reads(lake, samples, name):
    path = samples / "parquet" / name
    original = pq.read_table(path, coerce_int96_timestamp_unit="us")
    if name == "int96_from_spark.parquet":
        # pyarrow overflows on the last row, which Spark wrote as the year 290000.
        micros = [*original["a"].cast(pa.int64()).to_pylist()[:-1], 9089380393200000000]
        original = pa.table({"a": pa.array(micros, pa.timestamp("us"))})
    table = imported(lake, path, original.schema, original.num_rows)

    assert table.neve("compact", "--rewrite-all").outcome == "success"

    outputs = table.metadata.data_paths()
    assert len(outputs) == (original.num_rows > 0)
    for output in outputs:
        assert output != path
        audit_pages(output)
        for written, read in zip(pq.read_table(output).columns[-original.num_columns :], original.columns, strict=True):
            assert comparable(written.combine_chunks()) == comparable(read.combine_chunks())


@pytest.mark.parametrize("name", files("*.encrypted"))
def test_an_encrypted_file_is_refused(lake, samples, name):
    """P11."""
    table = imported(lake, samples / "parquet" / name, pa.schema({"boolean_field": pa.bool_()}), 50)
    with untouched(table):
        assert "it is encrypted" in table.neve("compact", "--rewrite-all", expect=FAILED).stdout
