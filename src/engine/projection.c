#include "engine/projection.h"

/* The table's schema, the output's and the file's are walked together. On the way down, `levels[d]` is the output's
 * definition level for an entry whose level in the file is `d`, for every `d` at which some ancestor is null or empty.
 */
typedef struct {
    const file_layout *layout;
    column_source *sources;
    uint8_t levels[PARQUET_MAX_DEPTH + 1];
    nv_arena *arena;
    nv_error *err;
} projector;

static nv_status fail_mismatch(const projector *walk, const schema_field *field)
{
    return nv_fail(walk->err, NV_REFUSED, "its column \"%s\" cannot be read as the table's type, %s", field->path,
                   type_name(&field->type).text);
}

static const value *identity_value(const output_settings *output, const schema_field *field)
{
    for (size_t i = 0; i < output->spec->field_count; i++) {
        const partition_field *part = &output->spec->fields[i];
        if (part->source_id == field->id && part->transform.kind == TRANSFORM_IDENTITY)
            return &output->partition[i];
    }
    return NULL;
}

/* `parent` is the file's group that lacks the field. Every column of `out` is null there, or has its constant. */
static nv_status project_absent(projector *walk, const schema_field *field, const parquet_node *out,
                                const parquet_node *parent)
{
    value constant = {0};
    const value *partition = identity_value(walk->layout->output, field);
    if (partition)
        constant = *partition;
    else if (field->initial_default && type_is_nested(&field->type))
        return nv_fail(walk->err, NV_UNSUPPORTED, "the nested column \"%s\" has a default value", field->path);
    else if (field->initial_default)
        NV_TRY(value_from_json(&constant, &field->type, field->initial_default, walk->arena, walk->err));
    if (constant.kind != VALUE_NULL && constant.kind != value_kind_of(&field->type))
        return fail_mismatch(walk, field);

    const parquet_node *relative = parent->definition_level > 0 ? parent : NULL;
    while (relative && relative->type.physical == PARQUET_GROUP) {
        if (relative->column_count == 0)
            return fail_mismatch(walk, field);
        for (relative = relative->children; relative->column_count == 0;)
            relative++;
    }
    size_t level_count = (relative ? relative->definition_level : 0) + (size_t)1;
    uint8_t *levels = nv_arena_make(walk->arena, uint8_t, level_count);
    memset(levels,
           constant.kind != VALUE_NULL ? out->definition_level
           : field->required           ? LEVEL_FORBIDDEN
                                       : out->parent->definition_level,
           level_count);
    memcpy(levels, walk->levels, parent->definition_level);
    for (size_t i = 0; i < out->column_count; i++) {
        walk->sources[out->first_column + i] = (column_source){.column = relative,
                                                               .absent = true,
                                                               .constant = constant,
                                                               .levels = levels,
                                                               .parent_repetition = parent->repetition_level};
    }
    return NV_OK;
}

static nv_status project_leaf(projector *walk, const schema_field *field, const parquet_node *out,
                              const parquet_node *node)
{
    column_source *source = &walk->sources[out->first_column];
    source->column = node;
    if (node->type.physical == PARQUET_GROUP || !conversion_find(&source->conversion, &node->type, &out->type))
        return fail_mismatch(walk, field);
    walk->levels[node->definition_level] = out->definition_level;
    for (size_t level = 0; level <= node->definition_level && !source->levels; level++) {
        if (walk->levels[level] != level)
            source->levels = nv_arena_bytes(walk->arena, nv_bytes_of(walk->levels, node->definition_level + 1U)).data;
    }
    return NV_OK;
}

static nv_status project_field(projector *walk, const schema_field *field, const parquet_node *out,
                               const parquet_node *node, const name_mapping *names);

static const name_mapping *names_within(const name_mapping *names, const char *name)
{
    const mapped_field *mapped = name_mapping_find(names, nv_bytes_of_text(name));
    return mapped ? &mapped->children : NULL;
}

static nv_status project_struct(projector *walk, const schema_field *fields, const parquet_node *out,
                                const parquet_node *group, const name_mapping *names)
{
    int32_t *ids = nv_arena_make(walk->arena, int32_t, group->child_count);
    for (size_t i = 0; i < group->child_count; i++) {
        const parquet_node *child = &group->children[i];
        if (!child->has_field_id && !walk->layout->mapping) {
            nv_error_set(walk->err, NV_REFUSED, "its column \"%s\" has no field id, and the table has no name mapping",
                         child->name);
            nv_error_set_hint(walk->err, "Set the table property schema.name-mapping.default.");
            return NV_REFUSED;
        }
        const mapped_field *mapped =
            child->has_field_id ? NULL : name_mapping_find(names, nv_bytes_of_text(child->name));
        ids[i] = child->has_field_id ? child->field_id : mapped ? mapped->field_id : MAPPED_FIELD_NO_ID;
    }

    for (size_t i = 0; i < out->child_count; i++) {
        const parquet_node *node = NULL;
        for (size_t k = 0; k < group->child_count; k++) {
            if (ids[k] == fields[i].id && node)
                return nv_fail(walk->err, NV_REFUSED, "two of its columns claim to be \"%s\"", fields[i].path);
            node = ids[k] == fields[i].id ? &group->children[k] : node;
        }
        /* The partition value comes before the name mapping (R20). */
        if (!node || (!node->has_field_id && identity_value(walk->layout->output, &fields[i])))
            NV_TRY(project_absent(walk, &fields[i], &out->children[i], group));
        else if (node->repetition == PARQUET_REPEATED && fields[i].type.kind != TYPE_LIST)
            return fail_mismatch(walk, &fields[i]);
        else
            NV_TRY(project_field(walk, &fields[i], &out->children[i], node,
                                 type_is_nested(&fields[i].type) ? names_within(names, node->name) : NULL));
    }
    return NV_OK;
}

/* An element, key or value is found by its place, so an id that disagrees means that the column is another one. */
static nv_status project_member(projector *walk, const schema_field *field, const parquet_node *out,
                                const parquet_node *node, const name_mapping *names)
{
    if (node->has_field_id && node->field_id != field->id)
        return nv_fail(walk->err, NV_REFUSED, "its column \"%s\" has field id %d, where the table has %d", field->path,
                       node->field_id, field->id);
    const name_mapping *within = names_within(names, field->name);
    return project_field(walk, field, out, node, within ? within : names_within(names, node->name));
}

/* The repeated child of a list's or a map's group. */
static const parquet_node *repeated_child(const parquet_node *group)
{
    return group->child_count == 1 && group->children->repetition == PARQUET_REPEATED ? group->children : NULL;
}

static bool is_collection(const parquet_node *node)
{
    return node->type.annotation == PARQUET_LIST || node->type.annotation == PARQUET_MAP;
}

/* In the older, two-level lists, the repeated node is itself the element (P10). */
static bool is_two_level(const parquet_node *repeated)
{
    const char *list_name = repeated->parent->name;
    return repeated->child_count != 1 || repeated->children->repetition == PARQUET_REPEATED ||
           strcmp(repeated->name, "array") == 0 ||
           (g_str_has_prefix(repeated->name, list_name) && strcmp(repeated->name + strlen(list_name), "_tuple") == 0);
}

static nv_status project_list(projector *walk, const schema_field *field, const parquet_node *out,
                              const parquet_node *node, const name_mapping *names)
{
    const parquet_node *out_element = out->children->children;
    /* A repeated field with no list around it is a list of itself. */
    bool bare = node->repetition_level > out->repetition_level;
    const parquet_node *repeated = bare ? node : is_collection(node) ? repeated_child(node) : NULL;
    if (!repeated)
        return fail_mismatch(walk, field);
    walk->levels[repeated->definition_level - 1] = out->definition_level;
    if (bare)
        return project_field(walk, field->type.fields, out_element, node, names_within(names, "element"));
    return project_member(walk, field->type.fields, out_element, is_two_level(repeated) ? repeated : repeated->children,
                          names);
}

static nv_status project_map(projector *walk, const schema_field *field, const parquet_node *out,
                             const parquet_node *node, const name_mapping *names)
{
    const parquet_node *pairs = repeated_child(node);
    if (!pairs || pairs->child_count < 1 || pairs->child_count > 2)
        return fail_mismatch(walk, field);
    walk->levels[pairs->definition_level - 1] = out->definition_level;
    for (size_t i = 0; i < 2; i++) {
        const parquet_node *out_member = &out->children->children[i];
        if (i < pairs->child_count)
            NV_TRY(project_member(walk, &field->type.fields[i], out_member, &pairs->children[i], names));
        else
            NV_TRY(project_absent(walk, &field->type.fields[i], out_member, pairs));
    }
    return NV_OK;
}

static nv_status project_field(projector *walk, const schema_field *field, const parquet_node *out,
                               const parquet_node *node, const name_mapping *names)
{
    if (node->repetition == PARQUET_OPTIONAL)
        walk->levels[node->definition_level - 1] = field->required ? LEVEL_FORBIDDEN : out->definition_level - 1;
    if (field->type.kind == TYPE_LIST)
        return project_list(walk, field, out, node, names);
    if (node->repetition_level != out->repetition_level)
        return fail_mismatch(walk, field);
    if (field->type.kind == TYPE_MAP)
        return project_map(walk, field, out, node, names);
    if (field->type.kind != TYPE_STRUCT)
        return project_leaf(walk, field, out, node);
    if (node->type.physical != PARQUET_GROUP || (is_collection(node) && repeated_child(node)))
        return fail_mismatch(walk, field);
    return project_struct(walk, field->type.fields, out, node, names);
}

nv_status projection_build(const column_source **out, const file_layout *layout, const parquet_schema *file_schema,
                           nv_arena *arena, nv_error *err)
{
    projector walk = {
        .layout = layout,
        .sources = nv_arena_make(arena, column_source, layout->schema.column_count),
        .arena = arena,
        .err = err,
    };
    *out = walk.sources;
    return project_struct(&walk, layout->output->schema->fields, layout->schema.root, file_schema->root,
                          layout->mapping);
}
