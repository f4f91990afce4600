#include "base/buffer.h"

#include "base/units.h"

#include <stdlib.h>

nv_status nv_buffer_grow(nv_buffer *buffer, size_t extra, nv_error *err)
{
    if (extra > SIZE_MAX / 4 - buffer->size)
        return nv_fail(err, NV_NO_MEMORY, "a size of %zu bytes is beyond any memory", extra);
    size_t capacity = MAX(buffer->size + extra, MAX(buffer->capacity + buffer->capacity / 2, 64));
    NV_TRY(nv_budget_charge(buffer->budget, capacity - buffer->capacity, err));
    uint8_t *data = realloc(buffer->data, capacity + NV_BUFFER_SLACK);
    if (!data) {
        nv_budget_release(buffer->budget, capacity - buffer->capacity);
        return nv_fail(err, NV_NO_MEMORY, "the system cannot provide %s of memory",
                       nv_format_size((int64_t)capacity).text);
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return NV_OK;
}

void nv_buffer_free(nv_buffer *buffer)
{
    free(buffer->data);
    nv_budget_release(buffer->budget, buffer->capacity);
    *buffer = (nv_buffer){.budget = buffer->budget};
}
