#include "formats/avro/writer.h"

#include "base/random.h"

enum { BLOCK_SIZE = 64 << 10, GUESSED_RATIO = 4 };

static nv_status check_puts(const avro_writer *writer, nv_error *err)
{
    if (writer->failure.status != NV_OK)
        *err = writer->failure;
    return writer->failure.status;
}

static void put_header_entry(avro_writer *writer, const char *key, nv_bytes value)
{
    avro_put_bytes(writer, nv_bytes_of_text(key));
    avro_put_bytes(writer, value);
}

/* The framing is encoded in `block` as records are, and then moved out. */
static nv_status emit_block_buffer(avro_writer *writer, nv_error *err)
{
    avro_put_raw(writer, nv_bytes_of(writer->sync, sizeof writer->sync));
    NV_TRY(check_puts(writer, err));
    NV_TRY(nv_buffer_append(&writer->output, writer->block.data, writer->block.size, err));
    writer->packed_size += (int64_t)writer->block.size;
    writer->block.size = 0;
    return NV_OK;
}

nv_status avro_writer_open(avro_writer *writer, const avro_writer_settings *settings, nv_budget *budget, nv_error *err)
{
    *writer = (avro_writer){
        .output.budget = budget,
        .block.budget = budget,
        .packed.budget = budget,
        .codec = settings->codec,
        .level = settings->level,
        .sync = {nv_random_u64(), nv_random_u64()},
    };
    const char *codec = avro_codec_name(settings->codec);
    if (!codec)
        return nv_fail(err, NV_UNSUPPORTED, "Avro has no %s codec", codec_name(settings->codec));
    avro_put_raw(writer, nv_bytes_of_text(AVRO_MAGIC));
    avro_put_integer(writer, (int64_t)settings->header_count + 2);
    put_header_entry(writer, "avro.schema", nv_bytes_of_text(settings->schema));
    put_header_entry(writer, "avro.codec", nv_bytes_of_text(codec));
    for (size_t i = 0; i < settings->header_count; i++)
        put_header_entry(writer, settings->header[i].key, settings->header[i].value);
    avro_put_array_end(writer);
    NV_TRY(emit_block_buffer(writer, err));
    writer->header_size = writer->packed_size;
    writer->packed_size = 0;
    return NV_OK;
}

void avro_writer_clear(avro_writer *writer)
{
    nv_buffer_free(&writer->output);
    nv_buffer_free(&writer->block);
    nv_buffer_free(&writer->packed);
}

nv_status avro_writer_end_record(avro_writer *writer, nv_error *err)
{
    NV_TRY(check_puts(writer, err));
    writer->records_in_block++;
    return writer->block.size >= BLOCK_SIZE ? avro_writer_flush(writer, err) : NV_OK;
}

nv_status avro_writer_flush(avro_writer *writer, nv_error *err)
{
    if (writer->records_in_block == 0)
        return NV_OK;
    nv_bytes records = nv_buffer_bytes(&writer->block);
    writer->packed.size = 0;
    NV_TRY(codec_compress(&writer->packed, writer->codec, writer->level, records, err));
    if (writer->codec == CODEC_SNAPPY)
        NV_TRY(nv_buffer_append(&writer->packed, &(uint32_t){__builtin_bswap32(codec_crc32(records))}, AVRO_CRC_SIZE,
                                err));
    writer->unpacked_size += (int64_t)records.size;
    writer->block.size = 0;
    avro_put_integer(writer, writer->records_in_block);
    avro_put_bytes(writer, nv_buffer_bytes(&writer->packed));
    writer->records_in_block = 0;
    return emit_block_buffer(writer, err);
}

int64_t avro_writer_size(const avro_writer *writer)
{
    double shrinkage = writer->codec == CODEC_NONE ? 1 : 1.0 / GUESSED_RATIO;
    if (writer->unpacked_size > 0)
        shrinkage = (double)writer->packed_size / (double)writer->unpacked_size;
    return writer->header_size + writer->packed_size + (int64_t)((double)writer->block.size * shrinkage);
}
