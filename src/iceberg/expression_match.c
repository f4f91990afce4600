/* Tests expressions against summaries, tuples and metrics, each of which tells something about a column's values. */
#include "iceberg/expression_node.h"
#include "iceberg/partition_summary.h"

typedef struct {
    bool may_have_null;
    bool may_have_nan;
    bool has_nan;
    bool may_have_others;
    value lower; /* of the others; null when unknown */
    value upper;
} column_facts;

typedef column_facts (*facts_source)(const expression *test, const void *subject);

/* Unlike partitions, filters take -0.0 and 0.0 for the same number. */
static int compare(value a, value b)
{
    return a.kind == VALUE_REAL && b.kind == VALUE_REAL && a.real == b.real ? 0 : value_compare(a, b);
}

static value prefix_of(value text, const expression *test)
{
    if (text.kind == VALUE_BYTES)
        text.bytes.size = MIN(text.bytes.size, test->operand.bytes.size);
    return text;
}

static bool range_may_match(const expression *test, value lower, value upper)
{
    if (test->op == OP_STARTS_WITH || test->op == OP_NOT_STARTS_WITH) {
        lower = prefix_of(lower, test);
        upper = prefix_of(upper, test);
    }
    int from_lower = lower.kind == VALUE_NULL ? -1 : compare(lower, test->operand);
    int from_upper = upper.kind == VALUE_NULL ? 1 : compare(upper, test->operand);
    switch (test->op) {
    case OP_LESS: return from_lower < 0;
    case OP_LESS_OR_EQUAL: return from_lower <= 0;
    case OP_GREATER: return from_upper > 0;
    case OP_GREATER_OR_EQUAL: return from_upper >= 0;
    case OP_EQUAL:
    case OP_STARTS_WITH: return from_lower <= 0 && from_upper >= 0;
    default: return from_lower != 0 || from_upper != 0;
    }
}

static bool facts_may_match(const expression *test, column_facts facts)
{
    switch (test->op) {
    case OP_IS_NULL: return facts.may_have_null;
    case OP_NOT_NULL: return facts.may_have_nan || facts.may_have_others;
    case OP_IS_NAN: return facts.may_have_nan;
    case OP_NOT_NAN: return facts.may_have_null || facts.may_have_others;
    default: break;
    }
    /* In Iceberg a null differs from every literal, and NaN is above them all. */
    bool is_negative = test->op == OP_NOT_EQUAL || test->op == OP_NOT_STARTS_WITH;
    if (is_negative && (facts.may_have_null || facts.may_have_nan))
        return true;
    if (facts.has_nan && (test->op == OP_GREATER || test->op == OP_GREATER_OR_EQUAL))
        return true;
    return facts.may_have_others && range_may_match(test, facts.lower, facts.upper);
}

static bool may_match(const expression *node, facts_source facts_of, const void *subject)
{
    if (!expression_is_group(node))
        return facts_may_match(node, facts_of(node, subject));
    bool decisive = node->op == OP_OR;
    for (size_t i = 0; i < node->child_count; i++) {
        if (may_match(node->children[i], facts_of, subject) == decisive)
            return decisive;
    }
    return !decisive;
}

static column_facts facts_of_manifest(const expression *test, const void *subject)
{
    const manifest_file *manifest = subject;
    column_facts facts = {
        .may_have_null = true, .may_have_nan = type_is_floating(&test->type), .may_have_others = true};
    if (test->position >= manifest->partition_count)
        return facts;
    const field_summary *summary = &manifest->partitions[test->position];
    facts.may_have_null = summary->contains_null;
    facts.has_nan = facts.may_have_nan && (!summary->contains_nan.present || summary->contains_nan.value);
    facts.may_have_nan = facts.has_nan;
    if (field_summary_bounds(&facts.lower, &facts.upper, summary, &test->type))
        facts.may_have_others = facts.lower.kind != VALUE_NULL;
    else
        facts.lower = facts.upper = (value){0};
    return facts;
}

static column_facts facts_of_tuple(const expression *test, const void *subject)
{
    value item = ((const value *)subject)[test->position];
    bool is_null = item.kind == VALUE_NULL;
    bool is_nan = value_is_nan(item);
    return (column_facts){is_null, is_nan, is_nan, !is_null && !is_nan, item, item};
}

/* Null for a bound that is absent or proves nothing (R10). */
static value usable_bound(field_bounds bounds, const expression *test)
{
    value bound;
    nv_error ignored;
    if (test->type.kind == TYPE_UUID ||
        value_from_bytes(&bound, &test->type, field_bounds_find(bounds, test->field_id), &ignored) != NV_OK ||
        value_is_nan(bound))
        return (value){0};
    return bound;
}

static column_facts facts_of_metrics(const expression *test, const void *subject)
{
    const file_metrics *metrics = subject;
    int64_t values = field_counts_find(metrics->value_counts, test->field_id);
    int64_t nulls = field_counts_find(metrics->null_value_counts, test->field_id);
    int64_t nans = type_is_floating(&test->type) ? field_counts_find(metrics->nan_value_counts, test->field_id) : 0;
    return (column_facts){
        .may_have_null = nulls != 0,
        .may_have_nan = nans > 0 || (nans < 0 && (values < 0 || values != nulls)),
        .has_nan = nans > 0,
        .may_have_others = values < 0 || values - MAX(nulls, 0) != MAX(nans, 0),
        .lower = usable_bound(metrics->lower_bounds, test),
        .upper = usable_bound(metrics->upper_bounds, test),
    };
}

bool expression_may_match_manifest(const expression *projected, const manifest_file *manifest)
{
    return may_match(projected, facts_of_manifest, manifest);
}

bool expression_may_match_partition(const expression *projected, const value *tuple)
{
    return may_match(projected, facts_of_tuple, tuple);
}

bool expression_may_match_metrics(const expression *bound, const data_file *file)
{
    return may_match(bound, facts_of_metrics, &file->metrics);
}
