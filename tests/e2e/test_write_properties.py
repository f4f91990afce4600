"""Outputs follow the table's `write.*` properties, and carry true statistics."""

import pyarrow.parquet as pq
import pytest
from pyiceberg.transforms import BucketTransform, IdentityTransform

from support.audit import preserved
from support.lake import MERGE_PAIRS, bulky_rows, simple_rows
from support.metadata import Entry
from support.readers import ALL_READERS, read_duckdb


def compacted(table, properties: dict, *filters: str, **keywords) -> Entry:
    """The one file that compaction leaves under these properties, which the inputs were not written under."""
    table.set_properties(properties)
    with preserved(table, *filters, **keywords):
        assert table.neve("compact", *MERGE_PAIRS).outcome == "success"
    (entry,) = table.metadata.data_files()
    return entry


def chunks(entry: Entry) -> dict[str, pq.ColumnChunkMetaData]:
    group = pq.read_metadata(entry.path).row_group(0)
    return {group.column(n).path_in_schema: group.column(n) for n in range(group.num_columns)}


@pytest.fixture
def bulky(lake):
    table = lake.create()
    for start in range(0, 12_000, 2000):
        table.append(bulky_rows(range(start, start + 2000)))
    return table


@pytest.mark.parametrize(("codec", "named"), [("snappy", "SNAPPY"), ("lz4_raw", "LZ4"), ("brotli", "BROTLI")])
def test_compression_codec(lake, codec, named):
    entry = compacted(lake.small_files(commits=2), {"write.parquet.compression-codec": codec})

    assert {chunk.compression for chunk in chunks(entry).values()} == {named}


def test_compression_level(lake):
    def size_at(level: int) -> int:
        table = lake.create(f"db.level_{level}")
        table.register(*(table.write_file(f"{n}.parquet", simple_rows(range(9000)), compression="none") for n in "ab"))
        properties = {"write.parquet.compression-codec": "gzip", "write.parquet.compression-level": level}
        return compacted(table, properties).file["file_size_in_bytes"]

    assert size_at(9) < size_at(1)


def test_small_row_groups_are_merged_into_one(bulky):
    assert pq.read_metadata(compacted(bulky, {}).path).num_row_groups == 1


def test_row_group_size(bulky):
    entry = compacted(bulky, {"write.parquet.row-group-size-bytes": 420_000}, "id = 7000", readers=ALL_READERS)

    assert 3 <= pq.read_metadata(entry.path).num_row_groups <= 4


def test_spark_prunes_by_the_page_index_and_loses_no_row(bulky):
    """P6."""
    filters = ["id = 0", "id = 5999", "id >= 6000 AND id < 6101", "id = 11999", "note >= 'ff'"]
    entry = compacted(bulky, {"write.parquet.page-row-limit": 100}, *filters)

    assert all(chunk.has_column_index for chunk in chunks(entry).values())
    # Spark's own Parquet source uses the page index; Iceberg's reader does not.
    plain = bulky.lake.spark.read.parquet(str(entry.path))
    for where in filters:
        assert plain.where(where).count() == read_duckdb(bulky, where).num_rows


def test_bloom_filters_hold_every_value(bulky):
    """P7."""
    properties = {f"write.parquet.bloom-filter-enabled.column.{name}": "true" for name in ("id", "note")}
    note = bulky_rows(range(4000, 4001))[0]["note"]
    entry = compacted(bulky, properties, "id = 4321", f"note = '{note}'", readers=ALL_READERS)

    assert {name for name, chunk in chunks(entry).items() if chunk.bloom_filter_offset} == {"id", "note"}


def test_dictionaries_and_statistics_can_be_switched_off_by_column(bulky):
    properties = {
        "write.parquet.dict-encoding-enabled.column.region": "false",
        "write.parquet.stats-enabled.column.note": "false",
    }
    columns = chunks(compacted(bulky, properties))

    assert not columns["region"].has_dictionary_page
    assert not (columns["note"].statistics and columns["note"].statistics.has_min_max)
    assert columns["id"].statistics.has_min_max


@pytest.mark.parametrize(
    ("mode", "count", "bounds"),
    [
        ("none", None, (None, None)),
        ("counts", 20, (None, None)),
        ("truncate(3)", 20, (b"not", b"nou")),
        ("full", 20, (b"note 1", b"note 9")),
    ],
)
@pytest.mark.parametrize("scope", ["default", "column.note"])
def test_metrics_mode(lake, scope, mode, count, bounds):
    """R26, R27."""
    entry = compacted(lake.small_files(commits=2), {f"write.metadata.metrics.{scope}": mode}, "note = 'note 9'")

    assert entry.metric("value_counts").get(3) == count
    assert (entry.metric("lower_bounds").get(3), entry.metric("upper_bounds").get(3)) == bounds
    assert (1 in entry.metric("lower_bounds")) == (scope != "default" or bounds[0] is not None)


@pytest.mark.parametrize(
    ("largest", "upper"),
    [
        ("z" * 15 + "€€", "z" * 15 + "₭"),
        ("z" * 15 + "\ud7ff!", "z" * 15 + "\ue000"),
        ("z" * 15 + "\U0010ffff!", "z" * 14 + "{"),
        ("\U0010ffff" * 17, None),
    ],
    ids=["three-bytes", "before-surrogates", "last-code-point", "no-successor"],
)
def test_string_bounds_are_cut_between_characters(lake, largest, upper):
    """F8, R27."""
    smallest = "a" * 15 + "€€"
    # PyIceberg's own truncation fails on some of these values.
    table = lake.create(properties={"write.metadata.metrics.default": "full"})
    for id_, note in enumerate([smallest, largest]):
        table.append([{"id": id_, "note": note}])

    filters = [f"note = '{note}'" for note in (smallest, largest)]
    entry = compacted(table, {"write.metadata.metrics.default": "truncate(16)"}, *filters, readers=ALL_READERS)

    assert entry.metric("lower_bounds")[3].decode() == smallest[:16]
    assert entry.metric("upper_bounds").get(3) == (upper and upper.encode())


@pytest.mark.parametrize("setting", [{"default": "none"}, {"default": "counts"}, {"max-inferred-column-defaults": 0}])
def test_sort_columns_keep_their_bounds(lake, setting):
    """R26. Neither a hashed column nor one with a setting of its own is promoted."""
    table = lake.small_files(commits=2)
    with table.load().update_sort_order() as order:
        order.asc("note", IdentityTransform()).asc("id", BucketTransform(4)).asc("region", IdentityTransform())
    settings = setting | {"column.region": "counts"}

    entry = compacted(table, {f"write.metadata.metrics.{key}": mode for key, mode in settings.items()})

    assert entry.metric("lower_bounds") == {3: b"note 1"}


def test_data_and_metadata_paths(lake):
    table = lake.small_files(commits=2)
    data, metadata = lake.folder / "elsewhere/data", lake.folder / "elsewhere/metadata"

    entry = compacted(table, {"write.data.path": f"file://{data}", "write.metadata.path": f"file://{metadata}"})

    assert entry.path.parent == data
    assert {table.metadata.path.parent, *(m.path.parent for m in table.metadata.manifests())} == {metadata}


def test_object_storage_layout_adds_hashed_folders(lake):
    table = lake.small_files(commits=2)

    entry = compacted(table, {"write.object-storage.enabled": "true"})

    assert table.folder / "data" in entry.path.parent.parents


def test_outputs_claim_no_sort_order(lake):
    """R28: sorted files put end to end are not sorted."""
    table = lake.create()
    table.sql("ALTER TABLE $table WRITE ORDERED BY id")
    for _ in range(2):
        table.sql("INSERT INTO $table SELECT id, 'east', 'note' FROM range(10)")

    assert not compacted(table, {}).file["sort_order_id"]
