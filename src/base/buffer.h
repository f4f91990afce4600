/* A growable run of bytes, charged to a budget. `(nv_buffer){.budget = b}` is an empty one. */
#pragma once

#include "base/budget.h"
#include "base/bytes.h"

/* Bytes past `capacity` that may be read or overwritten, so that hot loops can move whole words and vectors. */
enum { NV_BUFFER_SLACK = 64 };

typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
    nv_budget *budget; /* may be NULL */
} nv_buffer;

NV_MUST_USE nv_status nv_buffer_grow(nv_buffer *buffer, size_t extra, nv_error *err);
/* Frees the bytes; the buffer can be used again. */
void nv_buffer_free(nv_buffer *buffer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(nv_buffer, nv_buffer_free)

/* Makes room for `extra` bytes after `size`. On success `data` is not NULL. */
NV_MUST_USE static inline nv_status nv_buffer_reserve(nv_buffer *buffer, size_t extra, nv_error *err)
{
    return buffer->data && extra <= buffer->capacity - buffer->size ? NV_OK : nv_buffer_grow(buffer, extra, err);
}

/* Sets the size, and keeps none of the content. */
NV_MUST_USE static inline nv_status nv_buffer_reset_to(nv_buffer *buffer, size_t size, nv_error *err)
{
    buffer->size = 0;
    NV_TRY(nv_buffer_reserve(buffer, size, err));
    buffer->size = size;
    return NV_OK;
}

NV_MUST_USE static inline nv_status nv_buffer_append(nv_buffer *buffer, const void *data, size_t size, nv_error *err)
{
    NV_TRY(nv_buffer_reserve(buffer, size, err));
    if (size)
        memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    return NV_OK;
}

static inline nv_bytes nv_buffer_bytes(const nv_buffer *buffer)
{
    return (nv_bytes){buffer->data, buffer->size};
}
