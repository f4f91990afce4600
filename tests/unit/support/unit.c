#include "support/unit.h"

#include <ftw.h>
#include <stdio.h>

int unit_folder_setup(void **state)
{
    *state = g_dir_make_tmp("neve-unit-XXXXXX", NULL);
    return *state ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int kind G_GNUC_UNUSED,
                        struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

int unit_folder_teardown(void **state)
{
    g_autofree char *folder = *state;
    return nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
