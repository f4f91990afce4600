#include "cli/echo.h"

/* Appends the part of a URI that follows `://`, and ends at `end`. */
static void append_hidden(GString *out, const char *start, const char *end)
{
    const char *query = memchr(start, '?', (size_t)(end - start));
    /* Without a `=`, a `?` is part of a file's name. */
    if (!query || !memchr(query, '=', (size_t)(end - query)))
        query = end;
    /* Passwords hold slashes and `@` more often than they should, so the last `@` ends one. */
    const char *colon = start + strcspn(start, ":/");
    const char *at = colon < query && *colon == ':' ? memrchr(colon, '@', (size_t)(query - colon)) : NULL;
    if (at) {
        g_string_append_len(out, start, colon - start);
        g_string_append(out, ":***");
        start = at;
    }
    g_string_append_len(out, start, query - start);
    if (query < end)
        g_string_append(out, "?***");
}

const char *echo_without_secrets(const char *text, nv_arena *arena)
{
    if (!text || !strstr(text, "://"))
        return text;
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *mark; (mark = strstr(text, "://"));) {
        const char *start = mark + strlen("://");
        g_string_append_len(out, text, start - text);
        text = start + strcspn(start, " \"");
        append_hidden(out, start, text);
    }
    g_string_append(out, text);
    return nv_arena_text(arena, out->str);
}

const char *echo_as_shell_word(const char *text, nv_arena *arena)
{
    static const char HARMLESS[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,:/@%";
    return *text && text[strspn(text, HARMLESS)] == '\0' ? text : nv_arena_own(arena, g_shell_quote(text), g_free);
}
