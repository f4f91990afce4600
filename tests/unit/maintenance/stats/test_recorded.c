#include "maintenance/stats/recorded.h"

#include "support/unit.h"

#define OURS "'snapshot-id': 1, 'properties': {'ndv': '5', 'neve.type': 'long'}"
#define THEIRS "'snapshot-id': 1, 'properties': {'ndv': '5'}"

/* A table whose snapshots, from `first`, have these operations between spaces; `neve:` marks its own. Each adds ten
 * records. One of them has statistics with a sketch of its only column. */
static const table_metadata *history(nv_arena *arena, int first, const char *operations, int owner, const char *blob)
{
    g_auto(GStrv) words = g_strsplit(operations, " ", -1);
    g_autoptr(GString) snapshots = g_string_new(NULL);
    int id = first;
    for (char **word = words; *word; word++, id++) {
        bool ours = g_str_has_prefix(*word, "neve:");
        g_string_append_printf(snapshots,
                               "%s{'snapshot-id': %d, 'parent-snapshot-id': %d, 'sequence-number': %d, "
                               "'timestamp-ms': 1, 'manifest-list': '/l', 'summary': {'operation': '%s', "
                               "'engine-name': '%s', 'added-records': '10', 'total-records': '99'}}",
                               id > first ? "," : "", id, id - 1, id, *word + (ours ? strlen("neve:") : 0),
                               ours ? "neve" : "spark");
    }
    char *text = nv_arena_printf(
        arena,
        "{'format-version': 2, 'table-uuid': 'u', 'location': '/t', 'last-sequence-number': 99, 'last-updated-ms': 1,"
        "'last-column-id': 1, 'current-schema-id': 0, 'schemas': [{'type': 'struct', 'schema-id': 0, 'fields': ["
        "{'id': 1, 'name': 'id', 'required': true, 'type': 'long'}]}], 'default-spec-id': 0,"
        "'partition-specs': [{'spec-id': 0, 'fields': []}], 'current-snapshot-id': %d, 'snapshots': [%s],"
        "'statistics': [{'snapshot-id': %d, 'statistics-path': '/s', 'file-size-in-bytes': 9,"
        "'blob-metadata': [{'type': '" THETA_BLOB_TYPE "', 'fields': [1], %s}]}]}",
        id - 1, snapshots->str, owner, blob);
    nv_error err;
    const table_metadata *metadata;
    json_t *json = nv_json_own(arena, json_loads(g_strdelimit(text, "'", '"'), 0, NULL));
    assert_ok(table_metadata_from_json(&metadata, json, NULL, arena, &err));
    return metadata;
}

static void a_sketch_lasts_as_long_as_its_rows(void **state G_GNUC_UNUSED)
{
    /* S1, S3, S5 */
    static const struct {
        int first;
        const char *operations;
        int owner;
        const char *blob;
        sketch_state state;
        int64_t commits_behind;
        int64_t records_behind;
    } CASES[] = {
        {1, "append", 1, OURS, SKETCH_CURRENT, 0, 0},
        {1, "append replace neve:overwrite", 1, THEIRS, SKETCH_CURRENT, 2, 0},
        {1, "append replace neve:overwrite", 3, OURS, SKETCH_CURRENT, 0, 0},
        {3, "replace", 3, OURS, SKETCH_CURRENT, 0, 0},
        {1, "append append replace neve:append", 1, OURS, SKETCH_EXTENSIBLE, 3, 20},
        {1, "append append", 1, THEIRS, SKETCH_UNUSABLE, 1, 10},
        {1, "append overwrite append", 1, OURS, SKETCH_UNUSABLE, 2, 20},
        {1, "append append", 2, OURS, SKETCH_UNUSABLE, 1, 0},
        {1, "append", 1, "'snapshot-id': 1, 'properties': {'ndv': '5', 'neve.type': 'int'}", SKETCH_UNUSABLE, 1, 0},
        {1, "append", 1, "'snapshot-id': 1", SKETCH_UNUSABLE, 1, 0},
        {1, "append", 7, OURS, SKETCH_UNUSABLE, 0, 0},
    };
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        const table_metadata *table =
            history(arena, CASES[i].first, CASES[i].operations, CASES[i].owner, CASES[i].blob);
        recorded_stats recorded = recorded_stats_find(table, table_metadata_head(table, MAIN_BRANCH), false);
        stats_staleness staleness = stats_staleness_of(table, true);
        if (recorded_sketch_state(&recorded, table, &table->schema->fields[0]) != CASES[i].state ||
            staleness.commits_behind != CASES[i].commits_behind || staleness.records_behind != CASES[i].records_behind)
            fail_msg("case %zu: %s", i, CASES[i].operations);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_sketch_lasts_as_long_as_its_rows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
