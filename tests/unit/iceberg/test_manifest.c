#include "formats/avro/writer.h"
#include "iceberg/manifest_writer.h"
#include "iceberg/scan.h"
#include "support/scratch_table.h"

#include <stdio.h>

static const char EVERYTHING[] =
    "{'content':'equality-deletes','file-path':'d','file-format':'PARQUET','spec-id':0,'partition':['x'],"
    "'record-count':3,'file-size-in-bytes':4,'column-sizes':{'keys':[2,1],'values':[5,6]},"
    "'value-counts':{'keys':[1],'values':[7]},'null-value-counts':{'keys':[1],'values':[0]},"
    "'nan-value-counts':{'keys':[3],'values':[1]},'lower-bounds':{'keys':[2],'values':['']},"
    "'upper-bounds':{'keys':[2],'values':['00FF']},'key-metadata':'AB','split-offsets':[4,99],'equality-ids':[1,2],"
    "'sort-order-id':0,'referenced-data-file':'r'}";

static data_file file_from(scratch_table *table, const char *json)
{
    nv_error err;
    data_file file;
    assert_ok(data_file_from_json(&file, scratch_json(table, json), table->metadata->spec, table->arena, &err));
    return file;
}

static nv_status count_entry(void *context, const manifest_entry *entry G_GNUC_UNUSED, nv_error *err G_GNUC_UNUSED)
{
    (*(int *)context)++;
    return NV_OK;
}

static nv_bytes load(scratch_table *table, const char *path)
{
    nv_error err;
    g_auto(nv_buffer) file = {0};
    assert_ok(storage_read_file(table->store, &file, path, 0, &err));
    return nv_arena_bytes(table->arena, nv_buffer_bytes(&file));
}

static void overwrite(const char *path, nv_bytes content)
{
    FILE *file = fopen(path, "wb");
    assert_true(file && fwrite(content.data, content.size, 1, file) == 1 && fclose(file) == 0);
}

/* The file up to the end of its header, or of a block. */
static nv_bytes first_blocks(nv_bytes file, int count)
{
    const uint8_t *sync = file.data + file.size - AVRO_SYNC_SIZE;
    size_t size = 0;
    for (int i = 0; i <= count; i++)
        size = (size_t)((const uint8_t *)memmem(file.data + size, file.size - size, sync, AVRO_SYNC_SIZE) - file.data) +
               AVRO_SYNC_SIZE;
    return nv_bytes_of(file.data, size);
}

static void append_many(scratch_table *table, int first, int count)
{
    snapshot_builder *builder = scratch_table_begin(table, SNAPSHOT_APPEND);
    for (int i = first; i < first + count; i++) {
        data_file file = scratch_file(table, nv_arena_printf(table->arena, "%060d", i), "x");
        snapshot_builder_add_file(builder, &file);
    }
    scratch_table_commit(table, builder);
}

static void m1_m3_every_field_survives_and_numbers_are_inherited(void **state)
{
    scratch_table *table = *state;
    scratch_table_append(table, scratch_file(table, "a", "x"));
    const table_snapshot *snapshot = scratch_table_append(table, file_from(table, EVERYTHING));
    const manifest_entry *entry = scratch_table_entry(table, "d");
    g_autoptr(json_t) json = data_file_to_json(&entry->file);
    assert_json_equal(json, scratch_json(table, EVERYTHING));
    assert_int_equal(entry->snapshot_id, snapshot->id);
    assert_int_equal(entry->data_sequence_number, 2);
    assert_int_equal(entry->file_sequence_number, 2);
    assert_int_equal(entry->manifest->content, MANIFEST_DELETES);
    assert_int_equal(entry->manifest->min_sequence_number, 2);
    assert_int_equal(entry->manifest->length, load(table, entry->manifest->path).size);

    size_t count;
    const data_file *slim = &scratch_table_entries(table, 0, &count)->file;
    assert_int_equal(slim->metrics.lower_bounds.count, 0);
    assert_int_equal(slim->equality_id_count, 2);
}

static void m10_partitions_of_every_type_round_trip_and_are_summarised(void **state)
{
    static const char *const CASES[][3] = {
        {"boolean", "false", "true"},
        {"int", "-1", "1"},
        {"float", "-0.0", "0.0"},
        {"double", "-Infinity", "2.5"},
        {"decimal(20, 2)", "-0.01", "1.28"},
        {"date", "1969-01-01", "2026-01-01"},
        {"time", "00:00:01", "23:00:00"},
        {"timestamptz", "1969-01-01T00:00:00+00:00", "2026-01-01T00:00:00+00:00"},
        {"string", "", "\xc3\xa9"},
        {"fixed[2]", "7F00", "8000"},
        {"binary", "7F", "80"},
        {"uuid", "00000000-0000-0000-0000-000000000001", "f0000000-0000-0000-0000-000000000000"},
    };
    scratch_table *table = *state;
    nv_error err;
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(CASES); i++) {
        const char *const *texts = CASES[i / 2];
        scratch_table_recreate(table, 1 + (int)(i % 2),
                               nv_arena_printf(table->arena, "{'fields':[{'id':1,'name':'c','type':'%s'}]}", texts[0]),
                               "[{'name':'1 \xc3\xa9','transform':'identity','source-id':1}]");
        const field_type *type = &table->metadata->spec->fields[0].type;
        value values[4] = {[3] = type_is_floating(type) ? value_of_real(__builtin_nan("")) : (value){0}};
        snapshot_builder *builder = scratch_table_begin(table, SNAPSHOT_APPEND);
        for (size_t v = 0; v < G_N_ELEMENTS(values); v++) {
            if (v == 1 || v == 2)
                assert_ok(value_from_text(&values[v], type, nv_bytes_of_text(texts[v]), table->arena, &err));
            data_file file = scratch_file(table, &"abcd"[v], NULL);
            file.partition = &values[v];
            snapshot_builder_add_file(builder, &file);
        }
        scratch_table_commit(table, builder);
        for (size_t v = 0; v < G_N_ELEMENTS(values); v++)
            assert_int_equal(value_compare(scratch_table_entry(table, &"abcd"[v])->file.partition[0], values[v]), 0);

        const field_summary *summary = scratch_table_manifests(table).manifests->partitions;
        value_scratch scratch;
        if (type->kind == TYPE_UUID) {
            assert_null(summary);
            continue;
        }
        assert_true(summary->contains_null);
        assert_int_equal(summary->contains_nan.value, type_is_floating(type));
        assert_true(nv_bytes_equal(summary->lower_bound, value_to_bytes(values[1], type, &scratch)));
        assert_true(nv_bytes_equal(summary->upper_bound, value_to_bytes(values[2], type, &scratch)));
    }
}

static void r22_partitions_are_equal_across_a_promotion(void **state)
{
    scratch_table *table = *state;
    const value partition = value_of_integer(-7);
    scratch_table_recreate(table, 2, "{'fields':[{'id':1,'name':'c','type':'int'}]}",
                           "[{'name':'c','transform':'identity','source-id':1}]");
    for (int i = 0; i < 2; i++) {
        data_file file = scratch_file(table, i ? "long" : "int", NULL);
        file.partition = &partition;
        scratch_table_append(table, file);
        scratch_table_edit(table, "{'schemas':[{'fields':[{'id':1,'name':'c','type':'long'}]}]}");
    }
    assert_int_equal(partition_compare(table->metadata->spec, scratch_table_entry(table, "int")->file.partition,
                                       scratch_table_entry(table, "long")->file.partition),
                     0);
}

static void m7_m3_fields_go_by_id_and_unknown_ones_stop_a_copy(void **state)
{
    static const char SCHEMA[] =
        "{'type':'record','name':'e','fields':[{'name':'f','field-id':2,'type':{'type':'record','name':'d','fields':["
        "{'name':'file_path','field-id':101,'type':'string'},{'name':'where','field-id':100,'type':'string'},"
        "{'name':'record_count','type':'int'},{'name':'n','field-id':104,'type':'long'},"
        "{'name':'novelty','field-id':999,'type':'int'}]}},{'name':'s','field-id':0,'type':'int'}]}";
    scratch_table *table = *state;
    nv_error err;
    scratch_table_recreate(table, 2, NULL, NULL);
    scratch_table_append(table, scratch_file(table, "a", NULL));
    const manifest_file *manifest = scratch_table_manifests(table).manifests;
    g_auto(avro_writer) avro = {0};
    const avro_writer_settings settings = {.schema = g_strdelimit(nv_arena_text(table->arena, SCHEMA), "'", '"')};
    assert_ok(avro_writer_open(&avro, &settings, NULL, &err));
    avro_put_bytes(&avro, nv_bytes_of_text("ORC"));
    avro_put_bytes(&avro, nv_bytes_of_text("b"));
    for (int number = 3; number >= ENTRY_EXISTING; number--)
        avro_put_integer(&avro, number);
    assert_ok(avro_writer_end_record(&avro, &err));
    assert_ok(avro_writer_flush(&avro, &err));
    overwrite(manifest->path, nv_buffer_bytes(&avro.output));

    size_t count;
    const manifest_entry *entry = scratch_table_entries(table, MANIFEST_WITH_METRICS, &count);
    assert_string_equal(entry->file.path, "b");
    assert_int_equal(entry->file.record_count, 3);
    assert_int_equal(entry->snapshot_id, manifest->added_snapshot_id);
    assert_int_equal(entry->data_sequence_number, 0);
    assert_fails(manifest_read(table->io, table->metadata, manifest, MANIFEST_TO_COPY, count_entry, &(int){0}, &err),
                 NV_UNSUPPORTED, "unknown field novelty");
}

static nv_status check_row_id(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    assert_true(entry->file.first_row_id.present);
    assert_int_equal(entry->file.first_row_id.value, 100 + 10 * (*(int *)context)++);
    return NV_OK;
}

static void m8_row_ids_are_inherited_in_order(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    int count = 0;
    append_many(table, 0, 3);
    manifest_file manifest = *scratch_table_manifests(table).manifests;
    manifest.first_row_id = (optional_int){true, 100};
    assert_ok(manifest_read(table->io, table->metadata, &manifest, 0, check_row_id, &count, &err));
    assert_int_equal(count, 3);
}

static void m3_the_writer_refuses_what_it_cannot_carry(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    const char *path = nv_arena_printf(table->arena, "%s/m.avro", (char *)table->folder);
    manifest_writer *writer;
    manifest_entry entry = {.status = ENTRY_ADDED, .file = scratch_file(table, "a", "x")};
    assert_ok(manifest_writer_open(&writer, table->io, table->metadata,
                                   &(manifest_target){.location = path, .spec = entry.file.spec}, &err));
    entry.file.first_row_id.present = true;
    assert_fails(manifest_writer_add(writer, &entry, &err), NV_UNSUPPORTED, "row ids");
    entry.file = file_from(table, EVERYTHING);
    assert_fails(manifest_writer_add(writer, &entry, &err), NV_UNSUPPORTED, "cannot share");
    manifest_writer_free(writer);
    assert_false(g_file_test(path, G_FILE_TEST_EXISTS));
}

static void v1_inline_manifests_are_completed_and_carried_into_a_list(void **state)
{
    scratch_table *table = *state;
    scratch_table_recreate(table, 1, NULL, NULL);
    append_many(table, 0, 3);
    const manifest_file *listed = scratch_table_manifests(table).manifests;
    scratch_table_edit(table, nv_arena_printf(table->arena,
                                              "{'refs':null,'current-snapshot-id':1,'snapshots':"
                                              "[{'snapshot-id':1,'timestamp-ms':1,'manifests':['%s']}]}",
                                              listed->path));
    const table_snapshot *next = scratch_table_append(table, scratch_file(table, "a", NULL));
    const manifest_file *carried = &scratch_table_manifests(table).manifests[1];
    assert_int_equal(carried->length, listed->length);
    assert_int_equal(carried->added_snapshot_id, listed->added_snapshot_id);
    assert_int_equal(carried->row_counts[ENTRY_ADDED], 30);
    assert_int_equal(table_snapshot_count(next, "total-records"), -1); /* C14 */
}

static void o10_a_cut_between_blocks_is_caught_but_a_misstated_length_is_not(void **state)
{
    scratch_table *table = *state;
    nv_error err;
    append_many(table, 0, 2000);
    manifest_list list = scratch_table_manifests(table);
    manifest_file manifest = *list.manifests;
    manifest.length += 100;
    assert_ok(manifest_read(table->io, table->metadata, &manifest, 0, count_entry, &(int){0}, &err));
    overwrite(manifest.path, first_blocks(load(table, manifest.path), 1));
    assert_fails(manifest_read(table->io, table->metadata, list.manifests, 0, count_entry, &(int){0}, &err), NV_CORRUPT,
                 "of its 2000 entries");

    const table_snapshot *head = scratch_table_append(table, scratch_file(table, "a", "x"));
    list = scratch_table_manifests(table);
    assert_ok(manifest_list_check_whole(&list, head, &err));
    list.count--;
    assert_fails(manifest_list_check_whole(&list, head, &err), NV_CORRUPT, "truncated");
    overwrite(head->manifest_list, first_blocks(load(table, head->manifest_list), 0));
    assert_fails(manifest_list_read(&list, table->io, table->metadata, head, table->arena, &err), NV_CORRUPT,
                 head->manifest_list);
}

static void damaged_manifests_and_lists_fail_cleanly(void **state)
{
    scratch_table *table = *state;
    scratch_table_edit(table, "{'properties':{'write.manifest.compression-codec':'uncompressed'}}");
    const table_snapshot *head = scratch_table_append(table, file_from(table, EVERYTHING));
    const char *paths[] = {head->manifest_list, scratch_table_manifests(table).manifests->path};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    int failures = 0;
    for (int round = 0; round < 2000; round++) {
        g_autoptr(nv_arena) arena = nv_arena_new(NULL);
        nv_bytes whole = load(table, paths[round % 2]);
        uint8_t *damaged = (uint8_t *)nv_arena_text_of(arena, whole);
        /* Most of the file is its schema, so most rounds aim at the record after it. */
        int start = round % 3 ? (int)first_blocks(whole, 0).size : 0;
        damaged[g_rand_int_range(random, start, (int)whole.size)] ^= (uint8_t)g_rand_int_range(random, 1, 256);
        overwrite(paths[round % 2], nv_bytes_of(damaged, whole.size));

        nv_error err;
        manifest_list list;
        int count = 0;
        const scan_options options = {.flags = MANIFEST_TO_COPY | MANIFEST_WITH_DELETED};
        if (manifest_list_read(&list, table->io, table->metadata, head, arena, &err) == NV_OK &&
            scan_manifests(table->io, table->metadata, &list, &options, count_entry, &count, &err) == NV_OK)
            assert_true(count <= 1);
        else
            failures++;
        overwrite(paths[round % 2], whole);
    }
    assert_true(failures > 500);
}

static void a_scan_keeps_the_order_of_small_and_large_manifests(void **state)
{
    enum { SMALL = 70, LARGE = 5000, TOTAL = SMALL + LARGE + 1 };
    scratch_table *table = *state;
    append_many(table, TOTAL - 1, 1);
    append_many(table, SMALL, LARGE);
    for (int i = SMALL - 1; i >= 0; i--)
        append_many(table, i, 1);
    size_t count;
    const manifest_entry *entries = scratch_table_entries(table, 0, &count);
    assert_int_equal(count, TOTAL);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(g_ascii_strtoull(entries[i].file.path, NULL, 10), i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_on_table(m1_m3_every_field_survives_and_numbers_are_inherited),
        unit_test_on_table(m10_partitions_of_every_type_round_trip_and_are_summarised),
        unit_test_on_table(r22_partitions_are_equal_across_a_promotion),
        unit_test_on_table(m7_m3_fields_go_by_id_and_unknown_ones_stop_a_copy),
        unit_test_on_table(m8_row_ids_are_inherited_in_order),
        unit_test_on_table(m3_the_writer_refuses_what_it_cannot_carry),
        unit_test_on_table(v1_inline_manifests_are_completed_and_carried_into_a_list),
        unit_test_on_table(o10_a_cut_between_blocks_is_caught_but_a_misstated_length_is_not),
        unit_test_on_table(damaged_manifests_and_lists_fail_cleanly),
        unit_test_on_table(a_scan_keeps_the_order_of_small_and_large_manifests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
