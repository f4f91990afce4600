/* Iceberg's single values, as Parquet stores them. */
#pragma once

#include "formats/parquet/schema.h"
#include "iceberg/value.h"

/* Appends a value that is not null as PLAIN has it. */
NV_MUST_USE nv_status stored_value_append(nv_buffer *out, const parquet_type *type, value item, nv_error *err);
/* The reverse, for a value without its length. */
value stored_value_read(const parquet_type *type, nv_bytes stored);
/* Big-endian two's complement of at most 16 significant bytes; false for more. */
NV_MUST_USE bool stored_decimal_read(decimal_digits *out, nv_bytes stored);
/* Writes an integer of any of Parquet's widths; false if it does not fit. */
NV_MUST_USE bool stored_integer_write(uint8_t *out, const parquet_type *type, decimal_digits integer);
