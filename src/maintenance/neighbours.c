#include "maintenance/neighbours.h"

#include "maintenance/table_folders.h"
#include "storage/location.h"

typedef struct {
    const catalog *source;
    catalog_entry entry;
    const char *uuid; /* may be NULL */
    table_folders folders;
} neighbour;

struct neighbours {
    nv_arena *arena;
    catalog **sources;
    size_t source_count;
    size_t sources_read;
    neighbour *items;
    size_t count;
};

neighbours *neighbours_new(nv_arena *arena)
{
    neighbours *self = nv_arena_make(arena, neighbours, 1);
    self->arena = arena;
    return self;
}

void neighbours_add_catalog(neighbours *self, catalog *source)
{
    for (size_t i = 0; i < self->source_count; i++) {
        if (self->sources[i] == source)
            return;
    }
    *NV_ARENA_PUSH(self->arena, self->sources, self->source_count) = source;
}

/* As plain JSON, which suits views and unknown format versions too. NULL when it cannot be read. */
static const json_t *read_document(catalog *source, const catalog_entry *entry, nv_arena *arena)
{
    nv_error ignored;
    const table_metadata *metadata;
    json_t *document;
    if (!entry->metadata_location)
        return catalog_load(source, &metadata, &entry->name, NULL, arena, &ignored) ? NULL : metadata->json;
    if (table_metadata_read_json(&document, NULL, source->io, entry->metadata_location, &ignored) != NV_OK)
        return NULL;
    return nv_json_own(arena, document);
}

static void add_entry(neighbours *self, catalog *source, const catalog_entry *entry)
{
    g_autoptr(nv_arena) scratch = nv_arena_new(source->io->runtime->budget);
    const json_t *document = read_document(source, entry, scratch);
    const char *location = json_string_value(json_object_get(document, "location"));
    /* A broken table must not stop the upkeep of all the others, but still claims the place of its metadata. */
    if (!location && entry->metadata_location) {
        const char *folder = g_strrstr(entry->metadata_location, "/metadata/");
        size_t length = folder ? (size_t)(folder - entry->metadata_location) : strlen(entry->metadata_location);
        location = nv_arena_text_of(scratch, nv_bytes_of(entry->metadata_location, length));
    }
    if (!location || !*location)
        return;
    *NV_ARENA_PUSH(self->arena, self->items, self->count) = (neighbour){
        .source = source,
        .entry = *entry,
        .uuid = nv_arena_text(self->arena, json_string_value(json_object_get(document, "table-uuid"))),
        .folders = table_folders_of(location, json_object_get(document, "properties"), self->arena),
    };
}

static nv_status read_source(neighbours *self, catalog *source, nv_error *err)
{
    catalog_listing listing;
    NV_TRY(catalog_list(source, &listing, CATALOG_EVERYTHING, self->arena, err));
    for (size_t i = 0; i < listing.count; i++) {
        add_entry(self, source, &listing.entries[i]);
        NV_TRY(nv_runtime_check(source->io->runtime, err));
    }
    return NV_OK;
}

static bool is_the_table(const neighbour *other, const catalog *owner, const table_name *name)
{
    /* A catalog that shares the owner's database lists the owner's rows as foreign ones. */
    bool same_database = other->source == owner || strcmp(other->source->name, other->entry.catalog_name) != 0;
    return same_database && strcmp(other->entry.catalog_name, owner->name) == 0 &&
           strcmp(other->entry.name.namespace_name, name->namespace_name) == 0 &&
           strcmp(other->entry.name.name, name->name) == 0;
}

/* What the two have in common, as the end of a sentence; NULL for nothing. */
static char *describe_sharing(const neighbour *other, const char *uuid, const char *location, const char *swept)
{
    if (uuid && other->uuid && g_ascii_strcasecmp(uuid, other->uuid) == 0)
        return g_strdup_printf("has the same UUID, %s", uuid);
    if (strcmp(location, other->folders.paths[0]) == 0)
        return g_strdup_printf("(UUID %s) has the same location, %s", other->uuid ? other->uuid : "unknown", location);
    for (size_t i = 0; swept && i < TABLE_FOLDER_COUNT; i++) {
        const char *folder = other->folders.paths[i];
        if (location_is_within(folder, swept) || location_is_within(swept, folder))
            return g_strdup_printf("keeps files in %s, which overlaps %s", folder, swept);
    }
    return NULL;
}

nv_status neighbours_check(neighbours *self, const char *swept, catalog *owner, const table_name *name,
                           const table_metadata *metadata, nv_error *err)
{
    neighbours_add_catalog(self, owner);
    for (; self->sources_read < self->source_count; self->sources_read++)
        NV_TRY(read_source(self, self->sources[self->sources_read], err));

    g_autofree char *location = location_canonical(metadata->location);
    for (size_t i = 0; i < self->count; i++) {
        const neighbour *other = &self->items[i];
        if (is_the_table(other, owner, name))
            continue;
        g_autofree char *shared = describe_sharing(other, metadata->uuid, location, swept);
        if (shared)
            return nv_fail(err, NV_REFUSED, "its files may be shared: %s of catalog \"%s\" %s", other->entry.name.text,
                           other->entry.catalog_name, shared);
    }
    return NV_OK;
}
