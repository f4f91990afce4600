/* Avro names are ASCII identifiers, and unique within their record. */
#pragma once

#include "base/json.h"

/* `name` with other characters spelled out, as Iceberg's Java library does, and unlike any key of `taken`, an object
 * to which it is added. */
const char *avro_name_of(const char *name, json_t *taken, nv_arena *arena);
