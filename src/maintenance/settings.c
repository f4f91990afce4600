#include "maintenance/settings.h"

#include "base/units.h"

#include <inttypes.h>
#include <math.h>

static bool is_named(const setting *which, const char *assignment)
{
    const char *name = which->name;
    for (; *name; name++, assignment++) {
        if (*name != *assignment && !((*name == '-' && *assignment == '_') || (*name == '_' && *assignment == '-')))
            return false;
    }
    return *assignment == '=' || *assignment == '\0';
}

/* The setting's position, or the table's `count`. */
static size_t position_of(const setting_table *table, const char *assignment)
{
    size_t at = 0;
    while (at < table->count && !is_named(&table->items[at], assignment))
        at++;
    return at;
}

const setting *settings_find(const setting_table *table, const char *assignment)
{
    size_t at = position_of(table, assignment);
    return at < table->count ? &table->items[at] : NULL;
}

static nv_status parse_choice(int *out, const char *choices, const char *text, nv_error *err)
{
    g_auto(GStrv) words = g_strsplit(choices, "|", -1);
    for (int i = 0; words[i]; i++) {
        if (g_ascii_strcasecmp(words[i], text) == 0) {
            *out = i;
            return NV_OK;
        }
    }
    g_autofree char *listed = g_strjoinv(", ", words);
    return nv_fail(err, NV_USAGE, "\"%s\" is not one of %s", text, listed);
}

static nv_status parse_into(void *member, const setting *which, const char *text, nv_error *err)
{
    int64_t cutoff_ms;
    switch (which->kind) {
    case SETTING_BOOL: return nv_parse_bool(member, text, err);
    case SETTING_INT: return nv_parse_int(member, text, err);
    case SETTING_SIZE: return nv_parse_size(member, text, err);
    case SETTING_AGE: return nv_parse_age(member, text, err);
    case SETTING_REAL: return nv_parse_double(member, text, err);
    case SETTING_CHOICE: return parse_choice(member, which->choices, text, err);
    case SETTING_CUTOFF: NV_TRY(nv_parse_cutoff(&cutoff_ms, text, 0, err)); G_GNUC_FALLTHROUGH;
    case SETTING_TEXT: *(const char **)member = text; break;
    case SETTING_IGNORED: break;
    }
    return NV_OK;
}

static bool is_too_small(const void *member, const setting *which)
{
    if (which->kind == SETTING_REAL)
        return !isgreaterequal(*(const double *)member, (double)which->minimum);
    bool whole = which->kind == SETTING_INT || which->kind == SETTING_SIZE || which->kind == SETTING_AGE;
    return whole && *(const int64_t *)member < which->minimum;
}

nv_status setting_parse(const setting *which, void *options, const char *text, nv_error *err)
{
    g_autofree char *bare = g_strstrip(g_strdup(text));
    if (which->refused && g_ascii_strcasecmp(which->refused, bare) == 0)
        return nv_fail(err, NV_USAGE, "%s is refused: %s", bare, which->why_refused);
    if (which->check)
        NV_TRY(which->check(text, err));
    void *member = (char *)options + which->offset;
    NV_TRY(parse_into(member, which, text, err));
    if (is_too_small(member, which))
        return nv_fail(err, NV_USAGE, "must be at least %" PRId64 ", not %s", which->minimum, bare);
    return NV_OK;
}

nv_status settings_apply(const setting_table *table, void *options, const char *assignment, nv_error *err)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return nv_fail(err, NV_USAGE, "option \"%s\" is not of the form name=value", assignment);
    size_t at = position_of(table, assignment);
    if (at == table->count) {
        g_autoptr(GString) known = g_string_new(NULL);
        for (size_t i = 0; i < table->count; i++)
            g_string_append_printf(known, "%s%s", i ? ", " : "", table->items[i].name);
        return nv_fail(err, NV_USAGE, "there is no option \"%.*s\"; the options are %s", (int)(equals - assignment),
                       assignment, known->str);
    }
    const setting *which = &table->items[at];
    NV_TRY_IN(setting_parse(which, options, equals + 1, err), err, "option %s", which->name);
    return NV_OK;
}
