/* Chooses instructions for textures and images. A handle is the register of its unit. */
#include "tgsi/write/writer.h"

#include <string.h>

/* An instruction whose sources are being put together. */
typedef struct draft {
    tgsi_op op;
    uint8_t target;
    tgsi_value *sources[3]; /* The first is the coordinate. */
    tgsi_value *offset;
} draft;

uint8_t ir_tgsi_target(const tgsi_writer *w, ir_id type, bool is_shadow)
{
    const uint32_t *words = ir_literals(w->m, type);
    if (ir_shape_of_type(w->m, ir_operand(w->m, type, 0)).bits != 32 || words[5] >= IR_COUNT_OF(ir_tgsi_formats))
        ir_tgsi_lacks(w, "texels of other than 32 bits");
    uint8_t found = 0;
    for (uint8_t row = 1; ir_tgsi_targets[row].name[0]; row++) {
        const tgsi_target *t = &ir_tgsi_targets[row];
        if (t->dim == words[0] && t->is_arrayed == words[2] && t->is_multisampled == words[3] &&
            t->is_shadow <= is_shadow)
            found = row;
    }
    if (!found)
        ir_tgsi_lacks(w, words[0] == SpvDimSubpassData ? "input attachments" : "image of this kind");
    return found;
}

static ir_id image_type(const tgsi_writer *w, ir_id handle)
{
    const ir_module *m = w->m;
    ir_id type = ir_is_pointer(m, handle) ? ir_pointee(m, handle) : ir_type_of(m, handle);
    type = ir_op_of(m, type) == IR_OP_TYPE_SAMPLED_IMAGE ? ir_operand(m, type, 0) : type;
    if (ir_op_of(m, type) != IR_OP_TYPE_IMAGE)
        ir_tgsi_lacks(w, "image of this kind");
    return type;
}

static tgsi_value *finish(tgsi_writer *w, const draft *d, ir_id image)
{
    const tgsi_op_info *info = &ir_tgsi_ops[d->op];
    const tgsi_value *handle = ir_tgsi_value(w, image);
    if (handle->words[0].file != (tgsi_is_texture_op(d->op) ? TGSI_SAMP : TGSI_IMAGE))
        ir_tgsi_lacks(w, "such access to this kind of image");
    tgsi_value *result = ir_tgsi_new_registers(w, 4);
    tgsi_operand operands[TGSI_MAX_OPERANDS] = {ir_tgsi_register(result->words[0], d->op > TGSI_STORE ? 1 : 4)};
    uint32_t count = 1;
    tgsi_value *const *source = d->sources;
    for (const char *type = info->sources; *type; type++)
        operands[count++] = *type == 'r' ? ir_tgsi_resource(w, handle) : ir_tgsi_operand(w, *source++, *type);
    if (d->op == TGSI_STORE) {
        operands[0] = ir_tgsi_resource(w, handle);
        operands[0].mask = 15;
    }
    if (d->offset) {
        /* Only an immediate or a temporary can be an offset. */
        bool is_known = ir_texture_operand(w->m, w->id, IR_SOURCE_CONST_OFFSET);
        operands[count++] = ir_tgsi_operand(w, is_known ? d->offset : TGSI_APPLY(w, TGSI_MOV, d->offset), 'u');
    }
    tgsi_instruction *in = ir_tgsi_add(w, d->op, operands, count);
    in->target = d->target;
    if (!tgsi_is_texture_op(d->op)) {
        in->format = (uint8_t)ir_literal(w->m, image_type(w, image), 5);
        in->qualifiers = d->op == TGSI_RESQ ? 0 : handle->words[0].modifiers;
    }
    return result;
}

static tgsi_value *source(tgsi_writer *w, ir_texture_source tag)
{
    ir_id value = ir_texture_operand(w->m, w->id, tag);
    return value ? ir_tgsi_value(w, value) : NULL;
}

static draft start(tgsi_writer *w, tgsi_op op, ir_id image, const tgsi_value *coordinate, bool is_shadow)
{
    draft d = {op,
               ir_tgsi_target(w, image_type(w, image), is_shadow),
               {ir_tgsi_undefined(w, 4), ir_tgsi_undefined(w, 1)},
               NULL};
    uint32_t count = IR_MIN(ir_tgsi_targets[d.target].coordinates, coordinate ? coordinate->count : 0);
    for (uint32_t i = 0; i < count; i++)
        d.sources[0]->words[i] = coordinate->words[i];
    return d;
}

/* Puts a word into the coordinate's w if that is free, else into a second source, with the next opcode. */
static void add_word(draft *d, uint32_t used, const tgsi_value *word)
{
    if (used < 4) {
        d->sources[0]->words[3] = word->words[0];
        return;
    }
    d->op++;
    d->sources[1]->words[1] = d->sources[1]->words[0];
    d->sources[1]->count = used - 3;
    d->sources[1]->words[0] = word->words[0];
}

static void draft_sample(tgsi_writer *w, draft *d)
{
    const tgsi_target *t = &ir_tgsi_targets[d->target];
    tgsi_value *reference = source(w, IR_SOURCE_COMPARATOR);
    tgsi_value *level = source(w, IR_SOURCE_BIAS) ? source(w, IR_SOURCE_BIAS) : source(w, IR_SOURCE_LOD);
    uint32_t used = reference ? tgsi_reference_lane(t) + 1 : t->coordinates;
    if (ir_literal(w->m, w->id, 0) & IR_TEXTURE_PROJECTIVE) {
        tgsi_value *divisor = ir_tgsi_slice(w, source(w, IR_SOURCE_COORDINATE), t->coordinates, 1);
        if (level || source(w, IR_SOURCE_DDX) || used > 3) {
            tgsi_value *divided = TGSI_APPLY(w, TGSI_DIV, ir_tgsi_slice(w, d->sources[0], 0, t->coordinates), divisor);
            memcpy(d->sources[0]->words, divided->words, t->coordinates * sizeof *divided->words);
            reference = reference ? TGSI_APPLY(w, TGSI_DIV, reference, divisor) : NULL;
        } else {
            d->op = TGSI_TXP;
            add_word(d, used, divisor);
        }
    }
    if (reference)
        d->sources[used > 4]->words[(used - 1) % 4] = reference->words[0];
    if (ir_op_of(w->m, w->id) == IR_OP_GATHER) {
        if (level)
            ir_tgsi_lacks(w, "gather with a level or a bias");
        d->op = TGSI_TG4;
        if (used <= 4)
            d->sources[1] = reference ? ir_tgsi_number(w, 0) : source(w, IR_SOURCE_COMPONENT);
    } else if (source(w, IR_SOURCE_DDX)) {
        if (used > 4)
            ir_tgsi_lacks(w, "gradients for an array of shadow cubes");
        d->op = TGSI_TXD;
        d->sources[1] = source(w, IR_SOURCE_DDX);
        d->sources[2] = source(w, IR_SOURCE_DDY);
    } else if (level) {
        d->op = source(w, IR_SOURCE_BIAS) ? TGSI_TXB : TGSI_TXL;
        add_word(d, used, level);
    } else if (used > 4) {
        d->op = TGSI_TEX2;
    }
}

static tgsi_value *write_access(tgsi_writer *w, ir_op op, ir_id image)
{
    if (ir_literal(w->m, w->id, 0) & IR_TEXTURE_SPARSE)
        ir_tgsi_lacks(w, "sparse textures");
    if (source(w, IR_SOURCE_MIN_LOD) || ir_texture_operand(w->m, w->id, IR_SOURCE_CONST_OFFSETS) ||
        ir_texture_operand(w->m, w->id, IR_SOURCE_OFFSETS) || (op >= IR_OP_IMAGE_READ && source(w, IR_SOURCE_LOD)))
        ir_tgsi_lacks(w, "lowest level, list of offsets or level of a storage image");
    draft d = start(w, TGSI_TEX, image, source(w, IR_SOURCE_COORDINATE), source(w, IR_SOURCE_COMPARATOR));
    d.offset = source(w, IR_SOURCE_OFFSET) ? source(w, IR_SOURCE_OFFSET) : source(w, IR_SOURCE_CONST_OFFSET);
    if (op < IR_OP_FETCH) {
        draft_sample(w, &d);
        return finish(w, &d, image);
    }
    d.op = op == IR_OP_FETCH ? TGSI_TXF : op == IR_OP_IMAGE_READ ? TGSI_LOAD : TGSI_STORE;
    const tgsi_value *last = source(w, IR_SOURCE_SAMPLE) ? source(w, IR_SOURCE_SAMPLE) : source(w, IR_SOURCE_LOD);
    if (last || (op == IR_OP_FETCH && tgsi_has_levels(&ir_tgsi_targets[d.target])))
        add_word(&d, 3, last ? last : ir_tgsi_number(w, 0));
    if (op == IR_OP_IMAGE_WRITE)
        d.sources[1] = source(w, IR_SOURCE_TEXEL);
    else if (d.offset && op != IR_OP_FETCH)
        ir_tgsi_lacks(w, "offsets into storage images");
    d.offset = op == IR_OP_FETCH ? d.offset : NULL;
    return finish(w, &d, image);
}

/* A unit has one sampler. One that stands apart is named by its variable and element, and takes its texture's unit. */
static tgsi_value *combine(tgsi_writer *w)
{
    tgsi_value *texture = ir_tgsi_argument(w, 0);
    const tgsi_value *sampler = ir_tgsi_argument(w, 1);
    tgsi_word *known = &w->samplers[texture->words[0].index % TGSI_MAX_UNITS];
    if (sampler->words[1].file || (known->file && memcmp(known, sampler->words, sizeof *known) != 0))
        ir_tgsi_lacks(w, "texture with more than one sampler");
    *known = sampler->words[0];
    return texture;
}

tgsi_value *ir_tgsi_write_texture(tgsi_writer *w)
{
    const ir_module *m = w->m;
    ir_op op = ir_op_of(m, w->id);
    ir_id image = ir_operand(m, w->id, 0);
    if (op == IR_OP_SAMPLED_IMAGE)
        return combine(w);
    if (op == IR_OP_IMAGE || op == IR_OP_TEXEL_POINTER)
        return op == IR_OP_IMAGE ? ir_tgsi_value(w, image) : ir_tgsi_undefined(w, 0);
    if (op == IR_OP_IMAGE_FORMAT || op == IR_OP_IMAGE_ORDER || op == IR_OP_IS_RESIDENT)
        ir_tgsi_lacks(w, "such query");
    uint32_t first = 0;
    const tgsi_value *result = NULL;
    if (op >= IR_OP_SAMPLE) {
        result = write_access(w, op, image);
    } else {
        bool is_storage = ir_tgsi_value(w, image)->words[0].file == TGSI_IMAGE;
        draft d = start(w,
                        is_storage                  ? TGSI_RESQ
                        : op == IR_OP_IMAGE_LOD     ? TGSI_LODQ
                        : op == IR_OP_IMAGE_SAMPLES ? TGSI_TXQS
                                                    : TGSI_TXQ,
                        image, NULL, ir_literal(m, image_type(w, image), 1) == 1);
        d.sources[0] = ir_operand_count(m, w->id) > 1 ? ir_tgsi_argument(w, 1) : ir_tgsi_number(w, 0);
        first = op == IR_OP_IMAGE_LEVELS || (op == IR_OP_IMAGE_SAMPLES && is_storage) ? 3 : 0;
        result = finish(w, &d, image);
    }
    if (op == IR_OP_IMAGE_WRITE)
        return NULL;
    if (ir_shape_of(m, w->id).bits == 64)
        ir_tgsi_lacks(w, "texels of other than 32 bits");
    return ir_tgsi_slice(w, result, first, ir_tgsi_word_count(w, ir_type_of(m, w->id)));
}

tgsi_value *ir_tgsi_write_image_atomic(tgsi_writer *w)
{
    const ir_module *m = w->m;
    ir_id pointer = ir_operand(m, w->id, 0);
    uint32_t op = TGSI_ATOMXCHG;
    while (op <= TGSI_ATOMCAS && ir_tgsi_ops[op].ir_op != ir_op_of(m, w->id))
        op++;
    if (op > TGSI_ATOMCAS || ir_op_of(m, pointer) != IR_OP_TEXEL_POINTER)
        ir_tgsi_lacks(w, "such atomic here");
    draft d = start(w, op, ir_operand(m, pointer, 0), ir_tgsi_value(w, ir_operand(m, pointer, 1)), false);
    if (ir_tgsi_targets[d.target].is_multisampled)
        add_word(&d, 3, ir_tgsi_value(w, ir_operand(m, pointer, 2)));
    d.sources[1] = ir_tgsi_argument(w, ir_operand_count(m, w->id) - 1);
    d.sources[2] = ir_tgsi_argument(w, ir_operand_count(m, w->id) - 2);
    return ir_tgsi_slice(w, finish(w, &d, ir_operand(m, pointer, 0)), 0, 1);
}
