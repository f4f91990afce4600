"""Commits that only Iceberg's Java API can make."""

import uuid

import pyarrow as pa
import pyarrow.parquet as pq

from support.lake import Table


def delete_by_equality(table: Table, id_: int) -> None:
    """Commits an equality delete on the column `id` of an unpartitioned table."""
    path = table.folder / f"data/equality-{uuid.uuid4()}.parquet"
    column = pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "1"})
    pq.write_table(pa.table([[id_]], pa.schema([column])), path)

    spark = table.lake.spark
    gateway, iceberg = spark.sparkContext._gateway, spark._jvm.org.apache.iceberg
    java_table = iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, table.spark_name)
    field_ids = gateway.new_array(gateway.jvm.int, 1)
    field_ids[0] = 1
    builder = iceberg.FileMetadata.deleteFileBuilder(java_table.spec()).ofEqualityDeletes(field_ids)
    delete_file = builder.withPath(f"file://{path}").withFileSizeInBytes(path.stat().st_size).withRecordCount(1).build()
    java_table.newRowDelta().addDeletes(delete_file).commit()


def delete_by_position(table: Table, id_: int) -> None:
    """Commits a position delete file, or in format v3 a deletion vector."""
    table.sql("ALTER TABLE $table SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')")
    table.sql(f"DELETE FROM $table WHERE id = {id_}")
