/* How much of the machine a run takes when it is not told. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t threads;
    int64_t memory;
} machine_share;

/* The processors that this process may use, and half of its memory up to a cap. Both obey the process's cgroup and
 * those above it, which are read from `proc/` and `sys/` under `root`. */
machine_share machine_default_share(const char *root);
