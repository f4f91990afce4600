/* Delete files with the same scope and the same columns make one join with the inputs in that scope. */
#include "engine/deletes/equality.h"

#include "engine/column_scan.h"
#include "engine/deletes/delete_file.h"
#include "engine/deletes/key_join.h"

#include <stdlib.h>

typedef struct delete_group {
    struct delete_group *next; /* of its scope */
    const struct scope *scope;
    const int32_t *ids; /* ascending */
    key_columns columns;
    key_file *deletes;
    size_t delete_count;
    uint32_t highest_level;
} delete_group;

/* The inputs of one partition, or all of them. */
typedef struct scope {
    partition_key key;
    key_file *data; /* by ascending sequence number */
    size_t data_count;
    delete_group *groups;
} scope;

typedef struct {
    const row_source *source;
    nv_arena *arena;
    scope global;
    GHashTable *by_partition;
    delete_group **groups;
    size_t group_count;
} equality_plan;

static int compare_sequence_numbers(const void *a, const void *b)
{
    const key_file *left = a;
    const key_file *right = b;
    int64_t x = left->input.data_sequence_number;
    int64_t y = right->input.data_sequence_number;
    return x != y ? (x > y) - (x < y)
                  : (left->input_index > right->input_index) - (left->input_index < right->input_index);
}

/* An input's level is its rank in the scope by sequence number. */
static void add_input(scope *within, key_file file, nv_arena *arena)
{
    file.level = (uint32_t)within->data_count + 1;
    *NV_ARENA_PUSH(arena, within->data, within->data_count) = file;
}

static void index_inputs(equality_plan *plan)
{
    const row_source *source = plan->source;
    g_autofree key_file *files = g_new(key_file, source->input_count);
    for (size_t i = 0; i < source->input_count; i++)
        files[i] = (key_file){.input = source->inputs[i], .input_index = i};
    qsort(files, source->input_count, sizeof *files, compare_sequence_numbers);

    plan->by_partition = nv_arena_table(plan->arena, partition_key_hash, partition_key_equal);
    for (size_t i = 0; i < source->input_count; i++) {
        partition_key key = {files[i].input.spec, files[i].input.partition};
        scope *within = g_hash_table_lookup(plan->by_partition, &key);
        if (!within) {
            within = nv_arena_make(plan->arena, scope, 1);
            within->key = key;
            g_hash_table_insert(plan->by_partition, &within->key, within);
        }
        add_input(within, files[i], plan->arena);
        add_input(&plan->global, files[i], plan->arena);
    }
}

/* R4: just above the inputs with a lower sequence number. */
static uint32_t level_of_delete(const scope *within, int64_t sequence_number)
{
    size_t older = 0;
    for (size_t end = within->data_count; older < end;) {
        size_t middle = older + (end - older) / 2;
        if (within->data[middle].input.data_sequence_number < sequence_number)
            older = middle + 1;
        else
            end = middle;
    }
    return (uint32_t)older + 1;
}

/* The newest type, to which the values of every file can be promoted. */
static nv_status find_field(const schema_field **out, const row_source *source, const data_file *file, int32_t id,
                            nv_error *err)
{
    const schema_field *field = table_schema_find_id(source->schema, id);
    for (size_t i = 0; !field && i < source->known_schema_count; i++)
        field = table_schema_find_id(source->known_schemas[i], id);
    if (!field)
        return nv_fail(err, NV_CORRUPT, "the delete file %s matches rows on field %d, which no schema of the table has",
                       file->path, id);
    if (field->repeated || type_is_nested(&field->type) || column_scan_part_count(field) != 1)
        return nv_fail(err, NV_UNSUPPORTED, "the delete file %s matches rows on \"%s\", which is no single value",
                       file->path, field->path);
    *out = field;
    return NV_OK;
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const int32_t *)a > *(const int32_t *)b) - (*(const int32_t *)a < *(const int32_t *)b);
}

static nv_status find_group(delete_group **out, equality_plan *plan, scope *within, const data_file *file,
                            nv_error *err)
{
    size_t count = file->equality_id_count;
    if (count == 0)
        return nv_fail(err, NV_CORRUPT, "the equality delete file %s names no column to match rows on", file->path);
    int32_t *ids = memcpy(nv_arena_make(plan->arena, int32_t, count), file->equality_ids, count * sizeof *ids);
    qsort(ids, count, sizeof *ids, compare_ids);
    for (*out = within->groups; *out; *out = (*out)->next)
        if ((*out)->columns.count == count && memcmp((*out)->ids, ids, count * sizeof *ids) == 0)
            return NV_OK;

    const schema_field **fields = nv_arena_make(plan->arena, const schema_field *, count);
    for (size_t i = 0; i < count; i++)
        NV_TRY(find_field(&fields[i], plan->source, file, ids[i], err));
    *out = nv_arena_make(plan->arena, delete_group, 1);
    **out = (delete_group){.next = within->groups, .scope = within, .ids = ids, .columns = {fields, count}};
    within->groups = *NV_ARENA_PUSH(plan->arena, plan->groups, plan->group_count) = *out;
    return NV_OK;
}

static nv_status add_delete(equality_plan *plan, const source_delete *deletes, nv_error *err)
{
    const data_file *file = &deletes->file;
    if (!plan->by_partition)
        index_inputs(plan);
    scope *within = partition_spec_is_unpartitioned(file->spec)
                        ? &plan->global
                        : g_hash_table_lookup(plan->by_partition, &(partition_key){file->spec, file->partition});
    uint32_t level = within ? level_of_delete(within, deletes->data_sequence_number) : 1;
    if (level == 1)
        return NV_OK;
    delete_group *group;
    NV_TRY(delete_check_readable(file, err));
    NV_TRY(find_group(&group, plan, within, file, err));
    *NV_ARENA_PUSH(plan->arena, group->deletes, group->delete_count) = (key_file){delete_as_input(deletes), level, 0};
    group->highest_level = MAX(group->highest_level, level);
    return NV_OK;
}

nv_status equality_deletes_apply(deleted_rows *rows, const row_source *source, const rewrite_environment *environment,
                                 nv_error *err)
{
    g_autoptr(nv_arena) arena = nv_arena_new(rows->budget);
    equality_plan plan = {.source = source, .arena = arena};
    for (size_t i = 0; i < source->delete_count; i++)
        if (source->deletes[i].file.content == CONTENT_EQUALITY_DELETES)
            NV_TRY(add_delete(&plan, &source->deletes[i], err));

    const name_mapping *mapping = NULL;
    if (plan.group_count > 0)
        NV_TRY(name_mapping_from_properties(&mapping, source->properties, arena, err));
    for (size_t i = 0; i < plan.group_count; i++) {
        const delete_group *group = plan.groups[i];
        key_join join = {group->columns, group->deletes, group->delete_count, group->scope->data,
                         group->highest_level - 1};
        join.columns.mapping = mapping;
        NV_TRY(key_join_run(rows, &join, environment, err));
    }
    return NV_OK;
}
