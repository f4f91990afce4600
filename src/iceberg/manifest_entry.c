#include "iceberg/manifest_entry.h"

#include "iceberg/manifest_format.h"

static const avro_known_field ENTRY_FIELDS[] = {
    {FIELD_STATUS, "status"},
    {FIELD_SNAPSHOT_ID, "snapshot_id"},
    {FIELD_DATA_SEQUENCE_NUMBER, "sequence_number"},
    {FIELD_FILE_SEQUENCE_NUMBER, "file_sequence_number"},
    {FIELD_DATA_FILE, "data_file"},
    {0},
};

static const avro_known_field FILE_FIELDS[] = {
    {FIELD_CONTENT, "content"},
    {FIELD_FILE_PATH, "file_path"},
    {FIELD_FILE_FORMAT, "file_format"},
    {FIELD_PARTITION, "partition"},
    {FIELD_RECORD_COUNT, "record_count"},
    {FIELD_FILE_SIZE, "file_size_in_bytes"},
    {FIELD_BLOCK_SIZE, "block_size_in_bytes"},
    {FIELD_COLUMN_SIZES, "column_sizes"},
    {FIELD_VALUE_COUNTS, "value_counts"},
    {FIELD_NULL_VALUE_COUNTS, "null_value_counts"},
    {FIELD_NAN_VALUE_COUNTS, "nan_value_counts"},
    {FIELD_LOWER_BOUNDS, "lower_bounds"},
    {FIELD_UPPER_BOUNDS, "upper_bounds"},
    {FIELD_KEY_METADATA, "key_metadata"},
    {FIELD_SPLIT_OFFSETS, "split_offsets"},
    {FIELD_EQUALITY_IDS, "equality_ids"},
    {FIELD_SORT_ORDER_ID, "sort_order_id"},
    {FIELD_FIRST_ROW_ID, "first_row_id"},
    {FIELD_REFERENCED_DATA_FILE, "referenced_data_file"},
    {FIELD_CONTENT_OFFSET, "content_offset"},
    {FIELD_CONTENT_SIZE, "content_size_in_bytes"},
    {0},
};

static int32_t read_int32(nv_cursor *record, const avro_type *type)
{
    return (int32_t)avro_read_within(record, type, INT32_MIN, INT32_MAX);
}

/* Reads the key of a map's pair, and returns the type of its value. */
static const avro_type *read_key(nv_cursor *record, const avro_type *pair, int32_t *field_id)
{
    pair = avro_read_record(record, pair);
    if (pair->field_count != 2) {
        nv_cursor_fail(record);
        return pair;
    }
    *field_id = read_int32(record, pair->fields[0].type);
    return avro_resolve(record, pair->fields[1].type);
}

static field_counts read_counts(const entry_decoder *from, const avro_type *type)
{
    field_count *items = NULL;
    size_t count = 0;
    for (avro_items pairs = avro_read_array(from->record, type); avro_next_item(from->record, &pairs);) {
        int32_t id = 0;
        const avro_type *held = read_key(from->record, pairs.type, &id);
        if (held->kind != AVRO_NULL)
            *NV_ARENA_PUSH(from->arena, items, count) = (field_count){id, avro_read_integer(from->record, held)};
    }
    return (field_counts){items, count};
}

static field_bounds read_bounds(const entry_decoder *from, const avro_type *type)
{
    field_bound *items = NULL;
    size_t count = 0;
    for (avro_items pairs = avro_read_array(from->record, type); avro_next_item(from->record, &pairs);) {
        int32_t id = 0;
        const avro_type *held = read_key(from->record, pairs.type, &id);
        if (held->kind != AVRO_NULL)
            *NV_ARENA_PUSH(from->arena, items, count) = (field_bound){id, avro_read_bytes(from->record, held)};
    }
    return (field_bounds){items, count};
}

static void read_split_offsets(const entry_decoder *from, data_file *file, const avro_type *type)
{
    int64_t *offsets = NULL;
    file->split_offset_count = 0;
    for (avro_items items = avro_read_array(from->record, type); avro_next_item(from->record, &items);)
        *NV_ARENA_PUSH(from->arena, offsets, file->split_offset_count) = avro_read_integer(from->record, items.type);
    file->split_offsets = offsets;
}

static void read_equality_ids(const entry_decoder *from, data_file *file, const avro_type *type)
{
    int32_t *ids = NULL;
    file->equality_id_count = 0;
    for (avro_items items = avro_read_array(from->record, type); avro_next_item(from->record, &items);)
        *NV_ARENA_PUSH(from->arena, ids, file->equality_id_count) = read_int32(from->record, items.type);
    file->equality_ids = ids;
}

static value read_stored_value(nv_cursor *record, const avro_type *type)
{
    type = avro_resolve(record, type);
    switch (type->kind) {
    case AVRO_NULL: return (value){0};
    case AVRO_FLOAT:
    case AVRO_DOUBLE: return value_of_real(avro_read_real(record, type));
    case AVRO_BYTES:
    case AVRO_STRING:
    case AVRO_FIXED: return value_of_bytes(avro_read_bytes(record, type));
    default: return value_of_integer(avro_read_integer(record, type));
    }
}

/* Turns a stored value into one of `type`, if it is one. */
static bool interpret(value *item, const field_type *type, nv_arena *arena)
{
    nv_error ignored;
    if (item->kind == VALUE_NULL || type->kind == TYPE_UNKNOWN)
        return true;
    if (item->kind == VALUE_BYTES && type->kind == TYPE_DECIMAL)
        return value_from_bytes(item, type, item->bytes, &ignored) == NV_OK;
    if (item->kind == VALUE_BYTES && type->kind == TYPE_UUID && item->bytes.size != 16) /* Avro's own is a string */
        return value_from_text(item, type, item->bytes, arena, &ignored) == NV_OK;
    if (item->kind == VALUE_INTEGER && (type->kind == TYPE_INT || type->kind == TYPE_DATE))
        return item->integer == (int32_t)item->integer;
    return item->kind == value_kind_of(type);
}

static size_t find_partition_field(const partition_spec *spec, const avro_field *stored, size_t position)
{
    if (stored->id == AVRO_NO_ID || (position < spec->field_count && spec->fields[position].field_id == stored->id))
        return position;
    size_t index = 0;
    while (index < spec->field_count && spec->fields[index].field_id != stored->id)
        index++;
    return index;
}

static const value *read_partition(entry_decoder *from, const avro_type *type)
{
    const partition_spec *spec = from->spec;
    value *tuple = nv_arena_make(from->arena, value, spec->field_count);
    bool *stored = nv_arena_make(from->arena, bool, spec->field_count);
    type = avro_read_record(from->record, type);
    for (size_t i = 0; i < type->field_count; i++) {
        size_t index = find_partition_field(spec, &type->fields[i], i);
        value item = read_stored_value(from->record, type->fields[i].type);
        if (index >= spec->field_count) {
            from->unknown_field = item.kind == VALUE_NULL ? from->unknown_field : type->fields[i].name;
            continue;
        }
        if (!interpret(&item, &spec->fields[index].type, from->arena))
            nv_cursor_fail(from->record);
        tuple[index] = item;
        stored[index] = true;
    }
    /* Taking a missing value for null would merge partitions. */
    for (size_t i = 0; i < spec->field_count; i++) {
        if (!stored[i] && spec->fields[i].transform.kind != TRANSFORM_VOID)
            nv_cursor_fail(from->record);
    }
    return tuple;
}

/* False when the field is not one of the metrics. */
static bool read_metric(const entry_decoder *from, data_file *file, int32_t id, const avro_type *type)
{
    switch (id) {
    case FIELD_COLUMN_SIZES: file->metrics.column_sizes = read_counts(from, type); return true;
    case FIELD_VALUE_COUNTS: file->metrics.value_counts = read_counts(from, type); return true;
    case FIELD_NULL_VALUE_COUNTS: file->metrics.null_value_counts = read_counts(from, type); return true;
    case FIELD_NAN_VALUE_COUNTS: file->metrics.nan_value_counts = read_counts(from, type); return true;
    case FIELD_LOWER_BOUNDS: file->metrics.lower_bounds = read_bounds(from, type); return true;
    case FIELD_UPPER_BOUNDS: file->metrics.upper_bounds = read_bounds(from, type); return true;
    case FIELD_SPLIT_OFFSETS: read_split_offsets(from, file, type); return true;
    default: return false;
    }
}

/* Fields that the spec has retired, or that say nothing of the file. A copy rightly leaves them out. */
static bool is_obsolete(int32_t id)
{
    return id == FIELD_BLOCK_SIZE || id == FIELD_FILE_ORDINAL || id == FIELD_SORT_COLUMNS ||
           id == FIELD_DISTINCT_COUNTS || id == FIELD_SPEC_ID;
}

static optional_int read_position(nv_cursor *record, const avro_type *type)
{
    return (optional_int){true, avro_read_within(record, type, 0, INT64_MAX)};
}

static void read_file_field(entry_decoder *from, data_file *file, const avro_field *field)
{
    nv_cursor *record = from->record;
    const avro_type *type = avro_resolve(record, field->type);
    if (type->kind == AVRO_NULL)
        return;
    int32_t id = avro_field_id(field, FILE_FIELDS);
    switch (id) {
    case FIELD_CONTENT:
        file->content = (file_content)avro_read_within(record, type, 0, CONTENT_EQUALITY_DELETES);
        break;
    case FIELD_FILE_PATH: file->path = avro_read_text(record, type, from->arena); break;
    case FIELD_FILE_FORMAT: file->format = avro_read_text(record, type, from->arena); break;
    case FIELD_PARTITION: file->partition = read_partition(from, type); break;
    /* Old importers recorded -1 for Avro data files. */
    case FIELD_RECORD_COUNT: file->record_count = avro_read_within(record, type, -1, MAX_FILE_EXTENT); break;
    case FIELD_FILE_SIZE: file->file_size = avro_read_within(record, type, 0, MAX_FILE_EXTENT); break;
    case FIELD_KEY_METADATA: file->key_metadata = avro_read_bytes(record, type); break;
    case FIELD_EQUALITY_IDS: read_equality_ids(from, file, type); break;
    case FIELD_SORT_ORDER_ID: file->sort_order_id = (optional_int){true, read_int32(record, type)}; break;
    case FIELD_FIRST_ROW_ID: file->first_row_id = read_position(record, type); break;
    case FIELD_REFERENCED_DATA_FILE: file->referenced_data_file = avro_read_text(record, type, from->arena); break;
    case FIELD_CONTENT_OFFSET: file->content_offset = read_position(record, type); break;
    case FIELD_CONTENT_SIZE:
        file->content_size = (optional_int){true, avro_read_within(record, type, 0, MAX_FILE_EXTENT)};
        break;
    default:
        if (from->with_metrics && read_metric(from, file, id, type))
            break;
        if (from->with_metrics && !is_obsolete(id))
            from->unknown_field = field->name;
        avro_skip(record, type);
    }
}

static void read_file(entry_decoder *from, data_file *file, const avro_type *type)
{
    *file = (data_file){.spec = from->spec, .record_count = INT64_MIN, .file_size = INT64_MIN};
    type = avro_read_record(from->record, type);
    for (size_t i = 0; i < type->field_count; i++)
        read_file_field(from, file, &type->fields[i]);
    /* Some writers leave out a partition that has no fields. */
    if (!file->partition)
        file->partition = read_partition(from, &(avro_type){.kind = AVRO_RECORD});
    if (!file->format || file->record_count == INT64_MIN || file->file_size == INT64_MIN)
        nv_cursor_fail(from->record);
}

manifest_entry manifest_entry_decode(entry_decoder *decoder, const avro_type *type)
{
    nv_cursor *record = decoder->record;
    manifest_entry entry = {
        .status = ENTRY_STATUS_COUNT,
        .snapshot_id = NO_SNAPSHOT,
        .data_sequence_number = NO_SEQUENCE_NUMBER,
        .file_sequence_number = NO_SEQUENCE_NUMBER,
    };
    type = avro_read_record(record, type);
    for (size_t i = 0; i < type->field_count; i++) {
        int32_t id = avro_field_id(&type->fields[i], ENTRY_FIELDS);
        const avro_type *held = avro_resolve(record, type->fields[i].type);
        decoder->has_sequence_number_field |= id == FIELD_DATA_SEQUENCE_NUMBER;
        if (held->kind == AVRO_NULL)
            continue;
        switch (id) {
        case FIELD_STATUS: entry.status = (entry_status)avro_read_within(record, held, 0, ENTRY_DELETED); break;
        case FIELD_SNAPSHOT_ID: entry.snapshot_id = avro_read_integer(record, held); break;
        case FIELD_DATA_SEQUENCE_NUMBER:
            entry.data_sequence_number = avro_read_within(record, held, -1, INT64_MAX);
            break;
        case FIELD_FILE_SEQUENCE_NUMBER:
            entry.file_sequence_number = avro_read_within(record, held, -1, INT64_MAX);
            break;
        case FIELD_DATA_FILE: read_file(decoder, &entry.file, held); break;
        default: decoder->unknown_field = type->fields[i].name; avro_skip(record, held);
        }
    }
    if (entry.status == ENTRY_STATUS_COUNT || !entry.file.path)
        nv_cursor_fail(record);
    return entry;
}

manifest_entry manifest_entry_copy(const manifest_entry *entry, nv_arena *arena)
{
    manifest_entry copy = *entry;
    copy.file = data_file_copy(&entry->file, arena);
    return copy;
}
