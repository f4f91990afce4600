#include "engine/variant_assembler.h"

#include "engine/column_reader.h"
#include "engine/stored_value.h"
#include "formats/variant/shredding.h"

#include <stdlib.h>

enum { WINDOW = 32 << 10, BATCH_BYTES = 1 << 20 };

/* One column, read an entry at a time. */
typedef struct {
    column_reader reader;
    parquet_batch batch;
    size_t entry;
    size_t value;
    const uint8_t *at;
} entry_cursor;

/* A group that holds one value: the variant itself, a member of an object, or an array's element. */
typedef struct slot {
    const parquet_node *encoded; /* either may be NULL */
    const parquet_node *typed;
    variant_primitive primitive;
    struct slot *members; /* an object's, sorted by key; or an array's one */
    nv_bytes key;
    uint32_t id; /* of the key, in the last metadata */
} slot;

struct variant_assembler {
    nv_arena *arena;
    const parquet_node *variant;
    const parquet_node *metadata_column;
    entry_cursor *cursors; /* one for each of the variant's columns; that of the metadata stays closed */
    slot top;
    int64_t entries_left;
    size_t rows_wanted;
    variant_metadata metadata;
    nv_buffer members; /* of every object and array that is open */
    nv_buffer out;
};

static int compare_slots(const void *a, const void *b)
{
    return nv_bytes_compare(((const slot *)a)->key, ((const slot *)b)->key);
}

static slot slot_of(const parquet_node *group, nv_arena *arena)
{
    const parquet_node *typed = shredding_child(group, SHREDDED_TYPED_VALUE);
    slot made = {
        .encoded = shredding_child(group, SHREDDED_VALUE), .typed = typed, .key = nv_bytes_of_text(group->name)};
    if (!typed || shredding_primitive(&made.primitive, &typed->type))
        return made;
    const parquet_node *holder = typed->type.annotation == PARQUET_LIST ? typed->children : typed;
    made.members = nv_arena_make(arena, slot, holder->child_count);
    for (size_t i = 0; i < holder->child_count; i++)
        made.members[i] = slot_of(&holder->children[i], arena);
    qsort(made.members, holder->child_count, sizeof(slot), compare_slots);
    return made;
}

nv_status variant_assembler_open(variant_assembler **out, const input_file *file, size_t row_group,
                                 const parquet_node *variant, nv_budget *budget, nv_error *err)
{
    nv_arena *arena = nv_arena_new(budget);
    const parquet_node *metadata = shredding_child(variant, SHREDDED_METADATA);
    g_autoptr(variant_assembler) self = nv_arena_make(arena, variant_assembler, 1);
    *self = (variant_assembler){
        .arena = arena,
        .variant = variant,
        .metadata_column = metadata,
        .cursors = nv_arena_make(arena, entry_cursor, variant->column_count),
        .top = slot_of(variant, arena),
        .entries_left = file->footer.row_groups[row_group].chunks[metadata->first_column].entry_count,
        .rows_wanted = 1,
        .members.budget = budget,
        .out.budget = budget,
    };
    for (size_t i = 0; i < variant->column_count; i++) {
        const parquet_node *column = file->footer.schema.columns[variant->first_column + i];
        column_reader_init(&self->cursors[i].reader, WINDOW, budget);
        if (column != metadata)
            NV_TRY(column_reader_open(&self->cursors[i].reader, file, row_group, column, err));
    }
    *out = g_steal_pointer(&self);
    return NV_OK;
}

void variant_assembler_free(variant_assembler *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->variant->column_count; i++)
        column_reader_release(&self->cursors[i].reader);
    nv_buffer_free(&self->members);
    nv_buffer_free(&self->out);
    nv_arena_free(self->arena);
}

size_t variant_assembler_rows_wanted(const variant_assembler *self)
{
    return self->rows_wanted;
}

static nv_status fail_corrupt(nv_error *err, const char *cause)
{
    return nv_fail(err, NV_CORRUPT, "a shredded variant is corrupt: %s", cause);
}

static nv_status fail_levels(nv_error *err)
{
    return fail_corrupt(err, "its columns disagree on its shape");
}

static entry_cursor *cursor_of(variant_assembler *self, const parquet_node *node)
{
    return &self->cursors[node->first_column - self->variant->first_column];
}

typedef struct {
    int definition; /* both -1 after the last entry */
    int repetition;
} entry_levels;

static nv_status peek(entry_levels *out, entry_cursor *cursor, nv_error *err)
{
    column_reader *reader = &cursor->reader;
    const parquet_batch *batch = &cursor->batch;
    while (cursor->entry == batch->entry_count) {
        *out = (entry_levels){-1, -1};
        if (reader->rows_left == 0 && !column_reader_may_continue_row(reader))
            return column_reader_check_end(reader, err);
        NV_TRY(column_reader_next(reader, &cursor->batch, reader->rows_left, err));
        cursor->entry = cursor->value = 0;
        cursor->at = batch->values.data;
    }
    out->definition = batch->definitions ? batch->definitions[cursor->entry] : reader->column->definition_level;
    out->repetition = batch->repetitions ? batch->repetitions[cursor->entry] : 0;
    return NV_OK;
}

static nv_bytes next_value(const parquet_batch *batch, size_t index, const uint8_t **at, const parquet_node *column)
{
    return batch->indices ? parquet_dictionary_value(batch->dictionary, batch->indices[index])
                          : parquet_value_next(at, parquet_type_width(&column->type));
}

/* Takes a column's entry, which must be the one that `place` describes: of its repetition level, and at least of its
 * definition level. `*out` is absent for a null, and lasts until the column is next looked at. */
static nv_status take(nv_bytes *out, variant_assembler *self, const parquet_node *column, entry_levels place,
                      nv_error *err)
{
    entry_cursor *cursor = cursor_of(self, column);
    entry_levels found;
    NV_TRY(peek(&found, cursor, err));
    if (found.repetition != place.repetition || found.definition < place.definition)
        return fail_levels(err);
    cursor->entry++;
    *out = found.definition == column->definition_level
               ? next_value(&cursor->batch, cursor->value++, &cursor->at, column)
               : (nv_bytes){0};
    return NV_OK;
}

/* Takes the one entry that each column of a null or empty group has. */
static nv_status pass_over(variant_assembler *self, const parquet_node *group, entry_levels expected, nv_error *err)
{
    entry_cursor *cursors = cursor_of(self, group);
    for (entry_cursor *cursor = cursors; cursor < cursors + group->column_count; cursor++) {
        entry_levels found;
        if (!cursor->reader.column)
            continue;
        NV_TRY(peek(&found, cursor, err));
        if (found.repetition != expected.repetition || found.definition != expected.definition)
            return fail_levels(err);
        cursor->entry++;
    }
    return NV_OK;
}

static nv_status put_null(variant_assembler *self, nv_error *err)
{
    return variant_append_primitive(&self->out, VARIANT_NULL, (nv_bytes){0}, err);
}

static nv_status put_typed(variant_assembler *self, const slot *from, nv_bytes stored, nv_error *err)
{
    variant_primitive type = from->primitive;
    if (type == VARIANT_TRUE)
        return variant_append_primitive(&self->out, stored.data[0] ? VARIANT_TRUE : VARIANT_FALSE, (nv_bytes){0}, err);
    uint8_t decimal[1 + sizeof(decimal_digits)] = {(uint8_t)from->typed->type.scale};
    decimal_digits digits = 0;
    bool fits = true;
    if (type == VARIANT_INT8 || type == VARIANT_INT16) {
        int32_t number = (int32_t)nv_load_u32(stored.data);
        fits = number == (type == VARIANT_INT8 ? (int8_t)number : (int16_t)number);
        stored.size = variant_primitive_size(type);
    } else if (type >= VARIANT_DECIMAL4 && type <= VARIANT_DECIMAL16) {
        if (type == VARIANT_DECIMAL16)
            fits = stored_decimal_read(&digits, stored);
        else
            memcpy(&digits, stored.data, stored.size);
        memcpy(decimal + 1, &digits, sizeof digits);
        stored = nv_bytes_of(decimal, variant_primitive_size(type));
    }
    return fits ? variant_append_primitive(&self->out, type, stored, err)
                : fail_corrupt(err, "a value does not fit its column's type");
}

static nv_status put_slot(variant_assembler *self, slot *from, entry_levels place, nv_error *err);

static variant_member *members_from(const variant_assembler *self, size_t listed_at, size_t *count)
{
    *count = (self->members.size - listed_at) / sizeof(variant_member);
    return *count ? (variant_member *)(self->members.data + listed_at) : NULL;
}

static nv_status enclose(variant_assembler *self, size_t start, size_t listed_at, variant_basic_type basic,
                         nv_error *err)
{
    size_t count;
    const variant_member *members = members_from(self, listed_at, &count);
    self->members.size = listed_at;
    return variant_enclose(&self->out, start, basic, members, count, err);
}

/* `first` are the levels of the list's first entry. */
static nv_status put_array(variant_assembler *self, slot *from, entry_levels first, nv_error *err)
{
    const parquet_node *repeated = from->typed->children;
    size_t start = self->out.size;
    size_t listed_at = self->members.size;
    bool more = first.definition >= repeated->definition_level;
    if (!more)
        NV_TRY(pass_over(self, repeated, first, err));
    for (entry_levels next = first; more; more = next.repetition == repeated->repetition_level) {
        variant_member element = {.place = self->out.size - start};
        NV_TRY(put_slot(self, from->members, (entry_levels){repeated->definition_level, next.repetition}, err));
        if (self->out.size - start == element.place)
            NV_TRY(put_null(self, err));
        NV_TRY(nv_buffer_append(&self->members, &element, sizeof element, err));
        NV_TRY(peek(&next, cursor_of(self, repeated), err));
    }
    return enclose(self, start, listed_at, VARIANT_ARRAY, err);
}

/* The members of an object that were not shredded. Readers disagree on what one means that also has columns. */
static nv_status put_other_members(variant_assembler *self, const slot *from, nv_bytes encoded, size_t start,
                                   nv_error *err)
{
    variant_value object;
    NV_TRY(variant_value_read(&object, encoded, err));
    if (object.basic != VARIANT_OBJECT)
        return fail_corrupt(err, "a value has shredded members, and is no object");
    size_t listed_at = self->members.size;
    size_t count;
    NV_TRY(variant_object_list(&self->members, &object, &self->metadata, err));
    variant_member *members = members_from(self, listed_at, &count);
    for (size_t i = 0; i < count; i++) {
        variant_value inner;
        if (bsearch(&(slot){.key = members[i].key}, from->members, from->typed->child_count, sizeof(slot),
                    compare_slots))
            return fail_corrupt(err, "a shredded member of an object is also among its others");
        NV_TRY(variant_value_member(&inner, &object, i, err));
        members[i].place = self->out.size - start;
        NV_TRY(nv_buffer_append(&self->out, inner.encoded.data, inner.encoded.size, err));
    }
    return NV_OK;
}

static nv_status put_object(variant_assembler *self, slot *from, nv_bytes encoded, int repetition, nv_error *err)
{
    size_t start = self->out.size;
    size_t listed_at = self->members.size;
    for (slot *inner = from->members; inner < from->members + from->typed->child_count; inner++) {
        size_t place = self->out.size - start;
        NV_TRY(put_slot(self, inner, (entry_levels){from->typed->definition_level, repetition}, err));
        if (self->out.size - start == place)
            continue;
        if (!variant_metadata_find(&self->metadata, inner->key, &inner->id))
            return fail_corrupt(err, "its metadata lacks the key of a shredded member");
        variant_member member = {inner->key, inner->id, place};
        NV_TRY(nv_buffer_append(&self->members, &member, sizeof member, err));
    }
    if (encoded.data) {
        size_t count;
        NV_TRY(put_other_members(self, from, encoded, start, err));
        variant_member *members = members_from(self, listed_at, &count);
        if (!variant_members_sort(members, count))
            return fail_corrupt(err, "an object has a key twice");
    }
    return enclose(self, start, listed_at, VARIANT_OBJECT, err);
}

/* Appends nothing if the value is missing. */
static nv_status put_slot(variant_assembler *self, slot *from, entry_levels place, nv_error *err)
{
    const parquet_node *typed = from->typed;
    nv_bytes encoded = {0};
    entry_levels first = place;
    if (from->encoded)
        NV_TRY(take(&encoded, self, from->encoded, place, err));
    if (typed)
        NV_TRY(peek(&first, cursor_of(self, typed), err));
    if (first.repetition != place.repetition || first.definition < place.definition)
        return fail_levels(err);
    if (encoded.data && encoded.size == 0)
        return fail_corrupt(err, "a value has no bytes");
    if (!typed || first.definition < typed->definition_level) {
        if (encoded.data)
            NV_TRY(nv_buffer_append(&self->out, encoded.data, encoded.size, err));
        return typed ? pass_over(self, typed, first, err) : NV_OK;
    }
    if (from->members && typed->type.annotation != PARQUET_LIST)
        return put_object(self, from, encoded, place.repetition, err);
    if (encoded.data)
        return fail_corrupt(err, "a value is stored both typed and encoded");
    if (from->members)
        return put_array(self, from, first, err);
    NV_TRY(take(&encoded, self, typed, first, err));
    return encoded.data ? put_typed(self, from, encoded, err) : fail_levels(err);
}

/* As a PLAIN byte array. A missing value reads as a variant's null. */
static nv_status put_variant(variant_assembler *self, nv_bytes metadata, int repetition, nv_error *err)
{
    NV_TRY(variant_metadata_read(&self->metadata, metadata, err));
    NV_TRY(nv_buffer_append(&self->out, "size", 4, err));
    size_t start = self->out.size;
    NV_TRY(put_slot(self, &self->top, (entry_levels){self->variant->definition_level, repetition}, err));
    if (self->out.size == start)
        NV_TRY(put_null(self, err));
    nv_store_u32(self->out.data + start - 4, (uint32_t)(self->out.size - start));
    return NV_OK;
}

static nv_status check_end(variant_assembler *self, nv_error *err)
{
    for (entry_cursor *cursor = self->cursors; cursor < self->cursors + self->variant->column_count; cursor++) {
        entry_levels next = {-1, -1};
        if (cursor->reader.column)
            NV_TRY(peek(&next, cursor, err));
        if (next.definition >= 0)
            return fail_levels(err);
    }
    return NV_OK;
}

nv_status variant_assembler_apply(variant_assembler *self, parquet_batch *batch, nv_error *err)
{
    const parquet_node *column = self->metadata_column;
    const uint8_t *at = batch->values.data;
    NV_TRY(nv_buffer_reset_to(&self->out, 0, err));
    for (size_t i = 0, taken = 0; i < batch->entry_count; i++) {
        entry_levels levels = {batch->definitions ? batch->definitions[i] : column->definition_level,
                               batch->repetitions ? batch->repetitions[i] : 0};
        if (levels.definition == column->definition_level)
            NV_TRY(put_variant(self, next_value(batch, taken++, &at, column), levels.repetition, err));
        else if (levels.definition < self->variant->definition_level)
            NV_TRY(pass_over(self, self->variant, levels, err));
        else
            return fail_corrupt(err, "it has no metadata");
    }
    batch->values = (parquet_values){self->out.data, self->out.size, batch->values.count};
    batch->indices = NULL;
    batch->dictionary = NULL;

    size_t row_size = self->out.size / MAX(batch->row_count, 1) + 1;
    self->rows_wanted = MIN(MIN(16 * self->rows_wanted, BATCH_BYTES / row_size + 1), PARQUET_BATCH_ENTRIES);
    self->entries_left -= (int64_t)batch->entry_count;
    return self->entries_left == 0 ? check_end(self, err) : NV_OK;
}
