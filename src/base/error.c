#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void nv_error_set(nv_error *err, nv_status status, const char *format, ...)
{
    /* The arguments may point into the old message. */
    char message[sizeof err->message];
    va_list args;
    va_start(args, format);
    g_vsnprintf(message, sizeof message, format, args);
    va_end(args);
    g_strlcpy(err->message, message, sizeof err->message);
    err->status = status;
    err->hint[0] = '\0';
}

void nv_error_set_errno(nv_error *err, int code, const char *format, ...)
{
    char what[sizeof err->message];
    char scratch[128];
    char cause[128];
    va_list args;
    va_start(args, format);
    g_vsnprintf(what, sizeof what, format, args);
    va_end(args);

    g_strlcpy(cause, strerror_r(code, scratch, sizeof scratch), sizeof cause);
    if (g_ascii_islower(cause[1]))
        cause[0] = g_ascii_tolower(cause[0]);
    nv_status status = code == ENOENT ? NV_NOT_FOUND : code == EEXIST ? NV_EXISTS : NV_IO;
    nv_error_set(err, status, "%s: %s", what, cause);
}

void nv_error_add_context(nv_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *context = g_strdup_vprintf(format, args);
    va_end(args);

    /* When both do not fit, the cause matters more. */
    size_t length = strlen(err->message);
    size_t room = sizeof err->message - 1 - length;
    if (room <= 2)
        return;
    size_t kept = MIN(strlen(context), room - 2);
    memmove(err->message + kept + 2, err->message, length + 1);
    memcpy(err->message, context, kept);
    err->message[kept] = ':';
    err->message[kept + 1] = ' ';
}

void nv_error_set_hint(nv_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_vsnprintf(err->hint, sizeof err->hint, format, args);
    va_end(args);
}
