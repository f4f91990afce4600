/* Views of bytes that something else owns, and a bounds-checked cursor to parse them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "neve needs a little-endian machine");

/* `data` is NULL when the value is absent, and never NULL for a present but empty one. */
typedef struct {
    const uint8_t *data;
    size_t size;
} nv_bytes;

static inline nv_bytes nv_bytes_of(const void *data, size_t size)
{
    return (nv_bytes){data, size};
}

static inline nv_bytes nv_bytes_of_text(const char *text)
{
    return nv_bytes_of(text, strlen(text));
}

/* Unsigned, lexicographic. */
static inline int nv_bytes_compare(nv_bytes a, nv_bytes b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool nv_bytes_equal(nv_bytes a, nv_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline uint32_t nv_load_u32(const void *from)
{
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint64_t nv_load_u64(const void *from)
{
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline void nv_store_u32(void *to, uint32_t value)
{
    memcpy(to, &value, sizeof value);
}

static inline void nv_store_u64(void *to, uint64_t value)
{
    memcpy(to, &value, sizeof value);
}

/* A read past the end yields zeros and sets `failed` for good, so a parser may check once, after many reads. */
typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
} nv_cursor;

static inline nv_cursor nv_cursor_over(nv_bytes bytes)
{
    return (nv_cursor){.at = bytes.data, .end = bytes.size ? bytes.data + bytes.size : bytes.data};
}

static inline size_t nv_cursor_left(const nv_cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void nv_cursor_fail(nv_cursor *cursor)
{
    cursor->failed = true;
    cursor->at = cursor->end;
}

/* The next `size` bytes, or an absent view. */
static inline nv_bytes nv_cursor_take(nv_cursor *cursor, uint64_t size)
{
    if (size > nv_cursor_left(cursor) || !cursor->at) {
        nv_cursor_fail(cursor);
        return (nv_bytes){0};
    }
    nv_bytes taken = {cursor->at, size};
    cursor->at += size;
    return taken;
}

static inline uint8_t nv_cursor_u8(nv_cursor *cursor)
{
    if (cursor->at == cursor->end) {
        cursor->failed = true;
        return 0;
    }
    return *cursor->at++;
}

static inline uint32_t nv_cursor_u32(nv_cursor *cursor)
{
    nv_bytes taken = nv_cursor_take(cursor, 4);
    return taken.data ? nv_load_u32(taken.data) : 0;
}

static inline uint64_t nv_cursor_u64(nv_cursor *cursor)
{
    nv_bytes taken = nv_cursor_take(cursor, 8);
    return taken.data ? nv_load_u64(taken.data) : 0;
}

/* Unsigned LEB128. */
static inline uint64_t nv_cursor_varint(nv_cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = nv_cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    nv_cursor_fail(cursor);
    return 0;
}

static inline int64_t nv_cursor_zigzag(nv_cursor *cursor)
{
    uint64_t value = nv_cursor_varint(cursor);
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

enum { NV_VARINT_MAX = 10 };

/* Writes unsigned LEB128, and returns its length. */
static inline size_t nv_store_varint(uint8_t *to, uint64_t value)
{
    size_t length = 0;
    for (; value >= 0x80; value >>= 7)
        to[length++] = (uint8_t)(value | 0x80);
    to[length++] = (uint8_t)value;
    return length;
}

static inline uint64_t nv_zigzag(int64_t value)
{
    return ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
}
