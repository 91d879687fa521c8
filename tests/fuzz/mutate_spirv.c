/* Most changes to bytes break the framing of instructions, so most changes here are to words and instructions. */
#include "fuzz.h"

#include <string.h>

enum { HEADER_WORDS = 5, MOST_WORDS = 1 << 14 };

typedef struct mutator {
    uint64_t random;
    uint32_t words[2 * MOST_WORDS];
    uint32_t starts[MOST_WORDS];
    uint32_t size, instructions;
} mutator;

static uint32_t below(mutator *m, uint32_t bound)
{
    return fuzz_below(&m->random, bound);
}

static uint32_t length_at(const mutator *m, uint32_t start)
{
    return m->words[start] >> 16;
}

static bool find_instructions(mutator *m)
{
    m->instructions = 0;
    for (uint32_t at = HEADER_WORDS; at < m->size; at += length_at(m, at)) {
        if (!length_at(m, at) || at + length_at(m, at) > m->size)
            return false;
        m->starts[m->instructions++] = at;
    }
    return m->instructions > 0;
}

/* Another instruction, most often a near one. */
static uint32_t other_than(mutator *m, uint32_t index)
{
    return m->starts[(index + (below(m, 3) ? m->instructions * 8 - 8 + below(m, 17) : below(m, m->instructions))) %
                     m->instructions];
}

static void splice(mutator *m, uint32_t at, uint32_t removed, uint32_t added)
{
    memmove(m->words + at + added, m->words + at + removed, (m->size - at - removed) * sizeof *m->words);
    m->size += added - removed;
}

static void change_operand(mutator *m, uint32_t at, uint32_t other)
{
    static const uint32_t edges[] = {0, 1, 2, 3, 4, 8, 16, 32, 64, 255, 65535, 1U << 30, INT32_MAX, 1U << 31, ~0U};
    uint32_t *word = &m->words[at + 1 + below(m, length_at(m, at) - 1)];
    switch (below(m, 6)) {
    case 0:
        *word = edges[below(m, sizeof edges / sizeof *edges)];
        break;
    case 1:
        *word += below(m, 9) - 4;
        break;
    case 2:
        LLVMFuzzerMutate((uint8_t *)word, sizeof *word, sizeof *word);
        break;
    default:
        *word = m->words[other + below(m, length_at(m, other))];
    }
}

static void change_instruction(mutator *m)
{
    const uint32_t index = below(m, m->instructions), at = m->starts[index], length = length_at(m, at);
    const uint32_t other = other_than(m, index);
    switch (below(m, 12)) {
    case 0:
        splice(m, at, length, 0);
        break;
    case 1:
    case 2: { /* Copies it, then removes the original or gives the copy an id of its own. */
        splice(m, other, 0, length);
        const uint32_t moved = at < other ? at : at + length;
        memcpy(m->words + other, m->words + moved, length * sizeof *m->words);
        if (below(m, 2))
            splice(m, moved, length, 0);
        else if (length > 2)
            m->words[other + 1 + below(m, 2)] = m->words[3]++;
        break;
    }
    case 3:
        m->words[at] = length << 16 | ((below(m, 2) ? m->words[at] + below(m, 17) - 8 : below(m, 420)) & 0xffff);
        break;
    case 4:
        splice(m, at + length, 0, 1);
        m->words[at + length] = below(m, 2) ? below(m, 8) : m->words[at + below(m, length)];
        m->words[at] += 1 << 16;
        break;
    case 5:
        splice(m, at + length - 1, 1, 0);
        m->words[at] -= length > 1 ? 1 << 16 : 0;
        break;
    default:
        if (length > 1)
            change_operand(m, at, other);
    }
}

size_t fuzz_mutate_spirv(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    static mutator m;
    m.random = seed;
    m.size = (uint32_t)(size / sizeof *m.words);
    if (m.size > MOST_WORDS || below(&m, 8) == 0)
        return LLVMFuzzerMutate(data, size, room);
    memcpy(m.words, data, m.size * sizeof *m.words);
    if (!find_instructions(&m))
        return LLVMFuzzerMutate(data, size, room);
    change_instruction(&m);
    size = m.size * sizeof *m.words < room ? m.size * sizeof *m.words : room;
    memcpy(data, m.words, size);
    return size;
}
