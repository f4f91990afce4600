/* Unpredictable numbers and names, from the operating system. */
#pragma once

#include <stdint.h>

typedef struct {
    char text[37];
} nv_uuid;

uint64_t nv_random_u64(void);
/* Version 4. */
nv_uuid nv_random_uuid(void);
