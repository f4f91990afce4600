/* The bytes are spelled out from Parquet's description of the encoding. Shredded files are in the end-to-end tests. */
#include "support/unit.h"

#include "formats/variant/canonical.h"
#include "formats/variant/encoding.h"

#define BYTES(...) nv_bytes_of((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))
#define NO_KEYS BYTES(0x01, 0, 0)
#define KEYS_A_B BYTES(0x11, 2, 0, 1, 2, 'a', 'b')
#define KEYS_B_A BYTES(0x41, 2, 0, 0, 0, 1, 0, 2, 0, 'b', 'a')
/* {"a": 1, "b": [true, "x"]} under KEYS_A_B */
#define OBJECT BYTES(0x02, 2, 0, 1, 0, 2, 10, 0x0c, 1, 0x03, 2, 0, 1, 3, 0x04, 0x05, 'x')

static bool same(nv_bytes left_metadata, nv_bytes left, nv_bytes right_metadata, nv_bytes right)
{
    nv_error err;
    g_auto(nv_buffer) a = {0};
    g_auto(nv_buffer) b = {0};
    assert_ok(variant_append_canonical(&a, left_metadata, left, &err));
    assert_ok(variant_append_canonical(&b, right_metadata, right, &err));
    return nv_bytes_equal(nv_buffer_bytes(&a), nv_buffer_bytes(&b));
}

static void how_a_value_is_encoded_does_not_change_its_canonical_form(void **state G_GNUC_UNUSED)
{
    nv_bytes minus_two = BYTES(0x0c, 0xfe);
    assert_true(same(NO_KEYS, minus_two, KEYS_A_B, BYTES(0x14, 0xfe, 0xff, 0xff, 0xff)));
    assert_true(same(NO_KEYS, minus_two, BYTES(0x01, 0), BYTES(0x20, 2, 0x38, 0xff, 0xff, 0xff))); /* -2.00 */
    assert_true(same(NO_KEYS, BYTES(0x05, 'x'), NO_KEYS, BYTES(0x40, 1, 0, 0, 0, 'x')));
    /* Other ids, a large count, wider offsets, and the values in the other order. */
    nv_bytes wide = BYTES(0x46, 2, 0, 0, 0, 1, 0, 8, 0, 0, 0, 11, 0, 0x03, 2, 0, 1, 3, 0x04, 0x05, 'x', 0x10, 1, 0);
    assert_true(same(KEYS_A_B, OBJECT, KEYS_B_A, wide));
}

static void different_values_have_different_canonical_forms(void **state G_GNUC_UNUSED)
{
    const nv_bytes values[] = {
        BYTES(0x00),
        BYTES(0x04),
        BYTES(0x08),
        BYTES(0x0c, 1),
        BYTES(0x20, 1, 1, 0, 0, 0), /* 0.1 */
        BYTES(0x2c, 1, 0, 0, 0),    /* a date */
        BYTES(0x38, 1, 0, 0, 0),    /* a float */
        BYTES(0x05, 'x'),
        BYTES(0x3c, 1, 0, 0, 0, 'x'),
        BYTES(0x02, 0, 0),
        BYTES(0x03, 0, 0),
        BYTES(0x03, 1, 0, 3, 0x03, 0, 0),
        BYTES(0x02, 1, 0, 0, 1, 0x00),
        BYTES(0x02, 1, 1, 0, 1, 0x00),
        OBJECT,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(values); k++)
            assert_int_equal(same(KEYS_A_B, values[i], KEYS_A_B, values[k]), i == k);
    }
    assert_false(same(KEYS_A_B, OBJECT, KEYS_B_A, OBJECT));
}

static nv_status spell(nv_bytes metadata, nv_bytes value, nv_error *err)
{
    /* Copies of the exact size let the sanitizer see any read past the end. */
    g_autofree void *keys = g_memdup2(metadata.data, metadata.size);
    g_autofree void *data = g_memdup2(value.data, value.size);
    g_auto(nv_buffer) out = {0};
    return variant_append_canonical(&out, nv_bytes_of(keys, metadata.size), nv_bytes_of(data, value.size), err);
}

static void malformed_variants_are_errors(void **state G_GNUC_UNUSED)
{
    nv_error err;
    assert_fails(spell(BYTES(0x02, 0, 0), BYTES(0x00), &err), NV_UNSUPPORTED, "version 2");
    assert_fails(spell(NO_KEYS, BYTES(0xfc), &err), NV_UNSUPPORTED, "unknown type 63");
    assert_fails(spell(NO_KEYS, OBJECT, &err), NV_CORRUPT, "corrupt");
    assert_fails(spell(KEYS_A_B, BYTES(0x02, 2, 0, 0, 0, 1, 2, 0, 0), &err), NV_CORRUPT, "a key twice");
    assert_fails(spell(NO_KEYS, BYTES(0x03, 2, 0, 0, 1, 0), &err), NV_CORRUPT, "overlap");
    for (size_t size = 0; size < OBJECT.size; size++)
        assert_fails(spell(KEYS_A_B, nv_bytes_of(OBJECT.data, size), &err), NV_CORRUPT, "corrupt");
    for (size_t size = 0; size < KEYS_A_B.size; size++)
        assert_fails(spell(nv_bytes_of(KEYS_A_B.data, size), OBJECT, &err), NV_CORRUPT, "corrupt");

    g_auto(nv_buffer) deep = {0};
    for (size_t depth = 0; depth < 2000; depth++)
        assert_ok(variant_enclose(&deep, 0, VARIANT_ARRAY, &(variant_member){0}, depth > 0, &err));
    assert_fails(spell(NO_KEYS, nv_buffer_bytes(&deep), &err), NV_UNSUPPORTED, "nests deeper");
}

static void any_damaged_byte_is_an_error_or_another_value(void **state G_GNUC_UNUSED)
{
    nv_error err;
    uint8_t both[64];
    size_t split = KEYS_A_B.size;
    size_t failures = 0;
    for (size_t change = 0; change < 256 * (split + OBJECT.size); change++) {
        memcpy(both, KEYS_A_B.data, split);
        memcpy(both + split, OBJECT.data, OBJECT.size);
        both[change / 256] = (uint8_t)change;
        failures += spell(nv_bytes_of(both, split), nv_bytes_of(both + split, OBJECT.size), &err) != NV_OK;
    }
    assert_in_range(failures, 256 * OBJECT.size / 2, 255 * (split + OBJECT.size));
}

static void a_key_is_found_even_where_the_writer_sorted_otherwise(void **state G_GNUC_UNUSED)
{
    nv_error err;
    variant_metadata metadata;
    nv_bytes stored = BYTES(0x11, 3, 0, 1, 2, 3, 'c', 'a', 'b');
    assert_ok(variant_metadata_read(&metadata, stored, &err));
    for (uint32_t expected = 0; expected < 3; expected++) {
        uint32_t id = 77;
        assert_true(variant_metadata_find(&metadata, nv_bytes_of(&"cab"[expected], 1), &id));
        assert_int_equal(id, expected);
    }
    assert_false(variant_metadata_find(&metadata, nv_bytes_of_text(""), &(uint32_t){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(how_a_value_is_encoded_does_not_change_its_canonical_form),
        cmocka_unit_test(different_values_have_different_canonical_forms),
        cmocka_unit_test(malformed_variants_are_errors),
        cmocka_unit_test(any_damaged_byte_is_an_error_or_another_value),
        cmocka_unit_test(a_key_is_found_even_where_the_writer_sorted_otherwise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
