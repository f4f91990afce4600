"""Variants as the Parquet format describes them: encoded, decoded, and shredded into the columns of a layout.

A value is a dict, a list, None, or a Primitive. A layout is the name of a primitive type, a dict of layouts, a list of
one layout, or None for no typed column.
"""

import random
import struct
import uuid
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa


class Primitive(NamedTuple):
    type_id: int
    data: bytes


class Kind(NamedTuple):
    type_ids: tuple[int, ...]
    arrow: pa.DataType
    make: Callable[[random.Random], bytes]
    typed: Callable[[Primitive], object]


def _signed(data: bytes) -> int:
    return int.from_bytes(data, "little", signed=True)


def _integer(type_id: int, arrow: pa.DataType, size: int, limit: int | None = None) -> Kind:
    def make(noise: random.Random) -> bytes:
        return noise.randrange(limit).to_bytes(size, "little") if limit else noise.randbytes(size)

    return Kind((type_id,), arrow, make, lambda value: _signed(value.data))


def _decimal(type_id: int, precision: int, size: int) -> Kind:
    def make(noise: random.Random) -> bytes:
        return b"\2" + noise.randrange(1 - 10**precision, 10**precision).to_bytes(size, "little", signed=True)

    return Kind((type_id,), pa.decimal128(precision, 2), make, lambda value: Decimal(f"{_signed(value.data[1:])}e-2"))


def _real(type_id: int, arrow: pa.DataType, code: str) -> Kind:
    return Kind(
        (type_id,), arrow, lambda noise: struct.pack(code, noise.random()), lambda v: struct.unpack(code, v.data)[0]
    )


KINDS = {
    "boolean": Kind((1, 2), pa.bool_(), lambda _: b"", lambda value: value.type_id == 1),
    "int8": _integer(3, pa.int8(), 1),
    "int16": _integer(4, pa.int16(), 2),
    "int32": _integer(5, pa.int32(), 4),
    "int64": _integer(6, pa.int64(), 8),
    "double": _real(7, pa.float64(), "<d"),
    "decimal4": _decimal(8, 9, 4),
    "decimal8": _decimal(9, 18, 8),
    "decimal16": _decimal(10, 30, 16),
    "date": _integer(11, pa.date32(), 4, 30_000),
    "timestamptz": _integer(12, pa.timestamp("us", "UTC"), 8, 2**50),
    "timestamp": _integer(13, pa.timestamp("us"), 8, 2**50),
    "float": _real(14, pa.float32(), "<f"),
    "binary": Kind((15,), pa.binary(), lambda noise: noise.randbytes(noise.randrange(5)), lambda value: value.data),
    "string": Kind((16,), pa.string(), lambda noise: b"x" * noise.choice([0, 63, 64, 300]), lambda v: v.data.decode()),
    "time": _integer(17, pa.time64("us"), 8, 86_400 * 10**6),
    "timestamptz_ns": _integer(18, pa.timestamp("ns", "UTC"), 8, 2**60),
    "timestamp_ns": _integer(19, pa.timestamp("ns"), 8, 2**60),
    "uuid": Kind((20,), pa.uuid(), lambda noise: noise.randbytes(16), lambda value: uuid.UUID(bytes=value.data).bytes),
}
SIZES = {1: 0, 2: 0, 3: 1, 4: 2, 5: 4, 8: 5, 9: 9, 10: 17, 11: 4, 14: 4, 20: 16}


def random_value(noise: random.Random, layout: object, depth: int = 0) -> object:
    """It mostly fits the layout."""
    if layout is None or noise.random() < 0.2:
        nested = [{"a": None, "é": None}, [None]] * 4 if depth < 3 else []
        layout = noise.choice([*KINDS, *nested, "null", "null"])
    if isinstance(layout, dict):
        members = layout | {f"other {noise.randrange(3)}": None}
        return {key: random_value(noise, inner, depth + 1) for key, inner in members.items() if noise.random() < 0.7}
    if isinstance(layout, list):
        length = 300 if noise.random() < 0.01 and depth < 2 else noise.randrange(4)
        return [random_value(noise, layout[0], depth + 1) for _ in range(length)]
    kind = KINDS.get(layout)
    return kind and Primitive(noise.choice(kind.type_ids), kind.make(noise))


def _keys_in(value: object) -> set[str]:
    if isinstance(value, dict):
        return set(value).union(*map(_keys_in, value.values()))
    return set().union(*map(_keys_in, value)) if isinstance(value, list) else set()


def _numbers(numbers) -> bytes:
    return b"".join(number.to_bytes(4, "little") for number in numbers)


def _with_offsets(parts: list[bytes]) -> bytes:
    offsets = [0]
    for part in parts:
        offsets.append(offsets[-1] + len(part))
    return _numbers(offsets) + b"".join(parts)


def _encode(value: object, keys: list[str]) -> bytes:
    """Every count, id and offset takes four bytes."""
    if isinstance(value, dict):
        names = sorted(value)
        head = bytes([0b011111_10]) + _numbers([len(names), *map(keys.index, names)])
        return head + _with_offsets([_encode(value[name], keys) for name in names])
    if isinstance(value, list):
        return bytes([0b000111_11]) + _numbers([len(value)]) + _with_offsets([_encode(item, keys) for item in value])
    if value is None:
        return b"\0"
    return (
        bytes([value.type_id << 2]) + (_numbers([len(value.data)]) if value.type_id in (15, 16) else b"") + value.data
    )


def _split(data: bytes, at: int, size: int, count: int) -> tuple[list[int], int]:
    end = at + size * count
    return [int.from_bytes(data[start : start + size], "little") for start in range(at, end, size)], end


def _decode(data: bytes, at: int, keys: list[str]) -> object:
    basic, header = data[at] & 3, data[at] >> 2
    if basic == 1:
        return Primitive(16, data[at + 1 :][:header])
    if basic == 0:
        (size,), start = _split(data, at + 1, 4, 1) if header in (15, 16) else ([SIZES.get(header, 8)], at + 1)
        return Primitive(header, data[start : start + size]) if header else None
    (count,), at = _split(data, at + 1, 4 if header & (16 if basic == 2 else 4) else 1, 1)
    ids, at = _split(data, at, (header >> 2 & 3) + 1, count if basic == 2 else 0)
    offsets, at = _split(data, at, (header & 3) + 1, count + 1)
    members = [_decode(data, at + offset, keys) for offset in offsets[:-1]]
    names = [keys[id_] for id_ in ids]
    assert names == sorted(set(names)), "readers search an object's keys in order"
    return dict(zip(names, members, strict=True)) if basic == 2 else members


def decode(stored: dict) -> object:
    """Of a variant that is not shredded."""
    metadata = stored["metadata"]
    size = (metadata[0] >> 6) + 1
    (count,), at = _split(metadata, 1, size, 1)
    offsets, at = _split(metadata, at, size, count + 1)
    keys = [metadata[at + offsets[n] : at + offsets[n + 1]].decode() for n in range(count)]
    return _decode(stored["value"], 0, keys)


def _slot_fields(layout: object) -> list[pa.Field]:
    if layout is None:
        return [pa.field("value", pa.binary())]
    if isinstance(layout, dict):
        typed = pa.struct(pa.field(key, pa.struct(_slot_fields(inner)), False) for key, inner in layout.items())
    elif isinstance(layout, list):
        typed = pa.list_(pa.field("element", pa.struct(_slot_fields(layout[0])), False))
    else:
        typed = KINDS[layout].arrow
    return [pa.field("value", pa.binary()), pa.field("typed_value", typed)]


def stored_type(layout: object, metadata_last: bool = False) -> pa.StructType:
    slot = [pa.field("value", pa.binary(), False)] if layout is None else _slot_fields(layout)
    fields = [pa.field("metadata", pa.binary(), False), *slot]
    return pa.struct(fields[::-1] if metadata_last else fields)


def _shred(value: object, layout: object, keys: list[str]) -> dict:
    if isinstance(value, dict) and isinstance(layout, dict):
        others = {key: inner for key, inner in value.items() if key not in layout}
        typed = {key: _shred(value[key], inner, keys) if key in value else {} for key, inner in layout.items()}
        return {"value": _encode(others, keys) if others else None, "typed_value": typed}
    if isinstance(value, list) and isinstance(layout, list):
        return {"typed_value": [_shred(item, layout[0], keys) for item in value]}
    if isinstance(value, Primitive) and isinstance(layout, str) and value.type_id in KINDS[layout].type_ids:
        return {"typed_value": KINDS[layout].typed(value)}
    return {"value": _encode(value, keys)}


def shred(value: object, layout: object, sorted_keys: bool = False) -> dict:
    keys = sorted(_keys_in(value), reverse=not sorted_keys)
    metadata = bytes([0xC1 | sorted_keys << 4]) + _numbers([len(keys)]) + _with_offsets([key.encode() for key in keys])
    return {"metadata": metadata} | _shred(value, layout, keys)
