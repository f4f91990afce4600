#include "maintenance/rewrite_deletes/census.h"

#include "iceberg/scan.h"

typedef struct {
    delete_census *out;
    const nv_key_set *passed_over;
    nv_arena *arena;
    delete_load load;
    GHashTable *sites;
    GHashTable *positions;      /* manifest_entry to position_file */
    delete_selection *in_scope; /* of any data file, whatever its metrics say; the others dangle */
    delete_selection *of_kept;  /* likewise, of those that are not passed over */
    GPtrArray *deletes;         /* of the file in hand */
} counter;

static delete_site *find_site(const counter *self, const data_file *file)
{
    return g_hash_table_lookup(self->sites, &(partition_key){file->spec, file->partition});
}

static delete_site *need_site(counter *self, const data_file *file)
{
    delete_site *site = find_site(self, file);
    if (!site) {
        site = nv_arena_make(self->arena, delete_site, 1);
        site->key = (partition_key){file->spec, partition_copy(file->spec, file->partition, self->arena)};
        g_hash_table_add(self->sites, site);
        *NV_ARENA_PUSH(self->arena, self->out->sites, self->out->site_count) = site;
    }
    return site;
}

static void note_delete(covered_file *file, delete_site *site, const manifest_entry *deletes,
                        const delete_burden *burden)
{
    const data_file *own = &deletes->file;
    bool readable = !burden->unreadable || data_file_is_readable(own);
    if (own->content == CONTENT_EQUALITY_DELETES)
        *(delete_is_global(own) ? &file->global_keys : &file->local_keys) |= readable;
    else if (data_file_is_deletion_vector(own))
        file->vector = deletes;
    else
        file->position_files++;
    site->unreadable_positions |= own->content == CONTENT_POSITION_DELETES && !readable;
}

static void note_position_file(counter *self, delete_site *site, const covered_file *file, const manifest_entry *entry)
{
    position_file *known = g_hash_table_lookup(self->positions, entry);
    if (!known) {
        known = nv_arena_make(self->arena, position_file, 1);
        *known = (position_file){entry, .alone = true};
        g_hash_table_insert(self->positions, (gpointer)entry, known);
        *NV_ARENA_PUSH(self->arena, site->positions, site->position_count) = known;
    }
    known->alone &= file->position_files == 1;
    known->meets_local_keys |= file->local_keys;
    known->meets_global_keys |= file->global_keys;
}

static void add_covered_file(counter *self, const manifest_entry *entry, const delete_burden *burden)
{
    delete_site *site = need_site(self, &entry->file);
    covered_file file = {row_source_input_of(entry), .memory = delete_burden_memory(burden, entry->file.record_count)};
    file.input.path = nv_arena_text(self->arena, file.input.path);
    file.input.partition = site->key.tuple;
    for (size_t i = 0; i < self->deletes->len; i++)
        note_delete(&file, site, self->deletes->pdata[i], burden);
    for (size_t i = 0; i < self->deletes->len; i++) {
        const manifest_entry *deletes = self->deletes->pdata[i];
        if (deletes->file.content == CONTENT_POSITION_DELETES && !data_file_is_deletion_vector(&deletes->file))
            note_position_file(self, site, &file, deletes);
    }
    site->reached_by_globals |= file.global_keys;
    site->unreadable_keys |= (file.local_keys || file.global_keys) && !data_file_is_readable(&entry->file);
    *NV_ARENA_PUSH(self->arena, site->files, site->file_count) = file;
}

static nv_status see_data_file(void *context, const manifest_entry *entry, nv_error *err G_GNUC_UNUSED)
{
    counter *self = context;
    manifest_entry bare = *entry;
    bare.file.metrics = (file_metrics){0};
    delete_selection_add(self->in_scope, &bare);
    if (self->passed_over && nv_key_set_has(self->passed_over, 0, nv_bytes_of_text(entry->file.path)))
        return NV_OK;
    if (self->passed_over)
        delete_selection_add(self->of_kept, &bare);

    delete_site *site = find_site(self, &entry->file);
    if (site && entry->file_sequence_number > entry->data_sequence_number)
        site->newest_rewrite = MAX(site->newest_rewrite, entry->file_sequence_number);
    delete_burden burden = delete_burden_of(self->deletes, &self->load, entry);
    if (self->deletes->len > 0)
        add_covered_file(self, entry, &burden);
    return NV_OK;
}

/* An equality delete that bounds rule out for every file is listed too: converting it yields nothing. */
static void sort_out(counter *self, const manifest_entry *entry)
{
    delete_census *out = self->out;
    const data_file *file = &entry->file;
    if (!delete_selection_has(self->in_scope, entry)) {
        *NV_ARENA_PUSH(self->arena, out->dangling, out->dangling_count) = entry;
        return;
    }
    if (file->content != CONTENT_EQUALITY_DELETES || (self->passed_over && !delete_selection_has(self->of_kept, entry)))
        return;
    delete_site *site = find_site(self, file);
    if (!data_file_is_readable(file))
        out->unreadable_equalities++;
    else if (delete_is_global(file))
        *NV_ARENA_PUSH(self->arena, out->globals, out->global_count) = entry;
    else
        *NV_ARENA_PUSH(self->arena, site->equalities, site->equality_count) = entry;
}

nv_status delete_census_take(delete_census *out, const table_io *io, const table_metadata *metadata,
                             const manifest_list *list, const nv_key_set *passed_over, nv_arena *arena, nv_error *err)
{
    *out = (delete_census){0};
    g_autoptr(nv_arena) scratch = nv_arena_new(io->runtime->budget);
    g_autoptr(GPtrArray) deletes = g_ptr_array_new();
    counter self = {out, passed_over, arena, .deletes = deletes};
    NV_TRY(delete_load_read(&self.load, io, metadata, list, arena, err));
    out->index = self.load.index;
    if (!out->index)
        return NV_OK;

    self.sites = nv_arena_table(scratch, partition_key_hash, partition_key_equal);
    self.positions = nv_arena_table(scratch, NULL, NULL);
    self.in_scope = delete_selection_new(out->index, scratch);
    self.of_kept = delete_selection_new(out->index, scratch);
    delete_list all = delete_index_all(out->index);
    for (size_t i = 0; i < all.count; i++)
        need_site(&self, &all.entries[i]->file);
    const scan_options options = {.content = SCAN_DATA, .flags = MANIFEST_WITH_METRICS};
    NV_TRY(scan_manifests(io, metadata, list, &options, see_data_file, &self, err));
    for (size_t i = 0; i < all.count; i++)
        sort_out(&self, all.entries[i]);
    return NV_OK;
}
