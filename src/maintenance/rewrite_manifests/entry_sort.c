#include "maintenance/rewrite_manifests/entry_sort.h"

#include "iceberg/scan.h"

/* However little memory there is, a pass makes headway. */
enum { FEWEST_HELD = 64 };

typedef struct {
    manifest_entry entry;
    int64_t ordinal; /* in the scan, which is the same in every pass: no two entries compare equal (F9) */
} ranked_entry;

/* A pass holds the entries above `floor`, up to `ceiling`. Either may be NULL. */
typedef struct {
    const manifest_group *group;
    nv_budget *budget;
    size_t limit;
    const ranked_entry *floor;
    const ranked_entry *ceiling;
    int64_t scanned;
    nv_arena *arena;
    const ranked_entry **held;
    size_t count;
} sort_pass;

static int compare(const manifest_group *group, const ranked_entry *a, const ranked_entry *b)
{
    for (size_t i = 0; i < group->spec->field_count; i++) {
        size_t field = group->order[i];
        int order = value_compare(a->entry.file.partition[field], b->entry.file.partition[field]);
        if (order)
            return order;
    }
    if (a->entry.data_sequence_number != b->entry.data_sequence_number)
        return a->entry.data_sequence_number < b->entry.data_sequence_number ? -1 : 1;
    return (a->ordinal > b->ordinal) - (a->ordinal < b->ordinal);
}

static int compare_held(const void *a, const void *b, void *group)
{
    return compare(group, *(const ranked_entry *const *)a, *(const ranked_entry *const *)b);
}

static void sort_held(sort_pass *pass)
{
    if (pass->count > 1)
        qsort_r((void *)pass->held, pass->count, sizeof(const ranked_entry *), compare_held, (void *)pass->group);
}

static const ranked_entry *copy_of(const ranked_entry *original, nv_arena *arena)
{
    ranked_entry *copy = nv_arena_make(arena, ranked_entry, 1);
    *copy = (ranked_entry){manifest_entry_copy(&original->entry, arena), original->ordinal};
    return copy;
}

/* Keeps the lower half, and leaves the rest to a later pass. */
static void lower_ceiling(sort_pass *pass)
{
    sort_held(pass);
    g_autoptr(nv_arena) old_arena = pass->arena;
    const ranked_entry **old = pass->held;
    size_t kept = pass->count / 2;
    pass->arena = nv_arena_new(pass->budget);
    pass->held = NULL;
    pass->count = 0;
    for (size_t i = 0; i < kept; i++) {
        pass->ceiling = copy_of(old[i], pass->arena);
        *NV_ARENA_PUSH(pass->arena, pass->held, pass->count) = pass->ceiling;
    }
}

static nv_status hold_entry(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    sort_pass *pass = context;
    ranked_entry ranked = {*entry, pass->scanned++};
    if ((pass->floor && compare(pass->group, &ranked, pass->floor) <= 0) ||
        (pass->ceiling && compare(pass->group, &ranked, pass->ceiling) > 0))
        return NV_OK;
    const ranked_entry *copy = copy_of(&ranked, pass->arena);
    *NV_ARENA_PUSH(pass->arena, pass->held, pass->count) = copy;
    if (nv_arena_size(pass->arena) > pass->limit && pass->count >= 2 * FEWEST_HELD)
        lower_ceiling(pass);
    return NV_OK;
}

static void sort_pass_clear(sort_pass *pass)
{
    nv_arena_free(pass->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sort_pass, sort_pass_clear)

nv_status entry_sort_visit(const table_io *io, const table_metadata *metadata, const manifest_group *group,
                           size_t memory, manifest_visitor visit, void *context, nv_error *err)
{
    nv_budget *budget = io->runtime->budget;
    g_autoptr(nv_arena) floor_arena = nv_arena_new(budget);
    const ranked_entry *floor = NULL;
    for (;;) {
        /* Lowering the ceiling holds half as much again for a moment. */
        g_auto(sort_pass) pass = {group, budget, memory / 3 * 2, floor, .arena = nv_arena_new(budget)};
        NV_TRY(scan_manifests(io, metadata, &group->inputs, &(scan_options){.flags = MANIFEST_TO_COPY}, hold_entry,
                              &pass, err));
        sort_held(&pass);
        for (size_t i = 0; i < pass.count; i++)
            NV_TRY(visit(context, &pass.held[i]->entry, err));
        if (!pass.ceiling)
            return NV_OK;
        nv_arena_reset(floor_arena);
        floor = copy_of(pass.ceiling, floor_arena);
    }
}
