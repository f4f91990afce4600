"""The row digest, written from its definition in docs/statistics.md, over rows as Python objects."""

import math
import struct
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from uuid import UUID

import mmh3
from pyiceberg import types
from pyiceberg.schema import Schema
from pyiceberg.utils.datetime import date_to_days, datetime_to_micros, time_to_micros

MODULUS = 2**128


def murmur(data: bytes, seed: int) -> int:
    return mmh3.hash128(data, seed, x64arch=True, signed=False)


def words(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(16, "little") for number in numbers)


def value_bytes(value: object, kind: types.IcebergType) -> bytes:
    match value:
        case _ if isinstance(kind, types.FloatType | types.DoubleType):
            return struct.pack("<Q", 0x7FF8 << 48) if math.isnan(value) else struct.pack("<d", value)
        case Decimal():
            numerator, denominator = value.as_integer_ratio()
            unscaled = numerator * 10**kind.scale // denominator
            return unscaled.to_bytes(max(unscaled, ~unscaled).bit_length() // 8 + 1, "big", signed=True)
        case str():
            return value.encode()
        case UUID():
            return value.bytes
        case bytes():
            return value
        case datetime():
            value = datetime_to_micros(value)
        case date():
            value = date_to_days(value)
        case time():
            value = time_to_micros(value)
    return struct.pack("<q", value)


def members(kind: types.IcebergType) -> list[types.NestedField]:
    match kind:
        case types.StructType():
            return list(kind.fields)
        case types.ListType():
            return [kind.element_field]
        case types.MapType():
            return [kind.key_field, kind.value_field]
    return []


def leaf_paths(field: types.NestedField) -> list[list[types.NestedField]]:
    return [[field, *path] for member in members(field.field_type) for path in leaf_paths(member)] or [[field]]


def entries(path: list, value: object, repetition: int = 0, depth: int = 0, lists: int = 0) -> Iterator[tuple]:
    """The repetition level and the hash of each entry that `value`, of the field `path[0]`, has for the path's leaf."""
    kind, leaf = path[0].field_type, path[-1]

    def no_value(reached: int) -> int:
        return murmur(struct.pack("<q", reached), 2**31 + leaf.field_id) if reached else 0

    if value is None:
        yield repetition, no_value(depth)
    elif len(path) == 1:
        yield repetition, murmur(value_bytes(value, kind), leaf.field_id)
    elif isinstance(kind, types.StructType):
        yield from entries(path[1:], value[path[1].name], repetition, depth + 1, lists)
    elif not value:
        yield repetition, no_value(depth + 1)
    else:
        for position, item in enumerate(value):
            member = item[members(kind).index(path[1])] if isinstance(kind, types.MapType) else item
            yield from entries(path[1:], member, lists + 1 if position else repetition, depth + 2, lists + 1)


def digest_of(schema: Schema, rows: Iterable[dict]) -> str:
    paths = [path for field in schema.fields for path in leaf_paths(field)]
    total = 0
    for row in rows:
        cells = 0
        for path in paths:
            (_, cell), *later = entries(path, row.get(path[0].name))
            for repetition, entry in later:
                cell = murmur(words(cell, entry), repetition)
            cells += cell
        total += murmur(words(cells % MODULUS), 0)
    return f"{total % MODULUS:032x}"
