"""Everything at once, against a model: deletes of each kind, promoted and dropped keys, defaults, variants of mixed
layouts, row lineage and a change of partitions (R4, R8, R20, R22, R23, R24, P4, P10)."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench.row_delta import EQUALITY_DELETES, CatalogEntry
from support.deletes import delete_with_vectors, row_delta
from support.format_v3 import add_file, column, create, field, list_of, set_schema, struct
from support.variants import decode, random_value, shred, stored_type

LAYOUTS = [{"z": [{"a": "int8"}], "b": "string"}, "boolean", None]
TAGS = field(5, "tags", list_of(6, "int"))
OLD_FIELDS = [field(1, "id", "int"), field(2, "key", "string"), field(3, "v", "variant"), field(4, "box", struct(TAGS))]
NEW_FIELDS = [
    field(1, "id", "long"),
    OLD_FIELDS[2],
    field(4, "box", struct(TAGS, field(7, "size", "int", 7), field(8, "sides", list_of(9, "int"), [1, None, 3]))),
    field(10, "colour", "string", "red"),
]
BOX = column(4, "box", pa.struct([column(5, "tags", pa.list_(column(6, "element", pa.int32())))]))
KEY_COLUMNS = {
    "id": column(1, "id", pa.int32()),
    "key": column(2, "key", pa.string()),
    "colour": column(10, "colour", pa.string()),
}


class Model:
    """A v3 table, and its live rows by row id."""

    def __init__(self, lake, rng: random.Random):
        self.rng = rng
        self.table = create(lake, *OLD_FIELDS, properties=self.random_properties())
        self.layouts = rng.sample(LAYOUTS, rng.choice([1, 3]))
        self.rows: dict[int, dict] = {}
        self.files: dict[str, range] = {}
        self.is_evolved = False

    def random_properties(self) -> dict:
        return {
            "write.parquet.row-group-size-bytes": self.rng.choice([3000, 20_000, 1 << 27]),
            "write.parquet.page-row-limit": self.rng.choice([17, 20_000]),
        }

    def random_pages(self) -> dict:
        choose = self.rng.choice
        return {
            "row_group_size": choose([97, 10_000]),
            "data_page_size": choose([100, 1 << 20]),
            "write_batch_size": choose([7, 1024]),
            "use_dictionary": choose([False, True]),
            "write_page_index": choose([False, True]),
            "data_page_version": choose(["1.0", "2.0"]),
        }

    def random_row(self, layout: object) -> dict:
        rng = self.rng
        return {
            "id": rng.choice([None, *[rng.randrange(-200, 200)] * 9]),
            "key": None if self.is_evolved else rng.choice([None, "", *"abcdefgh"]),
            "v": rng.choice([None, *[[random_value(rng, layout)]] * 5]),
            "box": rng.choice([None, {"tags": None}, {"tags": []}, {"tags": [None, *range(rng.randrange(40))]}]),
            "colour": rng.choice([None, "red", "blue"]) if self.is_evolved else "red",
        }

    def append(self) -> None:
        layout = self.rng.choice(self.layouts)
        rows = [self.random_row(layout) for _ in range(self.rng.randrange(1, 500))]
        keys = [KEY_COLUMNS["id"], KEY_COLUMNS["colour" if self.is_evolved else "key"]]
        stored = [row | {"v": row["v"] and shred(row["v"][0], layout)} for row in rows]
        first = self.table.metadata["next-row-id"]
        path = add_file(self.table, stored, *keys, column(3, "v", stored_type(layout)), BOX, **self.random_pages())
        self.files[path.name] = range(first, first + len(rows))
        written = {"_last_updated_sequence_number": self.table.metadata["last-sequence-number"]}
        self.rows |= {first + position: row | written for position, row in enumerate(rows)}

    def delete_positions(self) -> None:
        entry = self.rng.choice(sorted(self.table.metadata.data_files(), key=lambda entry: entry.path.name))
        ids = self.files[entry.path.name]
        start, end = sorted(self.rng.randrange(len(ids)) for _ in range(2))
        positions = {*range(start, end + 1), *range(0, len(ids), 13)}
        delete_with_vectors(self.table, [(entry, positions)])
        for position in positions:
            self.rows.pop(ids[position], None)

    def delete_keys(self) -> None:
        names = self.rng.choice([["id"], ["id", "colour"]] if self.is_evolved else [["id"], ["key"], ["key", "id"]])
        count = 1 if names == ["key"] else 40
        keys = [{name: row[name] for name in names} for row in map(self.random_row, [None] * count)]
        columns = [KEY_COLUMNS[name] for name in names]
        path = self.table.folder / "data" / f"keys-{self.table.metadata['last-sequence-number']}.parquet"
        pq.write_table(pa.Table.from_pylist(keys, pa.schema(columns)), path, **self.random_pages())
        described = {"content": EQUALITY_DELETES, "file_path": f"file://{path}", "file_format": "PARQUET"}
        described |= {"record_count": len(keys), "file_size_in_bytes": path.stat().st_size}
        with row_delta(self.table) as delta:
            delta.add(described | {"equality_ids": [int(each.metadata[b"PARQUET:field_id"]) for each in columns]}, ())
        self.rows = {id_: row for id_, row in self.rows.items() if {name: row[name] for name in names} not in keys}

    def change_at_random(self) -> None:
        self.append()
        for _ in range(4):
            self.rng.choice([self.append, self.delete_positions, self.delete_keys])()

    def evolve(self) -> None:
        set_schema(self.table, *NEW_FIELDS)
        self.is_evolved = True

    def partition_ids_by(self, width: int) -> None:
        entry = CatalogEntry(self.table.lake.database, self.table.name)
        specs = entry.metadata["partition-specs"]
        id_ = 1000 + len(specs)
        part = {"source-id": 1, "field-id": id_, "name": f"id_{width}", "transform": f"truncate[{width}]"}
        specs = [*specs, {"spec-id": len(specs), "fields": [part]}]
        entry.publish({"partition-specs": specs, "default-spec-id": len(specs) - 1, "last-partition-id": id_})

    def assert_stored(self, width: int | None) -> None:
        found = []
        for entry in self.table.metadata.data_files():
            rows = pq.ParquetFile(entry.path).read().to_pylist()
            if width:
                parts = {None if row["id"] is None else row["id"] // width * width for row in rows}
                assert parts == set(entry.file["partition"].values())
            found += rows
        found.sort(key=lambda row: row["_row_id"])
        assert [row["_row_id"] for row in found] == sorted(self.rows)
        for row in found:
            expected = dict(self.rows[row.pop("_row_id")])
            del expected["key"]
            expected["box"] = expected["box"] and expected["box"] | {"size": 7, "sides": [1, None, 3]}
            if row["v"] and "typed_value" in row["v"]:
                del row["v"], expected["v"]  # still shredded: the digest judges it
            elif row["v"]:
                row["v"] = [decode(row["v"])]
            assert row == expected


@pytest.mark.parametrize("seed", range(6))
def test_the_rows_are_those_of_the_model(lake, seed):
    rng = random.Random(seed)
    model = Model(lake, rng)
    model.change_at_random()
    model.evolve()
    model.change_at_random()
    before = model.table.neve("verify", "--rows").table
    assert before["rows"] == len(model.rows)
    if rng.random() < 0.5:
        model.table.neve("rewrite-deletes", "--verify")

    # The last makes more partitions of a file than are written in one pass.
    for width in (None, 150, 7)[seed % 3 :][:2]:
        if width:
            model.partition_ids_by(width)
        model.table.neve("compact", "--rewrite-all", "--verify", "--target-size", rng.choice(["30KB", "512MB"]))
        model.assert_stored(width)
        assert model.table.neve("verify", "--rows", "--deep").table["digest"] == before["digest"]
