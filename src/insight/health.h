/* From a table's survey to its insights, state and score. Pure. */
#pragma once

#include "maintenance/survey.h"

typedef enum { SEVERITY_LOW, SEVERITY_WARNING, SEVERITY_HIGH, SEVERITY_CRITICAL } insight_severity;
typedef enum { HEALTH_HEALTHY, HEALTH_WARNING, HEALTH_CRITICAL } health_state;

const char *insight_severity_name(insight_severity severity);
const char *health_state_name(health_state state);

typedef struct {
    const char *kind;
    insight_severity severity;
    double value;
    double threshold;    /* that the value has passed */
    const char *finding; /* lower case, with no full stop */
    const char *remedy;  /* a sentence */
    bool maintainable;   /* `maintain` would act on it */
} insight;

typedef struct {
    health_state state;
    int score;         /* 0 to 100 */
    insight *insights; /* gravest first */
    size_t insight_count;
} health_report;

/* The result lives as long as `arena`, and keeps nothing of `survey`. */
health_report health_assess(const table_survey *survey, nv_arena *arena);
