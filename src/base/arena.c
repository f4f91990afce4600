#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>

enum { FIRST_BLOCK = 4 << 10, LARGEST_BLOCK = 1 << 20, ALIGNMENT = alignof(max_align_t) };

typedef struct block {
    struct block *previous;
    size_t capacity;
    max_align_t data[];
} block;

typedef struct owned {
    struct owned *previous;
    void *object;
    GDestroyNotify cleanup;
} owned;

struct nv_arena {
    nv_budget *budget;
    size_t held;
    block *current; /* small allocations come from the newest of these */
    size_t used;
    block *large; /* one allocation each */
    owned *objects;
};

nv_arena *nv_arena_new(nv_budget *budget)
{
    nv_arena *arena = g_new0(nv_arena, 1);
    arena->budget = budget;
    return arena;
}

static block *block_new(nv_arena *arena, size_t capacity, block *previous)
{
    block *fresh = g_malloc(sizeof(block) + capacity);
    *fresh = (block){.previous = previous, .capacity = capacity};
    arena->held += capacity;
    nv_budget_force(arena->budget, capacity);
    return fresh;
}

static void blocks_free(nv_arena *arena, block *newest)
{
    while (newest) {
        block *previous = newest->previous;
        arena->held -= newest->capacity;
        nv_budget_release(arena->budget, newest->capacity);
        g_free(newest);
        newest = previous;
    }
}

void nv_arena_reset(nv_arena *arena)
{
    for (owned *item = g_steal_pointer(&arena->objects); item; item = item->previous)
        item->cleanup(item->object);
    blocks_free(arena, g_steal_pointer(&arena->large));
    if (arena->current)
        blocks_free(arena, g_steal_pointer(&arena->current->previous));
    arena->used = 0;
}

void nv_arena_free(nv_arena *arena)
{
    if (!arena)
        return;
    nv_arena_reset(arena);
    blocks_free(arena, arena->current);
    g_free(arena);
}

size_t nv_arena_size(const nv_arena *arena)
{
    return arena->held;
}

static void *take(nv_arena *arena, size_t size, size_t alignment)
{
    if (size > LARGEST_BLOCK / 4) {
        arena->large = block_new(arena, size, arena->large);
        return arena->large->data;
    }
    size_t start = (arena->used + alignment - 1) & ~(alignment - 1);
    if (!arena->current || start + size > arena->current->capacity) {
        size_t doubled = arena->current ? MIN(arena->current->capacity * 2, LARGEST_BLOCK) : FIRST_BLOCK;
        arena->current = block_new(arena, MAX(doubled, size), arena->current);
        start = 0;
    }
    arena->used = start + size;
    return (uint8_t *)arena->current->data + start;
}

void *nv_arena_alloc(nv_arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2)
        g_error("arena allocation of %zu x %zu bytes", count, size);
    return memset(take(arena, total, size % ALIGNMENT ? 8 : ALIGNMENT), 0, total);
}

char *nv_arena_text_of(nv_arena *arena, nv_bytes bytes)
{
    if (!bytes.data)
        return NULL;
    char *copy = take(arena, bytes.size + 1, 1);
    memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return copy;
}

nv_bytes nv_arena_bytes(nv_arena *arena, nv_bytes bytes)
{
    return nv_bytes_of(nv_arena_text_of(arena, bytes), bytes.size);
}

char *nv_arena_text(nv_arena *arena, const char *text)
{
    return text ? nv_arena_text_of(arena, nv_bytes_of_text(text)) : NULL;
}

char *nv_arena_printf(nv_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return nv_arena_text(arena, text);
}

void *nv_arena_own(nv_arena *arena, void *object, GDestroyNotify cleanup)
{
    if (object) {
        owned *item = nv_arena_make(arena, owned, 1);
        *item = (owned){.previous = arena->objects, .object = object, .cleanup = cleanup};
        arena->objects = item;
    }
    return object;
}

GHashTable *nv_arena_table(nv_arena *arena, GHashFunc hash, GEqualFunc equal)
{
    return nv_arena_own(arena, g_hash_table_new(hash, equal), (GDestroyNotify)g_hash_table_unref);
}

void *nv_arena_extend(nv_arena *arena, void *items, size_t count, size_t size)
{
    /* The capacity is implied: four, then powers of two. */
    bool full = count >= 4 && (count & (count - 1)) == 0;
    if (items && !full)
        return items;
    void *moved = nv_arena_alloc(arena, MAX(count * 2, 4), size);
    if (items)
        memcpy(moved, items, count * size);
    return moved;
}
