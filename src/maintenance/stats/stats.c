#include "maintenance/stats/stats.h"

#define MEMBER(name) offsetof(stats_options, name)

static const setting SETTINGS[] = {
    {"branch", SETTING_TEXT, MEMBER(branch), .help = "the branch whose head is described (default: main)"},
    {"columns", SETTING_TEXT, MEMBER(columns), .help = "the columns to sketch, between commas"},
};

stats_options stats_options_default(void)
{
    return (stats_options){.branch = MAIN_BRANCH};
}

const setting_table *stats_settings(void)
{
    static const setting_table TABLE = {SETTINGS, G_N_ELEMENTS(SETTINGS)};
    return &TABLE;
}

nv_status stats_run(operation_result *out G_GNUC_UNUSED, const operation_context *context G_GNUC_UNUSED,
                    const table_metadata *metadata G_GNUC_UNUSED, const stats_options *options G_GNUC_UNUSED,
                    nv_arena *arena G_GNUC_UNUSED, nv_error *err)
{
    return nv_fail(err, NV_UNSUPPORTED, "not supported in this version");
}
