/* Echoing what the user typed. */
#pragma once

#include "base/arena.h"

/* `text` with the password and the query of each URI in it replaced by `***`. It may be `text` itself. */
const char *echo_without_secrets(const char *text, nv_arena *arena);
/* `text` as one word of a shell command, in quotes only if it needs them. It may be `text` itself. */
const char *echo_as_shell_word(const char *text, nv_arena *arena);
