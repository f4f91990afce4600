/* An operation's `name=value` options, under Spark's names. One table of them drives parsing and help. */
#pragma once

#include "base/error.h"

/* With the type of the member that each kind fills. */
typedef enum {
    SETTING_BOOL,    /* bool */
    SETTING_INT,     /* int64_t */
    SETTING_SIZE,    /* int64_t, in bytes */
    SETTING_AGE,     /* int64_t, in milliseconds */
    SETTING_REAL,    /* double */
    SETTING_CHOICE,  /* an enum: the position in `choices` */
    SETTING_TEXT,    /* const char *, borrowed */
    SETTING_CUTOFF,  /* const char *, borrowed: an age or a time that nv_parse_cutoff accepts */
    SETTING_IGNORED, /* none: Spark's option means nothing here, and any value is accepted */
} setting_kind;

typedef struct {
    const char *name;
    setting_kind kind;
    size_t offset; /* of the member, in the operation's options */
    const char *help;
    int64_t minimum;     /* for the four kinds of number */
    const char *choices; /* between `|`; matched in any case */
    const char *refused; /* a value that Spark accepts and neve does not, or NULL */
    const char *why_refused;
    nv_status (*check)(const char *text, nv_error *err); /* of the value's form; may be NULL */
} setting;

typedef struct {
    const setting *items;
    size_t count;
} setting_table;

/* The setting that `name` or `name=value` names, or NULL. `-` and `_` are the same in a name. */
const setting *settings_find(const setting_table *table, const char *assignment);
/* Parses `name=value` into `options`. Fails with NV_USAGE and the name, and for an unknown one the known names. */
NV_MUST_USE nv_status settings_apply(const setting_table *table, void *options, const char *assignment, nv_error *err);
/* The same, for a value that came by another route, such as `--older-than`. The message does not name the setting. */
NV_MUST_USE nv_status setting_parse(const setting *which, void *options, const char *text, nv_error *err);
