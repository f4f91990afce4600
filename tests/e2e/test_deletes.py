"""Every kind of delete through `neve compact`, judged by readers that apply deletes themselves."""

import datetime
import decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.schema import Schema
from pyiceberg.types import DateType, DecimalType, IntegerType, LongType, NestedField, StringType, StructType

from bench.cdc import KeyCase, build_keyed
from support import deletes
from support.deletes import row_delta, upgrade_to_v3
from support.lake import simple_rows
from support.neve import FAILED
from support.readers import DELETE_READERS, Rows, assert_ids, read_duckdb, read_spark, untouched
from support.tamper import DAMAGE

BY_REGION = [("identity", "region")]


def compact(table, *options):
    """Rewrites every file, and checks that the data files alone now hold the table's rows."""
    before = table.metadata.data_paths()
    result = table.neve("compact", "--rewrite-all", *options)
    assert result.outcome == "success"
    assert not before & table.metadata.data_paths()
    return result


def stored_ids(table) -> list[int]:
    files = table.metadata.data_files()
    return sorted(id_ for file in files for id_ in pq.ParquetFile(file.path).read(["id"])["id"].to_pylist())


def assert_compacts_to(table, ids, readers=DELETE_READERS):
    """The readers agree with `ids` beforehand too, so that the expectation is not only this file's opinion."""
    assert_ids(table, ids, readers)
    rows = Rows(table, readers=readers)
    compact(table)
    assert stored_ids(table) == sorted(ids)
    rows.assert_unchanged()


def three_files(table, **options):
    with row_delta(table) as delta:
        return [delta.append(simple_rows(range(first, first + 100)), **options) for first in (0, 100, 200)]


def test_positions_count_across_row_groups_and_files_may_overlap(lake):
    """R3, R7"""
    table = lake.create()
    first, second, third = three_files(table, row_group_size=30)
    deletes.delete_positions(table, [(first, [0, 29, 30, 99]), (second, range(100))])
    deletes.delete_positions(table, [(first, [30, 31]), (third, [60])], use_dictionary=False, data_page_size=1)
    deletes.delete_positions(table, [(third, [60, 60, 61])], use_dictionary=True, data_page_version="2.0")
    assert_compacts_to(table, {*range(100), *range(200, 300)} - {0, 29, 30, 31, 99, 260, 261})


def test_a_position_matches_only_the_manifests_spelling_of_a_path(lake):
    """R7"""
    table = lake.create()
    first, second, _ = three_files(table)
    respelled = deletes.NewFile(second.spec_id, second.file | {"file_path": str(second.path)})
    deletes.delete_positions(table, [(first, [1]), (respelled, [1])])
    assert_compacts_to(table, set(range(300)) - {1}, [read_spark])


def test_a_vector_supersedes_position_files_but_not_equality_deletes(lake):
    """R11, R18. The vector leaves out position 1, which no sound writer would, to show which of the two is read."""
    table = lake.create()
    first, second, third = three_files(table)
    deletes.delete_positions(table, [(first, [1, 2]), (second, [3])])
    deletes.delete_keys(table, [{"id": 7}])
    upgrade_to_v3(table)
    deletes.delete_with_vectors(table, [(first, [2, 4]), (third, range(10, 90))], merge=False)
    assert_compacts_to(table, set(range(300)) - {2, 4, 7, 103, *range(210, 290)}, [read_spark])


def test_a_delete_does_not_reach_a_row_of_its_own_commit(lake):
    """F11, R4"""
    table = lake.create()
    deletes.append(table, simple_rows([1, 2, 3]))
    with row_delta(table) as delta:
        upserted = delta.append(simple_rows([1, 4], "west"))
        delta.delete_keys([{"id": 1}, {"id": 2}], ["id"])
        delta.delete_positions([(upserted, [1])])
    deletes.append(table, simple_rows([2], "north"))
    assert_compacts_to(table, [1, 2, 3])
    assert sorted(read_duckdb(table)["region"].to_pylist()) == ["east", "north", "west"]


def test_a_delete_stays_in_its_spec_and_partition_unless_it_is_global(lake):
    """F11, R6. Both specs give these rows the tuple ("east")."""
    table = lake.create()
    with table.load().update_spec() as spec:
        spec.add_identity("region")
    deletes.append(table, simple_rows([1, 2, 5]), ["east"])
    deletes.append(table, simple_rows([2, 3, 5], "west"), ["west"])
    with table.load().update_spec() as spec:
        spec.remove_field("region")
        spec.add_field("region", "truncate[4]", "region_start")
    deletes.append(table, simple_rows([2, 4, 5]), ["east"])
    deletes.delete_keys(table, [{"id": 2}], partition=["east"], spec_id=1)
    deletes.delete_keys(table, [{"id": 5}], spec_id=0)
    assert_compacts_to(table, [1, 2, 2, 3, 4], [read_spark])


def test_several_field_lists_with_nulls(lake):
    """F11, R8"""
    table = lake.create()
    pairs = [("a", "bc"), ("ab", "c"), ("a", None), (None, "a"), (None, None), ("", ""), ("z", ""), ("y", "x")]
    deletes.append(table, [{"id": n, "region": region, "note": note} for n, (region, note) in enumerate(pairs)])
    deletes.append(table, [{"id": None, "region": "r"}, {"id": 8, "region": "r"}], use_dictionary=False)
    with row_delta(table) as delta:
        delta.delete_keys([{"region": "a", "note": "bc"}, {"region": "a", "note": None}], ["region", "note"])
        delta.delete_keys([{"region": None, "note": None}], ["note", "region"])
        delta.delete_keys([{"region": "y"}], ["region"])
        delta.delete_keys([{"id": None}], ["id"])
    assert_compacts_to(table, [1, 3, 5, 6, 8], [read_spark])


def test_a_nested_key_and_its_null_parent(lake):
    """R8"""
    customer = StructType(NestedField(3, "code", StringType()), NestedField(4, "rank", IntegerType()))
    table = lake.create(schema=Schema(NestedField(1, "id", LongType()), NestedField(2, "customer", customer)))
    customers = [{"code": "a", "rank": 1}, {"code": "b", "rank": 1}, {"code": None, "rank": 2}, None]
    deletes.append(table, [{"id": n, "customer": value} for n, value in enumerate(customers)])
    deletes.delete_keys(table, [{"customer": {"code": "a"}}, {"customer": {"code": None}}], ["customer.code"])
    compact(table)
    assert stored_ids(table) == [1]
    assert_ids(table, [1], DELETE_READERS)


def test_keys_match_after_promotion_and_after_their_column_is_dropped(lake):
    """R8, R22"""
    columns = {"id": IntegerType(), "price": DecimalType(9, 2), "day": DateType()}
    table = lake.create(schema=Schema(*(NestedField(n, *column) for n, column in enumerate(columns.items(), 1))))
    day = datetime.date(2026, 3, 1)
    rows = [{"id": n, "price": decimal.Decimal(n) / 4, "day": day + datetime.timedelta(n)} for n in range(-5, 5)]
    deletes.append(table, rows)
    deletes.delete_keys(table, [{"id": -1}])
    deletes.delete_keys(table, [{"price": decimal.Decimal("-0.50")}], ["price"])
    deletes.delete_keys(table, [{"day": day}], ["day"])
    with table.load().update_schema() as update:
        update.update_column("id", LongType()).update_column("price", DecimalType(30, 2))
    deletes.delete_keys(table, [{"id": -3}, {"id": 2**32 + 1}])
    deletes.delete_keys(table, [{"price": decimal.Decimal("-1.00")}], ["price"])
    assert_ids(table, [-5, 1, 2, 3, 4], [read_spark])
    with table.load().update_schema() as update:
        update.delete_column("day")
    compact(table)
    assert stored_ids(table) == [-5, 1, 2, 3, 4]
    assert_ids(table, [-5, 1, 2, 3, 4], DELETE_READERS)


def test_an_imported_file_is_matched_through_the_name_mapping_and_its_partition(lake):
    """R19, R20. The file has no field ids, and its region only in the manifest."""
    mapping = '[{"field-id": 1, "names": ["id"]}, {"field-id": 2, "names": ["region"]}]'
    table = lake.create(partition_by=BY_REGION, properties={"schema.name-mapping.default": mapping})
    with row_delta(table) as delta:
        imported = delta.append(simple_rows([1, 2, 3]), ["east"])
        pq.write_table(pa.table({"id": [1, 2, 3]}), imported.path)
        imported.file["file_size_in_bytes"] = imported.path.stat().st_size
    deletes.delete_keys(table, [{"id": 2, "region": "east"}, {"id": 3, "region": None}], ["id", "region"], ["east"])
    compact(table)
    assert stored_ids(table) == [1, 3]


def test_a_delete_files_real_size_wins_over_its_manifests(lake):
    table = lake.create()
    first, _, _ = three_files(table)
    with row_delta(table) as delta:
        delta.delete_positions([(first, [0])]).file["file_size_in_bytes"] += 17
        delta.delete_keys([{"id": 1}], ["id"]).file["file_size_in_bytes"] -= 17
    compact(table)
    assert_ids(table, range(2, 300))


def test_equality_deletes_larger_than_memory_spill(lake):
    """F10 at a fortieth of its size; `make bench` measures the whole. The refusal proves that the keys spill."""
    case = KeyCase(rows=500_000, keys=300_000, max_memory_mb=0, files=4)
    build_keyed(lake.catalog, lake.database, "db.keyed", case)
    table = lake.table("db.keyed")
    arguments = ("compact", table.name, "--rewrite-all", "--memory", "16MB")

    with untouched(table):
        result = lake.neve.with_environment(TMPDIR=str(lake.folder / "absent"))(*arguments, expect=FAILED)
    assert "temporary file" in result.output
    assert "TMPDIR" in result.output

    assert lake.neve(*arguments).outcome == "success"
    assert_ids(table, range(1, case.rows, 2), [read_duckdb])
    assert not list((lake.neve.home / "tmp").iterdir())


def add_delete_file(table, kind: str, lie: dict | None = None, position: int = 5) -> Path:
    """Gives an empty table data, and a delete file of that kind whose manifest entry has `lie` in it."""
    first, _, _ = three_files(upgrade_to_v3(table) if kind == "vector" else table)
    with row_delta(table) as delta:
        if kind == "vector":
            (added,) = delta.delete_with_vectors([(first, [position])])
        elif kind == "position":
            added = delta.delete_positions([(first, [position])])
        else:
            added = delta.delete_keys([{"id": position}], ["id"])
        added.file.update(lie or {})
    return added.path


def assert_stopped_by(table, path: Path, words: str = ""):
    with untouched(table):
        result = table.neve("compact", "--rewrite-all", expect=FAILED)
    assert path.name in result.output
    assert words in result.output


@pytest.mark.parametrize("kind", ["position", "equality", "vector"])
def test_a_damaged_delete_file_stops_the_rewrite(lake, kind):
    """R3, R18"""
    table = lake.create()
    path = add_delete_file(table, kind)
    content = path.read_bytes()
    # Readers find a vector without the footer, so a cut must reach the vector to matter.
    for damage in (DAMAGE | {"truncated": lambda path: path.write_bytes(content[:20])}).values():
        damage(path)
        assert_stopped_by(table, path)
        path.write_bytes(content)
    compact(table)
    assert_ids(table, set(range(300)) - {5}, [read_duckdb])


@pytest.mark.parametrize(
    ("kind", "keywords", "words"),
    [
        ("position", {"position": 100}, "position 100"),
        ("position", {"position": -1}, "position -1"),
        ("position", {"lie": {"record_count": 2}}, "manifest says 2"),
        ("vector", {"position": 2**32}, f"position {2**32}"),
        ("vector", {"lie": {"record_count": 2}}, "manifest says 2"),
        ("vector", {"lie": {"content_offset": 5}}, "deletion vector"),
        ("equality", {"lie": {"record_count": 2}}, "manifest says 2"),
        ("equality", {"lie": {"equality_ids": [3]}}, "lacks the column"),
        ("equality", {"lie": {"equality_ids": [99]}}, "field 99"),
    ],
)
def test_a_delete_file_that_contradicts_the_metadata_stops_the_rewrite(lake, kind, keywords, words):
    """R3, R8, R18"""
    table = lake.create()
    assert_stopped_by(table, add_delete_file(table, kind, **keywords), words)


def test_two_vectors_for_one_file_stop_the_rewrite(lake):
    """R11"""
    table = upgrade_to_v3(lake.create())
    first, _, _ = three_files(table)
    deletes.delete_with_vectors(table, [(first, [1])])
    (second,) = deletes.delete_with_vectors(table, [(first, [2])], merge=False)
    assert_stopped_by(table, second.path, "two deletion vectors")
