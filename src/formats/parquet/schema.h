/* A Parquet schema: a tree of groups whose leaves are the columns. */
#pragma once

#include "base/arena.h"
#include "formats/thrift/compact.h"

/* Levels are held in bytes. */
enum { PARQUET_MAX_DEPTH = 200 };

/* Numbered as in the file. */
typedef enum {
    PARQUET_GROUP = -1,
    PARQUET_BOOLEAN,
    PARQUET_INT32,
    PARQUET_INT64,
    PARQUET_INT96,
    PARQUET_FLOAT,
    PARQUET_DOUBLE,
    PARQUET_BYTE_ARRAY,
    PARQUET_FIXED,
} parquet_physical;

typedef enum { PARQUET_REQUIRED, PARQUET_OPTIONAL, PARQUET_REPEATED } parquet_repetition;
typedef enum { PARQUET_MILLIS = 1, PARQUET_MICROS, PARQUET_NANOS } parquet_unit;

/* Numbered as in the LogicalType union. Legacy converted types are read into these. */
typedef enum {
    PARQUET_UNANNOTATED,
    PARQUET_STRING,
    PARQUET_MAP,
    PARQUET_LIST,
    PARQUET_ENUM,
    PARQUET_DECIMAL,
    PARQUET_DATE,
    PARQUET_TIME,
    PARQUET_TIMESTAMP,
    PARQUET_INTERVAL,
    PARQUET_INTEGER,
    PARQUET_ALWAYS_NULL,
    PARQUET_JSON,
    PARQUET_BSON,
    PARQUET_UUID,
    PARQUET_FLOAT16,
    PARQUET_VARIANT,
    PARQUET_GEOMETRY,
    PARQUET_GEOGRAPHY,
    PARQUET_OTHER,
} parquet_annotation;

typedef struct {
    parquet_physical physical;
    int32_t length; /* FIXED */
    parquet_annotation annotation;
    int32_t precision; /* DECIMAL */
    int32_t scale;
    parquet_unit unit; /* TIME and TIMESTAMP */
    bool utc;
    bool is_unsigned; /* INTEGER */
    uint8_t bit_width;
    uint8_t edge_algorithm; /* GEOGRAPHY, numbered as in the file */
    const char *crs;        /* and GEOMETRY; NULL for the default. These two are written, and never read. */
} parquet_type;

static inline bool parquet_type_is_spatial(const parquet_type *type)
{
    return type->annotation == PARQUET_GEOMETRY || type->annotation == PARQUET_GEOGRAPHY;
}

typedef struct parquet_node {
    const char *name;
    bool has_field_id;
    int32_t field_id;
    parquet_repetition repetition;
    parquet_type type;
    struct parquet_node *children;
    size_t child_count;

    /* Set by parquet_schema_link. */
    const struct parquet_node *parent;
    uint8_t definition_level; /* at which this node is present; for a leaf, its column's maximum */
    uint8_t repetition_level;
    size_t first_column;
    size_t column_count;
} parquet_node;

typedef struct {
    parquet_node *root;
    const parquet_node **columns;
    size_t column_count;
} parquet_schema;

/* Derives levels and columns from the tree at `schema->root`. */
NV_MUST_USE nv_status parquet_schema_link(parquet_schema *schema, nv_arena *arena, nv_error *err);
/* Read and write the footer's list of SchemaElement. */
NV_MUST_USE nv_status parquet_schema_read(parquet_schema *out, nv_cursor *in, thrift_type type, nv_arena *arena,
                                          nv_error *err);
void parquet_schema_write(thrift_writer *writer, int id, const parquet_schema *schema);

/* The bytes of one value in memory, where a boolean takes one; 0 for BYTE_ARRAY. */
size_t parquet_type_width(const parquet_type *type);
/* The dotted path, for messages. The caller frees it. */
char *parquet_node_path(const parquet_node *node);
