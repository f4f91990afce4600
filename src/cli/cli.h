/* The command line, from words to an exit status. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* `words` leaves out the program's name, and ends with NULL. Once `cancelled` is set, the run cleans up and returns. */
int cli_run(const char *const *words, const atomic_bool *cancelled);
