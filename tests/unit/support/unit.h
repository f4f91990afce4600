/* What every unit test needs: cmocka, assertions on statuses, and a scratch folder. */
#pragma once

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* These two expect an `nv_error err` in scope. */
#define assert_ok(call)                             \
    do {                                            \
        if ((call) != NV_OK) {                      \
            fail_msg("%s: %s", #call, err.message); \
            abort();                                \
        }                                           \
    } while (0)

#define assert_fails(call, expected_status, words)                 \
    do {                                                           \
        assert_int_equal((call), (expected_status));               \
        if (!strstr(err.message, (words)))                         \
            fail_msg("\"%s\" lacks \"%s\"", err.message, (words)); \
    } while (0)

/* Set-up and tear-down that make `*state` the path of a new, empty folder. */
int unit_folder_setup(void **state);
int unit_folder_teardown(void **state);
#define unit_test_in_folder(test) cmocka_unit_test_setup_teardown(test, unit_folder_setup, unit_folder_teardown)
