/* Decodes the records of a manifest. Private to this folder. */
#pragma once

#include "formats/avro/decode.h"
#include "iceberg/manifest.h"

typedef struct {
    nv_cursor *record;
    const partition_spec *spec;
    bool with_metrics;
    nv_arena *arena;

    /* What the record turned out to hold. */
    bool has_sequence_number_field;
    const char *unknown_field; /* the name of one that had a value, or NULL */
} entry_decoder;

/* Decodes one entry as it is stored: a null snapshot id is NO_SNAPSHOT, and null sequence numbers are
 * NO_SEQUENCE_NUMBER. Anything malformed or missing fails the cursor. The entry points into the record and the arena.
 */
manifest_entry manifest_entry_decode(entry_decoder *decoder, const avro_type *type);
