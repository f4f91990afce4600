#include "formats/parquet/kernels.h"

#include "formats/parquet/kernel_loops.h"

static void unpack(uint32_t *out, const uint8_t *in, size_t groups, unsigned width)
{
    uint64_t mask = (UINT64_C(1) << width) - 1;
    for (size_t i = 0, bit = 0; i < groups * 8; i++, bit += width)
        out[i] = (uint32_t)(nv_load_u64(in + bit / 8) >> (bit % 8) & mask);
}

static void pack(uint8_t *out, const uint32_t *in, size_t groups, unsigned width)
{
    uint64_t pending = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < groups * 8; i++) {
        pending |= (uint64_t)in[i] << bits;
        bits += width;
        nv_store_u64(out, pending);
        out += bits / 8;
        pending >>= bits & ~7U;
        bits %= 8;
    }
}

const parquet_kernels *parquet_kernels_portable(void)
{
    static const parquet_kernels KERNELS = {
        unpack,      pack,        gather_32,   gather_64,   largest_index, largest_level,
        count_level, range_int32, range_int64, range_float, range_double,
    };
    return &KERNELS;
}

const parquet_kernels *parquet_kernels_best(void)
{
    const parquet_kernels *avx2 = parquet_kernels_avx2();
    return avx2 ? avx2 : parquet_kernels_portable();
}
