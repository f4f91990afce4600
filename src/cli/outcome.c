#include "cli/outcome.h"

#include "maintenance/operation.h"

text_style outcome_style(const char *outcome)
{
    static const text_style STYLES[] = {
        [OUTCOME_PLANNED] = STYLE_COMMAND,  [OUTCOME_SUCCESS] = STYLE_GOOD,  [OUTCOME_PARTIAL] = STYLE_WARNING,
        [OUTCOME_CONFLICT] = STYLE_WARNING, [OUTCOME_SKIPPED] = STYLE_FAINT, [OUTCOME_FAILED] = STYLE_BAD,
        [OUTCOME_UNKNOWN] = STYLE_BAD,
    };
    for (operation_outcome known = 0; known < G_N_ELEMENTS(STYLES); known++) {
        if (strcmp(operation_outcome_name(known), outcome) == 0)
            return STYLES[known];
    }
    return STYLE_PLAIN;
}
