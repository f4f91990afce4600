"""`verify --rows` against a second implementation of the digest, and `verify` on delete and statistics files."""

import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import types
from pyiceberg.schema import Schema

from support import deletes, format_v3
from support.digest import digest_of, murmur, words
from support.every_type import PRIMITIVES, TIME_OF_DAY, every_type_rows, every_type_schema
from support.lake import MERGE_PAIRS, SCHEMA, simple_rows
from support.metadata import local_path
from support.neve import CHECK_FAILED, FAILED, USAGE
from support.readers import read_duckdb, untouched
from support.tamper import DAMAGE, edit_data_files, edit_metadata


def counted(table, *arguments) -> tuple[int, str]:
    report = table.neve("verify", "--rows", *arguments).table
    return report["rows"], report["digest"]


def expected(schema, rows) -> tuple[int, str]:
    return len(rows), digest_of(schema, rows)


def problems(table, *arguments) -> str:
    return "\n".join(table.neve("verify", *arguments, expect=CHECK_FAILED).table["problems"])


def test_the_digest_of_every_type_is_as_defined_and_never_changes(lake):
    primitives = PRIMITIVES | TIME_OF_DAY
    table = lake.create(schema=every_type_schema(primitives))
    rows = every_type_rows(range(210), primitives)
    table.register(table.write_file("a.parquet", rows[100:][::-1], row_group_size=17, use_dictionary=False))
    table.register(table.write_file("b.parquet", rows[:100], data_page_version="2.0", data_page_size=64))
    pinned = (210, "4a91adddeddf5c320daa433bcf55abf5")

    with untouched(table):
        assert counted(table) == expected(table.load().schema(), rows) == pinned
    assert table.neve("compact", "--verify", *MERGE_PAIRS).outcome == "success"
    assert counted(table, "--threads", 1) == pinned


def test_the_example_in_the_documentation(lake):
    table = lake.create()
    assert counted(table) == (0, "0" * 32)

    table.append([{"id": 1, "region": "east", "note": None}, {"id": 2, "region": "west", "note": "late"}])

    assert "2 rows, digest ff01353de24968f6cf6daa499aa68e48" in lake.neve.text("verify", table.name, "--rows").stdout


def test_tables_that_differ_in_the_least_way_have_different_digests(lake):
    inner = types.ListType(4, types.LongType(), element_required=False)
    schema = Schema(
        types.NestedField(1, "a", types.LongType()),
        types.NestedField(2, "b", types.LongType()),
        types.NestedField(3, "lists", types.ListType(5, inner, element_required=False)),
    )
    lists = [None, [], [None], [[]], [[None]], [[], []], [[1, 2]], [[2, 1]], [[1], [2]]]
    pairs = [[(1, 2)], [(2, 1)], [(1, 2)] * 2, [(1, 2)] * 3, [(1, 2), (3, 4)], [(1, 4), (3, 2)], [(0, None)]]
    contents = [[{"lists": value}] for value in lists] + [[{"a": a, "b": b} for a, b in rows] for rows in pairs]
    for number, rows in enumerate(contents):
        table = lake.create(f"db.t{number}", schema)
        table.register(table.write_file("a.parquet", rows))

    reports = lake.neve("verify", "--rows").tables

    assert len({report["digest"] for report in reports}) == len(reports) == len(contents)


def test_the_digest_survives_schema_changes_that_keep_the_values(lake):
    """R22"""
    point = types.StructType(types.NestedField(5, "x", types.IntegerType(), required=True))
    schema = Schema(
        types.NestedField(1, "id", types.IntegerType(), required=True),
        types.NestedField(2, "single", types.FloatType()),
        types.NestedField(3, "price", types.DecimalType(9, 2)),
        types.NestedField(4, "point", point),
    )
    table = lake.create(schema=schema)
    rows = [row | {"id": -row["id"], "point": {"x": 1} if row["id"] % 2 else None} for row in every_type_rows(range(9))]
    table.register(table.write_file("a.parquet", rows))
    before = counted(table)

    with table.load().update_schema() as update:
        update.update_column("id", types.LongType(), required=False)
        update.update_column("single", types.DoubleType())
        update.update_column("price", types.DecimalType(30, 2))
        update.make_column_optional("point.x")
        update.add_column("added", types.StringType())
        update.move_first("price")
    table.load().update_schema().rename_column("single", "wide").commit()

    assert counted(table) == before == expected(schema, rows)


@pytest.mark.parametrize("version", [2, 3])
def test_deletes_of_every_kind_are_applied(lake, version):
    """R4, R11"""
    table = lake.small_files(commits=3)
    if version == 3:
        deletes.upgrade_to_v3(table)
    deletes.delete_where(table, lambda row: row["id"] % 4 == 0)
    deletes.delete_keys(table, [{"id": 5}, {"id": 8}, {"id": 29}])
    deletes.append(table, simple_rows([5]))
    rows = read_duckdb(table).to_pylist()

    assert len(rows) == 21
    assert counted(table, "--deep") == expected(SCHEMA, rows)


def test_rows_that_span_batches_and_windows_need_little_memory(lake):
    schema = Schema(
        types.NestedField(1, "id", types.LongType()),
        types.NestedField(2, "marks", types.ListType(3, types.LongType(), element_required=False)),
    )
    table = lake.create(schema=schema)
    kept = {id_: list(range(id_ % 10_007)) for id_ in range(0, 1_200_000, 99_991)}
    marks = pa.array([kept.get(id_) for id_ in range(1_200_000)], pa.list_(pa.int64()))
    path = table.write_file("a.parquet", pa.table({"id": range(len(marks)), "marks": marks}), use_dictionary=False)
    table.register(path)
    everything = counted(table)
    assert counted(table, "--memory", "16MB") == everything

    deletes.delete_positions(table, [(table.metadata.data_files()[0], (n for n in range(len(marks)) if n not in kept))])

    rows = [{"id": id_, "marks": value} for id_, value in kept.items()]
    assert counted(table, "--memory", "16MB") == expected(schema, rows)


@pytest.mark.parametrize("row_group_size", [100_000, 300_000])
def test_a_wide_file_of_many_windows_does_not_hold_every_column_open(lake, row_group_size):
    ids = pa.array(range(300_000))
    marks = pa.array([[id_] * (id_ % 3) for id_ in range(len(ids))])
    rows = pa.table({f"c{number}": ids for number in range(100)} | {"marks": marks})
    table = lake.create(schema=rows.schema)
    encodings = dict.fromkeys(rows.column_names[:-1], "DELTA_BINARY_PACKED")
    options = {"use_dictionary": False, "column_encoding": encodings, "row_group_size": row_group_size}
    table.register(table.write_file("a.parquet", rows, **options))

    assert counted(table, "--memory", "16MB") == counted(table)


def test_nanoseconds_and_shapes_are_hashed_as_their_numbers_and_bytes(lake):
    kinds = ("timestamp_ns", "timestamptz_ns", "geometry", "geography")
    table = format_v3.create(lake, *(format_v3.field(id_, f"c{id_}", kind) for id_, kind in enumerate(kinds, 1)))
    stored = (pa.timestamp("ns"), pa.timestamp("ns", "UTC"), pa.binary(), pa.binary())
    point = struct.pack("<BIdd", 1, 1, 3.0, 4.0)
    rows = [{"c1": -1, "c2": 2**62 + 1, "c3": point}, {"c1": 1001, "c4": point}]
    format_v3.add_file(table, rows, *(format_v3.column(id_, f"c{id_}", kind) for id_, kind in enumerate(stored, 1)))
    plain = (types.LongType(), types.LongType(), types.BinaryType(), types.BinaryType())
    schema = Schema(*(types.NestedField(id_, f"c{id_}", kind) for id_, kind in enumerate(plain, 1)))

    assert counted(table) == expected(schema, rows)
    format_v3.rewrite(table)
    assert counted(table) == expected(schema, rows)


def test_the_rows_of_a_branch_or_tag_can_be_asked_for(lake):
    table = lake.create()
    table.append(simple_rows(range(3)))
    first = table.metadata.head["snapshot-id"]
    table.load().manage_snapshots().create_tag(first, "early").create_branch(first, "audit").commit()
    table.append(simple_rows(range(3, 5)), branch="audit")

    assert counted(table, "--branch", "audit") == expected(SCHEMA, simple_rows(range(5)))
    assert counted(table, "--branch", "early") == counted(table) == expected(SCHEMA, simple_rows(range(3)))
    assert 'no branch or tag "late"' in table.neve("verify", "--rows", "--branch", "late", expect=FAILED).output
    assert "needs --rows" in table.neve("verify", "--branch", "audit", expect=USAGE).output


def test_a_variant_has_one_digest_however_it_is_encoded_or_shredded(lake):
    """P10"""
    spellings = {"plain": """'{"a": 1, "b": ["x", null]}'""", "shredded": """'{"b": ["x", null], "a": 1}'"""}
    for name, text in spellings.items():
        table = lake.table(f"db.{name}")
        properties = f"'format-version' = 3, 'write.parquet.shred-variants' = {name == 'shredded'}"
        table.sql(f"CREATE TABLE $table (v variant) USING iceberg TBLPROPERTIES ({properties})")
        table.sql(f"INSERT INTO $table SELECT /*+ COALESCE(1) */ parse_json(text) FROM VALUES {text}, NULL AS t(text)")
        (file,) = table.metadata.data_files()
        assert ("typed_value" in str(pq.ParquetFile(file.path).schema)) == (name == "shredded")

        one = b"\x0a\x00" + (1).to_bytes(16, "little")
        spelled = b"\x15\x02" + b"\x10\x01a" + one + b"\x10\x01b" + b"\x16\x02" + b"\x10\x01x" + b"\x00\x00"
        total = murmur(words(murmur(spelled, 1)), 0) + murmur(words(0), 0)
        assert counted(table) == (2, f"{total % 2**128:032x}")


def test_rows_that_neve_cannot_read_are_counted_unless_deletes_may_apply(lake):
    table = lake.small_files(commits=3)
    foreign = table.metadata.data_files()[1].file["file_path"]
    edit_data_files(table, lambda file: {"file_format": "ORC"} if file["file_path"] == foreign else {})

    report = table.neve("verify", "--rows").table
    assert (report["rows"], report["digest"]) == (30, None)
    assert f"{foreign} is in ORC format" in report["no_digest_reason"]

    deletes.delete_keys(table, [{"id": 15}])
    assert counted(table) == (None, None)


def test_a_misstated_size_is_a_problem_that_does_not_stop_the_count(lake):
    table = lake.small_files(commits=1)
    edit_data_files(table, lambda file: {"file_size_in_bytes": file["file_size_in_bytes"] - 7})

    report = table.neve("verify", "--rows", expect=CHECK_FAILED).table

    assert (report["rows"], report["digest"]) == expected(SCHEMA, simple_rows(range(10)))
    assert "bytes, but the table records" in report["problems"][0]


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("version", [2, 3])
def test_a_damaged_delete_file_is_named_and_leaves_no_count(lake, version, damage):
    """R3, R18"""
    table = lake.small_files(commits=1)
    if version == 3:
        deletes.upgrade_to_v3(table)
    deletes.delete_where(table, lambda row: row["id"] == 3)
    (file,) = table.metadata.delete_files()
    DAMAGE[damage](file.path)

    assert file.path.name in problems(table)
    report = table.neve("verify", "--rows", expect=CHECK_FAILED).table
    # A vector is read without the footer, which is all that truncation takes.
    assert report["rows"] == (9 if (version, damage) == (3, "truncated") else None)


def test_every_vector_of_a_shared_file_is_checked(lake):
    """R14, R18"""
    table = deletes.upgrade_to_v3(lake.small_files(commits=3))
    deletes.delete_where(table, lambda row: row["id"] % 10 == 1)
    assert table.neve("verify").table["checked"]["files"] == 4
    last = max(table.metadata.delete_files(), key=lambda entry: entry.file["content_offset"])
    sound = last.path.read_bytes()
    end = last.file["content_offset"] + last.file["content_size_in_bytes"]

    last.path.write_bytes(sound[: end - 6] + struct.pack("<H", 2) + sound[end - 4 :])
    assert f"{last.path.name} at offset {last.file['content_offset']}" in problems(table)

    last.path.write_bytes(sound)
    edit_data_files(table, lambda file: {"record_count": 2} if file["content"] else {})
    assert problems(table).count("but its manifest says 2") == 3


def test_an_equality_delete_file_must_have_its_columns(lake):
    """R8"""
    table = lake.small_files(commits=1)
    deletes.delete_keys(table, [{"id": 3}])
    edit_data_files(table, lambda file: {"equality_ids": [1, 3]} if file["content"] else {})

    assert 'lacks the column "note"' in problems(table)


def test_damaged_statistics_files_are_named(lake):
    """S4"""
    table = lake.small_files(commits=1, partitioned=True)
    table.neve("stats")
    assert table.neve("verify", "--deep").table["checked"]["unopened_files"] == 0
    for key in ("statistics", "partition-statistics"):
        path = local_path(table.metadata[key][0]["statistics-path"])
        sound = path.read_bytes()
        for damage in DAMAGE.values():
            damage(path)
            assert path.name in problems(table)
            path.write_bytes(sound)

    edit_metadata(table, lambda metadata: metadata["statistics"][0].update({"file-footer-size-in-bytes": 20}))
    assert "but the table records 20" in problems(table)
