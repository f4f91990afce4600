#include "maintenance/stats/partition_stats.h"

#include "base/units.h"
#include "engine/rows.h"
#include "iceberg/locations.h"
#include "iceberg/scan.h"

#include <inttypes.h>
#include <stdlib.h>

/* The columns after `partition`, whose ids count on from 2. The last is only in format v3. */
typedef enum {
    SPEC_ID,
    DATA_RECORDS,
    DATA_FILES,
    DATA_BYTES,
    POSITION_RECORDS,
    POSITION_FILES,
    EQUALITY_RECORDS,
    EQUALITY_FILES,
    TOTAL_RECORDS,
    UPDATED_AT,
    UPDATED_BY,
    VECTORS,
    COLUMN_COUNT,
} stats_column;

enum { NEVER = INT32_MAX };

static const struct {
    const char *name;
    const char *type;
    int required_from; /* a format version */
} COLUMNS[COLUMN_COUNT] = {
    [SPEC_ID] = {"spec_id", "int", 1},
    [DATA_RECORDS] = {"data_record_count", "long", 1},
    [DATA_FILES] = {"data_file_count", "int", 1},
    [DATA_BYTES] = {"total_data_file_size_in_bytes", "long", 1},
    [POSITION_RECORDS] = {"position_delete_record_count", "long", 3},
    [POSITION_FILES] = {"position_delete_file_count", "int", 3},
    [EQUALITY_RECORDS] = {"equality_delete_record_count", "long", 3},
    [EQUALITY_FILES] = {"equality_delete_file_count", "int", 3},
    [TOTAL_RECORDS] = {"total_record_count", "long", NEVER},
    [UPDATED_AT] = {"last_updated_at", "long", NEVER},
    [UPDATED_BY] = {"last_updated_snapshot_id", "long", NEVER},
    [VECTORS] = {"dv_count", "int", 3},
};

typedef struct {
    partition_key key;
    bool live;
    int64_t counts[COLUMN_COUNT];
    const table_snapshot *updated_by; /* NULL when all that touched it have expired */
} partition_tally;

typedef struct {
    const table_metadata *metadata;
    nv_arena *arena;
    const partition_field **unified; /* by field id */
    size_t unified_count;
    size_t column_count; /* of COLUMNS */
    GHashTable *tallies; /* a set of partition_tally, which begins with its key */
} stats_table;

bool partition_stats_apply_to(const table_metadata *metadata)
{
    bool partitioned = false;
    for (size_t i = 0; i < metadata->spec_count; i++) {
        const partition_spec *spec = metadata->specs[i];
        for (const partition_field *field = spec->fields; field < spec->fields + spec->field_count; field++) {
            if (field->transform.kind == TRANSFORM_UNKNOWN)
                return false;
            partitioned |= field->transform.kind != TRANSFORM_VOID && field->type.kind != TYPE_UNKNOWN;
        }
    }
    return partitioned;
}

/* The newest spec names a field. In v1 a dropped field lives on as `void`, and its type is that of its old transform.
 */
static void unify_field(stats_table *table, const partition_field *field)
{
    size_t at = 0;
    while (at < table->unified_count && table->unified[at]->field_id < field->field_id)
        at++;
    partition_field *unified = nv_arena_make(table->arena, partition_field, 1);
    *unified = *field;
    if (at == table->unified_count || table->unified[at]->field_id != field->field_id) {
        *NV_ARENA_PUSH(table->arena, table->unified, table->unified_count) = NULL;
        memmove(&table->unified[at + 1], &table->unified[at], (table->unified_count - 1 - at) * sizeof(void *));
    } else if (field->transform.kind == TRANSFORM_VOID) {
        unified->type = table->unified[at]->type;
    }
    table->unified[at] = unified;
}

static int by_spec_id(const void *left, const void *right)
{
    int32_t a = (*(const partition_spec *const *)left)->id;
    int32_t b = (*(const partition_spec *const *)right)->id;
    return (a > b) - (a < b);
}

static void unify_specs(stats_table *table)
{
    size_t count = table->metadata->spec_count;
    g_autofree const partition_spec **specs = g_memdup2(table->metadata->specs, count * sizeof(void *));
    qsort(specs, count, sizeof(void *), by_spec_id);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < specs[i]->field_count; j++) {
            if (specs[i]->fields[j].type.kind != TYPE_UNKNOWN)
                unify_field(table, &specs[i]->fields[j]);
        }
    }
}

static json_t *field_json(int64_t id, const char *name, bool required, json_t *type)
{
    return json_pack("{sI so sb so}", "id", (json_int_t)id, "name", nv_json_text(name), "required", required, "type",
                     type);
}

static nv_status build_schema(const table_schema **out, const stats_table *table, nv_error *err)
{
    json_t *members = json_array();
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = table->unified_count; i-- > 0;) {
        const partition_field *field = table->unified[i];
        const char *name = field->name;
        while (!g_hash_table_add(names, (void *)name))
            name = nv_arena_printf(table->arena, "%s_%" PRId32, name, field->field_id);
        json_array_insert_new(members, 0,
                              field_json(field->field_id, name, false, json_string(type_name(&field->type).text)));
    }
    json_t *fields = json_array();
    json_array_append_new(fields,
                          field_json(1, "partition", true, json_pack("{ss so}", "type", "struct", "fields", members)));
    for (size_t i = 0; i < table->column_count; i++) {
        bool required = table->metadata->format_version >= COLUMNS[i].required_from;
        json_array_append_new(fields,
                              field_json((int64_t)i + 2, COLUMNS[i].name, required, json_string(COLUMNS[i].type)));
    }
    g_autoptr(json_t) schema = json_pack("{ss si so}", "type", "struct", "schema-id", 0, "fields", fields);
    return table_schema_from_json(out, schema, table->arena, err);
}

static void add_file(int64_t *counts, const data_file *file)
{
    stats_column records = POSITION_RECORDS;
    stats_column files = data_file_is_deletion_vector(file) ? VECTORS : POSITION_FILES;
    if (file->content == CONTENT_DATA) {
        records = DATA_RECORDS;
        files = DATA_FILES;
        counts[DATA_BYTES] = nv_add_capped(counts[DATA_BYTES], file->file_size);
    } else if (file->content == CONTENT_EQUALITY_DELETES) {
        records = EQUALITY_RECORDS;
        files = EQUALITY_FILES;
    }
    counts[records] = nv_add_capped(counts[records], file->record_count);
    counts[files]++;
}

static nv_status tally_entry(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    stats_table *table = context;
    const data_file *file = &entry->file;
    partition_tally *tally = g_hash_table_lookup(table->tallies, &(partition_key){file->spec, file->partition});
    if (!tally) {
        tally = nv_arena_make(table->arena, partition_tally, 1);
        tally->key = (partition_key){file->spec, partition_copy(file->spec, file->partition, table->arena)};
        tally->counts[SPEC_ID] = file->spec->id;
        g_hash_table_add(table->tallies, tally);
    }
    const table_snapshot *writer = table_metadata_snapshot(table->metadata, entry->snapshot_id);
    if (writer && (!tally->updated_by || writer->timestamp_ms > tally->updated_by->timestamp_ms))
        tally->updated_by = writer;
    if (entry->status != ENTRY_DELETED) {
        tally->live = true;
        add_file(tally->counts, file);
    }
    return NV_OK;
}

static void fill_row(value *row, const stats_table *table, const partition_tally *tally)
{
    const partition_spec *spec = tally->key.spec;
    for (size_t i = 0; i < table->unified_count; i++) {
        row[i] = (value){0};
        for (size_t j = 0; j < spec->field_count; j++) {
            if (spec->fields[j].field_id == table->unified[i]->field_id)
                row[i] = tally->key.tuple[j];
        }
    }
    value *cells = row + table->unified_count;
    for (size_t i = 0; i < table->column_count; i++)
        cells[i] = value_of_integer(tally->counts[i]);
    /* Null even where it is known: Java's incremental update would copy it unchanged into later files. */
    cells[TOTAL_RECORDS] = (value){0};
    cells[UPDATED_AT] = tally->updated_by ? value_of_integer(tally->updated_by->timestamp_ms) : (value){0};
    cells[UPDATED_BY] = tally->updated_by ? value_of_integer(tally->updated_by->id) : (value){0};
}

/* By the unified tuple, and then by the spec id that follows it. */
static int by_partition(const void *left, const void *right, void *context)
{
    const stats_table *table = context;
    int order = 0;
    for (size_t i = 0; i <= table->unified_count && order == 0; i++)
        order = value_compare(((const value *)left)[i], ((const value *)right)[i]);
    return order;
}

static nv_status build_rows(nv_buffer *rows, size_t *count, stats_table *table, nv_error *err)
{
    size_t row_size = (table->unified_count + table->column_count) * sizeof(value);
    NV_TRY(nv_buffer_reset_to(rows, g_hash_table_size(table->tallies) * row_size, err));
    GHashTableIter each;
    g_hash_table_iter_init(&each, table->tallies);
    *count = 0;
    for (void *tally; g_hash_table_iter_next(&each, &tally, NULL);) {
        if (((const partition_tally *)tally)->live)
            fill_row((value *)(void *)(rows->data + (*count)++ * row_size), table, tally);
    }
    qsort_r(rows->data, *count, row_size, by_partition, table);
    return NV_OK;
}

nv_status partition_stats_write(statistics_file *out, int64_t *partition_count, const table_io *io,
                                const table_metadata *metadata, const table_snapshot *snapshot,
                                const manifest_list *list, const char *unique, nv_arena *arena, nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(io->runtime->budget);
    stats_table table = {
        metadata,
        scratch,
        .column_count = metadata->format_version >= 3 ? COLUMN_COUNT : VECTORS,
        .tallies = nv_arena_table(scratch, partition_key_hash, partition_key_equal),
    };
    unify_specs(&table);
    NV_TRY(
        scan_manifests(io, metadata, list, &(scan_options){.flags = MANIFEST_WITH_DELETED}, tally_entry, &table, err));
    g_auto(nv_buffer) rows = {.budget = io->runtime->budget};
    size_t count;
    NV_TRY(build_rows(&rows, &count, &table, err));

    /* It is written as the one data file of a table without partitions, whose data lies in the metadata folder. */
    const char *folder = locations_metadata_folder(metadata->location, metadata->properties, scratch);
    output_settings output = {
        .spec = &(partition_spec){0},
        .properties = nv_json_own(scratch, json_pack("{ss}", "write.data.path", folder)),
        .table_location = metadata->location,
        .name_prefix = nv_arena_printf(scratch, "partition-stats-%" PRId64 "-%s", snapshot->id, unique),
        .target_file_size = INT64_MAX,
        .max_file_size = INT64_MAX,
    };
    NV_TRY(build_schema(&output.schema, &table, err));
    rewrite_environment environment = {io->runtime, io->store, .memory = nv_budget_available(io->runtime->budget)};
    data_file written;
    NV_TRY(
        data_file_write_rows(&written, &output, (const value *)(void *)rows.data, count, &environment, scratch, err));
    *out = (statistics_file){snapshot->id, nv_arena_text(arena, written.path), written.file_size, true};
    *partition_count = (int64_t)count;
    return NV_OK;
}
