#include "formats/avro/schema.h"

#include "base/json.h"

#include <pthread.h>

enum { MAX_DEPTH = 64, MAX_WEIGHT = 10000, MAX_TEXT = 4 << 20, CACHE_CAPACITY = 256 };

static const char *const KIND_NAMES[] = {
    [AVRO_NULL] = "null",   [AVRO_BOOLEAN] = "boolean", [AVRO_INT] = "int",     [AVRO_LONG] = "long",
    [AVRO_FLOAT] = "float", [AVRO_DOUBLE] = "double",   [AVRO_BYTES] = "bytes", [AVRO_STRING] = "string",
    [AVRO_FIXED] = "fixed", [AVRO_ENUM] = "enum",       [AVRO_ARRAY] = "array", [AVRO_MAP] = "map",
    [AVRO_UNION] = "union", [AVRO_RECORD] = "record",
};

typedef struct {
    nv_arena *arena;
    GHashTable *named; /* finished types, by full name */
} parser;

static nv_status parse_type(parser *from, const avro_type **out, const json_t *json, const char *space, nv_error *err);

static char *full_name(const parser *from, const char *name, const char *space)
{
    return strchr(name, '.') || !*space ? nv_arena_text(from->arena, name)
                                        : nv_arena_printf(from->arena, "%s.%s", space, name);
}

/* `members` is a record's fields or a union's branches; for an array or map it is the item's type itself. */
static nv_status parse_members(parser *from, avro_type *type, const json_t *members, const char *space, nv_error *err)
{
    bool single = type->kind == AVRO_ARRAY || type->kind == AVRO_MAP;
    type->field_count = single ? 1 : json_array_size(members);
    avro_field *fields = nv_arena_make(from->arena, avro_field, type->field_count);
    type->fields = fields;
    for (size_t i = 0; i < type->field_count; i++) {
        const json_t *member = single ? members : json_array_get(members, i);
        int64_t id = AVRO_NO_ID;
        if (type->kind == AVRO_RECORD) {
            NV_TRY(nv_json_need_text(&fields[i].name, member, "name", err));
            NV_TRY(nv_json_maybe_int(&id, member, "field-id", err));
            fields[i].name = nv_arena_text(from->arena, fields[i].name);
            member = json_object_get(member, "type");
        }
        fields[i].id = id >= 0 && id <= INT32_MAX ? (int32_t)id : AVRO_NO_ID;
        NV_TRY(parse_type(from, &fields[i].type, member, space, err));
        if (type->kind == AVRO_UNION && fields[i].type->kind == AVRO_UNION)
            return nv_fail(err, NV_CORRUPT, "a union lies directly within another");
        type->weight += fields[i].type->weight + 1;
        type->depth = MAX(type->depth, fields[i].type->depth + 1);
        if (type->weight > MAX_WEIGHT || type->depth > MAX_DEPTH)
            return nv_fail(err, NV_CORRUPT, "its types are too many or too deeply nested");
    }
    return NV_OK;
}

static nv_status parse_named(parser *from, avro_type *type, const json_t *json, const char *space, nv_error *err)
{
    const char *name = "";
    NV_TRY(nv_json_maybe_text(&name, json, "name", err));
    NV_TRY(nv_json_maybe_text(&space, json, "namespace", err));
    char *full = full_name(from, name, space);
    if (type->kind == AVRO_FIXED) {
        int64_t size;
        NV_TRY(nv_json_need_int(&size, json, "size", err));
        type->size = (size_t)size;
    } else if (type->kind == AVRO_RECORD) {
        json_t *members;
        const char *dot = strrchr(full, '.');
        const char *inner = nv_arena_text_of(from->arena, nv_bytes_of(full, dot ? (size_t)(dot - full) : 0));
        NV_TRY(nv_json_need_array(&members, json, "fields", err));
        NV_TRY(parse_members(from, type, members, inner, err));
    }
    g_hash_table_insert(from->named, full, type);
    return NV_OK;
}

/* The JSON parser has already limited the depth of this recursion. */
static nv_status parse_type(parser *from, const avro_type **out, const json_t *json, const char *space, nv_error *err)
{
    avro_type *type = nv_arena_make(from->arena, avro_type, 1);
    *out = type;
    if (json_is_array(json)) {
        type->kind = AVRO_UNION;
        return parse_members(from, type, json, space, err);
    }
    const json_t *inner = json_is_object(json) ? json_object_get(json, "type") : json;
    const char *name = json_string_value(inner);
    if (!name && inner && inner != json)
        return parse_type(from, out, inner, space, err);
    if (!name)
        return nv_fail(err, NV_CORRUPT, "a type is missing");

    while (type->kind < AVRO_RECORD && strcmp(name, KIND_NAMES[type->kind]) != 0)
        type->kind++;
    if (strcmp(name, KIND_NAMES[type->kind]) != 0 || type->kind == AVRO_UNION) {
        *out = g_hash_table_lookup(from->named, full_name(from, name, space));
        if (!*out)
            *out = g_hash_table_lookup(from->named, name);
        return *out ? NV_OK : nv_fail(err, NV_CORRUPT, "type \"%s\" is unknown or recursive", name);
    }
    if (type->kind == AVRO_ARRAY || type->kind == AVRO_MAP)
        return parse_members(from, type, json_object_get(json, type->kind == AVRO_MAP ? "values" : "items"), space,
                             err);
    return type->kind >= AVRO_FIXED ? parse_named(from, type, json, space, err) : NV_OK;
}

nv_status avro_schema_parse(const avro_type **out, nv_bytes text, nv_arena *arena, nv_error *err)
{
    if (text.size > MAX_TEXT)
        return nv_fail(err, NV_CORRUPT, "its Avro schema is too long");
    g_autoptr(json_t) json = NULL;
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    NV_TRY_IN(nv_json_parse(&json, text, err), err, "its Avro schema");
    NV_TRY_IN(parse_type(&(parser){arena, named}, out, json, "", err), err, "its Avro schema");
    return NV_OK;
}

struct avro_schema_cache {
    pthread_mutex_t lock;
    nv_arena *arena; /* its own, since other threads allocate from it */
    size_t count;
    nv_bytes texts[CACHE_CAPACITY];
    const avro_type *types[CACHE_CAPACITY];
};

static void cache_clear(void *argument)
{
    avro_schema_cache *cache = argument;
    pthread_mutex_destroy(&cache->lock);
    nv_arena_free(cache->arena);
}

avro_schema_cache *avro_schema_cache_new(nv_arena *arena)
{
    avro_schema_cache *cache = nv_arena_make(arena, avro_schema_cache, 1);
    pthread_mutex_init(&cache->lock, NULL);
    cache->arena = nv_arena_new(NULL);
    return nv_arena_own(arena, cache, cache_clear);
}

static nv_status find_or_parse(const avro_type **out, avro_schema_cache *cache, nv_bytes text, nv_arena *arena,
                               nv_error *err)
{
    for (size_t i = cache->count; i-- > 0;) {
        if (nv_bytes_equal(cache->texts[i], text)) {
            *out = cache->types[i];
            return NV_OK;
        }
    }
    if (cache->count == CACHE_CAPACITY)
        return avro_schema_parse(out, text, arena, err);
    g_autoptr(nv_arena) own = nv_arena_new(NULL);
    NV_TRY(avro_schema_parse(out, text, own, err));
    cache->texts[cache->count] = nv_arena_bytes(own, text);
    cache->types[cache->count++] = *out;
    nv_arena_own(cache->arena, g_steal_pointer(&own), (GDestroyNotify)nv_arena_free);
    return NV_OK;
}

nv_status avro_schema_cache_parse(const avro_type **out, avro_schema_cache *cache, nv_bytes text, nv_arena *arena,
                                  nv_error *err)
{
    pthread_mutex_lock(&cache->lock);
    nv_status status = find_or_parse(out, cache, text, arena, err);
    pthread_mutex_unlock(&cache->lock);
    return status;
}
