/*
 * What the reader and the writer of `.irb` share. docs/ir.md gives the layout. Stored files rely on all of this, and
 * on the values of the flags and of the texture sources and modes.
 */
#ifndef IR_BINARY_FORMAT_H
#define IR_BINARY_FORMAT_H

#include "ir/module.h"

#define IRB_MAGIC "\x89IRB"

enum { IRB_VERSION = 1, IRB_VERSION_AT = 4, IRB_CHECKSUM_AT = 5, IRB_HEADER_SIZE = 9 };

/* A node's first byte is a code, and perhaps IRB_HAS_EXTRAS. */
enum {
    IRB_CODE_NAMED, /* An index into the opcodes that this file has named, and for a new one its name. */
    IRB_CODE_END,   /* Ends a function that has no body. */
#define IRB_CODE(id) IRB_CODE_OF_##id,
#include "binary/codes.def"
#undef IRB_CODE
    IRB_CODE_COUNT,
    IRB_HAS_EXTRAS = 0x80
};

enum { IRB_HAS_FLAGS = 1, IRB_HAS_NOTES = 2, IRB_HAS_LOCATION = 4 };

/* A node's counts are one number: operands << 3 | literals << 1 | whether it has a type. */
enum { IRB_MANY_LITERALS = 3 /* Their number follows. */ };

_Static_assert(IRB_CODE_COUNT <= IRB_HAS_EXTRAS, "a code must fit seven bits");

/* The first literal that is text, and so takes four plain bytes. */
static inline uint32_t irb_first_text_literal(ir_op op)
{
    if (op == IR_OP_STRING || op == IR_OP_EXTENSION)
        return 0;
    return op == IR_OP_NAME || op == IR_OP_DIRECTIVE ? 1 : UINT32_MAX;
}

/* Whether literal 0 is the id of a region or a target, which the file tells otherwise. */
static inline bool irb_has_link(ir_op op)
{
    return op == IR_OP_FUNCTION || op == IR_OP_JUMP || (ir_op_infos[op].traits & IR_CONSTRUCT);
}

static inline uint32_t irb_word_at(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static inline void irb_store_word(uint8_t *bytes, uint32_t word)
{
    for (uint32_t i = 0; i < 4; i++)
        bytes[i] = (uint8_t)(word >> 8 * i);
}

static inline uint32_t irb_mix(uint32_t sum, uint32_t word)
{
    sum = (sum ^ word) * 0x9E3779B1U;
    return sum ^ sum >> 15;
}

/* Of all that follows the header. Each step is one-to-one, so any change within one word changes the sum. */
static inline uint32_t irb_checksum(const uint8_t *file, size_t size)
{
    uint32_t lanes[4] = {0};
    size_t at = IRB_HEADER_SIZE;
    for (; at + sizeof lanes <= size; at += sizeof lanes)
        for (size_t i = 0; i < 4; i++)
            lanes[i] = irb_mix(lanes[i], irb_word_at(file + at + 4 * i));
    uint32_t sum = (uint32_t)size;
    for (size_t i = 0; i < 4; i++)
        sum = irb_mix(sum, lanes[i]);
    for (; at < size; at++)
        sum = irb_mix(sum, file[at]);
    return sum;
}

#endif
