/* The tree behind an expression. Private to this folder.
 *
 * The parser pushes NOT down to the leaves, and spells IN and BETWEEN with AND and OR, so few operators remain. */
#pragma once

#include "iceberg/expression.h"

/* In pairs, each the negation of the other. */
typedef enum {
    OP_AND, /* true when it has no children */
    OP_OR,  /* false when it has none */
    OP_IS_NULL,
    OP_NOT_NULL,
    OP_IS_NAN,
    OP_NOT_NAN,
    OP_LESS,
    OP_GREATER_OR_EQUAL,
    OP_GREATER,
    OP_LESS_OR_EQUAL,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_STARTS_WITH,
    OP_NOT_STARTS_WITH,
} expression_operator;

typedef enum { LITERAL_NONE, LITERAL_STRING, LITERAL_NUMBER, LITERAL_BOOLEAN } literal_kind;

typedef struct {
    literal_kind kind;
    const char *text;
} literal;

struct expression {
    expression_operator op;
    const expression **children;
    size_t child_count;

    const char *column; /* as parsed */
    literal written;

    int32_t field_id; /* once bound */
    size_t position;  /* in the partition tuple, once projected */
    field_type type;
    value operand;
};

static inline bool expression_is_group(const expression *node)
{
    return node->op == OP_AND || node->op == OP_OR;
}

static inline expression *expression_new(expression node, nv_arena *arena)
{
    return memcpy(nv_arena_make(arena, expression, 1), &node, sizeof node);
}

static inline void expression_add_child(expression *group, const expression *child, nv_arena *arena)
{
    *NV_ARENA_PUSH(arena, group->children, group->child_count) = child;
}
