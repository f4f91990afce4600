#include "maintenance/compact/binpack.h"

#include "base/units.h"

#include <inttypes.h>

#define LIMIT_MARK "-limit"

char *binpack_name_prefix(const binpack_rules *rules, const char *job_prefix, size_t group, nv_arena *arena)
{
    return nv_arena_printf(arena, "%s" LIMIT_MARK "%" PRId64 "-%05zu", job_prefix, rules->max_file_size, group);
}

bool binpack_is_indivisible(const binpack_rules *rules, const data_file *file)
{
    if (file->file_size <= rules->max_file_size)
        return false;
    const char *name = strrchr(file->path, '/');
    const char *mark = strstr(name ? name : file->path, LIMIT_MARK);
    int64_t limit = mark ? g_ascii_strtoll(mark + strlen(LIMIT_MARK), NULL, 10) : 0;
    return file->record_count <= 1 || (limit > 0 && limit <= rules->max_file_size);
}

static bool is_oversized(const binpack_rules *rules, const binpack_file *file)
{
    return file->size > rules->max_file_size && !file->indivisible;
}

bool binpack_is_candidate(const binpack_rules *rules, const binpack_file *file)
{
    return rules->rewrite_all || file->due || file->size < rules->min_file_size || is_oversized(rules, file);
}

static bool is_worth_rewriting(const binpack_rules *rules, const binpack_group *group, const binpack_file *first)
{
    if (rules->rewrite_all)
        return true;
    for (size_t i = 0; i < group->file_count; i++) {
        if (first[i].due)
            return true;
    }
    if (group->file_count == 1)
        return is_oversized(rules, first);
    return (int64_t)group->file_count >= rules->min_input_files || group->size > rules->target_file_size;
}

static bool has_room(const binpack_rules *rules, const binpack_group *group, const binpack_file *file, bool in_memory)
{
    return (int64_t)group->file_count < rules->max_group_files && file->size <= rules->max_group_size - group->size &&
           (!in_memory || file->memory <= rules->max_group_memory - group->memory);
}

static binpack_group longest_run(const binpack_rules *rules, const binpack_file *files, size_t first, size_t end,
                                 bool in_memory)
{
    binpack_group group = {.first = first};
    size_t next = first;
    do {
        group.memory = nv_add_capped(group.memory, files[next].memory);
        group.size = nv_add_capped(group.size, files[next++].size);
        group.file_count++;
    } while (next < end && has_room(rules, &group, &files[next], in_memory));
    return group;
}

size_t binpack_plan(binpack_group **out, const binpack_rules *rules, const binpack_file *candidates, size_t count,
                    nv_arena *arena)
{
    binpack_group *groups = NULL;
    size_t group_count = 0;
    for (size_t first = 0, end; first < count; first = end) {
        binpack_group run = longest_run(rules, candidates, first, count, false);
        end = first + run.file_count;
        if (!is_worth_rewriting(rules, &run, &candidates[first]))
            continue;
        /* Memory decides how many files are merged at once, not whether they are. */
        for (size_t next = first; next < end;) {
            binpack_group part = longest_run(rules, candidates, next, end, true);
            if (part.file_count > 1 || is_worth_rewriting(rules, &part, &candidates[next]))
                *NV_ARENA_PUSH(arena, groups, group_count) = part;
            next += part.file_count;
        }
    }
    *out = groups;
    return group_count;
}

int64_t binpack_expected_outputs(const binpack_rules *rules, int64_t size)
{
    int64_t full = size / rules->target_file_size;
    int64_t rest = size % rules->target_file_size;
    bool rest_fits_in_last = rest < rules->min_file_size && rest <= rules->max_file_size - rules->target_file_size;
    return full > 0 && rest_fits_in_last ? full : full + 1;
}
