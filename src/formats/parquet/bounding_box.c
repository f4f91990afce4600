#include "formats/parquet/bounding_box.h"

#include <math.h>

enum { POINT = 1, LINE_STRING, POLYGON, MULTI_POINT, COLLECTION = 7 };
/* The thousands of a type's number. */
enum { HAS_Z = 1, HAS_M = 2, MAX_DEPTH = 100 };

typedef struct {
    bool big_endian;
    uint32_t dimensions;
} point_form;

bounding_box bounding_box_empty(void)
{
    return (bounding_box){{INFINITY, INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY, -INFINITY}};
}

static void extend(bounding_box *box, int dimension, double least, double greatest)
{
    if (least < box->least[dimension])
        box->least[dimension] = least;
    if (greatest > box->greatest[dimension])
        box->greatest[dimension] = greatest;
}

static uint32_t take_count(nv_cursor *in, point_form form)
{
    uint32_t count = nv_cursor_u32(in);
    return form.big_endian ? __builtin_bswap32(count) : count;
}

static void add_points(bounding_box *box, nv_cursor *in, point_form form, uint32_t count)
{
    for (; count > 0 && !in->failed; count--) {
        for (int dimension = BOX_X; dimension < BOX_DIMENSIONS; dimension++) {
            if (dimension >= BOX_Z && !(form.dimensions & (dimension == BOX_Z ? HAS_Z : HAS_M)))
                continue;
            uint64_t bits = form.big_endian ? __builtin_bswap64(nv_cursor_u64(in)) : nv_cursor_u64(in);
            double coordinate;
            memcpy(&coordinate, &bits, sizeof coordinate);
            extend(box, dimension, coordinate, coordinate);
        }
    }
}

static void add_geometry(bounding_box *box, nv_cursor *in, int depth)
{
    uint8_t byte_order = nv_cursor_u8(in);
    point_form form = {.big_endian = byte_order == 0};
    uint32_t type = take_count(in, form);
    uint32_t kind = type % 1000;
    form.dimensions = type / 1000;
    if (byte_order > 1 || form.dimensions > (HAS_Z | HAS_M) || kind < POINT || kind > COLLECTION || depth > MAX_DEPTH) {
        nv_cursor_fail(in);
    } else if (kind <= LINE_STRING) {
        add_points(box, in, form, kind == POINT ? 1 : take_count(in, form));
    } else {
        for (uint32_t parts = take_count(in, form); parts > 0 && !in->failed; parts--) {
            if (kind == POLYGON)
                add_points(box, in, form, take_count(in, form));
            else
                add_geometry(box, in, depth + 1);
        }
    }
}

void bounding_box_add(bounding_box *box, nv_bytes geometry)
{
    nv_cursor in = nv_cursor_over(geometry);
    add_geometry(box, &in, 0);
    if (in.failed || nv_cursor_left(&in) > 0)
        extend(box, BOX_X, -INFINITY, INFINITY);
}

void bounding_box_unite(bounding_box *box, const bounding_box *other)
{
    for (int dimension = BOX_X; dimension < BOX_DIMENSIONS; dimension++)
        extend(box, dimension, other->least[dimension], other->greatest[dimension]);
}

bool bounding_box_has(const bounding_box *box, int dimension)
{
    return isfinite(box->least[dimension]) && isfinite(box->greatest[dimension]);
}
