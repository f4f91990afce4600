/* CRoaring believes what it deserialises: unsorted values or a wrong count lead it to write out of bounds later. */
#pragma once

#include "base/bytes.h"

/* Takes one portable 32-bit Roaring bitmap, and fails the cursor unless every part of it agrees with the rest. */
nv_bytes roaring_take_checked(size_t *container_count, nv_cursor *in);
