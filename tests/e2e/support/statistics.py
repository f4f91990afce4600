"""Statistics files as Iceberg's Java library, Apache DataSketches and Spark see them."""

from collections.abc import Iterable

from pyiceberg.schema import Schema

from support.lake import Table
from support.metadata import local_path

THETA = "apache-datasketches-theta-v1"


def head_entry(table: Table, key: str = "statistics") -> dict | None:
    metadata = table.metadata
    return next(
        (entry for entry in metadata.get(key, ()) if entry["snapshot-id"] == metadata.head["snapshot-id"]), None
    )


def recorded_counts(table: Table) -> dict[str, int]:
    # PyIceberg cannot load a table that has a blob of a type that it does not know.
    metadata = table.metadata
    (schema,) = (
        Schema(**listed) for listed in metadata["schemas"] if listed["schema-id"] == metadata["current-schema-id"]
    )
    sketches = [blob for blob in head_entry(table)["blob-metadata"] if blob["type"] == THETA]
    return {schema.find_column_name(blob["fields"][0]): int(blob["properties"]["ndv"]) for blob in sketches}


def java_blobs(table: Table) -> dict[tuple[str, int], bytes]:
    """The content of the head's blobs by type and field, read with the sizes that the table records."""
    iceberg, entry = table.lake.spark._jvm.org.apache.iceberg, head_entry(table)
    builder = iceberg.puffin.Puffin.read(iceberg.Files.localInput(str(local_path(entry["statistics-path"]))))
    reader = (
        builder.withFileSize(entry["file-size-in-bytes"]).withFooterSize(entry["file-footer-size-in-bytes"]).build()
    )
    blobs, pairs = {}, reader.readAll(reader.fileMetadata().blobs()).iterator()
    while pairs.hasNext():
        pair = pairs.next()
        key = (pair.first().type(), pair.first().inputFields()[0])
        assert key not in blobs
        blobs[key] = bytes(iceberg.util.ByteBuffers.toByteArray(pair.second()))
    reader.close()
    return blobs


class DataSketches:
    """The Java library, which Spark brings."""

    def __init__(self, table: Table):
        self.library = table.lake.spark._jvm.org.apache.datasketches

    def read(self, stored: bytes):
        return self.library.theta.Sketches.heapifySketch(self.library.memory.Memory.wrap(stored))

    def build(self, values: Iterable[bytes]) -> bytes:
        sketch = self.library.theta.UpdateSketch.builder().build()
        for value in values:
            sketch.update(value)
        return bytes(sketch.compact().toByteArray())

    def trimmed(self, stored: bytes) -> bytes:
        """With no more hashes than the default size."""
        union = self.library.theta.SetOperation.builder().buildUnion()
        union.union(self.read(stored))
        return bytes(union.getResult().toByteArray())


def spark_counts(table: Table) -> dict[str, int]:
    """The distinct counts that Spark's optimiser plans with."""
    spark = table.lake.spark
    spark.conf.set("spark.sql.cbo.enabled", "true")
    try:
        plan = spark.sql(f"SELECT * FROM {table.spark_name}")._jdf.queryExecution().optimizedPlan()
        counts, pairs = {}, plan.stats().attributeStats().iterator()
    finally:
        spark.conf.unset("spark.sql.cbo.enabled")
    while pairs.hasNext():
        pair = pairs.next()
        if pair._2().distinctCount().isDefined():
            counts[pair._1().name()] = int(str(pair._2().distinctCount().get()))
    return counts


def java_table(table: Table):
    spark = table.lake.spark
    return spark._jvm.org.apache.iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, table.spark_name)


def java_partition_statistics(table: Table) -> list[tuple]:
    """The head's rows in stored order: the tuple as text, the spec id, and the other columns as the spec has them."""
    columns = (
        "specId dataRecordCount dataFileCount totalDataFileSizeInBytes positionDeleteRecordCount "
        "positionDeleteFileCount equalityDeleteRecordCount equalityDeleteFileCount totalRecords lastUpdatedAt "
        "lastUpdatedSnapshotId dvCount"
    )
    scan = java_table(table).newPartitionStatisticsScan().scan()
    rows, each = [], scan.iterator()
    while each.hasNext():
        row = each.next()
        rows.append((row.partition().toString(), *(getattr(row, column)() for column in columns.split())))
    scan.close()
    return rows
