"""Checks that each folder under src/ includes headers only from the folders that it may know of."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "src"

# Lowest first: a folder may include only those before it.
LAYERS = [
    "base",
    "net",
    "formats",
    "storage",
    "iceberg",
    "catalog",
    "engine",
    "state",
    "maintenance",
    "telemetry",
    "insight",
    "control",
    "server",
    "cli",
]

# Lower folders that a folder must know nothing of all the same.
HIDDEN = {
    "formats": {"net"},
    "storage": {"formats"},
    "engine": {"catalog"},
    "telemetry": {"state"},
    "insight": {"net", "storage", "catalog", "state"},
}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def included_layer(source: Path, header: str) -> str | None:
    """The folder under src/ that holds `header`, or None for a system header."""
    for folder in (source.parent, SOURCES):
        path = (folder / header).resolve()
        if path.is_file() and path.is_relative_to(SOURCES):
            return path.relative_to(SOURCES).parts[0]
    return None


def violations(source: Path) -> Iterator[str]:
    name = source.relative_to(SOURCES.parent)
    layer = source.relative_to(SOURCES).parts[0]
    if layer not in LAYERS:
        yield f"{name}: not in a folder that {Path(__file__).name} lists"
        return
    allowed = set(LAYERS[: LAYERS.index(layer) + 1]) - HIDDEN.get(layer, set())
    for number, line in enumerate(source.read_text().splitlines(), start=1):
        include = INCLUDE.match(line)
        other = included_layer(source, include[1]) if include else None
        if other and other not in allowed:
            yield f"{name}:{number}: {layer}/ may not include {other}/"


def main() -> int:
    found = [violation for source in sorted(SOURCES.rglob("*.[ch]")) for violation in violations(source)]
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
