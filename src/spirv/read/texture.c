/* Image instructions, whose operands become tagged sources. */
#include "spirv/flags.h"
#include "spirv/read/reader.h"

typedef struct texture_reader {
    spv_reader *r;
    uint32_t at;
    uint32_t count;
    ir_id operands[IR_SOURCE_COUNT];
    uint32_t literals[IR_SOURCE_COUNT + 1];
} texture_reader;

static void read_source(texture_reader *t, uint32_t source)
{
    t->operands[t->count++] = spv_value(t->r, spv_word(t->r, t->at++));
    t->literals[t->count] = source;
}

/* Gives false if the mask has a bit that the IR cannot hold. */
static bool read_image_operands(texture_reader *t, uint32_t *flags)
{
    uint32_t mask = spv_word(t->r, t->at++);
    uint32_t known = SpvImageOperandsSignExtendMask | SpvImageOperandsZeroExtendMask;
    t->literals[0] |= mask & SpvImageOperandsSignExtendMask ? IR_TEXTURE_SIGN_EXTEND : 0;
    t->literals[0] |= mask & SpvImageOperandsZeroExtendMask ? IR_TEXTURE_ZERO_EXTEND : 0;
#define X(flag, access_bit, image_bit) \
    known |= (image_bit);              \
    *flags |= mask & (image_bit) ? (flag) : 0;
    SPV_ACCESS_FLAGS(X)
#undef X
    for (uint32_t source = IR_SOURCE_BIAS; source < IR_SOURCE_COUNT; source++) {
        known |= spv_image_operand(source);
        if (mask & spv_image_operand(source))
            read_source(t, source);
    }
    return !(mask & ~known);
}

static ir_id read_texture(spv_reader *r, ir_op op, uint32_t mode, uint32_t third)
{
    bool has_result = op != IR_OP_IMAGE_WRITE;
    texture_reader t = {.r = r, .at = has_result ? 3 : 1, .literals = {mode}};
    ir_recipe recipe = {.op = op, .type = has_result ? spv_type(r, spv_word(r, 1)) : IR_NONE};
    read_source(&t, IR_SOURCE_IMAGE);
    read_source(&t, IR_SOURCE_COORDINATE);
    if (third)
        read_source(&t, third);
    if (t.at < r->length && !read_image_operands(&t, &recipe.flags))
        return IR_NONE;
    if (t.at != r->length)
        SPV_INVALID(r, "there are more operands than it takes");
    recipe.operands = t.operands;
    recipe.operand_count = t.count;
    recipe.literals = t.literals;
    recipe.literal_count = t.count + 1;
    return ir_spv_add(r, ir_create(r->m, &recipe));
}

ir_id ir_spv_read_texture(spv_reader *r)
{
    switch (r->opcode) {
#define X(opcode, op, mode, third) \
    case opcode:                   \
        return read_texture(r, op, mode, third);
        SPV_TEXTURE_OPCODES(X)
#undef X
    default:
        return IR_NONE;
    }
}
