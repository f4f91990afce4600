/* Help, from the tables of commands, options and settings. */
#pragma once

#include "cli/session.h"

/* For one command, or with NULL for the program. */
void help_print(session *run, terminal *term, const command *which);
