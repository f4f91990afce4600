"""Tables of format v3 whose schemas are spelled out, since PyIceberg writes neither the format nor all its types."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench.row_delta import CatalogEntry
from support.deletes import row_delta, upgrade_to_v3
from support.lake import Lake, Table

ROW_ID, LAST_UPDATED = 2147483540, 2147483539


def field(id_: int, name: str, kind: str | dict, default: object = None, required: bool = False) -> dict:
    described = {"id": id_, "name": name, "type": kind, "required": required}
    return described if default is None else described | {"initial-default": default}


def struct(*fields: dict) -> dict:
    return {"type": "struct", "fields": list(fields)}


def list_of(id_: int, kind: str | dict) -> dict:
    return {"type": "list", "element-id": id_, "element": kind, "element-required": False}


def map_of(key_id: int, kind: str | dict) -> dict:
    """The keys are strings, and the values have the next id."""
    keys = {"type": "map", "key-id": key_id, "key": "string"}
    return keys | {"value-id": key_id + 1, "value": kind, "value-required": False}


def column(id_: int, name: str, kind: pa.DataType, nullable: bool = True) -> pa.Field:
    return pa.field(name, kind, nullable, {"PARQUET:field_id": str(id_)})


def set_schema(table: Table, *fields: dict) -> None:
    entry = CatalogEntry(table.lake.database, table.name)
    schemas = [*entry.metadata["schemas"], struct(*fields) | {"schema-id": len(entry.metadata["schemas"])}]
    entry.publish({"schemas": schemas, "current-schema-id": len(schemas) - 1, "last-column-id": 999})


def create(lake: Lake, *fields: dict, name: str = "db.orders", **keywords) -> Table:
    table = upgrade_to_v3(lake.create(name, **keywords))
    set_schema(table, *fields)
    return table


def partition_by(table: Table, source_id: int, transform: str) -> None:
    """Makes spec 1 the default. Its one field is named `part`."""
    entry = CatalogEntry(table.lake.database, table.name)
    part = {"source-id": source_id, "field-id": 1000, "name": "part", "transform": transform}
    specs = [*entry.metadata["partition-specs"], {"spec-id": 1, "fields": [part]}]
    entry.publish({"partition-specs": specs, "default-spec-id": 1, "last-partition-id": 1000})


def map_names(table: Table, ids: dict[str, int]) -> None:
    entry = CatalogEntry(table.lake.database, table.name)
    mapping = json.dumps([{"field-id": id_, "names": [name]} for name, id_ in ids.items()])
    entry.publish({"properties": entry.metadata["properties"] | {"schema.name-mapping.default": mapping}})


def register(table: Table, path: Path, row_count: int, partition=()) -> None:
    described = {"content": 0, "file_path": f"file://{path}", "file_format": "PARQUET", "record_count": row_count}
    with row_delta(table) as delta:
        delta.add(described | {"file_size_in_bytes": path.stat().st_size}, partition)


def _without_extensions(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct(member.with_type(_without_extensions(member.type)) for member in kind)
    if pa.types.is_list(kind):
        return pa.list_(kind.value_field.with_type(_without_extensions(kind.value_type)))
    return getattr(kind, "storage_type", kind)


def as_array(values: list, kind: pa.DataType) -> pa.Array:
    """pyarrow builds no nested UUID from Python's values."""
    return pa.array(values, _without_extensions(kind)).view(kind)


def add_file(table: Table, rows: list[dict], *columns: pa.Field, partition=(), **options) -> Path:
    """Commits a file of just these columns, without metrics."""
    folder = table.folder / "data"
    folder.mkdir(exist_ok=True)
    path = folder / f"input-{len(list(folder.iterdir()))}.parquet"
    options = {"compression": "zstd", "store_schema": False, "store_decimal_as_integer": True} | options
    arrays = [as_array([row.get(each.name) for row in rows], each.type) for each in columns]
    pq.write_table(pa.table(arrays, pa.schema(columns)), path, **options)
    register(table, path, len(rows), partition)
    return path


def rewrite(table: Table, *arguments: object) -> pq.ParquetFile:
    """Compacts an unpartitioned table into one file."""
    assert table.neve("compact", "--rewrite-all", "--verify", *arguments).outcome == "success"
    (entry,) = table.metadata.data_files()
    return pq.ParquetFile(entry.path, page_checksum_verification=True)


def leaves(file: pq.ParquetFile) -> dict[str, pq.ColumnSchema]:
    """By path, without those of row lineage."""
    return {leaf.path: leaf for leaf in file.schema if not leaf.path.startswith("_")}


def java_records(table: Table) -> Iterator:
    """From the generic reader of Iceberg's Java library, which has types that Spark lacks."""
    spark = table.lake.spark
    iceberg = spark._jvm.org.apache.iceberg
    loaded = iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, table.spark_name)
    loaded.refresh()
    records = iceberg.data.IcebergGenerics.read(loaded).build().iterator()
    while records.hasNext():
        yield records.next()


def java_text(table: Table) -> list[str]:
    return sorted(record.toString() for record in java_records(table))
