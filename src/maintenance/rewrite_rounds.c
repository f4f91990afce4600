#include "maintenance/rewrite_rounds.h"

nv_status rewrite_check_table(const operation_context *context, const table_metadata *metadata, const char *branch,
                              nv_error *err)
{
    NV_TRY(operation_check_table(context, metadata, err));
    const snapshot_ref *ref = table_metadata_ref(metadata, branch);
    if (ref && ref->is_tag)
        return nv_fail(err, NV_REFUSED, "\"%s\" is a tag, and only a branch can be rewritten", branch);
    return NV_OK;
}

nv_status rewrite_reload(const table_metadata **out, const operation_context *context, const table_metadata *earlier,
                         const char *branch, nv_arena *arena, nv_error *err)
{
    operation_progress(context, "planning", 0, 0);
    NV_TRY(catalog_load(context->catalog, out, &context->name, NULL, arena, err));
    if (g_strcmp0((*out)->uuid, earlier->uuid) != 0 || (*out)->format_version != earlier->format_version)
        return nv_fail(err, NV_CONFLICT, "the table was replaced or upgraded meanwhile");
    return rewrite_check_table(context, *out, branch, err);
}
