#include "iceberg/manifest_writer.h"

#include "iceberg/manifest_format.h"
#include "iceberg/partition_summary.h"

/* v1 requires a block size, which no reader uses. */
enum { WRITE_SIZE = 256 << 10, V1_BLOCK_SIZE = 64 << 20 };

struct manifest_writer {
    nv_arena *arena;
    int format_version;
    const partition_spec *spec;
    avro_writer avro;
    storage_writer *file;
    manifest_file manifest;
    partition_summary *summary;
};

/* Readers that bind the header's spec to the header's schema need one that has the source columns (F14). */
static const table_schema *schema_for(const table_metadata *metadata, const partition_spec *spec)
{
    for (size_t s = 0; s < metadata->schema_count; s++) {
        size_t found = 0;
        while (found < spec->field_count && table_schema_find_id(metadata->schemas[s], spec->fields[found].source_id))
            found++;
        if (found == spec->field_count)
            return metadata->schemas[s];
    }
    return metadata->schema;
}

/* M5 */
static nv_status write_header(manifest_writer *writer, const table_io *io, const table_metadata *metadata,
                              nv_error *err)
{
    nv_arena *arena = writer->arena;
    const table_schema *schema = schema_for(metadata, writer->spec);
    g_autoptr(json_t) spec = partition_spec_to_json(writer->spec);
    const avro_header_entry header[] = {
        {"schema", nv_bytes_of_text(manifest_format_json(table_schema_to_json(schema), arena))},
        manifest_format_number("schema-id", schema->id, arena),
        {"partition-spec", nv_bytes_of_text(manifest_format_json(json_incref(json_object_get(spec, "fields")), arena))},
        manifest_format_number("partition-spec-id", writer->spec->id, arena),
        manifest_format_number("format-version", writer->format_version, arena),
        {"content", nv_bytes_of_text(writer->manifest.content == MANIFEST_DATA ? "data" : "deletes")},
    };
    NV_TRY(partition_spec_check_writable(writer->spec, err));
    avro_writer_settings settings = {
        .schema = manifest_format_entry_schema(writer->format_version, writer->spec, arena),
        .header = header,
        .header_count = G_N_ELEMENTS(header) - (writer->format_version == 1),
    };
    NV_TRY(manifest_format_settings(&settings, metadata, err));
    return avro_writer_open(&writer->avro, &settings, io->runtime->budget, err);
}

nv_status manifest_writer_open(manifest_writer **out, const table_io *io, const table_metadata *metadata,
                               const manifest_target *target, nv_error *err)
{
    nv_arena *arena = nv_arena_new(io->runtime->budget);
    g_autoptr(manifest_writer) writer = g_new0(manifest_writer, 1);
    writer->arena = arena;
    writer->format_version = metadata->format_version;
    writer->spec = target->spec;
    writer->summary = partition_summary_new(target->spec, arena);
    writer->manifest = (manifest_file){
        .path = nv_arena_text(arena, target->location),
        .spec_id = target->spec->id,
        .content = target->content,
        .sequence_number = NO_SEQUENCE_NUMBER,
        .min_sequence_number = NO_SEQUENCE_NUMBER,
        .added_snapshot_id = target->snapshot_id,
    };
    NV_TRY_IN(write_header(writer, io, metadata, err), err, "cannot write manifest %s", target->location);
    NV_TRY(storage_create(io->store, &writer->file, target->location, err));
    *out = g_steal_pointer(&writer);
    return NV_OK;
}

void manifest_writer_free(manifest_writer *writer)
{
    if (!writer)
        return;
    storage_writer_free(writer->file);
    avro_writer_clear(&writer->avro);
    nv_arena_free(writer->arena);
    g_free(writer);
}

static bool value_fits(value item, const field_type *type)
{
    value_scratch scratch;
    if (item.kind == VALUE_NULL || item.kind != value_kind_of(type))
        return item.kind == VALUE_NULL;
    switch (type->kind) {
    case TYPE_DECIMAL: return value_to_bytes(item, type, &scratch).size <= (size_t)type_decimal_size(type->precision);
    case TYPE_UUID: return item.bytes.size == 16;
    case TYPE_FIXED: return item.bytes.size == (size_t)type->length;
    default: return true;
    }
}

/* Why the entry cannot go into this manifest as it is (M3, M5), or NULL. */
static const char *obstacle(const manifest_writer *writer, const manifest_entry *entry)
{
    const data_file *file = &entry->file;
    if (file->spec->id != writer->spec->id)
        return "it has another partition spec";
    if ((file->content == CONTENT_DATA) != (writer->manifest.content == MANIFEST_DATA))
        return "data and delete files cannot share a manifest";
    if (writer->format_version < 3 &&
        (file->first_row_id.present || file->content_offset.present || file->content_size.present))
        return "row ids and deletion vectors need format v3";
    if (writer->format_version == 1 && (file->content != CONTENT_DATA || file->equality_id_count > 0 ||
                                        file->referenced_data_file || entry->data_sequence_number > 0))
        return "deletes and sequence numbers need format v2";
    if (writer->format_version > 1 && entry->status != ENTRY_ADDED && entry->data_sequence_number == NO_SEQUENCE_NUMBER)
        return "it has no sequence number";
    for (size_t i = 0; i < writer->spec->field_count; i++) {
        if (!value_fits(file->partition[i], &writer->spec->fields[i].type))
            return "a partition value does not fit its type";
    }
    return NULL;
}

static void put_partition_value(avro_writer *avro, value item, const field_type *type)
{
    value_scratch scratch;
    if (!avro_put_present(avro, item.kind != VALUE_NULL))
        return;
    nv_bytes bytes = value_to_bytes(item, type, &scratch);
    if (item.kind == VALUE_DECIMAL) {
        for (size_t size = bytes.size; size < (size_t)type_decimal_size(type->precision); size++)
            avro_put_raw(avro, nv_bytes_of(&(uint8_t){item.decimal < 0 ? UINT8_MAX : 0}, 1));
    }
    if (item.kind == VALUE_INTEGER && type->kind != TYPE_BOOLEAN)
        avro_put_integer(avro, item.integer);
    else if (type->kind == TYPE_STRING || type->kind == TYPE_BINARY)
        avro_put_bytes(avro, bytes);
    else
        avro_put_raw(avro, bytes);
}

/* Starts an optional array, which is null when it is empty. */
static bool put_array_start(avro_writer *avro, size_t count)
{
    if (avro_put_present(avro, count > 0))
        avro_put_integer(avro, (int64_t)count);
    return count > 0;
}

static void put_counts(avro_writer *avro, field_counts counts)
{
    if (!put_array_start(avro, counts.count))
        return;
    for (size_t i = 0; i < counts.count; i++) {
        avro_put_integer(avro, counts.items[i].field_id);
        avro_put_integer(avro, counts.items[i].count);
    }
    avro_put_array_end(avro);
}

static void put_bounds(avro_writer *avro, field_bounds bounds)
{
    if (!put_array_start(avro, bounds.count))
        return;
    for (size_t i = 0; i < bounds.count; i++) {
        avro_put_integer(avro, bounds.items[i].field_id);
        avro_put_bytes(avro, bounds.items[i].bound);
    }
    avro_put_array_end(avro);
}

static void put_optional(avro_writer *avro, bool present, int64_t number)
{
    if (avro_put_present(avro, present))
        avro_put_integer(avro, number);
}

static void put_file(manifest_writer *writer, const data_file *file)
{
    avro_writer *avro = &writer->avro;
    bool is_v1 = writer->format_version == 1;
    if (!is_v1)
        avro_put_integer(avro, file->content);
    avro_put_bytes(avro, nv_bytes_of_text(file->path));
    avro_put_bytes(avro, nv_bytes_of_text(file->format));
    for (size_t i = 0; i < writer->spec->field_count; i++)
        put_partition_value(avro, file->partition[i], &writer->spec->fields[i].type);
    avro_put_integer(avro, file->record_count);
    avro_put_integer(avro, file->file_size);
    if (is_v1)
        avro_put_integer(avro, V1_BLOCK_SIZE);
    put_counts(avro, file->metrics.column_sizes);
    put_counts(avro, file->metrics.value_counts);
    put_counts(avro, file->metrics.null_value_counts);
    put_counts(avro, file->metrics.nan_value_counts);
    put_bounds(avro, file->metrics.lower_bounds);
    put_bounds(avro, file->metrics.upper_bounds);
    avro_put_optional_bytes(avro, file->key_metadata);
    if (put_array_start(avro, file->split_offset_count)) {
        for (size_t i = 0; i < file->split_offset_count; i++)
            avro_put_integer(avro, file->split_offsets[i]);
        avro_put_array_end(avro);
    }
    if (!is_v1 && put_array_start(avro, file->equality_id_count)) {
        for (size_t i = 0; i < file->equality_id_count; i++)
            avro_put_integer(avro, file->equality_ids[i]);
        avro_put_array_end(avro);
    }
    put_optional(avro, file->sort_order_id.present, file->sort_order_id.value);
    if (writer->format_version > 2)
        put_optional(avro, file->first_row_id.present, file->first_row_id.value);
    if (!is_v1 && avro_put_present(avro, file->referenced_data_file != NULL))
        avro_put_bytes(avro, nv_bytes_of_text(file->referenced_data_file));
    if (writer->format_version > 2) {
        put_optional(avro, file->content_offset.present, file->content_offset.value);
        put_optional(avro, file->content_size.present, file->content_size.value);
    }
}

static void put_entry(manifest_writer *writer, const manifest_entry *entry)
{
    avro_writer *avro = &writer->avro;
    avro_put_integer(avro, entry->status);
    if (writer->format_version == 1) {
        avro_put_integer(avro, entry->snapshot_id);
    } else {
        put_optional(avro, true, entry->snapshot_id);
        put_optional(avro, entry->data_sequence_number != NO_SEQUENCE_NUMBER, entry->data_sequence_number);
        put_optional(avro, entry->file_sequence_number != NO_SEQUENCE_NUMBER, entry->file_sequence_number);
    }
    put_file(writer, &entry->file);
}

/* M6, M10 */
static void account(manifest_writer *writer, const manifest_entry *entry)
{
    manifest_file *manifest = &writer->manifest;
    manifest->file_counts[entry->status]++;
    manifest->row_counts[entry->status] += entry->file.record_count;
    int64_t number = entry->data_sequence_number;
    if (entry->status != ENTRY_DELETED && number != NO_SEQUENCE_NUMBER &&
        (manifest->min_sequence_number == NO_SEQUENCE_NUMBER || number < manifest->min_sequence_number))
        manifest->min_sequence_number = number;
    partition_summary_add(writer->summary, entry->file.partition);
}

static nv_status drain(manifest_writer *writer, nv_error *err)
{
    nv_bytes finished = nv_buffer_bytes(&writer->avro.output);
    writer->avro.output.size = 0;
    return storage_writer_append(writer->file, &finished, 1, err);
}

nv_status manifest_writer_add(manifest_writer *writer, const manifest_entry *entry, nv_error *err)
{
    const char *reason = obstacle(writer, entry);
    if (reason)
        return nv_fail(err, NV_UNSUPPORTED, "cannot put %s in a manifest: %s", entry->file.path, reason);
    put_entry(writer, entry);
    NV_TRY_IN(avro_writer_end_record(&writer->avro, err), err, "cannot write manifest %s", writer->manifest.path);
    account(writer, entry);
    return writer->avro.output.size >= WRITE_SIZE ? drain(writer, err) : NV_OK;
}

int64_t manifest_writer_size(const manifest_writer *writer)
{
    return avro_writer_size(&writer->avro);
}

nv_status manifest_writer_finish(manifest_file *out, manifest_writer *writer, nv_arena *arena, nv_error *err)
{
    NV_TRY_IN(avro_writer_flush(&writer->avro, err), err, "cannot write manifest %s", writer->manifest.path);
    NV_TRY(drain(writer, err));
    NV_TRY(storage_writer_finish(writer->file, err));
    *out = manifest_file_copy(&writer->manifest, arena);
    out->length = avro_writer_size(&writer->avro);
    partition_summary_finish(writer->summary, out, arena);
    return NV_OK;
}
