"""Row lineage, default values and the types of format v3 through `compact`. Variants are in test_variant.py."""

import json
import math
import struct as binary
from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import deletes
from support.format_v3 import (
    LAST_UPDATED,
    ROW_ID,
    add_file,
    column,
    create,
    field,
    java_records,
    java_text,
    leaves,
    list_of,
    map_names,
    map_of,
    partition_by,
    register,
    rewrite,
    set_schema,
    struct,
)
from support.lake import simple_rows
from support.neve import FAILED
from support.readers import Rows, read_duckdb, read_pyiceberg, read_spark, untouched

ID, ID_COLUMN = field(1, "id", "long"), column(1, "id", pa.int64())


def lineage(table, where="true") -> dict[int, tuple[int, int]]:
    rows = table.sql(f"SELECT id, _row_id, _last_updated_sequence_number FROM $table WHERE {where}")
    return {id_: (row_id, updated) for id_, row_id, updated in rows}


def test_f13_rows_keep_their_ids_after_an_upgrade(lake):
    table = lake.small_files(commits=2)
    modes = "'write.update.mode' = 'merge-on-read', 'write.delete.mode' = 'merge-on-read'"
    table.sql(f"ALTER TABLE $table SET TBLPROPERTIES ('format-version' = 3, {modes})")
    table.sql("INSERT INTO $table SELECT id, 'west', 'new' FROM range(20, 30)")
    # The new file stores the old row ids, beside nulls for the sequence numbers.
    table.sql("UPDATE $table SET note = 'changed' WHERE id IN (3, 24)")
    table.sql("DELETE FROM $table WHERE id IN (0, 15)")
    before = lineage(table)
    assert len({row_id for row_id, _ in before.values()}) == 28
    assert {updated for _, updated in before.values()} == {1, 2, 3, 4}

    assert table.neve("rewrite-manifests").outcome == "success"
    assert lineage(table) == before
    rewrite(table)
    assert lineage(table) == before
    assert lineage(table, f"_row_id = {before[7][0]}") == {7: before[7]}

    table.sql("UPDATE $table SET note = 'again' WHERE id = 7")
    after = lineage(table)
    assert after == before | {7: (before[7][0], table.metadata["last-sequence-number"])}
    rewrite(table)
    assert lineage(table) == after


def test_r23_inherited_ids_follow_the_original_positions(lake):
    table = deletes.upgrade_to_v3(lake.create())
    files = [deletes.append(table, simple_rows(range(n, n + 9000)), row_group_size=2000) for n in (0, 9000)]
    doomed = {*range(2000, 6000), *range(0, 9000, 7)}
    deletes.delete_with_vectors(table, [(file, doomed) for file in files])
    ids = [id_ for id_ in range(18_000) if id_ % 9000 not in doomed]

    for _ in range(2):
        stored = rewrite(table).read().sort_by("id").to_pydict()
        assert stored["id"] == stored["_row_id"] == ids
        assert stored["_last_updated_sequence_number"] == [1 + id_ // 9000 for id_ in ids]
    (entry,) = table.metadata.data_files()
    bounds = [entry.metric(name)[id_] for id_ in (ROW_ID, LAST_UPDATED) for name in ("lower_bounds", "upper_bounds")]
    assert [int.from_bytes(bound, "little") for bound in bounds] == [ids[0], ids[-1], 1, 2]
    assert entry.metric("null_value_counts")[ROW_ID] == 0
    assert entry.metric("column_sizes")[ROW_ID] < 1.5 * len(ids)
    assert entry.metric("column_sizes")[LAST_UPDATED] < 200


def test_r23_ids_are_inherited_across_pages_that_are_passed_over(lake):
    table = create(lake, ID)
    rows = [{"id": id_, "_row_id": None if id_ % 3 else 10**6 + id_} for id_ in range(3000)]
    add_file(table, rows, ID_COLUMN, column(ROW_ID, "_row_id", pa.int64()), data_page_size=100, write_batch_size=50)
    deletes.delete_where(table, lambda row: 120 <= row["id"] < 2030)
    kept = rows[:120] + rows[2030:]
    assert rewrite(table).read()["_row_id"].to_pylist() == [row["_row_id"] or row["id"] for row in kept]


def test_r23_rows_that_had_no_ids_get_distinct_ones_from_the_rewrite(lake):
    table = deletes.upgrade_to_v3(lake.small_files(commits=3))
    assert rewrite(table).read()["_row_id"].null_count == 30
    assert sorted(row_id for row_id, _ in lineage(table).values()) == list(range(30))


DEFAULTS = {
    "boolean": True,
    "int": -3,
    "long": 2**40,
    "float": 1.5,
    "double": -0.25,
    "decimal(9, 2)": "-14.20",
    "decimal(30, 1)": "12345678901234567890123.4",
    "date": "1969-12-30",
    "timestamp": "2017-11-16T22:31:08.123456",
    "timestamptz": "2017-11-16T22:31:08.123456+00:00",
    "string": "naïve",
    "uuid": "f79c3e09-677c-4bbd-a479-3f349cb785e7",
    "fixed[2]": "00FF",
    "binary": "0102",
}


def test_r20_defaults_fill_absent_columns_at_every_depth_and_stored_nulls_stay(lake):
    def nested(*more):
        inner = [struct(field(n, "a", "int"), *(field(n + 1, *added) for added in more)) for n in (10, 20, 30)]
        return field(2, "point", inner[0]), field(3, "items", list_of(4, inner[1])), field(5, "by", map_of(6, inner[2]))

    table = create(lake, ID, *nested())
    items = [{"a": 1}, None, {"a": None}]
    old_rows = [{"id": 1, "point": {"a": 1}, "items": items, "by": [("x", {"a": 2}), ("y", None)]}, {"id": 2}]
    deletes.append(table, [*old_rows, {"id": 3, "point": {"a": None}, "items": [], "by": []}])
    flat = [field(100 + n, f"c{n}", kind, default) for n, (kind, default) in enumerate(DEFAULTS.items())]
    others = field(50, "must", "int", 5, required=True), field(51, "later", "int") | {"write-default": 9}
    set_schema(table, ID, *nested(("b", "string", "filled")), *others, *flat)
    deletes.append(table, [{"id": 4, "point": {"a": 4}, "items": [{"a": 4}], "must": 6}])

    rows = Rows(table, ["c1 = -3", "c1 IS NULL"], [read_spark])
    stored = {row["id"]: row for row in rewrite(table).read().to_pylist()}
    rows.assert_unchanged()
    assert stored[1]["items"] == [{"a": 1, "b": "filled"}, None, {"a": None, "b": "filled"}]
    assert [stored[id_]["point"] for id_ in (2, 3, 4)] == [None, {"a": None, "b": "filled"}, {"a": 4, "b": None}]
    assert [(stored[id_]["must"], stored[id_]["later"], stored[id_]["c1"]) for id_ in (1, 4)] == [
        (5, None, -3),
        (6, None, None),
    ]


def test_r20_a_struct_list_or_map_can_be_a_default(lake):
    """Java does not load such a schema, so the expected values are the spec's."""
    point = struct(
        field(11, "x", "int", 1), field(12, "y", "int"), field(13, "in", struct(field(14, "z", "int", 2)), {})
    )
    table = create(lake, ID, field(2, "outer", struct(field(3, "a", "int"))))
    deletes.append(table, [{"id": id_, "outer": {"a": 0} if id_ % 3 else None} for id_ in range(5000)])
    set_schema(
        table,
        ID,
        field(2, "outer", struct(field(3, "a", "int"), field(4, "grid", list_of(5, list_of(6, "int")), [[1, 2], []]))),
        field(10, "point", point, {}),
        field(20, "none", struct(field(21, "x", "int", 1))),
        field(30, "tags", list_of(31, "string"), ["a", None, "b"]),
        field(32, "empty", list_of(33, "string"), []),
        field(40, "by", map_of(41, struct(field(43, "n", "long", 7))), {"keys": ["k", "l"], "values": [{}, {"43": 8}]}),
    )
    filled = {"point": {"x": 1, "y": None, "in": {"z": 2}}, "none": None, "tags": ["a", None, "b"], "empty": []}
    filled["by"] = [("k", {"n": 7}), ("l", {"n": 8})]
    assert rewrite(table).read(["id", "outer", *filled]).to_pylist() == [
        {"id": id_, "outer": {"a": 0, "grid": [[1, 2], []]} if id_ % 3 else None} | filled for id_ in range(5000)
    ]


def test_a_malformed_default_is_refused_with_its_column_named(lake):
    table = create(lake, ID)
    deletes.append(table, [{"id": 1}])
    set_schema(table, ID, field(2, "tags", list_of(3, "int"), {"a": 1}))
    with untouched(table):
        assert '"tags" is not a valid list' in table.neve("compact", "--rewrite-all", expect=FAILED).output


NANOS = [None, -1, 0, 1_700_000_000_123_456_789, 2**63 - 1]


def test_nanosecond_timestamps_keep_every_digit(lake):
    table = create(lake, ID, field(2, "local", "timestamp_ns"), field(3, "zoned", "timestamptz_ns"))
    for id_, nanos in enumerate(NANOS):
        columns = column(2, "local", pa.timestamp("ns")), column(3, "zoned", pa.timestamp("ns", "UTC"))
        add_file(table, [{"id": id_, "local": nanos, "zoned": nanos}], ID_COLUMN, *columns)

    rewrite(table)
    scanned = read_pyiceberg(table).sort_by("id")
    assert [scanned[name].cast(pa.int64()).to_pylist() for name in ("local", "zoned")] == [NANOS, NANOS]

    # PyIceberg does not load such a default.
    added = field(4, "added", "timestamptz_ns", "1970-01-01T00:00:01.000000001+00:00")
    set_schema(table, ID, field(2, "local", "timestamp_ns"), field(3, "zoned", "timestamptz_ns"), added)
    stored = rewrite(table).read()
    assert [stored[name].type for name in ("local", "zoned")] == [pa.timestamp("ns"), pa.timestamp("ns", "UTC")]
    late = "2023-11-14T22:13:20.123456789"
    assert java_text(table)[3] == f"Record(3, {late}, {late}Z, 1970-01-01T00:00:01.000000001Z)"
    (entry,) = table.metadata.data_files()
    bounds = [entry.metric(name)[2] for name in ("lower_bounds", "upper_bounds")]
    assert bounds == [binary.pack("<q", -1), binary.pack("<q", 2**63 - 1)]


def test_r24_nanosecond_timestamps_are_partitioned_and_filtered(lake):
    table = create(lake, ID, field(2, "at", "timestamp_ns"))
    hour = 3600 * 10**9
    for nanos in (-1, 0, hour - 1, hour):
        add_file(table, [{"id": nanos, "at": nanos}], ID_COLUMN, column(2, "at", pa.timestamp("ns")))
    partition_by(table, 2, "hour")

    table.neve("compact", "--rewrite-all", "--verify", "-o", "output-spec-id=1")
    files = {entry.file["partition"]["part"]: entry.path for entry in table.metadata.data_files()}
    ids = {hours: sorted(pq.ParquetFile(path).read()["id"].to_pylist()) for hours, path in files.items()}
    assert ids == {-1: [-1], 0: [0, hour - 1], 1: [hour]}

    table.neve("compact", "--rewrite-all", "--where", "at > '1970-01-01T00:59:59.999999999'")
    assert {entry.path for entry in table.metadata.data_files()} & set(files.values()) == {files[-1], files[0]}


@pytest.mark.parametrize("kind", ["timestamp", "timestamp_ns"])
def test_r22_a_date_is_promoted_to_a_timestamp(lake, kind):
    days = [date(1969, 12, 31), None, date(2262, 4, 11)]
    table = create(lake, ID, field(2, "at", "date"))
    for dictionary in (True, False):
        deletes.append(table, [{"id": id_, "at": day} for id_, day in enumerate(days)], use_dictionary=dictionary)
    set_schema(table, ID, field(2, "at", kind))
    rewrite(table)
    midnights = [day and datetime(day.year, day.month, day.day) for day in days for _ in range(2)]
    for reader in (read_pyiceberg, read_duckdb):
        assert reader(table, None).sort_by("id")["at"].cast(pa.timestamp("us")).to_pylist() == midnights


def test_r22_a_date_beyond_the_range_of_nanoseconds_is_an_error(lake):
    table = create(lake, ID, field(2, "at", "date"))
    file = deletes.append(table, [{"id": 1, "at": date(2262, 4, 12)}])
    set_schema(table, ID, field(2, "at", "timestamp_ns"))
    with untouched(table):
        output = table.neve("compact", "--rewrite-all", expect=FAILED).output
    assert file.path.name in output
    assert 'column "at": it has a value that the table\'s type cannot hold' in output


def test_r21_unknown_columns_are_not_written_and_can_be_promoted(lake):
    def schema(kind):
        return ID, field(2, "blank", kind), field(3, "point", struct(field(4, "blank", kind), field(5, "a", "int")))

    table = create(lake, *schema("unknown"))
    table.sql("INSERT INTO $table VALUES (1, NULL, struct(NULL, 5)), (2, NULL, NULL)")
    rows = Rows(table, readers=[read_spark])
    assert list(leaves(rewrite(table))) == ["id", "point.a"]
    rows.assert_unchanged()

    set_schema(table, *schema("string"))
    assert rewrite(table).read(["blank", "point"]).to_pydict() == {
        "blank": [None, None],
        "point": [{"blank": None, "a": 5}, None],
    }


def test_what_holds_only_unknown_values_keeps_its_shape(lake):
    def schema(kind):
        only = field(2, "only", struct(field(3, "blank", "unknown"), field(9, "too", "unknown")))
        return ID, only, field(4, "many", list_of(5, kind)), field(6, "by", map_of(7, kind))

    table = create(lake, *schema("unknown"))
    add_file(table, [{"id": 0}], ID_COLUMN)
    assert list(leaves(rewrite(table))) == ["id"]
    assert java_text(table) == ["Record(0, null, null, null)"]

    table = create(lake, *schema("unknown"), name="db.stored")
    rows = [
        {"id": 1, "only": {"blank": None, "too": None}, "many": [None, None], "by": [("k", None)]},
        {"id": 2, "only": None, "many": [], "by": None},
    ]
    deletes.append(table, rows)
    assert rewrite(table).read(list(rows[0])).to_pylist() == rows
    set_schema(table, *schema("long"))
    assert rewrite(table).read(list(rows[0])).to_pylist() == rows


def wkb(kind: int, *numbers: float | int, order: str = "<") -> bytes:
    """Integers are counts, and floats coordinates."""
    parts = [binary.pack(order + ("I" if isinstance(number, int) else "d"), number) for number in numbers]
    return bytes([order == "<"]) + binary.pack(order + "I", kind) + b"".join(parts)


def box_of(table, field_id: int) -> list[tuple[float, ...]]:
    (entry,) = table.metadata.data_files()
    corners = [entry.metric(name).get(field_id) for name in ("lower_bounds", "upper_bounds")]
    return [binary.unpack(f"<{len(corner) // 8}d", corner) for corner in corners if corner]


def test_r27_spatial_columns_keep_their_annotations_and_get_only_bounds_of_their_own_kind(lake):
    kinds = ["geometry", "geometry(srid:3857)", "geography", "geography(EPSG:4269, karney)"]
    table = create(lake, ID, *(field(2 + n, f"g{n}", kind) for n, kind in enumerate(kinds)))
    shapes = [
        wkb(1, 3.0, math.nan),
        None,
        wkb(2, 2, -1.0, 2.0, 0.5, 8.0, order=">"),
        wkb(7, 2) + wkb(3, 1, 4, 0.0, 0.0, 1.0, -4.0, 1.0, 1.0, 0.0, 0.0) + wkb(2001, 1.0, 1.0, 60.0),
    ]
    columns = [column(2 + n, f"g{n}", pa.binary()) for n in range(4)]
    for id_, shape in enumerate(shapes):
        add_file(table, [{"id": id_} | {f"g{n}": shape for n in range(4)}], ID_COLUMN, *columns)

    file = rewrite(table)
    assert [json.loads(leaves(file)[f"g{n}"].logical_type.to_json()) for n in range(4)] == [
        {"Type": "Geometry"},
        {"Type": "Geometry", "crs": "srid:3857"},
        {"Type": "Geography"},
        {"Type": "Geography", "crs": "EPSG:4269", "algorithm": "karney"},
    ]
    chunks = [file.metadata.row_group(0).column(1 + n) for n in range(4)]
    assert not any(chunk.has_column_index or (chunk.statistics and chunk.statistics.has_min_max) for chunk in chunks)
    stated = chunks[0].geo_statistics
    assert (stated.xmin, stated.xmax, stated.ymin, stated.ymax, stated.zmin, stated.mmax) == (-1, 3, -4, 8, None, 60)
    assert repr(box_of(table, 2)) == repr([(-1.0, -4.0, math.nan, 60.0), (3.0, 8.0, math.nan, 60.0)])
    assert chunks[2].geo_statistics is None
    assert box_of(table, 4) == []
    assert table.metadata.data_files()[0].metric("null_value_counts")[4] == 1

    as_bytes = lake.spark._jvm.org.apache.iceberg.util.ByteBuffers.toByteArray
    read = {record.get(0): [as_bytes(record.get(1 + n)) for n in range(4)] for record in java_records(table)}
    assert read == {id_: [shape] * 4 for id_, shape in enumerate(shapes)}

    # A circular arc bulges beyond its points.
    add_file(table, [{"id": 9, "g0": wkb(8, 3, 0.0, 0.0, 1.0, 1.0, 2.0, 0.0)}], ID_COLUMN, *columns)
    assert rewrite(table).metadata.row_group(0).column(1).geo_statistics is None
    assert box_of(table, 2) == []
    assert len(box_of(table, 3)) == 2


def test_an_unknown_edge_algorithm_is_not_replaced_by_another(lake):
    table = create(lake, ID, field(2, "route", "geography(OGC:CRS84, rhumb)"))
    add_file(table, [{"id": 1}], ID_COLUMN)
    with untouched(table):
        assert "unknown edge algorithm" in table.neve("compact", "--rewrite-all", expect=None).output


def test_public_spatial_files_keep_their_values_and_their_boxes(lake, samples):
    paths = sorted(samples.glob("parquet/geospatial/*.parquet"))
    assert paths
    for number, path in enumerate(paths):
        original = pq.ParquetFile(path)
        ((position, leaf),) = [(n, leaf) for n, leaf in enumerate(original.schema) if leaf.name.startswith("geo")]
        kind = json.loads(leaf.logical_type.to_json())["Type"].lower()
        table = create(lake, field(1, "shape", kind), name=f"db.t{number}")
        map_names(table, {leaf.name: 1})
        register(table, path, original.metadata.num_rows)
        assert rewrite(table).read()["shape"].to_pylist() == original.read()[leaf.name].to_pylist(), path.name

        groups = [original.metadata.row_group(n).column(position) for n in range(original.num_row_groups)]
        stated = [group.geo_statistics.to_dict() for group in groups if kind == "geometry" and group.geo_statistics]
        ends = [
            [[box[axis + end] for box in stated if box[axis + end] is not None] for axis in "xyzm"]
            for end in ("min", "max")
        ]
        corners = [tuple(pick(found) for found in end if found) for pick, end in zip((min, max), ends, strict=True)]
        assert box_of(table, 1) == (corners if kind == "geometry" else []), path.name
