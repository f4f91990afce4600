"""Avro schemas of manifests and manifest lists, from the table spec. A v2 file may hold the v3 fields as nulls."""

import json
import re
from pathlib import Path
from typing import Any

import fastavro

Json = dict[str, Any]

_PRIMITIVES: Json = {
    "binary": "bytes",
    "date": {"type": "int", "logicalType": "date"},
    "timestamp": {"type": "long", "logicalType": "timestamp-micros", "adjust-to-utc": False},
    "timestamptz": {"type": "long", "logicalType": "timestamp-micros", "adjust-to-utc": True},
}


def _required(field_id: int, name: str, kind: object) -> Json:
    return {"name": name, "type": kind, "field-id": field_id}


def _optional(field_id: int, name: str, kind: object) -> Json:
    return {"name": name, "type": ["null", kind], "default": None, "field-id": field_id}


def _record(name: str, *fields: Json) -> Json:
    return {"type": "record", "name": name, "fields": list(fields)}


def _list(element_id: int, kind: object) -> Json:
    return {"type": "array", "items": kind, "element-id": element_id}


def _by_column(field_id: int, name: str, key_id: int, kind: str) -> Json:
    pair = _record(f"k{key_id}_v{key_id + 1}", _required(key_id, "key", "int"), _required(key_id + 1, "value", kind))
    return _optional(field_id, name, {"type": "array", "logicalType": "map", "items": pair})


def _source_type(schemas: list[Json], field_id: int) -> str:
    pending = [field for schema in schemas for field in schema["fields"]]
    while (field := pending.pop())["id"] != field_id:
        pending += field["type"].get("fields", []) if isinstance(field["type"], dict) else []
    return str(field["type"])


def _partition_field(field: Json, schemas: list[Json]) -> Json:
    kind = _source_type(schemas, field["source-id"])
    if field["transform"] == "day":
        kind = "date"
    elif re.match("bucket|year|month|hour", field["transform"]):
        kind = "int"
    return _optional(field["field-id"], field["name"], _PRIMITIVES.get(kind, kind))


def entry_schema(spec: Json, schemas: list[Json]) -> Json:
    """Partition values may be of any type but decimal, time, uuid and fixed."""
    file = _record(
        "r2",
        _required(134, "content", "int"),
        _required(100, "file_path", "string"),
        _required(101, "file_format", "string"),
        _required(102, "partition", _record("r102", *(_partition_field(field, schemas) for field in spec["fields"]))),
        _required(103, "record_count", "long"),
        _required(104, "file_size_in_bytes", "long"),
        _by_column(108, "column_sizes", 117, "long"),
        _by_column(109, "value_counts", 119, "long"),
        _by_column(110, "null_value_counts", 121, "long"),
        _by_column(137, "nan_value_counts", 138, "long"),
        _by_column(125, "lower_bounds", 126, "bytes"),
        _by_column(128, "upper_bounds", 129, "bytes"),
        _optional(131, "key_metadata", "bytes"),
        _optional(132, "split_offsets", _list(133, "long")),
        _optional(135, "equality_ids", _list(136, "int")),
        _optional(140, "sort_order_id", "int"),
        _optional(142, "first_row_id", "long"),
        _optional(143, "referenced_data_file", "string"),
        _optional(144, "content_offset", "long"),
        _optional(145, "content_size_in_bytes", "long"),
    )
    return _record(
        "manifest_entry",
        _required(0, "status", "int"),
        _optional(1, "snapshot_id", "long"),
        _optional(3, "sequence_number", "long"),
        _optional(4, "file_sequence_number", "long"),
        _required(2, "data_file", file),
    )


_PARTITION_SUMMARY = _record(
    "r508",
    _required(509, "contains_null", "boolean"),
    _optional(518, "contains_nan", "boolean"),
    _optional(510, "lower_bound", "bytes"),
    _optional(511, "upper_bound", "bytes"),
)

LIST_SCHEMA = _record(
    "manifest_file",
    _required(500, "manifest_path", "string"),
    _required(501, "manifest_length", "long"),
    _required(502, "partition_spec_id", "int"),
    _required(517, "content", "int"),
    _required(515, "sequence_number", "long"),
    _required(516, "min_sequence_number", "long"),
    _required(503, "added_snapshot_id", "long"),
    _required(504, "added_files_count", "int"),
    _required(505, "existing_files_count", "int"),
    _required(506, "deleted_files_count", "int"),
    _required(512, "added_rows_count", "long"),
    _required(513, "existing_rows_count", "long"),
    _required(514, "deleted_rows_count", "long"),
    _optional(507, "partitions", _list(508, _PARTITION_SUMMARY)),
    _optional(519, "key_metadata", "bytes"),
    _optional(520, "first_row_id", "long"),
)


def read_records(path: Path) -> list[Json]:
    with path.open("rb") as file:
        records: list[Any] = list(fastavro.reader(file))
    return records


def write_records(path: Path, schema: Json, records: list[Json], header: Json) -> None:
    text = {key: value if isinstance(value, str) else json.dumps(value) for key, value in header.items()}
    with path.open("xb") as file:
        fastavro.writer(file, schema, records, "deflate", metadata=text)
