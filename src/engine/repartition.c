/* Rows are sorted into shares by position, and each share is one ordinary rewrite that drops the other rows. So an
 * input is read once for every partition that it has rows of. Where that would be too often, the rows first go by the
 * hash of their partition into a few sets of interim files, each of which is repartitioned in turn. */
#include "engine/repartition.h"

#include "engine/partition_scan.h"

enum {
    MOST_READS = 32,
    HASH_BITS = 4,
    DEEPEST = 64 / HASH_BITS,
    /* A position takes two bytes at most in the sets of the shares. */
    MEMORY_PER_ROW = 8,
    MEMORY_PER_INPUT = 64 << 10,
};

typedef struct {
    size_t input;
    row_set *rows;
} share_part;

typedef struct {
    const value *partition; /* NULL in a share of interim files */
    share_part *parts;      /* in the order of the inputs */
    size_t part_count;
} share;

typedef struct {
    rewrite_result *result;
    const output_settings *output;
    const name_mapping *mapping;
    const rewrite_environment *environment;
    nv_arena *arena;
    size_t rewrites; /* so far, to keep file names apart */
} repartitioner;

typedef struct {
    const partition_spec *spec;
    nv_budget *budget;
    nv_arena *arena;
    int hash_shift; /* -1 when each partition has its own share */
    bool may_overflow;
    bool overflowed;
    share **shares;
    size_t share_count;
    GHashTable *by_partition;
    share *by_hash[1 << HASH_BITS];
    size_t input;
    size_t shares_of_input;
} sorter;

static share *new_share(sorter *sort, const value *partition)
{
    share *made = nv_arena_make(sort->arena, share, 1);
    made->partition = partition;
    return *NV_ARENA_PUSH(sort->arena, sort->shares, sort->share_count) = made;
}

static share *share_for(sorter *sort, const value *tuple)
{
    if (sort->hash_shift >= 0) {
        share **slot = &sort->by_hash[(partition_hash(sort->spec, tuple) >> sort->hash_shift) % (1 << HASH_BITS)];
        return *slot ? *slot : (*slot = new_share(sort, NULL));
    }
    share *found = g_hash_table_lookup(sort->by_partition, &(partition_key){sort->spec, tuple});
    if (found)
        return found;
    partition_key *key = nv_arena_make(sort->arena, partition_key, 1);
    *key = (partition_key){sort->spec, partition_copy(sort->spec, tuple, sort->arena)};
    found = new_share(sort, key->tuple);
    g_hash_table_insert(sort->by_partition, key, found);
    return found;
}

static nv_status sort_stretch(void *context, const value *tuple, int64_t position, int64_t count, nv_error *err)
{
    sorter *sort = context;
    share *into = share_for(sort, tuple);
    if (into->part_count == 0 || into->parts[into->part_count - 1].input != sort->input) {
        sort->overflowed = sort->may_overflow && ++sort->shares_of_input > MOST_READS;
        if (sort->overflowed)
            return nv_fail(err, NV_UNSUPPORTED, "a file has rows of too many partitions");
        row_set *rows = nv_arena_own(sort->arena, row_set_new(sort->budget), (GDestroyNotify)row_set_free);
        *NV_ARENA_PUSH(sort->arena, into->parts, into->part_count) = (share_part){sort->input, rows};
    }
    row_set *rows = into->parts[into->part_count - 1].rows;
    return count == 1 ? row_set_add(rows, &position, 1, err) : row_set_add_range(rows, position, count, err);
}

static nv_status sort_rows(sorter *sort, const repartitioner *run, const row_source *source, nv_error *err)
{
    sort->spec = run->output->spec;
    sort->budget = run->environment->runtime->budget;
    sort->by_partition = nv_arena_table(sort->arena, partition_key_hash, partition_key_equal);
    for (sort->input = 0; sort->input < source->input_count; sort->input++) {
        sort->shares_of_input = 0;
        NV_TRY(nv_runtime_check(run->environment->runtime, err));
        NV_TRY(partition_scan(&source->inputs[sort->input], sort->spec, run->mapping, sort_stretch, sort,
                              run->environment, err));
    }
    return NV_OK;
}

/* `dropped` may be NULL. */
static nv_status write_share(rewrite_result *result, repartitioner *run, const share *rows, output_settings output,
                             const row_source *source, const row_set *const *dropped, nv_arena *arena, nv_error *err)
{
    /* An input is read many times over, so its bytes say nothing of progress. */
    rewrite_environment environment = *run->environment;
    environment.progress = NULL;
    g_autoptr(nv_arena) scratch = nv_arena_new(environment.runtime->budget);
    rewrite_input *inputs = nv_arena_make(scratch, rewrite_input, rows->part_count);
    const row_set **others = nv_arena_make(scratch, const row_set *, rows->part_count);
    for (size_t i = 0; i < rows->part_count; i++) {
        const share_part *part = &rows->parts[i];
        row_set *rest = nv_arena_own(scratch, row_set_new(environment.runtime->budget), (GDestroyNotify)row_set_free);
        inputs[i] = source->inputs[part->input];
        others[i] = rest;
        NV_TRY(row_set_add_range(rest, 0, inputs[i].record_count, err));
        NV_TRY(row_set_subtract(rest, part->rows, err));
        NV_TRY(row_set_unite(rest, dropped ? dropped[part->input] : NULL, err));
    }
    rewrite_task task = {output, *source};
    task.output.name_prefix = nv_arena_printf(scratch, "%s-%zu", output.name_prefix, ++run->rewrites);
    task.source.inputs = inputs;
    task.source.input_count = rows->part_count;
    return rewrite_rows(result, &task, others, &environment, arena, err);
}

static nv_status split(repartitioner *run, const row_source *source, const row_set *const *dropped, int depth,
                       nv_error *err);

/* Interim files hold every column, row lineage included, so they inherit nothing. A row without an id keeps none. */
static nv_status split_interim_files(repartitioner *run, const row_source *original, const rewrite_result *interim,
                                     int depth, nv_arena *scratch, nv_error *err)
{
    rewrite_input *inputs = nv_arena_make(scratch, rewrite_input, interim->output_count);
    for (size_t i = 0; i < interim->output_count; i++) {
        const data_file *file = &interim->outputs[i];
        inputs[i] = (rewrite_input){
            .path = file->path, .file_size = file->file_size, .record_count = file->record_count, .spec = file->spec};
    }
    row_source source = *original;
    source.inputs = inputs;
    source.input_count = interim->output_count;
    return split(run, &source, NULL, depth, err);
}

static nv_status pass_through_interim_files(repartitioner *run, const share *rows, const row_source *source,
                                            const row_set *const *dropped, int depth, nv_error *err)
{
    static const partition_spec UNPARTITIONED = {.id = -1};
    g_autoptr(nv_arena) scratch = nv_arena_new(run->environment->runtime->budget);
    output_settings output = *run->output;
    output.spec = &UNPARTITIONED;
    rewrite_result interim = {0};
    nv_status status = write_share(&interim, run, rows, output, source, dropped, scratch, err);
    if (status == NV_OK)
        status = split_interim_files(run, source, &interim, depth + 1, scratch, err);
    for (size_t i = 0; i < interim.output_count; i++) {
        nv_error later;
        nv_status removal = storage_remove(run->environment->store, interim.outputs[i].path, status ? &later : err);
        status = status ? status : removal;
    }
    return status;
}

static nv_status split(repartitioner *run, const row_source *source, const row_set *const *dropped, int depth,
                       nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(run->environment->runtime->budget);
    sorter sort = {.arena = scratch, .hash_shift = -1, .may_overflow = depth < DEEPEST};
    nv_status status = sort_rows(&sort, run, source, err);
    if (sort.overflowed) {
        nv_arena_reset(scratch);
        sort = (sorter){.arena = scratch, .hash_shift = depth * HASH_BITS};
        status = sort_rows(&sort, run, source, err);
    }
    NV_TRY(status);
    for (size_t i = 0; i < sort.share_count; i++) {
        output_settings output = *run->output;
        output.partition = sort.shares[i]->partition;
        NV_TRY(output.partition
                   ? write_share(run->result, run, sort.shares[i], output, source, dropped, run->arena, err)
                   : pass_through_interim_files(run, sort.shares[i], source, dropped, depth, err));
    }
    return NV_OK;
}

/* As many inputs as can be sorted in memory; at least one. */
static size_t count_fitting(const rewrite_input *inputs, size_t available, size_t memory)
{
    size_t count = 0;
    for (double needed = 0; count < available; count++) {
        needed += MEMORY_PER_ROW * (double)inputs[count].record_count +
                  (double)MIN(MEMORY_PER_INPUT, 1024 * (double)inputs[count].record_count);
        if (count > 0 && needed > (double)memory)
            break;
    }
    return count;
}

nv_status repartition_rows(rewrite_result *result, const rewrite_task *task, const row_set *const *dropped,
                           const rewrite_environment *environment, nv_arena *arena, nv_error *err)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(environment->runtime->budget);
    rewrite_environment writing = *environment;
    writing.memory = environment->memory / 4 * 3;
    writing.finisher = NULL; /* interim files are read at once */
    repartitioner run = {.result = result, .output = &task->output, .environment = &writing, .arena = arena};
    NV_TRY(name_mapping_from_properties(&run.mapping, task->output.properties, scratch, err));
    row_source some = task->source;
    for (size_t done = 0; done < task->source.input_count; done += some.input_count) {
        some.inputs = task->source.inputs + done;
        some.input_count = count_fitting(some.inputs, task->source.input_count - done, environment->memory);
        NV_TRY(split(&run, &some, dropped + done, 0, err));
        for (size_t i = 0; environment->progress && i < some.input_count; i++)
            environment->progress(environment->progress_context, some.inputs[i].file_size);
    }
    return NV_OK;
}
