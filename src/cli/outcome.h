/* How the outcomes of operations are shown. */
#pragma once

#include "cli/terminal.h"

/* Of an outcome's name, as results and recorded events have it. */
text_style outcome_style(const char *outcome);
