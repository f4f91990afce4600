#include "maintenance/rollback/rollback.h"

#define MEMBER(name) offsetof(rollback_options, name)

static const setting SETTINGS[] = {
    {"branch", SETTING_TEXT, MEMBER(branch), .help = "the branch that holds the commit (default: main)"},
    {"snapshot_id", SETTING_INT, MEMBER(snapshot_id), .help = "the commit to undo (default: the newest rewrite)"},
};

rollback_options rollback_options_default(void)
{
    return (rollback_options){.branch = MAIN_BRANCH, .snapshot_id = NO_SNAPSHOT};
}

const setting_table *rollback_settings(void)
{
    static const setting_table TABLE = {SETTINGS, G_N_ELEMENTS(SETTINGS)};
    return &TABLE;
}

nv_status rollback_run(operation_result *out G_GNUC_UNUSED, const operation_context *context G_GNUC_UNUSED,
                       const table_metadata *metadata G_GNUC_UNUSED, const rollback_options *options G_GNUC_UNUSED,
                       nv_arena *arena G_GNUC_UNUSED, nv_error *err)
{
    return nv_fail(err, NV_UNSUPPORTED, "not supported in this version");
}
