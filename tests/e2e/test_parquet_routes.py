"""Whichever route a page takes, the rows keep their values and order, and the file's metadata is true."""

import random
import uuid

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.types import ListType, LongType, StringType

from support.neve import FAILED
from support.parquet_pages import DATA_V1, DATA_V2, PLAIN, RLE_DICTIONARY, audit_pages, row_groups
from support.random_files import compacted, filled, random_rows, random_writer
from support.readers import ALL_READERS, Rows, untouched

# Without it, columns of nearly random floats are stored plainly instead of being spliced.
SET_LEVEL = {"write.parquet.compression-level": 3}


@pytest.fixture(scope="module")
def rows() -> pa.Table:
    return random_rows(random.Random(0), 0, 45000)


@pytest.mark.parametrize("seed", range(8))
def test_any_mix_of_writers_and_settings_keeps_the_rows(lake, rows, seed):
    rng = random.Random(seed)
    properties = {
        "write.parquet.row-group-size-bytes": rng.choice([300_000, 1_500_000, 1 << 27]),
        "write.parquet.page-size-bytes": rng.choice([50_000, 1 << 20, 1 << 20]),
        "write.parquet.dict-size-bytes": rng.choice([3000, 1 << 21]),
        "write.parquet.page-version": rng.choice(["v1", "v1", "v2"]),
        "write.metadata.metrics.default": rng.choice(["full", "truncate(16)"]),
    }
    cuts = sorted(rng.sample(range(1, len(rows)), rng.randrange(6)))
    table = filled(lake, rows, cuts, [random_writer(rng) for _ in range(rng.randrange(1, 4))], properties)
    _, groups = compacted(
        table, rows, "--target-size", rng.choice(["1MB", "512MB"]), "--memory", rng.choice(["32MB", "1GB"])
    )
    kinds = {page.kind for group in groups for chunk in group for page in chunk.data_pages}
    assert kinds == {DATA_V2 if properties["write.parquet.page-version"] == "v2" else DATA_V1}


@pytest.mark.parametrize(("version", "codec"), [("1.0", "zstd"), ("2.0", "zstd"), ("2.0", "snappy")])
def test_good_pages_are_spliced_and_dictionaries_merged(lake, rows, version, codec):
    writer = {"use_dictionary": ["small", "word"], "data_page_version": version, "compression": codec}
    table = filled(lake, rows, [15000, 30000], [writer], {"write.parquet.compression-codec": codec} | SET_LEVEL)
    routes, (group,) = compacted(table, rows)
    expected = rows.select(["id", "noise", "tags"])
    for reader in ALL_READERS:
        assert reader(table, None).sort_by("id").select(expected.column_names).to_pydict() == expected.to_pydict()
    # pyarrow leaves a v2 page uncompressed if that is smaller, as it often is with snappy. Those are re-encoded.
    assert routes["spliced"] > (0.25 if codec == "snappy" else 0.8) * sum(routes.values())
    assert routes["dictionaries_merged"] > 0
    (word,) = (chunk for chunk in group if chunk.name == "word")
    assert word.pages[0].entries == 900


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_dictionary_of_distinct_values_is_spliced_only_if_they_are_in_order(lake, version):
    names = pa.array([random.Random(number).randbytes(16).hex() for number in range(45000)])
    rows = pa.table({"id": np.arange(45000) * 7919, "name": names})
    writer = {"data_page_version": version, "write_page_checksum": True}
    table = filled(lake, rows, [15000, 30000], [writer], {})
    # An Arrow dictionary is written as it stands, so these indices count down.
    backwards = pa.DictionaryArray.from_arrays(pa.array(range(14999, -1, -1), pa.int32()), names[:15000])
    schema = table.as_arrow([]).schema
    extra = pa.table([rows["id"][:15000], backwards], schema=schema.set(1, schema[1].with_type(backwards.type)))
    pq.write_table(extra, table.folder / "data/extra.parquet", compression="zstd", store_schema=False, **writer)
    table.register(table.folder / "data/extra.parquet")
    routes, _ = compacted(table, pa.concat_tables([rows, extra.cast(rows.schema)]))
    assert routes["spliced"] > 0.6 * sum(routes.values())


def test_full_row_groups_are_copied(lake, rows):
    writer = {"write_page_index": True, "use_dictionary": ["small", "word"]}
    table = filled(lake, rows, [15000, 30000], [writer], {})
    table.set_properties(
        {"write.parquet.row-group-size-bytes": min(p.stat().st_size for p in table.metadata.data_paths())}
    )
    routes, groups = compacted(table, rows)
    assert len(groups) == 3
    assert routes["copied"] > 0.8 * sum(routes.values())


def test_pages_that_would_swell_the_file_are_encoded_again(lake, tmp_path):
    """Each page is large, but repeats the others, which only one larger page can exploit."""
    block = np.random.default_rng(1).integers(0, 1 << 62, 2000)
    rows = pa.table({"id": np.tile(block, 30)})
    table = filled(lake, rows, [30000], [{"use_dictionary": False, "row_group_size": 2000}], {})
    routes, _ = compacted(table, rows)
    assert routes["spliced"] == 0
    pq.write_table(rows, tmp_path / "reference.parquet", compression="zstd", compression_level=3)
    (output,) = table.metadata.data_paths()
    assert output.stat().st_size <= 1.05 * (tmp_path / "reference.parquet").stat().st_size


def test_a_share_of_pages_that_scan_slowly_is_encoded_again(lake):
    """In small pages of hexadecimal text zstd takes half as many matches again, though they are hardly larger."""
    rng = np.random.default_rng(5)
    text = [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(150_000)]
    rows = pa.table({"key": text} | {f"x{n}": rng.normal(size=len(text)) for n in range(4)})
    writer = {"use_dictionary": False, "compression_level": 3, "row_group_size": 5000}
    routes, _ = compacted(filled(lake, rows, [], [writer], SET_LEVEL), rows)
    stored_keys = 22 * len(text)
    assert 0.1 * stored_keys < routes["reencoded"] < 0.9 * stored_keys


def test_nearly_random_floats_are_stored_plainly_where_the_file_can_afford_it(lake, tmp_path):
    rng = np.random.default_rng(6)
    rows = pa.table(
        {"x": rng.lognormal(size=100_000)} | {f"n{n}": rng.integers(1 << 40, size=100_000) for n in range(4)}
    )
    table = filled(lake, rows, [40000], [{"use_dictionary": False, "compression_level": 3}], {})
    compacted(table, rows)
    (output,) = table.metadata.data_paths()
    assert pq.read_metadata(output).row_group(0).column(0).total_compressed_size >= 8 * len(rows)
    assert output.stat().st_size <= 1.05 * sum(path.stat().st_size for path in table.folder.rglob("[01].parquet"))


@pytest.mark.parametrize(("properties", "count"), [({}, 2), ({"write.parquet.row-group-size-bytes": 1 << 27}, 1)])
def test_a_long_row_group_ends_early_unless_the_table_sets_a_size(lake, properties, count):
    rng = np.random.default_rng(7)
    rows = pa.table({f"n{n}": rng.integers(1 << 62, size=1_600_000) for n in range(4)})
    table = filled(lake, rows, list(range(200_000, len(rows), 200_000)), [{"use_dictionary": False}], properties)
    table.neve("compact")
    (output,) = table.metadata.data_paths()
    assert pq.read_metadata(output).num_row_groups == count
    assert pq.read_table(output).cast(rows.schema) == rows


def test_statistics_of_an_unknown_writer_are_not_believed(lake):
    """P12."""
    rows = pa.table({"id": np.random.default_rng(2).integers(1000, 1 << 40, 60000)})
    table = filled(lake, rows, [20000, 40000], [{"use_dictionary": False}], {})
    for path in table.metadata.data_paths():
        least = pq.read_metadata(path).row_group(0).column(0).statistics.min.to_bytes(8, "little")
        forged = path.read_bytes().replace(b"\x18\x08" + least, b"\x18\x08" + (1 << 39).to_bytes(8, "little"))
        path.write_bytes(forged.replace(b"parquet-cpp-arrow", b"parquet-own-brand"))
    assert compacted(table, rows)[0]["spliced"] > 0


def test_a_page_that_fails_its_checksum_is_not_copied(lake, rows):
    """P5."""
    table = filled(lake, rows.select(["noise"]), [22000], [{"use_dictionary": False, "write_page_checksum": True}], {})
    path = max(table.metadata.data_paths())
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with untouched(table):
        error = table.neve("compact", "--rewrite-all", expect=FAILED).stdout
    assert path.name in error
    assert "checksum" in error


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "gzip", "lz4", "zstd"])
def test_every_engine_reads_each_codec(lake, rows, codec):
    table = filled(lake, rows[:300], [100], [{}], {"write.parquet.compression-codec": codec})
    before = Rows(table, ["id > 150"], ALL_READERS)
    table.neve("compact", "--rewrite-all")
    before.assert_unchanged()
    (output,) = table.metadata.data_paths()
    number = {"uncompressed": 0, "snappy": 1, "gzip": 2, "lz4": 7, "zstd": 6}[codec]
    assert {chunk.metadata[4] for chunk in row_groups(output)[0]} == {number}


def test_page_and_column_settings_are_honoured(lake, rows):
    properties = {
        "write.parquet.compression-codec": "brotli",
        "write.parquet.compression-level": 1,
        "write.parquet.page-row-limit": 3000,
        "write.parquet.page-size-bytes": 40_000,
        "write.parquet.dict-encoding-enabled.column.small": "false",
        "write.parquet.stats-enabled.column.real": "false",
    }
    rows = rows.drop_columns(["tags", "deep", "pairs"])
    _, (group,) = compacted(filled(lake, rows, [20000], [{}], properties), rows)
    chunks = {chunk.name: chunk for chunk in group}
    assert max(page.entries for chunk in group for page in chunk.data_pages) == 3000
    assert 35_000 < max(page.uncompressed_size for page in chunks["noise"].data_pages) < 45_000
    assert {page.encoding for page in chunks["small"].pages} == {PLAIN}
    assert {page.encoding for page in chunks["word"].data_pages} == {RLE_DICTIONARY}
    assert (chunks["real"].index, chunks["real"].metadata.get(12)) == (None, None)


def test_a_bloom_filter_holds_every_value_and_excludes_most_others(lake):
    """P7, for spliced pages and for merged dictionaries."""
    numbers = np.random.default_rng(3).integers(0, 1 << 40, 60000) * 2
    rows = pa.table({"id": numbers, "word": [f"w{number % 500}" for number in numbers]})
    properties = {f"write.parquet.bloom-filter-enabled.column.{name}": "true" for name in rows.column_names}
    table = filled(lake, rows, [20000, 40000], [{"use_dictionary": ["word"], "compression_level": 3}], properties)
    assert compacted(table, rows)[0]["spliced"] > 0
    (output,) = table.metadata.data_paths()

    def excluded(column: str, values: list) -> int:
        probe = "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, ?, ?)"
        return sum(duckdb.execute(probe, [str(output), column, value]).fetchone()[0] for value in values)

    assert excluded("id", numbers[::300].tolist()) == excluded("word", [f"w{n}" for n in range(0, 500, 4)]) == 0
    assert excluded("id", (numbers[::300] + 1).tolist()) > 190
    assert excluded("word", [f"x{n}" for n in range(100)]) > 90


def test_a_field_added_within_a_list_is_null_wherever_its_parent_is_present(lake, rows):
    """R19, R20: its levels come from a relative that repeats more deeply."""
    rows = rows[:5000].select(["id", "deep"])
    table = filled(lake, rows, [2000], [{"data_page_size": 500}], {})
    with table.load().update_schema() as update:
        update.add_column(("deep", "element", "label"), StringType())
        update.add_column(("deep", "element", "more"), ListType(100, LongType()))
        update.delete_column(("deep", "element", "n"))
        update.make_column_optional("id")
    table.neve("compact", "--rewrite-all")
    (output,) = table.metadata.data_paths()
    audit_pages(output)
    expected = [
        row and [item and {"inner": item["inner"], "label": None, "more": None} for item in row]
        for row in rows["deep"].to_pylist()
    ]
    assert pq.read_table(output).to_pydict() == {"id": list(range(5000)), "deep": expected}


def test_a_column_without_a_dictionary_has_full_pages(lake):
    rows = pa.table({"id": np.arange(30000)})
    table = filled(lake, rows, [10000], [{}], {"write.parquet.dict-encoding-enabled.column.id": "false"})
    _, ((chunk,),) = compacted(table, rows)
    assert [page.entries for page in chunk.pages] == [20000, 10000]


@pytest.mark.parametrize("repeats", [8, 11])
def test_short_runs_of_a_sorted_key_are_as_small_as_pyarrow_writes_them(lake, tmp_path, repeats):
    rows = pa.table({"key": np.arange(100_000) // repeats})
    table = filled(lake, rows, [50000], [{}], {"write.parquet.compression-level": 3})
    compacted(table, rows)
    pq.write_table(rows, tmp_path / "reference.parquet", compression="zstd", compression_level=3)
    (output,) = table.metadata.data_paths()
    assert output.stat().st_size <= 1.05 * (tmp_path / "reference.parquet").stat().st_size


@pytest.mark.parametrize("source", ["deltas", "dictionary"])
def test_rows_that_grow_greatly_still_fill_files_of_the_target_size(lake, source):
    numbers = np.arange(200_000)
    if source == "deltas":
        rows = pa.table({"id": numbers * 1_234_567_891})
        writer = {"use_dictionary": False, "column_encoding": {"id": "DELTA_BINARY_PACKED"}}
    else:
        rows, writer = pa.table({"id": numbers % 2}), {}
    properties = {
        "write.parquet.compression-codec": "uncompressed",
        "write.parquet.dict-encoding-enabled.column.id": "false",
    }
    table = filled(lake, rows, [], [writer], properties)
    compacted(table, rows, "--target-size", "200KB")
    assert max(path.stat().st_size for path in table.metadata.data_paths()) < 1.5 * 200 * 1024


def test_a_dense_input_after_an_ordinary_one_does_not_overfill_a_file(lake):
    ordinary = np.random.default_rng(4).integers(0, 1 << 62, 10_000)
    rows = pa.table({"id": np.concatenate([ordinary, np.arange(200_000) * 1_234_567_891])})
    deltas = {"use_dictionary": False, "column_encoding": {"id": "DELTA_BINARY_PACKED"}}
    table = filled(lake, rows, [len(ordinary)], [{}, deltas], {})
    compacted(table, rows, "--target-size", "200KB")
    assert max(path.stat().st_size for path in table.metadata.data_paths()) < 1.8 * 200 * 1024


@pytest.mark.parametrize("codec", ["zstd", "snappy"])
def test_a_page_with_a_zeroed_sector_is_not_copied(lake, codec):
    """It has no checksum, and lies beyond the rows that the trial decodes."""
    rows = pa.table({"text": [f"row {number}" for number in np.random.default_rng(4).integers(0, 1 << 30, 60000)]})
    writer = {"use_dictionary": False, "compression": codec}
    table = filled(lake, rows, [20000, 40000], [writer], {"write.parquet.compression-codec": codec})
    path = max(table.metadata.data_paths())
    content = bytearray(path.read_bytes())
    start = len(content) * 3 // 4
    content[start : start + 512] = bytes(512)
    path.write_bytes(content)
    with untouched(table):
        assert path.name in table.neve("compact", "--rewrite-all", expect=FAILED).stdout


def test_a_copied_dictionary_of_long_values_is_inspected_within_the_budget(lake):
    rng = random.Random(5)
    values = [rng.randbytes(8000) for _ in range(20)]
    rows = pa.table({"blob": rng.choices(values, k=3000)})
    writer = {"write_statistics": False, "data_page_version": "1.0"}
    table = filled(lake, rows, [], [writer], {"write.parquet.row-group-size-bytes": 160_000})
    assert compacted(table, rows, "--memory", "16MB")[0]["copied"] > 0
