/* Binds expressions to a schema, and projects them onto a partition spec. */
#include "iceberg/expression_node.h"

static nv_status fail_unknown_column(const char *name, const table_schema *schema, nv_error *err)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < schema->field_count; i++)
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", schema->fields[i].name);
    nv_error_set(err, NV_USAGE, "the filter names column %s, which the table does not have", name);
    nv_error_set_hint(err, "Its columns are %.200s%s.", names->str, names->len > 200 ? ".." : "");
    return NV_USAGE;
}

static bool operator_suits(expression_operator op, const field_type *type)
{
    if (op == OP_IS_NULL || op == OP_NOT_NULL)
        return true;
    if (op == OP_IS_NAN || op == OP_NOT_NAN)
        return type_is_floating(type);
    if (op == OP_STARTS_WITH || op == OP_NOT_STARTS_WITH)
        return type->kind == TYPE_STRING;
    return value_kind_of(type) != VALUE_NULL;
}

static nv_status bind_literal(expression *bound, nv_arena *arena, nv_error *err)
{
    literal written = bound->written;
    field_type type = bound->type;
    value_kind kind = value_kind_of(&type);
    bool is_boolean = type.kind == TYPE_BOOLEAN;
    if ((written.kind == LITERAL_BOOLEAN && !is_boolean) ||
        (written.kind == LITERAL_NUMBER && (is_boolean || kind == VALUE_BYTES)))
        return nv_fail(err, NV_USAGE, "a %s cannot be compared with %s", type_name(&type).text, written.text);
    /* A bare number stands for a date's days, or a time's units, but `day = 2026-03-14` is a slip. */
    if (written.kind == LITERAL_NUMBER && kind == VALUE_INTEGER) {
        if (strchr(written.text + 1, '-') && type_units_per_day(&type) > 0)
            return nv_fail(err, NV_USAGE, "a date needs quotes: '%s'", written.text);
        type.kind = TYPE_LONG;
    }
    NV_TRY(value_from_text(&bound->operand, &type, nv_bytes_of_text(written.text), arena, err));
    return value_is_nan(bound->operand) ? nv_fail(err, NV_USAGE, "test for NaN with IS NAN") : NV_OK;
}

static nv_status bind_predicate(expression *bound, const table_schema *schema, nv_arena *arena, nv_error *err)
{
    const schema_field *field = table_schema_find_name(schema, bound->column);
    if (!field)
        return fail_unknown_column(bound->column, schema, err);
    if (field->repeated)
        return nv_fail(err, NV_USAGE, "the filter names column %s, which lies within a list or map", field->path);
    if (!operator_suits(bound->op, &field->type))
        return nv_fail(err, NV_USAGE, "the filter's test does not suit column %s, of type %s", field->path,
                       type_name(&field->type).text);
    bound->field_id = field->id;
    bound->type = field->type;
    /* A literal may lie beyond the column's range. */
    if (bound->type.kind == TYPE_INT)
        bound->type.kind = TYPE_LONG;
    if (bound->type.kind == TYPE_DECIMAL)
        bound->type.precision = TYPE_MAX_PRECISION;
    if (bound->written.kind != LITERAL_NONE)
        NV_TRY_IN(bind_literal(bound, arena, err), err, "the filter on column %s", field->path);
    return NV_OK;
}

nv_status expression_bind(const expression **out, const expression *parsed, const table_schema *schema, nv_arena *arena,
                          nv_error *err)
{
    expression *bound = expression_new(*parsed, arena);
    *out = bound;
    if (!expression_is_group(parsed))
        return bind_predicate(bound, schema, arena, err);
    bound->children = nv_arena_make(arena, const expression *, parsed->child_count);
    for (size_t i = 0; i < parsed->child_count; i++)
        NV_TRY(expression_bind(&bound->children[i], parsed->children[i], schema, arena, err));
    return NV_OK;
}

/* `x < 10` becomes `x <= 9`, whose partition may be an earlier one. */
static void make_inclusive(expression *test)
{
    int step = test->op == OP_LESS ? -1 : 1;
    test->op = test->op == OP_LESS ? OP_LESS_OR_EQUAL : OP_GREATER_OR_EQUAL;
    if (test->operand.kind == VALUE_DECIMAL)
        test->operand.decimal += step;
    else if (test->operand.kind == VALUE_INTEGER && test->operand.integer != (step < 0 ? INT64_MIN : INT64_MAX))
        test->operand.integer += step;
}

/* Turns a test on a column into one on its transform. False when the transform can tell nothing. */
static bool project_test(expression *test, transform function)
{
    if (function.kind == TRANSFORM_VOID || !transform_accepts(function, &test->type))
        return false;
    if (function.kind == TRANSFORM_IDENTITY || test->op == OP_IS_NULL || test->op == OP_NOT_NULL)
        return true;
    if (test->op == OP_NOT_EQUAL || (function.kind == TRANSFORM_BUCKET && test->op != OP_EQUAL))
        return false;
    if (test->op == OP_LESS || test->op == OP_GREATER)
        make_inclusive(test);
    value original = test->operand;
    test->operand = transform_apply(function, &test->type, original);
    if (function.kind != TRANSFORM_TRUNCATE)
        return true;
    /* A result above the original has wrapped around. */
    int order = value_compare(test->operand, original);
    return test->op == OP_NOT_STARTS_WITH ? order == 0 : order <= 0;
}

const expression *expression_project(const expression *bound, const partition_spec *spec, nv_arena *arena)
{
    bool is_group = expression_is_group(bound);
    expression *projected = expression_new((expression){.op = is_group ? bound->op : OP_AND}, arena);
    for (size_t i = 0; i < bound->child_count; i++)
        expression_add_child(projected, expression_project(bound->children[i], spec, arena), arena);
    for (size_t i = 0; !is_group && i < spec->field_count; i++) {
        const partition_field *field = &spec->fields[i];
        expression test = *bound;
        if (field->source_id == bound->field_id && project_test(&test, field->transform)) {
            test.position = i;
            test.type = field->type;
            expression_add_child(projected, expression_new(test, arena), arena);
        }
    }
    return projected;
}
