/* The digest of a container: MD5's rounds (RFC 1321), with a padding of Direct3D's own. */
#include "dxil/hash.h"

#include <string.h>

enum { BLOCK_WORDS = 16 };

static void digest_block(uint32_t state[4], const uint32_t *block)
{
    /* The first 32 fractional bits of |sin(i + 1)|. */
    static const uint32_t sines[64] = {
        0xD76AA478, 0xE8C7B756, 0x242070DB, 0xC1BDCEEE, 0xF57C0FAF, 0x4787C62A, 0xA8304613, 0xFD469501,
        0x698098D8, 0x8B44F7AF, 0xFFFF5BB1, 0x895CD7BE, 0x6B901122, 0xFD987193, 0xA679438E, 0x49B40821,
        0xF61E2562, 0xC040B340, 0x265E5A51, 0xE9B6C7AA, 0xD62F105D, 0x02441453, 0xD8A1E681, 0xE7D3FBC8,
        0x21E1CDE6, 0xC33707D6, 0xF4D50D87, 0x455A14ED, 0xA9E3E905, 0xFCEFA3F8, 0x676F02D9, 0x8D2A4C8A,
        0xFFFA3942, 0x8771F681, 0x6D9D6122, 0xFDE5380C, 0xA4BEEA44, 0x4BDECFA9, 0xF6BB4B60, 0xBEBFBC70,
        0x289B7EC6, 0xEAA127FA, 0xD4EF3085, 0x04881D05, 0xD9D4D039, 0xE6DB99E5, 0x1FA27CF8, 0xC4AC5665,
        0xF4292244, 0x432AFF97, 0xAB9423A7, 0xFC93A039, 0x655B59C3, 0x8F0CCC92, 0xFFEFF47D, 0x85845DD1,
        0x6FA87E4F, 0xFE2CE6E0, 0xA3014314, 0x4E0811A1, 0xF7537E82, 0xBD3AF235, 0x2AD7D2BB, 0xEB86D391};
    static const uint8_t shifts[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
#define ROUND(n, mix, word)                                                                            \
    _Pragma("GCC unroll 16") for (uint32_t i = 0; i < BLOCK_WORDS; i++)                                \
    {                                                                                                  \
        uint32_t sum = a + sines[16 * (n) + i] + block[(word) % 16] + (mix), shift = shifts[n][i % 4]; \
        a = d, d = c, c = b;                                                                           \
        b += sum << shift | sum >> (32 - shift);                                                       \
    }
    ROUND(0, d ^ (b & (c ^ d)), i)
    ROUND(1, (d & b) + (~d & c), 5 * i + 1)
    ROUND(2, b ^ (c ^ d), 3 * i + 5)
    ROUND(3, c ^ (b | ~d), 7 * i)
#undef ROUND
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
}

void ir_dxil_hash(const uint32_t *words, uint32_t count, uint32_t digest[4])
{
    static const uint32_t initial[4] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476};
    memcpy(digest, initial, sizeof initial);
    uint32_t rest = count % BLOCK_WORDS;
    for (uint32_t at = 0; at < count - rest; at += BLOCK_WORDS)
        digest_block(digest, words + at);

    /* The last block begins and ends with the size. The rest goes between those if it fits, and else before. */
    uint32_t last[2][BLOCK_WORDS] = {{0}};
    uint32_t *tail = rest < BLOCK_WORDS - 2 ? last[1] + 1 : last[0];
    memcpy(tail, words + count - rest, rest * sizeof *words);
    tail[rest] = 0x80;
    if (tail == last[0])
        digest_block(digest, last[0]);
    last[1][0] = count * 32;
    last[1][BLOCK_WORDS - 1] = last[1][0] >> 2 | 1;
    digest_block(digest, last[1]);
}
