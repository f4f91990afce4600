/* Each lane writes each partition as a chain of blocks, and each block begins with the offset of the next, so memory
 * does not grow with the file. A record is a hash, then varints for the file, the position and the key's size, then the
 * key. It may span blocks. */
#include "engine/deletes/key_spill.h"

#include "base/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

enum { LINK_SIZE = 8, LARGEST_HEADER = 8 + 3 * NV_VARINT_MAX };

typedef struct {
    int64_t first;   /* offsets of blocks */
    int64_t current; /* where the one in memory will go */
    int64_t size;    /* of the records that are written */
    int64_t count;
    size_t used; /* of the block in memory */
} chain;

struct key_spill {
    key_spill_shape shape;
    nv_budget *budget;
    int descriptor;
    _Atomic int64_t end;
    chain *chains; /* lane after lane */
    size_t chain_count;
    uint8_t *blocks; /* one for each chain */
    size_t charged;
};

static nv_status fail_temporary(nv_error *err, const char *verb)
{
    nv_error_set(err, NV_IO, "cannot %s a temporary file for the keys of equality deletes in %s: %s", verb,
                 g_get_tmp_dir(), g_strerror(errno));
    nv_error_set_hint(err, "Set TMPDIR to a folder with room, or raise --memory.");
    return NV_IO;
}

static nv_status open_unnamed(int *out, nv_error *err)
{
    *out = open(g_get_tmp_dir(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (*out >= 0)
        return NV_OK;
    /* Not every file system has unnamed files. */
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "neve-keys-XXXXXX", NULL);
    *out = mkostemp(path, O_CLOEXEC);
    return *out >= 0 && unlink(path) == 0 ? NV_OK : fail_temporary(err, "create");
}

nv_status key_spill_new(key_spill **out, key_spill_shape shape, nv_budget *budget, nv_error *err)
{
    g_autoptr(key_spill) spill = g_new0(key_spill, 1);
    spill->shape = shape;
    spill->budget = budget;
    spill->chain_count = shape.lanes << shape.bits;
    spill->chains = g_new(chain, spill->chain_count);
    for (size_t i = 0; i < spill->chain_count; i++) {
        int64_t offset = (int64_t)(i * shape.block_size);
        spill->chains[i] = (chain){.first = offset, .current = offset, .used = LINK_SIZE};
    }
    size_t size = spill->chain_count * shape.block_size;
    atomic_init(&spill->end, (int64_t)size);
    NV_TRY(open_unnamed(&spill->descriptor, err));
    NV_TRY(nv_budget_charge(budget, size, err));
    spill->charged = size;
    NV_TRY(nv_pages_map(&spill->blocks, size, err));
    *out = g_steal_pointer(&spill);
    return NV_OK;
}

static void release_blocks(key_spill *spill)
{
    nv_pages_unmap(g_steal_pointer(&spill->blocks), spill->charged);
    nv_budget_release(spill->budget, spill->charged);
    spill->charged = 0;
}

void key_spill_free(key_spill *spill)
{
    if (!spill)
        return;
    release_blocks(spill);
    if (spill->descriptor >= 0)
        close(spill->descriptor);
    g_free(spill->chains);
    g_free(spill);
}

static nv_status write_block(key_spill *spill, size_t index, nv_error *err)
{
    chain *links = &spill->chains[index];
    uint8_t *block = spill->blocks + index * spill->shape.block_size;
    int64_t next = atomic_fetch_add(&spill->end, (int64_t)spill->shape.block_size);
    nv_store_u64(block, (uint64_t)next);
    for (size_t done = 0; done < links->used;) {
        ssize_t written = pwrite(spill->descriptor, block + done, links->used - done, links->current + (off_t)done);
        if (written < 0 && errno != EINTR)
            return fail_temporary(err, "write");
        done += (size_t)MAX(written, 0);
    }
    links->size += (int64_t)(links->used - LINK_SIZE);
    links->current = next;
    links->used = LINK_SIZE;
    return NV_OK;
}

static nv_status append(key_spill *spill, size_t index, nv_bytes bytes, nv_error *err)
{
    chain *links = &spill->chains[index];
    size_t block_size = spill->shape.block_size;
    for (size_t done = 0; done < bytes.size;) {
        size_t step = MIN(bytes.size - done, block_size - links->used);
        memcpy(spill->blocks + index * block_size + links->used, bytes.data + done, step);
        done += step;
        links->used += step;
        if (links->used == block_size)
            NV_TRY(write_block(spill, index, err));
    }
    return NV_OK;
}

static size_t store_header(uint8_t *to, const key_batch *batch, size_t index, size_t key_size)
{
    size_t size = 8;
    nv_store_u64(to, batch->keys.hashes[index]);
    size += nv_store_varint(to + size, batch->file);
    size += nv_store_varint(to + size, (uint64_t)key_batch_position(batch, index));
    return size + nv_store_varint(to + size, key_size);
}

nv_status key_spill_add(key_spill *spill, size_t lane, const key_batch *batch, nv_error *err)
{
    key_spill_shape shape = spill->shape;
    for (size_t i = 0; i < batch->keys.count; i++) {
        size_t index = lane << shape.bits | (batch->keys.hashes[i] >> shape.shift & ((1U << shape.bits) - 1));
        chain *links = &spill->chains[index];
        nv_bytes key = batch->keys.bytes ? batch->keys.bytes[i] : nv_bytes_of("", 0);
        links->count++;
        if (links->used + LARGEST_HEADER + key.size < shape.block_size) {
            uint8_t *to = spill->blocks + index * shape.block_size + links->used;
            size_t size = store_header(to, batch, i, key.size);
            memcpy(to + size, key.data, key.size);
            links->used += size + key.size;
            __builtin_prefetch(to + size + key.size + 64, 1);
        } else {
            uint8_t header[LARGEST_HEADER];
            NV_TRY(append(spill, index, nv_bytes_of(header, store_header(header, batch, i, key.size)), err));
            NV_TRY(append(spill, index, key, err));
        }
    }
    return NV_OK;
}

nv_status key_spill_finish(key_spill *spill, nv_error *err)
{
    for (size_t i = 0; i < spill->chain_count; i++)
        if (spill->chains[i].used > LINK_SIZE)
            NV_TRY(write_block(spill, i, err));
    release_blocks(spill);
    return NV_OK;
}

int64_t key_spill_count(const key_spill *spill, size_t partition)
{
    int64_t count = 0;
    for (size_t i = partition; i < spill->chain_count; i += (size_t)1 << spill->shape.bits)
        count += spill->chains[i].count;
    return count;
}

enum { READER_BATCH = 1024 };

struct key_spill_reader {
    const key_spill *spill;
    size_t next_chain;
    int64_t next_block;
    int64_t bytes_left; /* of the chain */
    nv_buffer records;
    size_t parsed;
    uint64_t hashes[READER_BATCH];
    nv_bytes bytes[READER_BATCH];
    int64_t positions[READER_BATCH];
};

key_spill_reader *key_spill_reader_new(const key_spill *spill, size_t partition)
{
    nv_budget_force(spill->budget, sizeof(key_spill_reader));
    key_spill_reader *reader = g_new0(key_spill_reader, 1);
    reader->spill = spill;
    reader->next_chain = partition;
    reader->records.budget = spill->budget;
    return reader;
}

void key_spill_reader_free(key_spill_reader *reader)
{
    if (!reader)
        return;
    nv_budget_release(reader->spill->budget, sizeof *reader);
    nv_buffer_free(&reader->records);
    g_free(reader);
}

/* Appends the chain's next block to what is left of the last. */
static nv_status read_block(key_spill_reader *reader, nv_error *err)
{
    nv_buffer *records = &reader->records;
    size_t size = MIN(reader->spill->shape.block_size - LINK_SIZE, (size_t)reader->bytes_left);
    records->size -= reader->parsed;
    if (reader->parsed > 0)
        memmove(records->data, records->data + reader->parsed, records->size);
    reader->parsed = 0;
    NV_TRY(nv_buffer_reserve(records, size, err));

    struct iovec parts[] = {{&reader->next_block, LINK_SIZE}, {records->data + records->size, size}};
    ssize_t received;
    do
        received = preadv(reader->spill->descriptor, parts, G_N_ELEMENTS(parts), reader->next_block);
    while (received < 0 && errno == EINTR);
    if (received != (ssize_t)(LINK_SIZE + size)) {
        errno = received < 0 ? errno : EIO;
        return fail_temporary(err, "read");
    }
    records->size += size;
    reader->bytes_left -= (int64_t)size;
    return NV_OK;
}

/* Takes the whole records that are in memory, as long as they are of one file. */
static void parse_records(key_spill_reader *reader, key_batch *out)
{
    nv_cursor in = nv_cursor_over(nv_buffer_bytes(&reader->records));
    size_t count = 0;
    for (nv_cursor_take(&in, reader->parsed); count < READER_BATCH; count++) {
        reader->hashes[count] = nv_cursor_u64(&in);
        uint32_t file = (uint32_t)nv_cursor_varint(&in);
        reader->positions[count] = (int64_t)nv_cursor_varint(&in);
        reader->bytes[count] = nv_cursor_take(&in, nv_cursor_varint(&in));
        if (in.failed || (count > 0 && file != out->file))
            break;
        out->file = file;
        reader->parsed = reader->records.size - nv_cursor_left(&in);
    }
    out->keys = (key_list){count, reader->hashes, reader->bytes};
    out->positions = reader->positions;
}

nv_status key_spill_reader_next(key_spill_reader *reader, key_batch *out, nv_error *err)
{
    const key_spill *spill = reader->spill;
    *out = (key_batch){0};
    for (parse_records(reader, out); out->keys.count == 0; parse_records(reader, out)) {
        if (reader->bytes_left > 0) {
            NV_TRY(read_block(reader, err));
        } else if (reader->parsed < reader->records.size) {
            errno = EIO;
            return fail_temporary(err, "read");
        } else if (reader->next_chain < spill->chain_count) {
            reader->next_block = spill->chains[reader->next_chain].first;
            reader->bytes_left = spill->chains[reader->next_chain].size;
            reader->next_chain += (size_t)1 << spill->shape.bits;
        } else {
            break;
        }
    }
    return NV_OK;
}
