#include "formats/codec.h"

#include "base/units.h"

#include <brotli/decode.h>
#include <brotli/encode.h>
#include <bzlib.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lzma.h>
#include <pthread.h>
#include <snappy-c.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#include <zstd_errors.h>

/* The libraries count in `int`, and no format here has larger blocks. */
enum { MAX_BLOCK = INT32_MAX - (16 << 20) };

typedef struct {
    ZSTD_CCtx *zstd_packer;
    ZSTD_DCtx *zstd_unpacker;
    struct libdeflate_compressor *deflater;
    int deflater_level;
    struct libdeflate_decompressor *inflater;
} contexts;

static pthread_key_t contexts_key;

static void contexts_free(void *argument)
{
    contexts *own = argument;
    ZSTD_freeCCtx(own->zstd_packer);
    ZSTD_freeDCtx(own->zstd_unpacker);
    libdeflate_free_compressor(own->deflater);
    libdeflate_free_decompressor(own->inflater);
    g_free(own);
}

static void contexts_key_create(void)
{
    if (pthread_key_create(&contexts_key, contexts_free) != 0)
        g_error("cannot create a thread key");
}

static contexts *thread_contexts(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, contexts_key_create);
    contexts *own = pthread_getspecific(contexts_key);
    if (!own) {
        own = g_new0(contexts, 1);
        own->zstd_packer = ZSTD_createCCtx();
        own->zstd_unpacker = ZSTD_createDCtx();
        own->inflater = libdeflate_alloc_decompressor();
        if (!own->zstd_packer || !own->zstd_unpacker || !own->inflater || pthread_setspecific(contexts_key, own) != 0)
            g_error("no memory for compression contexts");
    }
    return own;
}

/* Each codec is a pair of these. `*size` holds the room at `out` before the call, and the bytes written after it. */
typedef enum { DONE, NO_ROOM, BROKEN } outcome;
typedef outcome (*packer)(uint8_t *out, size_t *size, nv_bytes input, int level);
typedef outcome (*unpacker)(uint8_t *out, size_t *size, nv_bytes input);

static outcome none_unpack(uint8_t *out, size_t *size, nv_bytes input)
{
    if (input.size > *size)
        return NO_ROOM;
    memcpy(out, input.data, input.size);
    *size = input.size;
    return DONE;
}

static outcome none_pack(uint8_t *out, size_t *size, nv_bytes input, int level G_GNUC_UNUSED)
{
    return none_unpack(out, size, input);
}

static outcome snappy_pack(uint8_t *out, size_t *size, nv_bytes input, int level G_GNUC_UNUSED)
{
    return snappy_compress((const char *)input.data, input.size, (char *)out, size) == SNAPPY_OK ? DONE : BROKEN;
}

static outcome snappy_unpack(uint8_t *out, size_t *size, nv_bytes input)
{
    snappy_status status = snappy_uncompress((const char *)input.data, input.size, (char *)out, size);
    return status == SNAPPY_OK ? DONE : status == SNAPPY_BUFFER_TOO_SMALL ? NO_ROOM : BROKEN;
}

static struct libdeflate_compressor *deflater(int level)
{
    contexts *own = thread_contexts();
    if (!own->deflater || own->deflater_level != level) {
        libdeflate_free_compressor(own->deflater);
        own->deflater = libdeflate_alloc_compressor(level);
        own->deflater_level = level;
        if (!own->deflater)
            g_error("no memory for compression contexts");
    }
    return own->deflater;
}

static outcome inflate_outcome(enum libdeflate_result result)
{
    return result == LIBDEFLATE_SUCCESS ? DONE : result == LIBDEFLATE_INSUFFICIENT_SPACE ? NO_ROOM : BROKEN;
}

static outcome deflate_pack(uint8_t *out, size_t *size, nv_bytes input, int level)
{
    *size = libdeflate_deflate_compress(deflater(level), input.data, input.size, out, *size);
    return *size ? DONE : BROKEN;
}

static outcome deflate_unpack(uint8_t *out, size_t *size, nv_bytes input)
{
    return inflate_outcome(
        libdeflate_deflate_decompress(thread_contexts()->inflater, input.data, input.size, out, *size, size));
}

static outcome gzip_pack(uint8_t *out, size_t *size, nv_bytes input, int level)
{
    *size = libdeflate_gzip_compress(deflater(level), input.data, input.size, out, *size);
    return *size ? DONE : BROKEN;
}

static outcome gzip_unpack(uint8_t *out, size_t *size, nv_bytes input)
{
    size_t total = 0;
    do { /* Members may follow one another. */
        size_t read;
        size_t written;
        outcome result = inflate_outcome(libdeflate_gzip_decompress_ex(
            thread_contexts()->inflater, input.data, input.size, out + total, *size - total, &read, &written));
        if (result != DONE)
            return result;
        input = nv_bytes_of(input.data + read, input.size - read);
        total += written;
    } while (input.size > 0);
    *size = total;
    return DONE;
}

static outcome zstd_outcome(size_t result)
{
    return !ZSTD_isError(result) ? DONE : ZSTD_getErrorCode(result) == ZSTD_error_dstSize_tooSmall ? NO_ROOM : BROKEN;
}

static outcome zstd_pack(uint8_t *out, size_t *size, nv_bytes input, int level)
{
    ZSTD_CCtx *context = thread_contexts()->zstd_packer;
    if (level != CODEC_ZSTD_FEW_MATCHES) {
        *size = ZSTD_compressCCtx(context, out, *size, input.data, input.size, level);
        return zstd_outcome(*size);
    }
    /* A negative level hardly looks for matches, and would not code its literals either. A library that refuses the
     * switch for that, which is not among its stable ones, only gives a larger result. */
    ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, -5);
    ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, 1);
    *size = ZSTD_compress2(context, out, *size, input.data, input.size);
    return zstd_outcome(*size);
}

static outcome zstd_unpack(uint8_t *out, size_t *size, nv_bytes input)
{
    *size = ZSTD_decompressDCtx(thread_contexts()->zstd_unpacker, out, *size, input.data, input.size);
    return zstd_outcome(*size);
}

static outcome lz4_pack(uint8_t *out, size_t *size, nv_bytes input, int level G_GNUC_UNUSED)
{
    int written =
        LZ4_compress_default((const char *)input.data, (char *)out, (int)input.size, (int)MIN(*size, INT32_MAX));
    *size = (size_t)written;
    return written > 0 ? DONE : BROKEN;
}

static outcome lz4_unpack(uint8_t *out, size_t *size, nv_bytes input)
{
    int written = LZ4_decompress_safe((const char *)input.data, (char *)out, (int)input.size, (int)*size);
    if (written < 0)
        return BROKEN;
    *size = (size_t)written;
    return DONE;
}

/* A frame is its unpacked length, then one or more blocks, each after its packed length. */
static outcome hadoop_unpack(uint8_t *out, size_t *size, nv_bytes input)
{
    nv_cursor cursor = nv_cursor_over(input);
    size_t total = 0;
    while (nv_cursor_left(&cursor) > 0) {
        size_t frame_end = total + __builtin_bswap32(nv_cursor_u32(&cursor));
        while (total < frame_end && !cursor.failed) {
            nv_bytes block = nv_cursor_take(&cursor, __builtin_bswap32(nv_cursor_u32(&cursor)));
            size_t written = frame_end - total;
            if (frame_end > *size || cursor.failed || lz4_unpack(out + total, &written, block) != DONE)
                nv_cursor_fail(&cursor);
            total += written;
        }
    }
    if (cursor.failed)
        return lz4_unpack(out, size, input);
    *size = total;
    return DONE;
}

static outcome brotli_pack(uint8_t *out, size_t *size, nv_bytes input, int level)
{
    return BrotliEncoderCompress(level, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, input.size, input.data, size, out)
               ? DONE
               : BROKEN;
}

static outcome brotli_unpack(uint8_t *out, size_t *size, nv_bytes input)
{
    return BrotliDecoderDecompress(input.size, input.data, size, out) == BROTLI_DECODER_RESULT_SUCCESS ? DONE : BROKEN;
}

static outcome bzip2_outcome(int result)
{
    return result == BZ_OK ? DONE : result == BZ_OUTBUFF_FULL ? NO_ROOM : BROKEN;
}

static outcome bzip2_pack(uint8_t *out, size_t *size, nv_bytes input, int level)
{
    unsigned length = (unsigned)*size;
    int result = BZ2_bzBuffToBuffCompress((char *)out, &length, (char *)input.data, (unsigned)input.size, level, 0, 0);
    *size = length;
    return bzip2_outcome(result);
}

static outcome bzip2_unpack(uint8_t *out, size_t *size, nv_bytes input)
{
    unsigned length = (unsigned)*size;
    int result = BZ2_bzBuffToBuffDecompress((char *)out, &length, (char *)input.data, (unsigned)input.size, 0, 0);
    *size = length;
    return bzip2_outcome(result);
}

static outcome xz_pack(uint8_t *out, size_t *size, nv_bytes input, int level)
{
    size_t room = *size;
    *size = 0;
    return lzma_easy_buffer_encode((uint32_t)level, LZMA_CHECK_CRC64, NULL, input.data, input.size, out, size, room) ==
                   LZMA_OK
               ? DONE
               : BROKEN;
}

static outcome xz_unpack(uint8_t *out, size_t *size, nv_bytes input)
{
    uint64_t memory_limit = 128 * NV_MB; /* twice what the strongest preset needs */
    size_t read = 0;
    size_t room = *size;
    *size = 0;
    lzma_ret result = lzma_stream_buffer_decode(&memory_limit, LZMA_CONCATENATED, NULL, input.data, &read, input.size,
                                                out, size, room);
    return result == LZMA_OK ? DONE : result == LZMA_BUF_ERROR ? NO_ROOM : BROKEN;
}

static const struct {
    const char *name;
    packer pack;
    unpacker unpack;
    int min_level;
    int default_level;
    int max_level;
} CODECS[] = {
    [CODEC_NONE] = {"uncompressed", none_pack, none_unpack, 0, 0, 0},
    [CODEC_SNAPPY] = {"snappy", snappy_pack, snappy_unpack, 0, 0, 0},
    [CODEC_GZIP] = {"gzip", gzip_pack, gzip_unpack, 1, 6, 12},
    [CODEC_DEFLATE] = {"deflate", deflate_pack, deflate_unpack, 1, 6, 12},
    [CODEC_ZSTD] = {"zstd", zstd_pack, zstd_unpack, -100, 3, 22},
    [CODEC_LZ4_RAW] = {"lz4_raw", lz4_pack, lz4_unpack, 0, 0, 0},
    [CODEC_LZ4_HADOOP] = {"lz4", lz4_pack, hadoop_unpack, 0, 0, 0},
    [CODEC_BROTLI] = {"brotli", brotli_pack, brotli_unpack, 0, 5, 11},
    [CODEC_BZIP2] = {"bzip2", bzip2_pack, bzip2_unpack, 1, 9, 9},
    [CODEC_XZ] = {"xz", xz_pack, xz_unpack, 0, 6, 9},
};

const char *codec_name(codec_kind codec)
{
    return CODECS[codec].name;
}

static nv_bytes never_null(nv_bytes input)
{
    return input.data ? input : nv_bytes_of("", 0);
}

static nv_status fail_broken(codec_kind codec, nv_error *err)
{
    return nv_fail(err, NV_CORRUPT, "its %s data is corrupt", codec_name(codec));
}

nv_status codec_compress(nv_buffer *out, codec_kind codec, int level, nv_bytes input, nv_error *err)
{
    if (input.size > MAX_BLOCK)
        return nv_fail(err, NV_UNSUPPORTED, "a block of %zu bytes is too large to compress", input.size);
    if (level == CODEC_DEFAULT_LEVEL)
        level = CODECS[codec].default_level;
    else if (codec != CODEC_ZSTD || level != CODEC_ZSTD_FEW_MATCHES)
        level = CLAMP(level, CODECS[codec].min_level, CODECS[codec].max_level);
    /* Above every codec's worst case; snappy's, at a sixth, is the largest. */
    size_t size = input.size + input.size / 6 + 1024;
    NV_TRY(nv_buffer_reserve(out, size, err));
    if (CODECS[codec].pack(out->data + out->size, &size, never_null(input), level) != DONE)
        return nv_fail(err, NV_NO_MEMORY, "%s compression failed", codec_name(codec));
    out->size += size;
    return NV_OK;
}

nv_status codec_decompress(uint8_t *out, size_t size, codec_kind codec, nv_bytes input, nv_error *err)
{
    /* Some writers store nothing for nothing, whatever the codec. */
    if (size == 0 && input.size == 0)
        return NV_OK;
    size_t written = size;
    if (MAX(size, input.size) > MAX_BLOCK || CODECS[codec].unpack(out, &written, never_null(input)) != DONE ||
        written != size)
        return fail_broken(codec, err);
    return NV_OK;
}

nv_status codec_decompress_unsized(nv_buffer *out, size_t limit, codec_kind codec, nv_bytes input, nv_error *err)
{
    if (input.size > MAX_BLOCK)
        return fail_broken(codec, err);
    limit = MIN(limit, MAX_BLOCK);
    size_t guess = codec == CODEC_NONE ? input.size : input.size * 6;
    for (size_t room = MAX(out->capacity, guess + 4096);; room *= 3) {
        room = MIN(room, limit);
        NV_TRY(nv_buffer_reset_to(out, room, err));
        outcome result = CODECS[codec].unpack(out->data, &out->size, never_null(input));
        if (result == DONE)
            return NV_OK;
        out->size = 0;
        if (result == BROKEN)
            return fail_broken(codec, err);
        if (room == limit)
            return nv_fail(err, NV_CORRUPT, "its %s data expands beyond the limit of %s", codec_name(codec),
                           nv_format_size((int64_t)limit).text);
    }
}

static bool zstd_framing_holds(size_t size, nv_bytes input)
{
    uint64_t total = 0;
    bool stated = true;
    while (input.size > 0) {
        size_t frame = ZSTD_findFrameCompressedSize(input.data, input.size);
        if (ZSTD_isError(frame))
            return false;
        uint64_t content = ZSTD_getFrameContentSize(input.data, frame);
        stated = stated && content != ZSTD_CONTENTSIZE_UNKNOWN;
        total += content;
        input = nv_bytes_of(input.data + frame, input.size - frame);
    }
    return !stated || total == size;
}

nv_status codec_check_framing(size_t size, codec_kind codec, nv_bytes input, nv_error *err)
{
    nv_cursor cursor = nv_cursor_over(input);
    bool holds = true;
    if (codec == CODEC_NONE || input.size == 0)
        holds = input.size == size;
    else if (codec == CODEC_ZSTD)
        holds = zstd_framing_holds(size, input);
    else if (codec == CODEC_SNAPPY)
        holds = nv_cursor_varint(&cursor) == size;
    else if (codec == CODEC_GZIP)
        holds = (nv_cursor_u32(&cursor) & 0xffffff) == 0x088b1f;
    return holds ? NV_OK : fail_broken(codec, err);
}

uint32_t codec_crc32(nv_bytes input)
{
    return codec_crc32_continue(0, input);
}

uint32_t codec_crc32_continue(uint32_t crc, nv_bytes input)
{
    return input.size ? libdeflate_crc32(crc, input.data, input.size) : crc;
}
