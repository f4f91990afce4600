"""Reads table metadata with the json module and fastavro alone, so that nothing is forgiven or filled in."""

import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import fastavro

from bench.make_lake import local_path

EXISTING, ADDED, DELETED = 0, 1, 2
DATA, POSITION_DELETES, EQUALITY_DELETES = 0, 1, 2


def read_avro(location: str) -> tuple[dict[str, str], list[dict]]:
    """The header and the records of an Avro file."""
    with local_path(location).open("rb") as file:
        reader = fastavro.reader(file)
        return reader.metadata, list(reader)


@dataclass(frozen=True)
class Entry:
    """A manifest entry with its inherited values resolved (M1)."""

    status: int
    snapshot_id: int
    sequence_number: int
    file_sequence_number: int
    spec_id: int
    file: dict

    @property
    def path(self) -> Path:
        return local_path(self.file["file_path"])

    @property
    def content(self) -> int:
        return self.file.get("content", DATA)

    def metric(self, name: str) -> dict[int, object]:
        """One of the per-column maps, such as `lower_bounds`, by field id."""
        return {pair["key"]: pair["value"] for pair in self.file.get(name) or ()}


class Manifest:
    def __init__(self, listed: dict):
        self.listed = listed
        self.path = local_path(listed["manifest_path"])
        self.header, self.records = read_avro(listed["manifest_path"])
        self.entries = [self._resolve(record) for record in self.records]
        self.live = [entry for entry in self.entries if entry.status != DELETED]

    def _resolve(self, record: dict) -> Entry:
        def sequence_number(name: str) -> int:
            if record.get(name) is not None:
                return record[name]
            inherited = self.listed.get("sequence_number", 0)
            assert record["status"] == ADDED or inherited == 0, f"{self.path}: only ADDED entries inherit {name}"
            return inherited

        return Entry(
            record["status"],
            record["snapshot_id"] or self.listed["added_snapshot_id"],
            sequence_number("sequence_number"),
            sequence_number("file_sequence_number"),
            self.listed["partition_spec_id"],
            record["data_file"],
        )


class Metadata(dict):
    """One metadata file, and what its snapshots reach. A snapshot that is not given is the current one."""

    def __init__(self, path: Path):
        content = path.read_bytes()
        super().__init__(json.loads(gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content))
        self.path = path
        self.snapshots = {snapshot["snapshot-id"]: snapshot for snapshot in self.get("snapshots", ())}

    @property
    def head(self) -> dict:
        return self.snapshots[self["current-snapshot-id"]]

    def ancestors(self) -> Iterator[dict]:
        snapshot = self.head
        while snapshot:
            yield snapshot
            snapshot = self.snapshots.get(snapshot.get("parent-snapshot-id"))

    def manifests(self, snapshot: dict | None = None) -> list[Manifest]:
        _, listed = read_avro((snapshot or self.head)["manifest-list"])
        return [Manifest(record) for record in listed]

    def live_entries(self, snapshot: dict | None = None) -> list[Entry]:
        return [entry for manifest in self.manifests(snapshot) for entry in manifest.live]

    def data_files(self) -> list[Entry]:
        return [entry for entry in self.live_entries() if entry.content == DATA]

    def delete_files(self) -> list[Entry]:
        return [entry for entry in self.live_entries() if entry.content != DATA]

    def data_paths(self) -> set[Path]:
        return {entry.path for entry in self.data_files()}

    def reachable(self) -> set[Path]:
        """Every file that a reader of any snapshot may open; earlier metadata files are not among them."""
        statistics = [*self.get("statistics", ()), *self.get("partition-statistics", ())]
        paths = {self.path, *(local_path(entry["statistics-path"]) for entry in statistics)}
        listed = {}
        for snapshot in self.snapshots.values():
            paths.add(local_path(snapshot["manifest-list"]))
            listed |= {record["manifest_path"]: record for record in read_avro(snapshot["manifest-list"])[1]}
        for manifest in map(Manifest, listed.values()):
            paths |= {manifest.path, *(entry.path for entry in manifest.live)}
        return paths

    def logged(self) -> set[Path]:
        return {local_path(entry["metadata-file"]) for entry in self.get("metadata-log", ())}
