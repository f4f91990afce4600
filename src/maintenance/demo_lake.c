#include "maintenance/demo_lake.h"

#include "base/units.h"
#include "catalog/sql.h"
#include "engine/rows.h"
#include "maintenance/commit.h"
#include "storage/location.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/time.h>

enum { MOST_COLUMNS = 6 };

static const char *const REGIONS[] = {"north", "east", "south", "west"};

/* What a row is made from. */
typedef struct {
    int64_t id;
    int64_t time_us;
    size_t lane; /* which of its commit's files it goes to */
    GRand *random;
} row_seed;

typedef struct {
    const char *namespace_name;
    const char *name;
    struct {
        const char *name;
        const char *type;
    } columns[MOST_COLUMNS]; /* their ids count from 1 */
    struct {
        const char *name; /* NULL: unpartitioned */
        const char *transform;
        int source_id;
    } partition;
    void (*fill)(value *row, const row_seed *seed);
    int64_t age_ms; /* of the first commit; the others follow evenly until now */
    size_t commits;
    size_t files_per_commit;
    size_t rows_per_file;
    size_t crashes; /* writes that were never committed */
} demo_table;

#define PICK(seed, words) value_of_text((words)[g_rand_int_range((seed)->random, 0, G_N_ELEMENTS(words))])

static void fill_order(value *row, const row_seed *seed)
{
    static const char *const STATUSES[] = {"delivered", "delivered", "delivered", "shipped", "paid", "returned"};
    row[0] = value_of_integer(seed->id);
    row[1] = value_of_integer(seed->time_us);
    row[2] = value_of_text(REGIONS[seed->lane]);
    row[3] = value_of_integer(g_rand_int_range(seed->random, 1, 20000));
    row[4] = PICK(seed, STATUSES);
    row[5] = value_of_decimal(g_rand_int_range(seed->random, 199, 50000));
}

static void fill_click(value *row, const row_seed *seed)
{
    static const char *const PAGES[] = {"/", "/search", "/product", "/product", "/basket", "/checkout"};
    row[0] = value_of_integer(seed->time_us);
    row[1] = value_of_integer(g_rand_int_range(seed->random, 1, 20000));
    row[2] = PICK(seed, PAGES);
    row[3] = value_of_integer(g_rand_int_range(seed->random, 20, 900));
}

static void fill_region(value *row, const row_seed *seed)
{
    row[0] = value_of_text(REGIONS[seed->id - 1]);
    row[1] = value_of_integer(g_rand_int_range(seed->random, 5, 40));
}

static const demo_table TABLES[] = {
    {
        .namespace_name = "sales",
        .name = "orders",
        .columns = {{"order_id", "long"},
                    {"placed_at", "timestamptz"},
                    {"region", "string"},
                    {"customer_id", "long"},
                    {"status", "string"},
                    {"amount", "decimal(9, 2)"}},
        .partition = {"region", "identity", 3},
        .fill = fill_order,
        .age_ms = 60 * NV_DAY_MS,
        .commits = 80,
        .files_per_commit = G_N_ELEMENTS(REGIONS),
        .rows_per_file = 1500,
        .crashes = 6,
    },
    {
        .namespace_name = "sales",
        .name = "regions",
        .columns = {{"region", "string"}, {"stores", "int"}},
        .fill = fill_region,
        .age_ms = 60 * NV_DAY_MS,
        .commits = 1,
        .files_per_commit = 1,
        .rows_per_file = G_N_ELEMENTS(REGIONS),
    },
    {
        .namespace_name = "web",
        .name = "clicks",
        .columns = {{"clicked_at", "timestamptz"}, {"customer_id", "long"}, {"page", "string"}, {"latency_ms", "int"}},
        .partition = {"clicked_at_day", "day", 1},
        .fill = fill_click,
        .age_ms = 3 * NV_DAY_MS,
        .commits = 24,
        .files_per_commit = 1,
        .rows_per_file = 2500,
    },
};

/* The commits are dated by a clock that the builder sets. */
typedef struct {
    nv_clock base;
    int64_t now_ms;
} set_clock;

static int64_t set_clock_now(const nv_clock *clock)
{
    return ((const set_clock *)clock)->now_ms;
}

typedef struct {
    const char *folder;
    operation_context context;
    set_clock clock;
    int64_t today_ms;
    GRand *random;
    int64_t commits_done;
    int64_t commits_total;

    /* Of the table being built. */
    const demo_table *table;
    const table_metadata *metadata;
    maintenance_job *job;
    int64_t rows_written;
} lake_builder;

/* A writer's files hold what arrived in the moments before its commit, which never reach back past midnight. */
static value *make_rows(lake_builder *self, size_t lane, nv_arena *arena)
{
    size_t width = self->metadata->schema->field_count;
    size_t count = self->table->rows_per_file;
    value *rows = nv_arena_make(arena, value, count * width);
    int64_t span_us = MIN(self->clock.now_ms % NV_DAY_MS, NV_HOUR_MS) * 1000;
    for (size_t i = 0; i < count; i++) {
        int64_t time_us = self->clock.now_ms * 1000 - span_us / (int64_t)count * (int64_t)(count - i);
        self->table->fill(&rows[i * width], &(row_seed){++self->rows_written, time_us, lane, self->random});
    }
    return rows;
}

static nv_status write_file(data_file *out, lake_builder *self, size_t lane, nv_arena *arena, nv_error *err)
{
    const table_metadata *metadata = self->metadata;
    const table_io *io = self->context.io;
    const value *rows = make_rows(self, lane, arena);
    value *partition = nv_arena_make(arena, value, metadata->spec->field_count);
    for (size_t i = 0; i < metadata->spec->field_count; i++) {
        const partition_field *field = &metadata->spec->fields[i];
        partition[i] = transform_apply(field->transform, &field->source->type, rows[field->source_id - 1]);
    }
    output_settings output = {
        .schema = metadata->schema,
        .spec = metadata->spec,
        .partition = partition,
        .properties = metadata->properties,
        .table_location = metadata->location,
        .name_prefix = nv_arena_printf(arena, "%s-%" PRId64, self->job->name_prefix, self->rows_written),
        .target_file_size = NV_GB,
        .max_file_size = NV_GB,
    };
    rewrite_environment environment = {io->runtime, io->store, .memory = nv_budget_available(io->runtime->budget)};
    return data_file_write_rows(out, &output, rows, self->table->rows_per_file, &environment, arena, err);
}

static nv_status leave_orphan(lake_builder *self, nv_arena *arena, nv_error *err)
{
    data_file file;
    NV_TRY(write_file(&file, self, 0, arena, err));
    struct timeval then = {.tv_sec = self->clock.now_ms / NV_SECOND_MS};
    if (utimes(location_local_path(file.path), (struct timeval[]){then, then}) != 0)
        return nv_fail_errno(err, errno, "cannot set the time of %s", file.path);
    return NV_OK;
}

/* The new metadata lives as long as `arena`. */
static nv_status append(lake_builder *self, nv_arena *arena, nv_error *err)
{
    const operation_context *context = &self->context;
    snapshot_builder *builder;
    NV_TRY(nv_runtime_check(context->io->runtime, err));
    NV_TRY(snapshot_builder_new(&builder, SNAPSHOT_APPEND, context->io, self->metadata, MAIN_BRANCH, arena, err));
    for (size_t lane = 0; lane < self->table->files_per_commit; lane++) {
        data_file file;
        NV_TRY(write_file(&file, self, lane, arena, err));
        snapshot_builder_add_file(builder, &file);
    }
    const table_metadata *committed;
    NV_TRY(commit_snapshot(&committed, self->job, self->metadata, builder, arena, err));
    operation_progress(context, "writing small files", ++self->commits_done, self->commits_total);
    return NV_OK;
}

static json_t *schema_of(const demo_table *table)
{
    json_t *fields = json_array();
    for (int i = 0; i < MOST_COLUMNS && table->columns[i].name; i++)
        json_array_append_new(fields, json_pack("{si ss sb ss}", "id", i + 1, "name", table->columns[i].name,
                                                "required", false, "type", table->columns[i].type));
    return json_pack("{ss si so}", "type", "struct", "schema-id", 0, "fields", fields);
}

static json_t *partition_fields_of(const demo_table *table)
{
    if (!table->partition.name)
        return json_array();
    return json_pack("[{si si ss ss}]", "source-id", table->partition.source_id, "field-id", 1000, "name",
                     table->partition.name, "transform", table->partition.transform);
}

static nv_status create_table(lake_builder *self, nv_arena *arena, nv_error *err)
{
    const demo_table *table = self->table;
    json_t *properties =
        json_pack("{ss ss ss}", "write.parquet.compression-codec", "zstd", "write.metadata.delete-after-commit.enabled",
                  "true", "write.metadata.previous-versions-max", "10");
    table_definition definition = {
        .location =
            nv_arena_printf(arena, "file://%s/warehouse/%s/%s", self->folder, table->namespace_name, table->name),
        .format_version = 2,
        .schema = nv_json_own(arena, schema_of(table)),
        .partition_fields = nv_json_own(arena, partition_fields_of(table)),
        .properties = nv_json_own(arena, properties),
    };
    self->context.name = table_name_of(table->namespace_name, table->name, arena);
    return catalog_create(self->context.catalog, &self->metadata, &self->context.name, &definition, arena, err);
}

static nv_status build_table(lake_builder *self, const demo_table *table, nv_error *err)
{
    const operation_context *context = &self->context;
    g_autoptr(nv_arena) arena = nv_arena_new(context->io->runtime->budget);
    g_autoptr(maintenance_job) job = NULL;
    self->table = table;
    self->rows_written = 0;
    self->clock.now_ms = self->today_ms - table->age_ms;
    NV_TRY(create_table(self, arena, err));
    NV_TRY(job_begin(&job, context, "demo", self->metadata, NULL, err));
    self->job = job;
    for (size_t i = 0; i < table->commits; i++) {
        g_autoptr(nv_arena) scratch = nv_arena_new(context->io->runtime->budget);
        NV_TRY(catalog_load(context->catalog, &self->metadata, &context->name, NULL, scratch, err));
        NV_TRY(append(self, scratch, err));
        if (i < table->crashes)
            NV_TRY(leave_orphan(self, scratch, err));
        self->clock.now_ms += table->age_ms / (int64_t)table->commits;
    }
    return NV_OK;
}

nv_status demo_lake_build(const char *folder, const operation_context *context, nv_error *err)
{
    g_autoptr(nv_arena) arena = nv_arena_new(NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    lake_builder self = {
        .folder = folder,
        .context = *context,
        .clock.base = *nv_clock_system(),
        .today_ms = operation_now_ms(context),
        .random = random,
    };
    self.clock.base.now_ms = set_clock_now;
    nv_runtime runtime = *context->io->runtime;
    runtime.clock = &self.clock.base;
    self.context.io = table_io_new(&runtime, context->io->store, arena);

    g_autoptr(catalog) lake = NULL;
    const char *path = nv_arena_printf(arena, "%s/" DEMO_CATALOG_FILE, folder);
    NV_TRY(sql_catalog_create(&lake, "default", path, self.context.io, err));
    self.context.catalog = lake;
    for (size_t i = 0; i < G_N_ELEMENTS(TABLES); i++)
        self.commits_total += (int64_t)TABLES[i].commits;
    for (size_t i = 0; i < G_N_ELEMENTS(TABLES); i++)
        NV_TRY_IN(build_table(&self, &TABLES[i], err), err, "%s.%s", TABLES[i].namespace_name, TABLES[i].name);
    return NV_OK;
}
