#include "iceberg/expression_node.h"

enum { MAX_DEPTH = 100 };

/* The first failure is kept, and ends the input, so the grammar below needs no error handling of its own. */
typedef struct {
    const char *at;
    nv_arena *arena;
    int depth;
    const char *expected;
    const char *failed_at;
} parser;

static void fail_expecting(parser *from, const char *expected)
{
    if (!from->expected) {
        from->expected = expected;
        from->failed_at = from->at;
    }
    from->at = "";
}

static char peek(parser *from)
{
    while (g_ascii_isspace(*from->at))
        from->at++;
    return *from->at;
}

static bool is_name_character(char character)
{
    return g_ascii_isalnum(character) || character == '_' || character == '$' || (character & 0x80);
}

/* A keyword or a symbol. */
static bool accept(parser *from, const char *token)
{
    size_t length = strlen(token);
    peek(from);
    if (g_ascii_strncasecmp(from->at, token, length) != 0 ||
        (g_ascii_isalpha(*token) && (is_name_character(from->at[length]) || from->at[length] == '.')))
        return false;
    from->at += length;
    return true;
}

static void expect(parser *from, const char *token)
{
    if (!accept(from, token))
        fail_expecting(from, token);
}

/* Within quotes, the quote itself is written twice. */
static void take_quoted(parser *from, GString *out)
{
    char quote = *from->at;
    for (const char *at = from->at + 1; *at; at++) {
        if (at[0] == quote && at[1] != quote) {
            from->at = at + 1;
            return;
        }
        at += at[0] == quote;
        g_string_append_c(out, *at);
    }
    fail_expecting(from, "a closing quote");
}

static const char *take_column(parser *from)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (;; g_string_append_c(path, '.')) {
        if (peek(from) == '"')
            take_quoted(from, path);
        else if (!is_name_character(*from->at))
            fail_expecting(from, "a column name");
        else
            for (; is_name_character(*from->at); from->at++)
                g_string_append_c(path, *from->at);
        if (!accept(from, "."))
            return nv_arena_text(from->arena, path->str);
    }
}

/* Gives LITERAL_NONE, and takes nothing, when no literal comes next. */
static literal accept_literal(parser *from)
{
    if (accept(from, "true"))
        return (literal){LITERAL_BOOLEAN, "true"};
    if (accept(from, "false"))
        return (literal){LITERAL_BOOLEAN, "false"};
    if (peek(from) == '\'') {
        g_autoptr(GString) text = g_string_new(NULL);
        take_quoted(from, text);
        return (literal){LITERAL_STRING, nv_arena_text(from->arena, text->str)};
    }
    size_t length = strchr("eE", *from->at) ? 0 : strspn(from->at, "0123456789+-.eE");
    if (length == 0)
        return (literal){0};
    from->at += length;
    return (literal){LITERAL_NUMBER, nv_arena_text_of(from->arena, nv_bytes_of(from->at - length, length))};
}

static literal take_literal(parser *from)
{
    literal taken = accept_literal(from);
    if (taken.kind == LITERAL_NONE)
        fail_expecting(from, "a number, true, false or a 'string'");
    return taken;
}

static expression *node(parser *from, expression_operator op, bool negated, const char *column, literal written)
{
    return expression_new((expression){.op = op ^ negated, .column = column, .written = written}, from->arena);
}

static expression *group(parser *from, expression_operator op, bool negated)
{
    return node(from, op, negated, NULL, (literal){0});
}

/* With `mirrored`, gives the operator for swapped sides. */
static bool accept_comparison(parser *from, expression_operator *op, bool mirrored)
{
    static const struct {
        const char *symbol;
        expression_operator op[2];
    } COMPARISONS[] = {
        {"<=", {OP_LESS_OR_EQUAL, OP_GREATER_OR_EQUAL}},
        {">=", {OP_GREATER_OR_EQUAL, OP_LESS_OR_EQUAL}},
        {"<>", {OP_NOT_EQUAL, OP_NOT_EQUAL}},
        {"!=", {OP_NOT_EQUAL, OP_NOT_EQUAL}},
        {"==", {OP_EQUAL, OP_EQUAL}},
        {"=", {OP_EQUAL, OP_EQUAL}},
        {"<", {OP_LESS, OP_GREATER}},
        {">", {OP_GREATER, OP_LESS}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(COMPARISONS); i++) {
        *op = COMPARISONS[i].op[mirrored];
        if (accept(from, COMPARISONS[i].symbol))
            return true;
    }
    return false;
}

static expression *take_in(parser *from, const char *column, bool negated)
{
    expression *any = group(from, OP_OR, negated);
    expect(from, "(");
    do
        expression_add_child(any, node(from, OP_EQUAL, negated, column, take_literal(from)), from->arena);
    while (accept(from, ","));
    expect(from, ")");
    return any;
}

static expression *take_between(parser *from, const char *column, bool negated)
{
    expression *both = group(from, OP_AND, negated);
    expression_add_child(both, node(from, OP_GREATER_OR_EQUAL, negated, column, take_literal(from)), from->arena);
    expect(from, "AND");
    expression_add_child(both, node(from, OP_LESS_OR_EQUAL, negated, column, take_literal(from)), from->arena);
    return both;
}

static expression *take_like(parser *from, const char *column, bool negated)
{
    const char *start = from->at;
    literal pattern = accept_literal(from);
    g_autoptr(GString) prefix = g_string_new(NULL);
    const char *at = pattern.kind == LITERAL_STRING ? pattern.text : "";
    for (; *at && *at != '%'; at++) {
        at += at[0] == '\\' && at[1] == '%';
        g_string_append_c(prefix, *at);
    }
    if (pattern.kind != LITERAL_STRING || strlen(at) > 1) {
        from->at = start;
        fail_expecting(from, "a 'pattern' with % only at its end");
    }
    pattern.text = nv_arena_text(from->arena, prefix->str);
    return node(from, *at ? OP_STARTS_WITH : OP_EQUAL, negated, column, pattern);
}

static expression *take_predicate(parser *from, bool negated)
{
    expression_operator op;
    literal first = accept_literal(from);
    if (first.kind != LITERAL_NONE && accept_comparison(from, &op, true))
        return node(from, op, negated, take_column(from), first);
    if (first.kind == LITERAL_BOOLEAN)
        return group(from, strcmp(first.text, "true") == 0 ? OP_AND : OP_OR, negated);
    if (first.kind != LITERAL_NONE)
        fail_expecting(from, "a comparison");

    const char *column = take_column(from);
    if (accept_comparison(from, &op, false))
        return node(from, op, negated, column, take_literal(from));
    bool is_test = accept(from, "IS");
    negated ^= accept(from, "NOT");
    if (is_test && accept(from, "NULL"))
        return node(from, OP_IS_NULL, negated, column, first);
    if (is_test && accept(from, "NAN"))
        return node(from, OP_IS_NAN, negated, column, first);
    if (!is_test && accept(from, "IN"))
        return take_in(from, column, negated);
    if (!is_test && accept(from, "BETWEEN"))
        return take_between(from, column, negated);
    if (!is_test && accept(from, "LIKE"))
        return take_like(from, column, negated);
    fail_expecting(from, is_test ? "NULL or NAN" : "a comparison, IS, IN, BETWEEN or LIKE");
    return group(from, OP_AND, negated);
}

static expression *take_group(parser *from, expression_operator op, bool negated);

static expression *take_term(parser *from, bool negated)
{
    while (accept(from, "NOT"))
        negated = !negated;
    if (!accept(from, "("))
        return take_predicate(from, negated);
    if (++from->depth > MAX_DEPTH)
        fail_expecting(from, "fewer nested parentheses");
    expression *inner = take_group(from, OP_OR, negated);
    from->depth--;
    expect(from, ")");
    return inner;
}

static expression *take_group(parser *from, expression_operator op, bool negated)
{
    expression *joined = group(from, op, negated);
    do
        expression_add_child(joined, op == OP_OR ? take_group(from, OP_AND, negated) : take_term(from, negated),
                             from->arena);
    while (accept(from, op == OP_OR ? "OR" : "AND"));
    return joined;
}

nv_status expression_parse(const expression **out, const char *text, nv_arena *arena, nv_error *err)
{
    parser from = {.at = text, .arena = arena};
    *out = take_group(&from, OP_OR, false);
    if (peek(&from))
        fail_expecting(&from, "AND, OR or the end");
    if (!from.expected)
        return NV_OK;
    from.failed_at += strspn(from.failed_at, " ");
    if (*from.failed_at)
        nv_error_set(err, NV_USAGE, "the filter needs %s at \"%.40s\"", from.expected, from.failed_at);
    else
        nv_error_set(err, NV_USAGE, "the filter needs %s at its end", from.expected);
    nv_error_set_hint(err, "A filter looks like this: day >= '2026-03-01' AND region IN ('eu', 'us')");
    return NV_USAGE;
}
