/* Memory that lives as long as one table load, plan or task, and is freed at once. One thread at a time.
 *
 * Allocation does not fail (like GLib, it aborts when the system has no memory), so a size read from a file must be
 * checked against the bytes that are left before it comes here. Column data belongs in an nv_buffer. */
#pragma once

#include "base/budget.h"
#include "base/bytes.h"

typedef struct nv_arena nv_arena;

/* What the arena holds counts in `budget`, which may be NULL. */
nv_arena *nv_arena_new(nv_budget *budget);
void nv_arena_free(nv_arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nv_arena, nv_arena_free)
/* Forgets every allocation, runs the clean-ups, and keeps some memory for reuse. */
void nv_arena_reset(nv_arena *arena);
/* The bytes that it holds. */
size_t nv_arena_size(const nv_arena *arena);

/* Zeroed, and never NULL. */
void *nv_arena_alloc(nv_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define nv_arena_make(arena, type, count) ((type *)nv_arena_alloc((arena), (count), sizeof(type)))

/* These three keep an absent input absent. */
nv_bytes nv_arena_bytes(nv_arena *arena, nv_bytes bytes);
char *nv_arena_text(nv_arena *arena, const char *text);
char *nv_arena_text_of(nv_arena *arena, nv_bytes bytes);
char *nv_arena_printf(nv_arena *arena, const char *format, ...) NV_PRINTF(2);

/* Calls `cleanup(object)` when the arena is reset or freed, newest first. Returns `object`. */
void *nv_arena_own(nv_arena *arena, void *object, GDestroyNotify cleanup);
/* A hash table that lives as long as the arena, and owns neither its keys nor its values. */
GHashTable *nv_arena_table(nv_arena *arena, GHashFunc hash, GEqualFunc equal);

/* Returns `items`, moved if need be, with room for one more. `items` must have grown only through this call. */
void *nv_arena_extend(nv_arena *arena, void *items, size_t count, size_t size) __attribute__((returns_nonnull));
/* Adds an element to an array and yields its address: `*NV_ARENA_PUSH(arena, plan->files, plan->file_count) = f`. */
#define NV_ARENA_PUSH(arena, items, count)                                                                          \
    ((items) = (__typeof__(items))nv_arena_extend((arena), (void *)(items), (count), sizeof(__typeof__(*(items)))), \
     &(items)[(count)++])
