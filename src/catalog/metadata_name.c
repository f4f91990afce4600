#include "catalog/metadata_name.h"

#include "storage/location.h"

#include <glib.h>

bool metadata_name_matches(const char *location)
{
    return g_str_has_suffix(location, ".metadata.json") || g_str_has_suffix(location, ".metadata.json.gz");
}

int64_t metadata_name_version(const char *location)
{
    enum { MOST_DIGITS = 18 };
    const char *name = location_name(location);
    const char *digits = name + (*name == 'v');
    size_t length = strspn(digits, "0123456789");
    if (!metadata_name_matches(name) || length == 0 || length > MOST_DIGITS ||
        digits[length] != (*name == 'v' ? '.' : '-'))
        return -1;
    return g_ascii_strtoll(digits, NULL, 10);
}
