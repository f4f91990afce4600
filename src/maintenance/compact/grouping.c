/* Shelves of older specs are pooled by what their tuples tell of the target spec's. A pool moves when it was asked to,
 * or when that leaves fewer files than compacting each shelf by itself. What has moved is in the target spec, so it
 * never moves again (F6). */
#include "maintenance/compact/planner.h"

#include "base/units.h"

#include <stdlib.h>

typedef struct {
    derived_partition destination; /* first, as the key */
    shelf **shelves;
    size_t shelf_count;
} pool;

/* Inputs, and where their rows are to go. */
typedef struct {
    const compact_input *inputs;
    size_t count;
    partition_key output;
    int64_t most_partitions;
} pile;

static pile pile_of_shelf(const shelf *home)
{
    return (pile){home->inputs, home->input_count, home->partition->key, 1};
}

/* Each old partition's rows stay together, so that readers can still skip them by row group. */
static int by_partition(const void *left, const void *right)
{
    const partition_key *a = &(*(shelf *const *)left)->partition->key;
    const partition_key *b = &(*(shelf *const *)right)->partition->key;
    if (a->spec->id != b->spec->id)
        return a->spec->id < b->spec->id ? -1 : 1;
    return partition_compare(a->spec, a->tuple, b->tuple);
}

static pile pile_of_pool(const planner *self, pool *joined)
{
    const partition_spec *target = self->target;
    qsort(joined->shelves, joined->shelf_count, sizeof(shelf *), by_partition);
    field_spread *spreads = nv_arena_make(self->scratch, field_spread, target->field_count);
    size_t total = 0;
    for (size_t i = 0; i < joined->shelf_count; i++)
        total += joined->shelves[i]->input_count;
    compact_input *inputs = nv_arena_make(self->scratch, compact_input, total);
    size_t count = 0;
    for (size_t i = 0; i < joined->shelf_count; i++) {
        const shelf *home = joined->shelves[i];
        for (size_t j = 0; j < home->input_count; j++)
            inputs[count++] = home->inputs[j];
        if (home->spreads)
            spread_unite(spreads, home->spreads, target);
    }
    const derived_partition *destination = &joined->destination;
    const value *tuple = destination->complete ? partition_copy(target, destination->key.tuple, self->arena) : NULL;
    return (pile){inputs, count, {target, tuple}, spread_count_partitions(spreads, destination)};
}

static compact_group group_of(const pile *from, const binpack_group *packed)
{
    compact_group group = {from->output, &from->inputs[packed->first], packed->file_count,
                           .most_partitions = from->most_partitions};
    for (size_t i = 0; i < group.input_count; i++)
        group.bytes = nv_add_capped(group.bytes, group.inputs[i].file_size);
    return group;
}

static int64_t count_files_afterwards(const planner *self, const pile *from)
{
    int64_t files = (int64_t)from->count;
    binpack_group *packed;
    for (size_t left = planner_pack(&packed, self, from->inputs, from->count); left-- > 0;) {
        /* At worst, every further partition ends with a small file. */
        files = nv_add_capped(files - (int64_t)packed[left].file_count, from->most_partitions - 1);
        files = nv_add_capped(files, binpack_expected_outputs(&self->plan->rules, packed[left].size));
    }
    return files;
}

static bool moving_pays(const planner *self, const pool *joined, const pile *together)
{
    int64_t apart = 0;
    for (size_t i = 0; i < joined->shelf_count; i++) {
        pile own = pile_of_shelf(joined->shelves[i]);
        apart = nv_add_capped(apart, count_files_afterwards(self, &own));
    }
    return count_files_afterwards(self, together) < apart &&
           !(together->output.tuple && settling_is_fresh(&self->plan->settling, &together->output));
}

/* A tuple cannot be computed from a column that the rows no longer have. */
static bool is_reachable(const planner *self, const derived_partition *destination)
{
    for (size_t i = 0; i < self->target->field_count; i++) {
        if (!destination->known[i] && !table_schema_find_id(self->metadata->schema, self->target->fields[i].source_id))
            return false;
    }
    return true;
}

static void add_groups(planner *self, const pile *from)
{
    binpack_group *packed;
    size_t count = planner_pack(&packed, self, from->inputs, from->count);
    for (size_t i = 0; i < count; i++) {
        compact_group group = group_of(from, &packed[i]);
        group.inputs = memcpy(nv_arena_make(self->arena, compact_input, group.input_count), group.inputs,
                              group.input_count * sizeof *group.inputs);
        *NV_ARENA_PUSH(self->arena, self->plan->groups, self->plan->group_count) = group;
    }
}

/* Empties the shelves that it deals with. */
static void consider_pool(planner *self, pool *joined)
{
    pile together = pile_of_pool(self, joined);
    bool reachable = is_reachable(self, &joined->destination);
    if (reachable && (self->must_move || moving_pays(self, joined, &together)))
        add_groups(self, &together);
    else if (self->options->output_spec_id != COMPACT_UNSET)
        self->plan->left_alone[OBSTACLE_SPEC] += (int64_t)together.count;
    else
        return;
    for (size_t i = 0; i < joined->shelf_count; i++)
        joined->shelves[i]->input_count = 0;
}

static void move_old_specs(planner *self)
{
    g_autoptr(GHashTable) by_destination = g_hash_table_new(derived_partition_hash, derived_partition_equal);
    g_autoptr(GPtrArray) pools = g_ptr_array_new();
    for (shelf *home = self->shelves; home < self->shelves + self->shelf_count; home++) {
        if (!home->spreads || home->input_count == 0)
            continue;
        derived_partition destination = partition_derive(&home->partition->key, self->target, self->scratch);
        pool *joined = g_hash_table_lookup(by_destination, &destination);
        if (!joined) {
            joined = nv_arena_make(self->scratch, pool, 1);
            joined->destination = destination;
            g_hash_table_add(by_destination, joined);
            g_ptr_array_add(pools, joined);
        }
        *NV_ARENA_PUSH(self->scratch, joined->shelves, joined->shelf_count) = home;
    }
    /* The small files that a destination has already are merged with those that arrive. */
    for (shelf *home = self->shelves; pools->len > 0 && home < self->shelves + self->shelf_count; home++) {
        if (home->spreads || home->input_count == 0)
            continue;
        derived_partition own = partition_derive(&home->partition->key, self->target, self->scratch);
        pool *joined = g_hash_table_lookup(by_destination, &own);
        if (joined)
            *NV_ARENA_PUSH(self->scratch, joined->shelves, joined->shelf_count) = home;
    }
    for (size_t i = 0; i < pools->len; i++)
        consider_pool(self, pools->pdata[i]);
}

void planner_make_groups(planner *self)
{
    if (self->shelf_count == 0)
        return;
    move_old_specs(self);
    for (size_t i = 0; i < self->shelf_count; i++) {
        pile own = pile_of_shelf(&self->shelves[i]);
        add_groups(self, &own);
    }
}
