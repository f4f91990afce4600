#include "storage/location.h"

#include <glib.h>

location_parts location_split(const char *location)
{
    size_t length = 0;
    while (g_ascii_isalnum(location[length]) || (location[length] && strchr("+-.", location[length])))
        length++;
    if (!g_ascii_isalpha(location[0]) || location[length] != ':' || location[length + 1] != '/')
        return (location_parts){.scheme = nv_bytes_of(location, 0), nv_bytes_of(location, 0), location};

    const char *rest = location + length + 1;
    size_t authority = 0;
    if (rest[1] == '/') {
        rest += 2;
        authority = strcspn(rest, "/");
    }
    return (location_parts){nv_bytes_of(location, length), nv_bytes_of(rest, authority), rest + authority};
}

static bool is_word(nv_bytes text, const char *word)
{
    return text.size == strlen(word) && g_ascii_strncasecmp((const char *)text.data, word, text.size) == 0;
}

const char *location_local_path(const char *location)
{
    location_parts parts = location_split(location);
    if (parts.scheme.size > 0 && !is_word(parts.scheme, "file"))
        return NULL;
    if (parts.authority.size == 0 || is_word(parts.authority, "localhost"))
        return parts.path;
    /* PyIceberg reads `file://warehouse/t` as a relative path. */
    return (const char *)parts.authority.data;
}
