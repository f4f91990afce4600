/* The box around geometries, whose edges are straight. It does not hold for geographies, whose edges bend. */
#pragma once

#include "base/bytes.h"

enum { BOX_X, BOX_Y, BOX_Z, BOX_M, BOX_DIMENSIONS };

typedef struct {
    double least[BOX_DIMENSIONS];
    double greatest[BOX_DIMENSIONS];
} bounding_box;

bounding_box bounding_box_empty(void);
/* Takes in a geometry in well-known binary. NaN coordinates are skipped. A value that neve cannot follow, such as a
 * curve, leaves the box unbounded. */
void bounding_box_add(bounding_box *box, nv_bytes geometry);
void bounding_box_unite(bounding_box *box, const bounding_box *other);
/* Whether the dimension has finite bounds. A box without them for X and Y must not be stated. */
bool bounding_box_has(const bounding_box *box, int dimension);
