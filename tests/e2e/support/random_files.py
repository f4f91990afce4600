"""Tables of nested, irregular rows, written with any mix of Parquet settings."""

import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

from support.audit import audit
from support.lake import Table
from support.parquet_pages import Chunk, audit_pages, row_groups

COLUMNS = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False),
        ("flag", pa.bool_()),
        ("small", pa.int32()),
        ("real", pa.float64()),
        ("odd", pa.float32()),
        ("money", pa.decimal128(30, 4)),
        ("word", pa.string()),
        ("noise", pa.binary()),
        ("sparse", pa.string()),
        ("tags", pa.list_(pa.string())),
        ("deep", pa.list_(pa.struct([("inner", pa.list_(pa.float64())), ("n", pa.int64())]))),
        ("pairs", pa.map_(pa.string(), pa.int32())),
    ]
)
OTHER_ENCODINGS = {
    "id": "DELTA_BINARY_PACKED",
    "flag": "RLE",
    "small": "BYTE_STREAM_SPLIT",
    "real": "BYTE_STREAM_SPLIT",
    "money": "DELTA_BYTE_ARRAY",
    "word": "DELTA_BYTE_ARRAY",
    "noise": "DELTA_LENGTH_BYTE_ARRAY",
    "deep.list.element.n": "DELTA_BINARY_PACKED",
}


def random_rows(rng: random.Random, first_id: int, count: int) -> pa.Table:
    def maybe(value: object) -> object:
        return None if rng.random() < 0.15 else value

    def some(make, longest: int = 3) -> list | None:
        return maybe([make() for _ in range(rng.randrange(longest + 1))])

    def row(id_: int) -> dict:
        return {
            "id": id_,
            "flag": maybe(rng.random() < 0.5),
            "small": maybe(rng.randrange(-5, 5)),
            "real": maybe(rng.gauss(0, 1)),
            "odd": rng.choice([0.0, -0.0, 1.5, float("inf"), float("nan") if id_ % 9000 < 20 else None]),
            "money": maybe(Decimal(rng.randrange(-(10**20), 10**20)).scaleb(-4)),
            "word": maybe("é€" * rng.choice([0, 1, 20]) + str(rng.randrange(300))),
            "noise": maybe(rng.randbytes(rng.randrange(80))),
            "sparse": f"rare {id_}" if id_ % 20000 > 19000 else None,
            "tags": some(lambda: maybe(rng.randbytes(6).hex()), 9000 if id_ == 5 else 3),
            "deep": some(lambda: maybe({"n": maybe(rng.getrandbits(63)), "inner": some(lambda: maybe(rng.random()))})),
            "pairs": maybe({f"k{n}": maybe(n) for n in range(rng.randrange(3))}),
        }

    return pa.Table.from_pylist([row(id_) for id_ in range(first_id, first_id + count)], COLUMNS)


def random_writer(rng: random.Random) -> dict:
    options = {
        "compression": rng.choice(["zstd"] * 6 + ["snappy", "gzip", "lz4", "brotli", "none"]),
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "data_page_size": rng.choice([500, 60_000, 1 << 20]),
        "row_group_size": rng.choice([900, 7000, 1 << 20]),
        "use_dictionary": rng.choice([True, False, ["small", "word"]]),
        "dictionary_pagesize_limit": rng.choice([2000, 1 << 20]),
        "write_statistics": rng.random() < 0.8,
        "write_page_index": rng.random() < 0.5,
        "write_page_checksum": rng.random() < 0.5,
    }
    return options | ({"use_dictionary": False, "column_encoding": OTHER_ENCODINGS} if rng.random() < 0.2 else {})


def filled(lake, rows: pa.Table, cuts: list[int], writers: list[dict], properties: dict[str, object]):
    """A table with one file, and one commit, for each stretch between the cuts."""
    lake.catalog.create_table("db.rows", rows.schema, properties={key: str(text) for key, text in properties.items()})
    table = Table(lake, "db.rows")
    for number, (start, end) in enumerate(zip([0, *cuts], [*cuts, len(rows)], strict=True)):
        table.register(table.write_file(f"{number}.parquet", rows[start:end], **writers[number % len(writers)]))
    return table


def compacted(table, rows: pa.Table, *options: object) -> tuple[dict[str, int], list[list[Chunk]]]:
    """Rewrites and audits the table, and returns the bytes by route and the row groups."""
    before = table.metadata
    result = table.neve("compact", "--rewrite-all", *options)
    audit(table, before)
    paths = sorted(table.metadata.data_paths())
    for path in paths:
        audit_pages(path)
    written = pa.concat_tables(pq.read_table(path) for path in paths).cast(rows.schema)
    for name in rows.column_names:
        left, right = (side[name].combine_chunks() for side in (written, rows))
        assert left.view(pa.int32()) == right.view(pa.int32()) if name == "odd" else left == right, name
    return result.operation["details"]["route_bytes"], [group for path in paths for group in row_groups(path)]
