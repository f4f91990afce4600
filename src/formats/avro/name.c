#include "formats/avro/name.h"

const char *avro_name_of(const char *name, json_t *taken, nv_arena *arena)
{
    g_autoptr(GString) valid = g_string_new(g_ascii_isdigit(*name) || !*name ? "_" : "");
    for (; *name; name = g_utf8_next_char(name)) {
        if (g_ascii_isalnum(*name) || *name == '_')
            g_string_append_c(valid, *name);
        else
            g_string_append_printf(valid, "_x%X", g_utf8_get_char(name));
    }
    while (json_object_get(taken, valid->str))
        g_string_append_c(valid, '_');
    json_object_set_new(taken, valid->str, json_true());
    return nv_arena_text(arena, valid->str);
}
