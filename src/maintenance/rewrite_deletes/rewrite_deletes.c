#include "maintenance/rewrite_deletes/rewrite_deletes.h"

#define MEMBER(name) offsetof(rewrite_deletes_options, name)

static const setting SETTINGS[] = {
    {"branch", SETTING_TEXT, MEMBER(branch), .help = "the branch to rewrite (default: main)"},
    {"where", SETTING_TEXT, MEMBER(where), .help = "only partitions that might hold matching rows"},
    {"verify", SETTING_BOOL, MEMBER(verify), .help = "as --verify"},
    {"rewrite-all", SETTING_BOOL, MEMBER(rewrite_all), .help = "rewrite delete files whatever their size and number"},
};

rewrite_deletes_options rewrite_deletes_options_default(void)
{
    return (rewrite_deletes_options){.branch = MAIN_BRANCH};
}

const setting_table *rewrite_deletes_settings(void)
{
    static const setting_table TABLE = {SETTINGS, G_N_ELEMENTS(SETTINGS)};
    return &TABLE;
}

nv_status rewrite_deletes_run(operation_result *out G_GNUC_UNUSED, const operation_context *context G_GNUC_UNUSED,
                              const table_metadata *metadata G_GNUC_UNUSED,
                              const rewrite_deletes_options *options G_GNUC_UNUSED, nv_arena *arena G_GNUC_UNUSED,
                              nv_error *err)
{
    return nv_fail(err, NV_UNSUPPORTED, "not supported in this version");
}
