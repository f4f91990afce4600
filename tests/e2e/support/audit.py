"""Checks what neve committed against the files themselves: readers trust these numbers and would not notice."""

import json
import math
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.conversions import from_bytes
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.types import IcebergType, LongType, UUIDType

from support.lake import Table
from support.metadata import ADDED, DATA, DELETED, EXISTING, Entry, Manifest, Metadata
from support.readers import Rows

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
CONVERSION_KEY = "neve.converted-equality-deletes"
LINEAGE_IDS = {2147483539, 2147483540}


@contextmanager
def preserved(table: Table, *filters: str, **keywords) -> Iterator[None]:
    """Asserts that the block keeps the table's rows, and that whatever it commits passes the audit."""
    rows, before = Rows(table, filters, **keywords), table.metadata
    yield
    audit(table, before)
    rows.assert_unchanged()


def audit(table: Table, before: Metadata, files_exist: bool = True) -> None:
    """Checks that every snapshot's files exist, and the details of each rewrite committed since `before`."""
    after = table.metadata
    if files_exist:
        assert [path for path in after.reachable() if not path.exists()] == []
    assert after["table-uuid"] == before["table-uuid"]
    assert after.get("last-sequence-number", 0) >= before.get("last-sequence-number", 0), "E9"
    for log in ("snapshot-log", "metadata-log"):
        times = [entry["timestamp-ms"] for entry in after.get(log, ())] + [after["last-updated-ms"]]
        assert times == sorted(times), f"C12: {log}"
    for snapshot_id, snapshot in after.snapshots.items():
        is_rewrite = snapshot["summary"]["operation"] == "replace" or CONVERSION_KEY in snapshot["summary"]
        if snapshot_id not in before.snapshots and is_rewrite:
            _audit_snapshot(table, after, snapshot)


def _audit_snapshot(table: Table, metadata: Metadata, snapshot: dict) -> None:
    assert snapshot["snapshot-id"] > 0, "C9"
    parent = metadata.snapshots.get(snapshot["parent-snapshot-id"])
    _audit_summary(metadata, snapshot, parent)
    if parent:
        _audit_lineage(metadata, snapshot, parent)
    loaded = table.load()
    schema = loaded.schemas()[snapshot["schema-id"]]
    for manifest in metadata.manifests(snapshot):
        if manifest.listed["added_snapshot_id"] == snapshot["snapshot-id"]:
            _audit_manifest(manifest, metadata["format-version"])
            for entry in manifest.entries:
                if entry.status == ADDED and entry.content == DATA:
                    _audit_data_file(entry, schema, loaded.specs()[entry.spec_id], metadata["format-version"])
                elif entry.status == ADDED:
                    assert entry.file["file_size_in_bytes"] == entry.path.stat().st_size, "C8"


def _true_totals(metadata: Metadata, snapshot: dict) -> dict[str, str]:
    live = metadata.live_entries(snapshot)
    data = [entry for entry in live if entry.content == DATA]
    sizes = (entry.file.get("content_size_in_bytes") or entry.file["file_size_in_bytes"] for entry in live)
    return {
        "total-data-files": str(len(data)),
        "total-delete-files": str(len(live) - len(data)),
        "total-records": str(sum(entry.file["record_count"] for entry in data)),
        "total-files-size": str(sum(sizes)),
    }


def _audit_summary(metadata: Metadata, snapshot: dict, parent: dict | None) -> None:
    """C14: a total follows from the parent's, so it is true if that one was."""
    summary, totals = snapshot["summary"], _true_totals(metadata, snapshot)
    if parent:
        inherited = _true_totals(metadata, parent)
        totals = {key: total for key, total in totals.items() if parent["summary"].get(key) == inherited[key]}
    assert {key: summary.get(key) for key in totals} == totals
    assert all(isinstance(value, str) for value in summary.values())
    assert [key for key in summary if key.startswith(("flink.", "wap."))] == []


def _audit_lineage(metadata: Metadata, snapshot: dict, parent: dict) -> None:
    """Each file of the parent is carried over as it was (M2, M3) or recorded as deleted (M4)."""

    def identity(entry: Entry) -> tuple:
        partition = repr(list(entry.file["partition"].values()))
        metrics = [entry.metric(name) for name in ("value_counts", "null_value_counts", "lower_bounds", "upper_bounds")]
        return (entry.path, entry.spec_id, partition, entry.sequence_number, entry.file_sequence_number, repr(metrics))

    def is_new(entry: Entry) -> bool:
        return entry.snapshot_id == snapshot["snapshot-id"]

    entries = [entry for manifest in metadata.manifests(snapshot) for entry in manifest.entries]
    carried = [entry for entry in entries if entry.status != DELETED and not is_new(entry)]
    removed = [entry for entry in entries if entry.status == DELETED and is_new(entry)]
    added = [entry for entry in entries if entry.status == ADDED and is_new(entry)]
    inherited = metadata.live_entries(parent)
    assert Counter(map(identity, carried + removed)) == Counter(map(identity, inherited))
    assert {(e.path, e.snapshot_id) for e in carried} <= {(e.path, e.snapshot_id) for e in inherited}
    written, replaced = (sum(e.file["record_count"] for e in side if e.content == DATA) for side in (added, removed))
    assert written == replaced or (written < replaced and any(e.content != DATA for e in inherited)), "R3"
    if metadata["format-version"] > 1:
        assert snapshot["sequence-number"] > parent.get("sequence-number", 0), "C9"
        for entry in added:
            assert entry.content != DATA or entry.sequence_number <= parent.get("sequence-number", 0), "R5"
            assert entry.file_sequence_number == snapshot["sequence-number"], "M2"


def _audit_manifest(manifest: Manifest, format_version: int) -> None:
    listed, header = manifest.listed, manifest.header
    assert listed["manifest_length"] == manifest.path.stat().st_size, "C8"
    assert header["format-version"] == str(format_version), "M5"
    assert header["partition-spec-id"] == str(listed["partition_spec_id"]), "M5"
    for status, name in ((ADDED, "added"), (EXISTING, "existing"), (DELETED, "deleted")):
        rows = [entry.file["record_count"] for entry in manifest.entries if entry.status == status]
        assert (listed[f"{name}_files_count"], listed[f"{name}_rows_count"]) == (len(rows), sum(rows)), "M6"
    if format_version > 1:
        assert header["content"] == ("data", "deletes")[listed["content"]], "M5"
        if manifest.live:
            assert listed["min_sequence_number"] == min(entry.sequence_number for entry in manifest.live), "M6"

    schema = Schema.model_validate_json(header["schema"])
    spec = PartitionSpec.model_validate({"spec-id": 0, "fields": json.loads(header["partition-spec"])})
    if listed["partitions"] is None:
        # Readers disagree on the order of UUIDs, so no bounds are safe; and bounds left out would mean "all null".
        assert any(isinstance(schema.find_type(field.source_id), UUIDType) for field in spec.fields), "M10"
        return
    for position, (field, summary) in enumerate(zip(spec.fields, listed["partitions"], strict=True)):
        values = [_plain(list(entry.file["partition"].values())[position]) for entry in manifest.entries]
        assert summary["contains_null"] == (None in values), "M10"
        assert bool(summary["contains_nan"]) == any(map(_is_nan, values)), "M10"
        if field.source_id in schema.field_ids:
            kind = field.transform.result_type(schema.find_type(field.source_id))
            _audit_bounds(values, kind, summary["lower_bound"], summary["upper_bound"], f"M10: {field.name}")


def _audit_data_file(entry: Entry, schema: Schema, spec: PartitionSpec, format_version: int) -> None:
    parquet = pq.ParquetFile(entry.path, page_checksum_verification=True)
    rows = parquet.read()
    assert entry.file["file_size_in_bytes"] == entry.path.stat().st_size, "C8"
    assert entry.file["record_count"] == rows.num_rows
    lineage = LINEAGE_IDS if format_version >= 3 else set()
    assert set(_field_ids(rows.schema)) == set(schema.field_ids) | lineage, "R21, R23"
    _audit_row_groups(entry, parquet)

    columns = dict(_primitive_columns(rows.schema, rows.columns))
    assert set(entry.metric("lower_bounds")) | set(entry.metric("upper_bounds")) <= set(columns), "R26"
    for field_id, values in columns.items():
        name = schema.find_column_name(field_id) or field_id
        counts = {
            "value_counts": len(values),
            "null_value_counts": values.count(None),
            "nan_value_counts": sum(map(_is_nan, values)),
        }
        for metric, count in counts.items():
            assert entry.metric(metric).get(field_id, count) == count, f"R26: {metric} of {name}"
        lower, upper = (entry.metric(metric).get(field_id) for metric in ("lower_bounds", "upper_bounds"))
        kind = LongType() if field_id in lineage else schema.find_type(field_id)
        _audit_bounds(values, kind, lower, upper, f"R26: {name}")

    for field, stored in zip(spec.fields, entry.file["partition"].values(), strict=True):
        if field.source_id in columns:
            transform = field.transform.transform(schema.find_type(field.source_id))
            derived = {repr(_plain(transform(value))) for value in columns[field.source_id]}
            assert derived == {repr(_plain(stored))}, f"R24: {field.name}"


def _audit_row_groups(entry: Entry, parquet: pq.ParquetFile) -> None:
    starts = []
    for number in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(number)
        chunks = [group.column(position) for position in range(group.num_columns)]
        starts.append(chunks[0].dictionary_page_offset or chunks[0].data_page_offset)
        rows = parquet.read_row_group(number)
        for chunk in chunks:
            statistics = chunk.statistics
            if chunk.path_in_schema in rows.column_names:
                assert chunk.has_offset_index, f"{chunk.path_in_schema} has no page index"
                values = _values(rows[chunk.path_in_schema])
                if statistics and statistics.has_null_count:
                    assert statistics.null_count == values.count(None), f"P8: {chunk.path_in_schema}"
                if statistics and statistics.has_min_max:
                    lower, upper = _plain(statistics.min), _plain(statistics.max)
                    assert all(lower <= value <= upper for value in _ordered(values)), f"P8: {chunk.path_in_schema}"
    assert entry.file["split_offsets"] == starts, "P6"
    assert all(first < second for first, second in pairwise(starts))


def _audit_bounds(values: list, kind: IcebergType, lower: bytes | None, upper: bytes | None, what: str) -> None:
    ordered = sorted(map(_total_order, _ordered(values)))
    if not ordered:
        assert (lower, upper) == (None, None), what
        return
    decode = bytes if isinstance(kind, UUIDType) else lambda bound: from_bytes(kind, bound)
    assert lower is None or _total_order(decode(lower)) <= ordered[0], what
    assert upper is None or _total_order(decode(upper)) >= ordered[-1], what


def _field_ids(fields) -> Iterator[int]:
    for field in fields:
        yield int(field.metadata[b"PARQUET:field_id"])
        if pa.types.is_map(field.type):
            yield from _field_ids([field.type.key_field, field.type.item_field])
        elif pa.types.is_nested(field.type):
            yield from _field_ids(field.type.field(position) for position in range(field.type.num_fields))


def _primitive_columns(fields, columns) -> Iterator[tuple[int, list]]:
    """The id and values of each leaf that is not inside a list or a map."""
    for field, column in zip(fields, columns, strict=True):
        if pa.types.is_struct(field.type):
            children = [pc.struct_field(column, position) for position in range(field.type.num_fields)]
            yield from _primitive_columns(field.type, children)
        elif not pa.types.is_nested(field.type):
            yield int(field.metadata[b"PARQUET:field_id"]), _values(column)


def _values(column: pa.ChunkedArray) -> list:
    return [_plain(value) for value in column.to_pylist()]


def _plain(value: object) -> object:
    """A value as Iceberg orders it: dates and times as counts since the epoch, UUIDs as bytes."""
    match value:
        case datetime():
            return (value.replace(tzinfo=value.tzinfo or UTC) - EPOCH) // timedelta(microseconds=1)
        case date():
            return (value - EPOCH.date()).days
        case time():
            return _plain(datetime.combine(EPOCH.date(), value))
        case uuid.UUID():
            return value.bytes
    return value


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _ordered(values: list) -> list:
    return [value for value in values if value is not None and not _is_nan(value)]


def _total_order(value: object) -> object:
    """Puts -0.0 below 0.0."""
    return (value, math.copysign(1, value)) if isinstance(value, float) else value
