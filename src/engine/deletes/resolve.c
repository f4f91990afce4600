#include "engine/deletes/resolve.h"

#include "engine/deletes/equality.h"
#include "engine/deletes/positions.h"

nv_status deletes_resolve(const row_set *const **out, const row_source *source, const rewrite_environment *environment,
                          nv_arena *arena, nv_error *err)
{
    deleted_rows *rows = deleted_rows_new(source->input_count, environment->runtime->budget, arena);
    *out = (const row_set *const *)rows->sets;
    if (source->input_count == 0 || source->delete_count == 0)
        return NV_OK;
    NV_TRY(position_deletes_apply(rows, source, environment, err));
    return equality_deletes_apply(rows, source, environment, err);
}
