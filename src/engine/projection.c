#include "engine/projection.h"

#include "engine/stored_schema.h"
#include "formats/variant/shredding.h"
#include "iceberg/reserved_fields.h"

/* The table's schema, the output's and the file's are walked together. On the way down, `levels[d]` is the output's
 * definition level for an entry whose level in the file is `d`, for every `d` at which some ancestor is null or empty.
 */
typedef struct {
    const projection_target *target;
    const rewrite_input *input;
    const parquet_footer *footer;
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

/* `parent` is the file's group that lacks the field. With a NULL `input` the field is null, and takes no default. */
static nv_status project_absent(projector *walk, const schema_field *field, const parquet_node *out,
                                const parquet_node *parent, const rewrite_input *input)
{
    const parquet_node *relative = parent->definition_level > 0 ? parent : NULL;
    while (relative && relative->type.physical == PARQUET_GROUP) {
        if (relative->column_count == 0)
            return fail_mismatch(walk, field);
        for (relative = relative->children; relative->column_count == 0;)
            relative++;
    }
    const filling *fills;
    NV_TRY(filling_build(&fills, field, out, input, walk->arena, walk->err));
    size_t level_count = (relative ? relative->definition_level : 0) + (size_t)1;
    for (size_t i = 0; i < out->column_count; i++) {
        /* Such a default could make a batch of any size. */
        if (fills[i].count > (parent->repetition_level > 0 ? 1 : PARQUET_BATCH_ENTRIES))
            return nv_fail(walk->err, NV_UNSUPPORTED, "the default of column \"%s\" has too many elements",
                           field->path);
        uint8_t *levels = nv_arena_make(walk->arena, uint8_t, level_count);
        memset(levels, fills[i].entries->definition, level_count);
        for (size_t k = 0; k < fills[i].count; k++) {
            if (fills[i].entries[k].definition == LEVEL_FORBIDDEN)
                memset(levels, LEVEL_FORBIDDEN, level_count);
        }
        memcpy(levels, walk->levels, parent->definition_level);
        walk->sources[out->first_column + i] = (column_source){.column = relative,
                                                               .absent = true,
                                                               .fill = fills[i],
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

/* The two groups have the same children. */
static nv_status project_shredding(projector *walk, const schema_field *field, const parquet_node *out,
                                   const parquet_node *node)
{
    if (out->type.physical != PARQUET_GROUP)
        return project_leaf(walk, field, out, node);
    walk->levels[node->definition_level] = out->definition_level;
    for (const parquet_node *child = out->children; child < out->children + out->child_count; child++)
        NV_TRY(project_shredding(walk, field, child, shredding_child(node, child->name)));
    return NV_OK;
}

static const parquet_chunk *summed_chunks(const projector *walk, const parquet_node *group)
{
    parquet_chunk *sums = nv_arena_make(walk->arena, parquet_chunk, walk->footer->row_group_count);
    for (size_t i = 0; i < walk->footer->row_group_count; i++) {
        const parquet_chunk *chunks = &walk->footer->row_groups[i].chunks[group->first_column];
        sums[i].codec = -1; /* no output's, since no page can be kept */
        for (size_t k = 0; k < group->column_count; k++) {
            sums[i].pages.size += chunks[k].pages.size;
            sums[i].uncompressed_size += chunks[k].uncompressed_size;
        }
    }
    return sums;
}

static nv_status project_variant(projector *walk, const schema_field *field, const parquet_node *out,
                                 const parquet_node *node)
{
    if (!shredding_is_valid(node))
        return fail_mismatch(walk, field);
    if (shredding_is_same(out, node))
        return project_shredding(walk, field, out, node);
    if (shredding_child(out, SHREDDED_TYPED_VALUE))
        return nv_fail(walk->err, NV_IO, "it changed while it was being read");
    const parquet_node *metadata = shredding_child(node, SHREDDED_METADATA);
    walk->levels[node->definition_level] = LEVEL_FORBIDDEN;
    NV_TRY(project_leaf(walk, field, out->children, metadata));
    column_source *whole = &walk->sources[out->first_column + 1];
    *whole = walk->sources[out->first_column];
    whole->shredded = node;
    whole->chunks = summed_chunks(walk, node);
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
        if (!child->has_field_id && !walk->target->mapping) {
            nv_error_set(walk->err, NV_REFUSED, "its column \"%s\" has no field id, and the table has no name mapping",
                         child->name);
            nv_error_set_hint(walk->err, "Set the table property schema.name-mapping.default.");
            return NV_REFUSED;
        }
        const mapped_field *mapped =
            child->has_field_id ? NULL : name_mapping_find(names, nv_bytes_of_text(child->name));
        ids[i] = child->has_field_id ? child->field_id : mapped ? mapped->field_id : MAPPED_FIELD_NO_ID;
    }

    const schema_field *field = fields;
    for (const parquet_node *child = out->children; child < out->children + out->child_count; child++) {
        const parquet_node *node = NULL;
        field = stored_member(field, child);
        for (size_t k = 0; k < group->child_count; k++) {
            if (ids[k] == field->id && node)
                return nv_fail(walk->err, NV_REFUSED, "two of its columns claim to be \"%s\"", field->path);
            node = ids[k] == field->id ? &group->children[k] : node;
        }
        /* The partition value comes before the name mapping (R20). */
        if (!node || (!node->has_field_id && filling_identity_value(walk->input, field)))
            NV_TRY(project_absent(walk, field, child, group, walk->input));
        else if (node->repetition == PARQUET_REPEATED && field->type.kind != TYPE_LIST)
            return fail_mismatch(walk, field);
        else
            NV_TRY(project_field(walk, field, child, node,
                                 type_is_nested(&field->type) ? names_within(names, node->name) : NULL));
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
            NV_TRY(project_absent(walk, &field->type.fields[i], out_member, pairs, NULL));
    }
    return NV_OK;
}

static nv_status project_field(projector *walk, const schema_field *field, const parquet_node *out,
                               const parquet_node *node, const name_mapping *names)
{
    /* The type `unknown` can be promoted to any other. */
    bool was_unknown = node->type.annotation == PARQUET_ALWAYS_NULL && out->type.physical == PARQUET_GROUP;
    if (field->type.kind == TYPE_UNKNOWN || was_unknown)
        return project_absent(walk, field, out, node->repetition == PARQUET_REPEATED ? node : node->parent, NULL);
    if (node->repetition == PARQUET_OPTIONAL)
        walk->levels[node->definition_level - 1] = field->required ? LEVEL_FORBIDDEN : out->definition_level - 1;
    if (field->type.kind == TYPE_LIST)
        return project_list(walk, field, out, node, names);
    if (node->repetition_level != out->repetition_level)
        return fail_mismatch(walk, field);
    if (field->type.kind == TYPE_MAP)
        return project_map(walk, field, out, node, names);
    if (field->type.kind == TYPE_VARIANT)
        return project_variant(walk, field, out, node);
    if (field->type.kind != TYPE_STRUCT)
        return project_leaf(walk, field, out, node);
    if (node->type.physical != PARQUET_GROUP || (is_collection(node) && repeated_child(node)))
        return fail_mismatch(walk, field);
    return project_struct(walk, field->type.fields, out, node, names);
}

static bool may_hold_nulls(const parquet_footer *footer, const parquet_node *column)
{
    for (size_t i = 0; column->definition_level > 0 && i < footer->row_group_count; i++) {
        if (!footer->trusted[column->first_column] ||
            footer->row_groups[i].chunks[column->first_column].statistics.null_count != 0)
            return true;
    }
    return false;
}

/* Without a first row id, a file's rows have no lineage but what it stores (R23). */
static nv_status inherit_lineage(projector *walk, const parquet_node *out)
{
    static const uint8_t SAME_LEVELS[] = {0, 1};
    const rewrite_input *input = walk->input;
    column_source *source = &walk->sources[out->first_column];
    if (!input->first_row_id.present || (!source->absent && !may_hold_nulls(walk->footer, source->column)))
        return NV_OK;
    if (input->first_row_id.value < 0 || input->first_row_id.value > INT64_MAX - walk->footer->row_count)
        return nv_fail(walk->err, NV_CORRUPT, "its manifest gives it an impossible first row id");
    bool is_row_id = out->field_id == FIELD_ROW_ID.id;
    source->inherits = is_row_id ? INHERIT_CONSTANT_PLUS_POSITION : INHERIT_CONSTANT;
    source->inherited = is_row_id ? input->first_row_id.value : input->data_sequence_number;
    if (source->absent && !is_row_id) {
        *source->fill.entries = (filled_entry){.definition = 1, .item = value_of_integer(source->inherited)};
        source->levels = &SAME_LEVELS[1];
    } else if (!source->levels) {
        source->levels = SAME_LEVELS; /* stated levels keep pages from being spliced with their nulls */
    }
    return NV_OK;
}

nv_status projection_build(const column_source **out, const projection_target *target, const rewrite_input *input,
                           const parquet_footer *footer, nv_arena *arena, nv_error *err)
{
    const parquet_node *root = target->schema->root;
    projector walk = {
        .target = target,
        .input = input,
        .footer = footer,
        .sources = nv_arena_make(arena, column_source, root->column_count),
        .arena = arena,
        .err = err,
    };
    *out = walk.sources;
    NV_TRY(project_struct(&walk, target->row->fields, root, footer->schema.root, target->mapping));
    for (size_t i = 0; i < root->child_count; i++) {
        if (field_is_lineage(root->children[i].field_id))
            NV_TRY(inherit_lineage(&walk, &root->children[i]));
    }
    return NV_OK;
}
