#include "formats/parquet/kernels.h"

#ifdef __x86_64__

#include <immintrin.h>

#define KERNEL static __attribute__((target("avx2,bmi2")))
#include "formats/parquet/kernel_loops.h"

/* Each half of the vector takes four values from its own 16 bytes: a shuffle brings the four bytes that hold a value
 * into its lane, and a shift and a mask finish it. That holds while a value and its shift fit in 32 bits. */
KERNEL void unpack(uint32_t *out, const uint8_t *in, size_t groups, unsigned width)
{
    if (width > 25) {
        parquet_kernels_portable()->unpack(out, in, groups, width);
        return;
    }
    int w = (int)width;
    int odd = 4 * w % 8;
    __m256i bit = _mm256_setr_epi32(0, w, 2 * w, 3 * w, odd, odd + w, odd + 2 * w, odd + 3 * w);
    __m256i first_byte = _mm256_mullo_epi32(_mm256_srli_epi32(bit, 3), _mm256_set1_epi32(0x01010101));
    __m256i shuffle = _mm256_add_epi32(first_byte, _mm256_set1_epi32(0x03020100));
    __m256i shift = _mm256_and_si256(bit, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((1 << w) - 1);
    for (size_t group = 0; group < groups; group++, in += width, out += 8) {
        __m256i bytes = _mm256_loadu2_m128i((const __m128i *)(in + width / 2), (const __m128i *)in);
        __m256i values = _mm256_srlv_epi32(_mm256_shuffle_epi8(bytes, shuffle), shift);
        _mm256_storeu_si256((__m256i *)out, _mm256_and_si256(values, mask));
    }
}

/* Joins neighbours into pairs, then into fours, which must fit in 64 bits. */
KERNEL void pack(uint8_t *out, const uint32_t *in, size_t groups, unsigned width)
{
    if (width == 0 || width > 16) {
        parquet_kernels_portable()->pack(out, in, groups, width);
        return;
    }
    __m128i one = _mm_cvtsi32_si128((int)width);
    __m128i two = _mm_cvtsi32_si128(2 * (int)width);
    unsigned half = 4 * width;
    for (size_t group = 0; group < groups; group++, in += 8, out += width) {
        __m256i values = _mm256_loadu_si256((const __m256i *)in);
        __m256i pairs = _mm256_or_si256(_mm256_and_si256(values, _mm256_set1_epi64x(UINT32_MAX)),
                                        _mm256_sll_epi64(_mm256_srli_epi64(values, 32), one));
        __m256i fours = _mm256_or_si256(pairs, _mm256_sll_epi64(_mm256_srli_si256(pairs, 8), two));
        uint64_t low = (uint64_t)_mm256_extract_epi64(fours, 0);
        uint64_t high = (uint64_t)_mm256_extract_epi64(fours, 2);
        nv_store_u64(out, low | high << (half - 1) << 1);
        nv_store_u64(out + 8, high >> (64 - half));
    }
}

const parquet_kernels *parquet_kernels_avx2(void)
{
    static const parquet_kernels KERNELS = {
        unpack,      pack,        gather_32,   gather_64,   largest_index, largest_level,
        count_level, range_int32, range_int64, range_float, range_double,
    };
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? &KERNELS : NULL;
}

#else

const parquet_kernels *parquet_kernels_avx2(void)
{
    return NULL;
}

#endif
