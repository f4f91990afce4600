"""Checks the parts of a Parquet file that pyarrow does not show: page headers and the page index (P2, P3, P6, P8).

Thrift structs are read as dictionaries from field id to value; the ids are those of parquet.thrift.
"""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

DATA_V1, DICTIONARY, DATA_V2 = 0, 2, 3
PLAIN, RLE_DICTIONARY = 0, 8
ASCENDING, DESCENDING = 1, 2


def _varint(stream: BytesIO) -> int:
    number = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
    return number | byte << shift


def _value(stream: BytesIO, kind: int) -> object:
    if kind in (1, 2, 3):
        return stream.read(1)[0]
    if kind in (4, 5, 6):
        number = _varint(stream)
        return number >> 1 ^ -(number & 1)
    if kind == 8:
        return stream.read(_varint(stream))
    if kind == 9:
        count, element = divmod(stream.read(1)[0], 16)
        return [_value(stream, element) for _ in range(_varint(stream) if count == 15 else count)]
    assert kind == 12
    fields, field_id = {}, 0
    while header := stream.read(1)[0]:
        field_id = field_id + (header >> 4) if header >> 4 else _value(stream, 4)
        fields[field_id] = header & 15 == 1 if header & 15 in (1, 2) else _value(stream, header & 15)
    return fields


@dataclass(frozen=True)
class Page:
    offset: int
    size: int
    kind: int
    uncompressed_size: int
    entries: int
    encoding: int


class Chunk:
    def __init__(self, stream: BytesIO, described: dict):
        def struct_at(offset: int) -> dict:
            stream.seek(offset)
            return _value(stream, 12)

        self.metadata = described[3]
        self.name = b".".join(self.metadata[3]).decode()
        self.locations = struct_at(described[4])[1]
        self.index = struct_at(described[6]) if 6 in described else None
        self.pages = []
        offset = self.metadata.get(11, self.metadata[9])
        end = offset + self.metadata[7]
        while offset < end:
            header = struct_at(offset)
            details = header[{DATA_V1: 5, DICTIONARY: 7, DATA_V2: 8}[header[1]]]
            size = stream.tell() - offset + header[3]
            encoding = details[4 if header[1] == DATA_V2 else 2]
            self.pages.append(Page(offset, size, header[1], header[2], details[1], encoding))
            offset += size
        assert offset == end, self.name
        self.data_pages = [page for page in self.pages if page.kind != DICTIONARY]


def row_groups(path: Path) -> list[list[Chunk]]:
    content = path.read_bytes()
    stream = BytesIO(content)
    stream.seek(-8 - int.from_bytes(content[-8:-4], "little"), 2)
    return [[Chunk(stream, chunk) for chunk in group[1]] for group in _value(stream, 12)[4]]


def _leaves(array: pa.Array) -> Iterator[pa.Array]:
    """The values of each leaf column, in the file's order."""
    if pa.types.is_map(array.type):
        array = array.cast(pa.list_(pa.struct([array.type.key_field, array.type.item_field])))
    if pa.types.is_struct(array.type):
        for child in array.flatten():
            yield from _leaves(child)
    elif pa.types.is_list(array.type):
        yield from _leaves(pc.list_flatten(array))
    else:
        yield (array.storage if isinstance(array, pa.ExtensionArray) else array).drop_null()


def _stored(values: pa.Array) -> list:
    """Values as they compare with decoded bounds."""
    if pa.types.is_decimal(values.type):
        return [int("".join(map(str, v.as_tuple().digits))) * (-1 if v < 0 else 1) for v in values.to_pylist()]
    if pa.types.is_temporal(values.type):
        return values.view(f"int{values.type.bit_width}").to_pylist()
    return (values.view(pa.binary()) if pa.types.is_string(values.type) else values).to_pylist()


def _bound(stored: bytes, physical: int, kind: pa.DataType) -> object:
    if form := {0: "?", 1: "<i", 2: "<q", 4: "<f", 5: "<d"}.get(physical):
        return struct.unpack(form, stored)[0]
    return int.from_bytes(stored, "big", signed=True) if pa.types.is_decimal(kind) else stored


def _audit_shape(chunk: Chunk) -> None:
    encodings = [page.encoding for page in chunk.data_pages]
    assert set(encodings) <= {PLAIN, RLE_DICTIONARY}
    assert encodings == sorted(encodings, reverse=True), "dictionary-encoded pages come first"
    assert chunk.pages[len(chunk.pages) - len(chunk.data_pages) :] == chunk.data_pages, "P2"
    assert len(chunk.pages) - len(chunk.data_pages) == (RLE_DICTIONARY in encodings), "P2"
    assert [(place[1], place[2]) for place in chunk.locations] == [(p.offset, p.size) for p in chunk.data_pages], "P6"
    assert sum(page.entries for page in chunk.data_pages) == chunk.metadata[5]
    assert sum(counted[3] for counted in chunk.metadata[13]) == len(chunk.pages)


def _audit_index(chunk: Chunk, rows: pa.StructArray, column: int) -> None:
    starts = [place[3] for place in chunk.locations] + [len(rows)]
    assert starts[0] == 0
    bounds = []
    for number, (start, end) in enumerate(pairwise(starts)):
        assert start < end, "P3"
        leaf = list(_leaves(rows[start:end]))[column]
        values = _stored(leaf)
        assert chunk.index[5][number] == chunk.data_pages[number].entries - len(values), "P3, P12"
        assert (chunk.index[1][number] == 1) == (not values)
        if values:
            lower, upper = (_bound(chunk.index[side][number], chunk.metadata[1], leaf.type) for side in (2, 3))
            assert not any(isinstance(value, float) and math.isnan(value) for value in values)
            assert lower <= min(values) <= max(values) <= upper, "P12"
            assert isinstance(lower, bytes) or (lower, upper) == (min(values), max(values))
            bounds.append((lower, upper))
    if chunk.index[4] in (ASCENDING, DESCENDING):
        for side in zip(*bounds, strict=True):
            assert list(side) == sorted(side, reverse=chunk.index[4] == DESCENDING), "P6"


def audit_pages(path: Path) -> None:
    parquet = pq.ParquetFile(path, page_checksum_verification=True)
    for number, chunks in enumerate(row_groups(path)):
        rows = parquet.read_row_group(number).to_struct_array().combine_chunks()
        for column, chunk in enumerate(chunks):
            try:
                _audit_shape(chunk)
                if chunk.index:
                    _audit_index(chunk, rows, column)
            except AssertionError as error:
                error.add_note(f"in column {chunk.name} of row group {number} of {path}")
                raise
