/* Which files of one partition to rewrite together, by the rules of Spark's binpack strategy. Pure. */
#pragma once

#include "iceberg/data_file.h"

typedef struct {
    int64_t target_file_size;
    int64_t min_file_size;
    int64_t max_file_size;
    int64_t min_input_files;
    int64_t max_group_size;
    int64_t max_group_files;
    int64_t max_group_memory;
    bool rewrite_all;
} binpack_rules;

typedef struct {
    int64_t size;     /* less what is deleted */
    int64_t memory;   /* that its task holds for it from start to end */
    bool indivisible; /* rewriting cannot make it smaller, however large it is (F6) */
    bool due;         /* it is to be rewritten whatever its size */
} binpack_file;

/* A run of neighbours among the candidates. */
typedef struct {
    size_t first;
    size_t file_count;
    int64_t size;
    int64_t memory;
} binpack_group;

/* The names of outputs record the size limit, so that a file which could not be kept under it is known as indivisible.
 */
char *binpack_name_prefix(const binpack_rules *rules, const char *job_prefix, size_t group, nv_arena *arena);
bool binpack_is_indivisible(const binpack_rules *rules, const data_file *file);
bool binpack_is_candidate(const binpack_rules *rules, const binpack_file *file);

/* Cuts `candidates` into runs within the group limits, keeps those that are worth rewriting, and returns their number.
 * The order of the files is kept. `*out` lives as long as `arena`. */
size_t binpack_plan(binpack_group **out, const binpack_rules *rules, const binpack_file *candidates, size_t count,
                    nv_arena *arena);

/* The number of files that `size` bytes are likely to become. */
int64_t binpack_expected_outputs(const binpack_rules *rules, int64_t size);
