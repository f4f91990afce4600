#include "maintenance/compact/carry_over.h"

#include "base/random.h"
#include "engine/deletes/write.h"
#include "maintenance/compact/delete_feed.h"
#include "maintenance/compact/row_mapping.h"
#include "maintenance/removal.h"

/* Made when a delete first touches the group. */
typedef struct {
    nv_arena *arena;
    const finished_group *group;
    row_set **added;     /* by input: the rows of the position deletes that are newer than the plan */
    row_set **withdrawn; /* and of the planned deletes that are gone */
    row_mapping *mapping;

    data_file *files; /* that delete the mapped rows */
    size_t file_count;
    const char **written; /* the paths of every file, needed or not */
    size_t written_count;
    const char *conflict;
} carried_group;

struct carry_over {
    const publication *work;
    const table_io *io;
    delete_feed added;
    delete_feed withdrawn;
    carried_group *groups;
    size_t task_memory;
    GArray *files;
};

static void carry_over_clear(void *argument)
{
    carry_over *self = argument;
    for (carried_group *own = self->groups; own < self->groups + self->work->group_count; own++) {
        for (size_t i = 0; own->arena && i < own->group->task->source.input_count; i++) {
            row_set_free(own->added[i]);
            row_set_free(own->withdrawn[i]);
        }
        nv_arena_free(own->arena);
    }
    delete_feed_clear(&self->added);
    delete_feed_clear(&self->withdrawn);
    g_array_unref(self->files);
}

carry_over *carry_over_new(const publication *work, nv_arena *arena)
{
    carry_over *self = nv_arena_make(arena, carry_over, 1);
    *self = (carry_over){
        .work = work,
        .io = work->job->context->io,
        .added.planned = work->planned,
        .withdrawn.planned = work->planned,
        .groups = nv_arena_make(arena, carried_group, work->group_count),
        .files = g_array_new(false, false, sizeof(data_file)),
    };
    return nv_arena_own(arena, self, carry_over_clear);
}

static void begin_group(carried_group *own, const finished_group *group, nv_budget *budget)
{
    nv_arena *arena = nv_arena_new(budget);
    *own = (carried_group){
        .arena = arena,
        .group = group,
        .added = nv_arena_make(arena, row_set *, group->task->source.input_count),
        .withdrawn = nv_arena_make(arena, row_set *, group->task->source.input_count),
        .mapping = row_mapping_new(group->task, group->result, budget, arena),
    };
}

/* The task left those rows out. That is still right if the deletes were merged or converted, and not just dropped. */
static nv_status check_still_deleted(const carried_group *own, size_t input, nv_budget *budget, nv_error *err)
{
    g_autoptr(row_set) returned = NULL;
    if (!own->withdrawn[input])
        return NV_OK;
    NV_TRY(row_set_difference(&returned, own->withdrawn[input], own->added[input], budget, err));
    if (row_set_count(returned) == 0)
        return NV_OK;
    return nv_fail(err, NV_REFUSED, "another writer removed deletes of %s, whose rows may be live again",
                   own->group->task->source.inputs[input].path);
}

/* Whether a position delete file counts in v3 depends on a vector that may be older than the plan (R11). */
static nv_status check_only_vectors(const carry_over *self, const row_source *source, nv_error *err)
{
    for (size_t i = 0; i < source->input_count && self->work->planned->format_version > 2; i++) {
        manifest_entry input = row_source_entry_of(&source->inputs[i]);
        const manifest_entry *found = delete_index_find(self->added.fresh, &input);
        if (found && !data_file_is_deletion_vector(&found->file))
            return nv_fail(err, NV_REFUSED, "another writer added %s, which may delete rows of %s", found->file.path,
                           input.file.path);
    }
    return NV_OK;
}

static nv_status map_rows(carried_group *own, const bool *changed, nv_budget *budget, nv_error *err)
{
    size_t count = own->group->task->source.input_count;
    bool only_grew = true;
    for (size_t i = 0; i < count; i++) {
        if (changed[i])
            NV_TRY(check_still_deleted(own, i, budget, err));
        if (changed[i] && only_grew)
            NV_TRY(row_mapping_is_within(&only_grew, own->mapping, i, own->added[i], err));
    }
    /* A delete that an earlier attempt carried over has been rolled back. */
    if (!only_grew) {
        row_mapping_clear(own->mapping);
        own->files = NULL;
        own->file_count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (changed[i] || !only_grew)
            NV_TRY(row_mapping_add(own->mapping, i, own->added[i], err));
    }
    return NV_OK;
}

/* R16: a vector replaces its data file's last one. */
static void keep_file(carried_group *own, const data_file *file)
{
    for (size_t i = 0; i < own->file_count && data_file_is_deletion_vector(file); i++) {
        if (strcmp(own->files[i].referenced_data_file, file->referenced_data_file) == 0) {
            own->files[i] = data_file_copy(file, own->arena);
            return;
        }
    }
    *NV_ARENA_PUSH(own->arena, own->files, own->file_count) = data_file_copy(file, own->arena);
}

static nv_status write_rows(const carry_over *self, carried_group *own, const rewrite_environment *environment,
                            nv_arena *scratch, nv_error *err)
{
    const rewrite_result *result = own->group->result;
    bool as_vectors = self->work->planned->format_version > 2;
    file_deletes *deletes = NULL;
    size_t count = 0;
    for (size_t i = 0; i < result->output_count; i++) {
        const row_set *recent = row_mapping_recent(own->mapping, i);
        if (recent)
            *NV_ARENA_PUSH(scratch, deletes, count) =
                (file_deletes){result->outputs[i].path, as_vectors ? row_mapping_all(own->mapping, i) : recent};
    }
    if (count == 0)
        return NV_OK;

    output_settings output = own->group->task->output;
    output.spec = result->outputs[0].spec;
    output.partition = result->outputs[0].partition;
    output.name_prefix = nv_arena_printf(scratch, "%s-%016" G_GINT64_MODIFIER "x", self->work->job->name_prefix,
                                         (guint64)nv_random_u64());
    written_deletes written = {0};
    nv_status status = deletes_write(&written, &output, as_vectors ? DELETES_AS_VECTORS : DELETES_FOR_EACH_FILE,
                                     deletes, count, environment, scratch, err);
    for (size_t i = 0; i < written.count; i++) {
        *NV_ARENA_PUSH(own->arena, own->written, own->written_count) = nv_arena_text(own->arena, written.files[i].path);
        keep_file(own, &written.files[i]);
    }
    row_mapping_settle(own->mapping);
    return status;
}

static nv_status catch_up(const carry_over *self, carried_group *own, nv_error *err)
{
    const row_source *source = &own->group->task->source;
    const rewrite_environment environment = {self->io->runtime, self->io->store, .memory = self->task_memory};
    nv_budget *budget = self->io->runtime->budget;
    g_autoptr(nv_arena) scratch = nv_arena_new(budget);
    bool *changed = nv_arena_make(scratch, bool, source->input_count);
    NV_TRY(check_only_vectors(self, source, err));
    NV_TRY(delete_feed_read(own->added, changed, &self->added, source, &environment, err));
    NV_TRY(delete_feed_read(own->withdrawn, changed, &self->withdrawn, source, &environment, err));
    NV_TRY(map_rows(own, changed, budget, err));
    return write_rows(self, own, &environment, scratch, err);
}

static nv_status update_group(void *context, size_t index, nv_error *err)
{
    const carry_over *self = context;
    const finished_group *group = &self->work->groups[index];
    carried_group *own = &self->groups[index];
    const row_source *source = &group->task->source;
    if (group->conflict ||
        !(delete_feed_touches(&self->added, source) || delete_feed_touches(&self->withdrawn, source)))
        return NV_OK;
    if (!own->arena)
        begin_group(own, group, self->io->runtime->budget);
    nv_status status = catch_up(self, own, err);
    if (status != NV_REFUSED && status != NV_UNSUPPORTED)
        return status;
    own->conflict = nv_arena_text(own->arena, err->message);
    return NV_OK;
}

nv_status carry_over_update(const data_file **files, size_t *count, carry_over *self, const delete_drift *drift,
                            nv_arena *arena, nv_error *err)
{
    const publication *work = self->work;
    const nv_runtime *runtime = self->io->runtime;
    delete_feed_step(&self->added, drift->added, runtime->budget);
    delete_feed_step(&self->withdrawn, drift->withdrawn, runtime->budget);
    size_t width = MIN(nv_pool_threads(runtime->pool), work->group_count);
    self->task_memory = nv_budget_available(runtime->budget) / 4 * 3 / width;
    NV_TRY(nv_pool_for(runtime->pool, work->group_count, update_group, self, err));

    g_array_set_size(self->files, 0);
    for (size_t i = 0; i < work->group_count; i++) {
        const carried_group *own = &self->groups[i];
        if (own->conflict && !work->groups[i].conflict)
            work->groups[i].conflict = nv_arena_text(arena, own->conflict);
        if (!work->groups[i].conflict)
            g_array_append_vals(self->files, own->files, (guint)own->file_count);
    }
    *files = (const data_file *)self->files->data;
    *count = self->files->len;
    return NV_OK;
}

void carry_over_discard(const carry_over *self, bool committed)
{
    /* Vectors share their files, so a path may come several times, and stays if any of its vectors does. */
    g_autoptr(GHashTable) settled = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) unused = g_ptr_array_new();
    for (size_t i = 0; i < self->files->len && committed; i++)
        g_hash_table_add(settled, (void *)g_array_index(self->files, data_file, i).path);
    for (const carried_group *own = self->groups; own < self->groups + self->work->group_count; own++) {
        for (size_t i = 0; i < own->written_count; i++) {
            if (g_hash_table_add(settled, (void *)own->written[i]))
                g_ptr_array_add(unused, (void *)own->written[i]);
        }
    }
    removal_discard(self->work->job, (const char *const *)unused->pdata, unused->len);
}

int64_t carry_over_rows(const carry_over *self)
{
    int64_t rows = 0;
    for (size_t i = 0; i < self->files->len; i++)
        rows += g_array_index(self->files, data_file, i).record_count;
    return rows;
}
