#include "cli/machine.h"

#include "base/units.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

/* More than this does not make a rewrite faster on a few threads: the engine holds one row group for each task. */
#define MEMORY_CAP NV_GB
#define MEMORY_CAP_PER_THREAD (128 * NV_MB)

/* The number at `index` among a file's words, or 0 for "no limit" in any of its spellings. */
static int64_t limit_in(const char *folder, const char *name, unsigned index)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *content = NULL;
    if (!g_file_get_contents(path, &content, NULL, NULL))
        return 0;
    g_auto(GStrv) words = g_strsplit(content, " ", -1);
    int64_t limit = index < g_strv_length(words) ? g_ascii_strtoll(words[index], NULL, 10) : 0;
    return MAX(limit, 0);
}

static void lower_to(int64_t *value, int64_t limit)
{
    if (limit > 0 && limit < *value)
        *value = limit;
}

static int64_t processors_of(int64_t quota, int64_t period)
{
    return quota > 0 && period > 0 ? 1 + (quota - 1) / period : 0;
}

/* Each folder has the files of cgroup v2 or those of v1. */
static void obey_cgroup(machine_share *share, const char *folder)
{
    lower_to(&share->memory, limit_in(folder, "memory.max", 0));
    lower_to(&share->memory, limit_in(folder, "memory.limit_in_bytes", 0));
    lower_to(&share->threads, processors_of(limit_in(folder, "cpu.max", 0), limit_in(folder, "cpu.max", 1)));
    lower_to(&share->threads,
             processors_of(limit_in(folder, "cpu.cfs_quota_us", 0), limit_in(folder, "cpu.cfs_period_us", 0)));
}

static void obey_cgroups(machine_share *share, const char *root)
{
    g_autofree char *list = g_build_filename(root, "proc/self/cgroup", NULL);
    g_autofree char *content = NULL;
    if (!g_file_get_contents(list, &content, NULL, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(content, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* id, controllers (none in v2), path */
        if (g_strv_length(fields) != 3 || (*fields[1] && !strstr(fields[1], "cpu") && !strstr(fields[1], "memory")))
            continue;
        for (char *end = strchr(fields[2], '\0'); end; end = strrchr(fields[2], '/')) {
            *end = '\0';
            g_autofree char *folder = g_build_filename(root, "sys/fs/cgroup", fields[1], fields[2], NULL);
            obey_cgroup(share, folder);
        }
    }
}

machine_share machine_default_share(const char *root)
{
    cpu_set_t allowed;
    machine_share share = {.memory = INT64_MAX};
    share.threads = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : g_get_num_processors();
    lower_to(&share.memory, (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    obey_cgroups(&share, root);
    share.memory = MIN(share.memory / 2, MAX(MEMORY_CAP, share.threads * MEMORY_CAP_PER_THREAD));
    return share;
}
