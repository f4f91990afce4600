"""Real streaming jobs go on through `maintain`: Flink as a writer, Spark as a reader."""

import subprocess

import pytest
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField

from support.deletes import upgrade_to_v3
from support.jvm import Programs, flink_jars
from support.lake import EXPIRE_ALL, MAINTAIN_ALL, MERGE_PAIRS, Table, simple_rows
from support.readers import DELETE_READERS

UPSERTS = Schema(NestedField(1, "id", LongType(), required=True), NestedField(2, "version", LongType()))
# What tests/java/flink/UpsertJob.java writes: the last version of each id wins.
LATEST = {n * n // 3 % 401: n for n in range(900)}
AGGRESSIVE = (*MAINTAIN_ALL, *MERGE_PAIRS)


class Flink:
    def __init__(self, process: subprocess.Popen):
        self._process = process

    def ask(self, *words: object) -> str:
        print(*words, sep="\t", file=self._process.stdin, flush=True)
        return self._process.stdout.readline().strip()

    def do(self, *commands: str) -> None:
        for command in commands:
            assert self.ask(command) == "ok"


@pytest.fixture(scope="module")
def flink(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flink")
    command = Programs("flink", flink_jars(), folder).command("flink.UpsertJob", folder)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Flink(process)
        process.kill()


def stopped_job(lake, flink: Flink, sink: str, version: int = 2) -> Table:
    """A table whose job was cancelled after four commits."""
    table = lake.create(schema=UPSERTS, properties={"flink.max-continuous-empty-commits": 1})
    if version == 3:
        upgrade_to_v3(table)
    assert flink.ask("open", lake.folder, table.name, sink) == "ok"
    flink.do("start", *["checkpoint"] * 4, "cancel")
    return table


@pytest.mark.parametrize(("sink", "version"), [("FlinkSink", 2), ("IcebergSink", 2), ("IcebergSink", 3)])
def test_a_flink_upsert_job_restores_from_its_checkpoint_after_maintain(lake, flink, sink, version):
    """E8, O8, R5, F17."""
    table = stopped_job(lake, flink, sink, version)

    first = table.neve("maintain", *AGGRESSIVE, "--orphans-older-than", "0s", "--force")
    assert first.operations["compact"]["outcome"] == "success"
    assert first.operations["expire"]["outcome"] == ("success" if version == 2 else "skipped")
    # The head is now neve's, so only the checkpoint keeps Flink's last snapshot.
    table.neve("maintain", *AGGRESSIVE, "--orphans-older-than", "0s", "--force")
    assert "flink.job-id" not in table.metadata.head["summary"]

    flink.do("start", "checkpoint", "checkpoint")
    assert table.neve("maintain", *AGGRESSIVE).operations["compact"]["outcome"] == "success"
    flink.do("finish")

    for reader in DELETE_READERS:
        rows = reader(table, None).to_pylist()
        assert sorted((row["id"], row["version"]) for row in rows) == sorted(LATEST.items()), reader.__name__


def test_without_its_last_snapshot_the_flink_job_cannot_restore(lake, flink):
    """E8. Shows that the test above would notice."""
    table = stopped_job(lake, flink, "FlinkSink")
    for _ in range(2):
        table.neve("maintain", *AGGRESSIVE, "-o", "max_checkpoint_age=0s")

    flink.do("start")
    assert "NotFoundException" in flink.ask("finish")


def test_a_flink_job_on_v3_fails_once_any_snapshot_has_expired(lake, flink):
    """E8. When Iceberg's sink no longer does, neve.expire.keep-flink-history can be false by default."""
    table = stopped_job(lake, flink, "IcebergSink", version=3)
    assert "neve.expire.keep-flink-history" in table.neve("expire", *EXPIRE_ALL).operation["notes"][0]

    table.sql("ALTER TABLE $table SET TBLPROPERTIES ('neve.expire.keep-flink-history' = 'false')")
    assert table.neve("expire", *EXPIRE_ALL).outcome == "success"

    flink.do("start")
    assert "Cannot determine history" in flink.ask("finish")


def test_a_spark_streaming_reader_keeps_running_through_maintain(lake, tmp_path):
    """C10, E11, R17."""
    table = lake.small_files()
    stream = lake.spark.readStream.format("iceberg").load(table.spark_name).writeStream.format("memory")
    query = stream.queryName("seen").option("checkpointLocation", str(tmp_path / "checkpoint")).start()
    try:
        for start in (60, 80, 100):
            query.processAllAvailable()
            position = table.metadata.head["snapshot-id"]
            result = table.neve("maintain", *AGGRESSIVE)
            assert result.operations["expire"]["outcome"] == result.operations["compact"]["outcome"] == "success"
            # Spark's offset does not move on to a rewrite, so the reader now lags behind the head.
            table.neve("maintain", *AGGRESSIVE, "--reader", f"spark={position}")
            table.append(simple_rows(range(start, start + 10)))
            table.append(simple_rows(range(start + 10, start + 20)))
        query.processAllAvailable()

        assert query.isActive
        assert sorted(row.id for row in lake.spark.table("seen").collect()) == list(range(120))
    finally:
        query.stop()
