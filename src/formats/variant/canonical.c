#include "formats/variant/canonical.h"

#include "formats/variant/encoding.h"

enum { MAX_DEPTH = 1000, TAG_OBJECT = VARIANT_PRIMITIVE_COUNT, TAG_ARRAY };

typedef struct {
    nv_buffer *out;
    variant_metadata metadata;
    nv_buffer members; /* of every object that is open */
    nv_error *err;
} speller;

static nv_status put_head(const speller *spell, unsigned tag, size_t number)
{
    uint8_t head[1 + NV_VARINT_MAX] = {(uint8_t)tag};
    return nv_buffer_append(spell->out, head, 1 + nv_store_varint(head + 1, number), spell->err);
}

static nv_status put_bytes(const speller *spell, unsigned tag, nv_bytes bytes)
{
    NV_TRY(put_head(spell, tag, bytes.size));
    return nv_buffer_append(spell->out, bytes.data, bytes.size, spell->err);
}

static nv_status put_number(const speller *spell, const uint8_t *stored, size_t size, size_t scale)
{
    __int128 digits = stored[size - 1] & 0x80 ? -1 : 0;
    memcpy(&digits, stored, size);
    for (; scale > 0 && digits % 10 == 0; scale--)
        digits /= 10;
    NV_TRY(put_head(spell, VARIANT_DECIMAL16, scale));
    return nv_buffer_append(spell->out, &digits, sizeof digits, spell->err);
}

static nv_status put_primitive(const speller *spell, variant_primitive type, nv_bytes data)
{
    if (type >= VARIANT_INT8 && type <= VARIANT_INT64)
        return put_number(spell, data.data, data.size, 0);
    if (type >= VARIANT_DECIMAL4 && type <= VARIANT_DECIMAL16)
        return put_number(spell, data.data + 1, data.size - 1, data.data[0]);
    return put_bytes(spell, type, data);
}

static nv_status put_value(speller *spell, const variant_value *item, int depth)
{
    if (item->basic == VARIANT_PRIMITIVE)
        return put_primitive(spell, item->primitive, item->data);
    if (depth == MAX_DEPTH)
        return nv_fail(spell->err, NV_UNSUPPORTED, "a variant nests deeper than %d levels", MAX_DEPTH);
    bool is_object = item->basic == VARIANT_OBJECT;
    size_t listed_at = spell->members.size;
    if (is_object && item->count > 0) {
        NV_TRY(variant_object_list(&spell->members, item, &spell->metadata, spell->err));
        if (!variant_members_sort((variant_member *)(spell->members.data + listed_at), item->count))
            return nv_fail(spell->err, NV_CORRUPT, "a variant value is corrupt: an object has a key twice");
    }
    NV_TRY(put_head(spell, is_object ? TAG_OBJECT : TAG_ARRAY, item->count));
    for (size_t i = 0, used = 0; i < item->count; i++) {
        variant_member member = {.place = i};
        if (is_object) {
            member = ((const variant_member *)(spell->members.data + listed_at))[i];
            NV_TRY(put_bytes(spell, VARIANT_STRING, member.key));
        }
        variant_value inner;
        NV_TRY(variant_value_member(&inner, item, member.place, spell->err));
        /* Members that share their bytes could spell out to any size. */
        used += inner.encoded.size;
        if (used > item->data.size)
            return nv_fail(spell->err, NV_CORRUPT, "a variant value is corrupt: its members overlap");
        NV_TRY(put_value(spell, &inner, depth + 1));
    }
    spell->members.size = listed_at;
    return NV_OK;
}

nv_status variant_append_canonical(nv_buffer *out, nv_bytes metadata, nv_bytes value, nv_error *err)
{
    speller spell = {.out = out, .members.budget = out->budget, .err = err};
    variant_value top;
    NV_TRY(variant_metadata_read(&spell.metadata, metadata, err));
    NV_TRY(variant_value_read(&top, value, err));
    nv_status status = put_value(&spell, &top, 0);
    nv_buffer_free(&spell.members);
    return status;
}
