"""A schema with every type of format v2, and rows that hold the awkward values of each."""

import math
from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from decimal import Decimal

from pyiceberg import types
from pyiceberg.schema import Schema

TIMES = [
    datetime(1969, 12, 31, 23, 59, 59, 999_999),
    datetime(1970, 1, 1),
    datetime(2024, 2, 29, 12, 30, 1, 5),
    datetime(1901, 6, 1, 1),
    datetime(2262, 1, 1, 23, 59),
]

# Row `id` takes the value at `id % 6`, the sixth being null. A table partitioned by any of these columns therefore has
# at most six partitions.
PRIMITIVES = {
    "flag": (types.BooleanType(), [True, False, True, False, True]),
    "small": (types.IntegerType(), [-1, 0, 7, -2_000_000_001, 2**31 - 1]),
    "big": (types.LongType(), [-11, 0, 2**53 + 1, -(2**62), 2**63 - 1]),
    "single": (types.FloatType(), [-1.5, 0.0, 3.25, -(2.0**100), 2.0**-100]),
    "wide": (types.DoubleType(), [-1e300, 0.0, 0.1, 5e-324, 1e300]),
    "price": (types.DecimalType(9, 2), list(map(Decimal, ["-0.01", "0.00", "1.28", "-999999.99", "9999999.99"]))),
    "total": (types.DecimalType(18, 4), list(map(Decimal, ["-1.0001", "0", "12.8", "-1e13", "99999999999999.9999"]))),
    "huge": (types.DecimalType(38, 10), list(map(Decimal, ["-1e-10", "0", "2.55", "-1e26", "9e27"]))),
    "born": (types.DateType(), [moment.date() for moment in TIMES]),
    "seen": (types.TimestampType(), TIMES),
    "sent": (types.TimestamptzType(), [moment.replace(tzinfo=UTC) for moment in TIMES]),
    "label": (types.StringType(), ["a b/c=d%2F+#?", "A", "naïve", "日本語のとても長いテキストをここに書きます", "😀"]),
    "token": (types.UUIDType(), [bytes([first]) + bytes(range(15)) for first in (0, 1, 0x10, 0x70, 0x7F)]),
    "code": (types.FixedType(3), [b"\x00\x00\x00", b"abc", b"\x7f\x80\x00", b"\x80\x00\x01", b"\xff\xff\xff"]),
    "blob": (types.BinaryType(), [b"\x00", b"abc", b"\x80" * 3, b"\xff" * 20, b"\x01\xff" * 10]),
}
# Spark cannot open a table that has this type.
TIME_OF_DAY = {"clock": (types.TimeType(), [time.min, time(0, 0, 0, 1), time(12), time(13, 14, 15), time.max])}

ODD_NUMBERS = [math.nan, -0.0, 0.0, math.inf, -math.inf, None, 1.5]


def _nested_fields() -> list[types.NestedField]:
    point = types.StructType(
        types.NestedField(101, "x", types.DoubleType()),
        types.NestedField(102, "inner", types.StructType(types.NestedField(103, "day", types.DateType()))),
    )
    step = types.StructType(
        types.NestedField(104, "name", types.StringType()),
        types.NestedField(105, "marks", types.ListType(106, types.IntegerType(), element_required=True)),
    )
    return [
        types.NestedField(90, "odd", types.DoubleType()),
        types.NestedField(91, "text", types.StringType()),
        types.NestedField(92, "point", point),
        types.NestedField(93, "tags", types.ListType(107, types.StringType(), element_required=False)),
        types.NestedField(94, "steps", types.ListType(108, step, element_required=False)),
        types.NestedField(95, "scores", types.MapType(109, types.StringType(), 110, types.LongType(), False)),
    ]


def every_type_schema(primitives: dict = PRIMITIVES) -> Schema:
    fields = [types.NestedField(n, name, kind) for n, (name, (kind, _)) in enumerate(primitives.items(), start=2)]
    return Schema(types.NestedField(1, "id", types.LongType(), required=True), *fields, *_nested_fields())


def every_type_rows(ids: Iterable[int], primitives: dict = PRIMITIVES) -> list[dict]:
    def pick(id_: int, *choices: object) -> object:
        return choices[id_ % len(choices)]

    return [
        {
            "id": id_,
            **{name: pick(id_, *values, None) for name, (_, values) in primitives.items()},
            "odd": pick(id_, *ODD_NUMBERS),
            "text": pick(id_, "", None, f"row {id_}", f"{id_} " * 20, f"é{id_}"),
            "point": pick(
                id_,
                None,
                {"x": None, "inner": None},
                {"x": id_ / 3, "inner": {"day": None}},
                {"x": -id_, "inner": {"day": date.fromordinal(730_000 + id_)}},
                {"x": 0.5, "inner": None},
            ),
            "tags": pick(id_, None, [], [None], ["a"], ["b", None, f"t{id_}"], ["a"] * 9, [""]),
            "steps": pick(
                id_,
                None,
                [],
                [None, {"name": "n", "marks": None}],
                [{"name": "", "marks": []}],
                [{"name": f"s{id_}", "marks": [id_, 0]}, {"name": None, "marks": [-1]}],
            ),
            "scores": pick(id_, None, [], [("k", None)], [("k", id_), (f"k{id_}", -id_)], [("", 0)]),
        }
        for id_ in ids
    ]
