/* Instructions other than control flow. */
#include "ir/io.h"
#include "ir/memory.h"
#include "spirv/flags.h"
#include "spirv/spirv.h"
#include "spirv/write/writer.h"

#include <string.h>

/* SPIR-V allows 255 indices in an access chain. */
enum { LONGEST_CHAIN = 200 };

typedef struct spv_numbers {
    uint16_t core;
    uint8_t glsl;
    uint8_t opencl; /* Plus one, because the set counts from 0. */
} spv_numbers;

static const spv_numbers numbers[IR_OP_COUNT] = {
#define OWN 0, 0, 0
#define CORE(name) SpvOp##name, 0, 0
#define AS(name) CORE(name)
#define GLSL(name) 0, SpvGlsl_##name, 0
#define OPENCL(name) 0, 0, SpvOpencl_##name + 1
#define BOTH(glsl, opencl) 0, SpvGlsl_##glsl, SpvOpencl_##opencl + 1
#define IR_OP(id, text, signature, traits, spirv, undefined) {spirv},
#include "ir/opcodes.def"
};

/* Begins the instruction with its type and result, as an OpSpecConstantOp if it is a constant. */
static uint32_t begin_operation(spv_writer *w, ir_id node, uint32_t opcode)
{
    ir_id type = ir_type_of(w->m, node);
    bool is_constant = ir_has_flag(w->m, node, IR_CONSTANT_EXPRESSION);
    uint32_t begin = spv_begin(w, is_constant ? SpvOpSpecConstantOp : opcode);
    if (type) {
        spv_add_id(w, type);
        spv_add(w, spv_define(w, node));
    }
    if (is_constant)
        spv_add(w, opcode);
    return begin;
}

static void end_operation(spv_writer *w, ir_id node, uint32_t begin)
{
    ir_spv_end(w, begin, ir_is_global(w->m, node) ? SPV_GLOBALS : SPV_CODE);
}

static uint32_t standard_set(spv_writer *w, bool is_opencl)
{
    if (!w->standard_sets[is_opencl]) {
        const char *name = is_opencl ? "OpenCL.std" : "GLSL.std.450";
        uint32_t id = ir_spv_import(w, ir_string(w->m, name, strlen(name)));
        w->standard_sets[is_opencl] = id;
    }
    return w->standard_sets[is_opencl];
}

/* The rows before copy_memory, and texture instructions, have code of their own. */
static bool is_lacking(ir_op op)
{
    return op >= IR_OP_COPY_MEMORY && !numbers[op].core && !numbers[op].glsl && !numbers[op].opencl &&
           ir_op_infos[op].signature != IR_SIGNATURE_TEXTURE;
}

bool ir_spirv_can_write(const ir_module *m)
{
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        IR_WALK(m, id, function)
            if (is_lacking(ir_op_of(m, id)))
                return false;
    return true;
}

static void write_row(spv_writer *w, ir_id node)
{
    if (is_lacking(ir_op_of(w->m, node)))
        ir_fail(w->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(w->m, node), "SPIR-V has no %s",
                ir_op_name(ir_op_of(w->m, node)));
    spv_numbers row = numbers[ir_op_of(w->m, node)];
    uint32_t begin = begin_operation(w, node, row.core ? row.core : SpvOpExtInst);
    if (!row.core) {
        bool is_opencl = row.opencl && (!row.glsl || ir_has_flag(w->m, node, IR_OPENCL));
        spv_add(w, standard_set(w, is_opencl));
        spv_add(w, is_opencl ? row.opencl - 1U : row.glsl);
    }
    spv_add_operands(w, node, 0);
    spv_add_literals(w, node, 0);
    end_operation(w, node, begin);
}

static void write_carried(spv_writer *w, ir_id node)
{
    uint32_t opcode = ir_literal(w->m, node, 0);
    uint32_t begin = begin_operation(w, node, opcode);
    if (opcode == SpvOpExtInst)
        spv_add(w, ir_spv_import(w, ir_operand(w->m, node, 0)));
    spv_add_operands(w, node, opcode == SpvOpExtInst);
    end_operation(w, node, begin);
}

/* Vulkan takes only OpConstantNull for shared memory, even for a scalar. */
static uint32_t initializer_id(spv_writer *w, ir_id variable)
{
    ir_id value = ir_operand(w->m, variable, 0);
    if (ir_storage(w->m, variable) != SpvStorageClassWorkgroup || ir_op_of(w->m, value) != IR_OP_CONSTANT ||
        ir_constant_bits(w->m, value))
        return spv_id(w, value);
    uint32_t type = spv_id(w, ir_type_of(w->m, value));
    uint32_t id = spv_new_id(w);
    SPV_EMIT(w, SPV_GLOBALS, SpvOpConstantNull, type, id);
    return id;
}

static void write_variable(spv_writer *w, ir_id node)
{
    ir_module *m = w->m;
    bool is_typed = ir_pointee(m, node) != IR_NONE;
    uint32_t begin = begin_operation(w, node, is_typed ? SpvOpVariable : SpvOpUntypedVariableKHR);
    spv_add(w, ir_storage(m, node));
    if (!is_typed && ir_operand(m, node, 1))
        spv_add_id(w, ir_operand(m, node, 1));
    if (ir_operand(m, node, 0))
        spv_add(w, initializer_id(w, node));
    end_operation(w, node, begin);
}

static void write_access(spv_writer *w, ir_id node)
{
    ir_module *m = w->m;
    bool is_load = ir_op_of(m, node) == IR_OP_LOAD;
    uint32_t fixed = is_load ? 1 : 2;
    uint32_t begin = begin_operation(w, node, is_load ? SpvOpLoad : SpvOpStore);
    for (uint32_t i = 0; i < fixed; i++)
        spv_add_id(w, ir_operand(m, node, i));
    uint32_t mask = ir_literal_count(m, node) ? SpvMemoryAccessAlignedMask : 0;
    if (ir_operand_count(m, node) > fixed)
        mask |= is_load ? SpvMemoryAccessMakePointerVisibleMask : SpvMemoryAccessMakePointerAvailableMask;
#define X(flag, access_bit, image_bit) mask |= ir_has_flag(m, node, flag) ? (access_bit) : 0;
    SPV_ACCESS_FLAGS(X)
#undef X
    if (mask) {
        spv_add(w, mask);
        spv_add_literals(w, node, 0);
        spv_add_operands(w, node, fixed);
    }
    end_operation(w, node, begin);
}

static uint32_t texture_opcode(spv_writer *w, ir_id node, uint32_t third)
{
    static const struct {
        uint16_t opcode, op;
        uint8_t mode, third;
    } forms[] = {
#define X(opcode, op, mode, third) {opcode, op, mode, third},
        SPV_TEXTURE_OPCODES(X)
#undef X
    };
    uint32_t mode = ir_literal(w->m, node, 0) & (IR_TEXTURE_PROJECTIVE | IR_TEXTURE_SPARSE);
    for (uint32_t i = 0; i < IR_COUNT_OF(forms); i++)
        if (forms[i].op == ir_op_of(w->m, node) && forms[i].mode == mode && forms[i].third == third)
            return forms[i].opcode;
    ir_fail(w->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(w->m, node), "SPIR-V has no such form of %s",
            ir_op_name(ir_op_of(w->m, node)));
}

static void write_texture(spv_writer *w, ir_id node)
{
    ir_module *m = w->m;
    uint32_t count = ir_operand_count(m, node);
    uint32_t third = count > 2 && ir_literal(m, node, 3) < IR_SOURCE_BIAS ? ir_literal(m, node, 3) : 0;
    uint32_t fixed = third ? 3 : 2;
    uint32_t begin = begin_operation(w, node, texture_opcode(w, node, third));
    for (uint32_t i = 0; i < fixed; i++)
        spv_add_id(w, ir_operand(m, node, i));
    uint32_t mask = ir_literal(m, node, 0) & IR_TEXTURE_SIGN_EXTEND ? SpvImageOperandsSignExtendMask : 0;
    mask |= ir_literal(m, node, 0) & IR_TEXTURE_ZERO_EXTEND ? SpvImageOperandsZeroExtendMask : 0;
#define X(flag, access_bit, image_bit) mask |= ir_has_flag(m, node, flag) ? (image_bit) : 0;
    SPV_ACCESS_FLAGS(X)
#undef X
    for (uint32_t i = fixed; i < count; i++)
        mask |= spv_image_operand(ir_literal(m, node, i + 1));
    if (mask)
        spv_add(w, mask);
    spv_add_operands(w, node, fixed);
    end_operation(w, node, begin);
}

/* ---- Access chains */

static bool continues_chain(const ir_module *m, ir_id deref, ir_id base)
{
    return ir_op_of(m, deref) != IR_OP_OFFSET && !ir_has_flag(m, base, IR_DISTINCT) &&
           ir_has_flag(m, deref, IR_IN_BOUNDS) == ir_has_flag(m, base, IR_IN_BOUNDS) &&
           ir_at(m, ir_pointee(m, base))->depth % LONGEST_CHAIN != 0;
}

void ir_spv_mark_needed_derefs(spv_writer *w, ir_id node)
{
    const ir_module *m = w->m;
    if (ir_has_trait(m, node, IR_PER_LANE))
        return;
    for (uint32_t i = 0; i < ir_operand_count(m, node); i++) {
        ir_id operand = ir_operand(m, node, i);
        if (ir_has_trait(m, operand, IR_DEREF) &&
            !(ir_has_trait(m, node, IR_DEREF) && continues_chain(m, node, operand)))
            spv_set_mark(w, operand, SPV_MARK_NEEDED);
    }
}

static bool is_written_alone(const spv_writer *w, ir_id pointer)
{
    return !ir_has_trait(w->m, pointer, IR_DEREF) || ir_is_global(w->m, pointer) ||
           spv_has_mark(w, pointer, SPV_MARK_NEEDED);
}

/* An index that folds to a negative number is out of bounds, which is allowed, but may not be spelled so. */
static ir_id writable_index(ir_module *m, ir_id deref)
{
    ir_id index = ir_operand(m, deref, 1);
    if (ir_op_of(m, index) != IR_OP_CONSTANT || ir_op_of(m, deref) != IR_OP_ELEMENT)
        return index;
    int64_t value = ir_sign_extend(ir_constant_bits(m, index), ir_shape_of(m, index).bits);
    return value >= 0 || ir_is_kernel_module(m) ? index : ir_constant_u32(m, (uint32_t)value);
}

static void add_chain(spv_writer *w, ir_id deref, ir_id first)
{
    ir_module *m = w->m;
    if (deref == first)
        spv_add_id(w, ir_operand(m, deref, 0));
    else
        add_chain(w, ir_operand(m, deref, 0), first);
    if (ir_op_of(m, deref) == IR_OP_MEMBER)
        spv_add(w, ir_spv_index_constant(w, ir_literal(m, deref, 0)));
    else
        spv_add_id(w, writable_index(m, deref));
}

static void write_chain(spv_writer *w, ir_id node)
{
    ir_module *m = w->m;
    ir_id first = node;
    while (!is_written_alone(w, ir_operand(m, first, 0))) {
        first = ir_operand(m, first, 0);
        ir_at(m, node)->flags |= ir_at(m, first)->flags & IR_NON_UNIFORM;
    }
    bool in_bounds = ir_has_flag(m, node, IR_IN_BOUNDS);
    uint32_t opcode = in_bounds ? SpvOpInBoundsAccessChain : SpvOpAccessChain;
    if (ir_op_of(m, first) == IR_OP_OFFSET)
        opcode = in_bounds ? SpvOpInBoundsPtrAccessChain : SpvOpPtrAccessChain;
    uint32_t begin = begin_operation(w, node, opcode);
    add_chain(w, node, first);
    end_operation(w, node, begin);
}

/* ---- */

/* SPIR-V wants a sampled image to be made in the block of its user. */
uint32_t ir_spv_write_at_use(spv_writer *w, ir_id node)
{
    if (ir_op_of(w->m, node) != IR_OP_SAMPLED_IMAGE)
        ir_fail(w->context, SHALE_ERROR_INTERNAL, ir_origin_offset(w->m, node), "%s is used before it is written",
                ir_op_name(ir_op_of(w->m, node)));
    uint32_t id = ir_map_get(&w->sampled_images, ir_pair(w->block, node));
    if (!id) {
        write_row(w, node);
        id = w->ids.items[node];
        w->ids.items[node] = 0;
        ir_map_set(w->context, &w->sampled_images, ir_pair(w->block, node), id);
    }
    return id;
}

/* Most instructions are a few ids and literals, and go straight into the code. Gives false for any other. */
static bool write_directly(spv_writer *w, ir_id id)
{
    enum { MOST_WORDS = 8 };
    const ir_node node = *ir_at(w->m, id);
    uint32_t opcode = numbers[node.op].core;
    if (node.op == IR_OP_LOAD || node.op == IR_OP_STORE) {
        bool is_plain = !node.literal_count && node.flags < IR_VOLATILE && node.operand_count == 2U - !!node.type;
        opcode = !is_plain ? 0 : node.type ? SpvOpLoad : SpvOpStore;
    }
    uint32_t count = node.operand_count + node.literal_count;
    if (!opcode || count > MOST_WORDS || node.parent <= IR_FUNCTIONS)
        return false;
    uint32_t words[MOST_WORDS];
    for (uint32_t i = 0; i < count; i++) {
        words[i] = w->m->words[node.words + i];
        if (i < node.operand_count) {
            uint32_t known = ir_table_get(&w->ids, words[i]);
            words[i] = known ? known : spv_id(w, ir_resolve(w->m, words[i]));
        }
    }
    uint32_t *to = spv_reserve(w, SPV_CODE, opcode, count + (node.type ? 3 : 1));
    if (node.type) {
        *to++ = spv_id(w, node.type);
        *to++ = spv_define(w, id);
    }
    for (uint32_t i = 0; i < count; i++)
        to[i] = words[i];
    return true;
}

void ir_spv_write_instruction(spv_writer *w, ir_id node)
{
    ir_module *m = w->m;
    ir_op op = ir_op_of(m, node);
    if (op == IR_OP_SAMPLED_IMAGE || (ir_has_trait(m, node, IR_DEREF) && !is_written_alone(w, node)))
        return;
    if (ir_at(m, node)->location != w->location && !ir_is_global(m, node) && op != IR_OP_VARIABLE)
        ir_spv_write_location(w, node);
    if (write_directly(w, node))
        return;
    switch (op) {
    case IR_OP_VARIABLE:
        write_variable(w, node);
        break;
    case IR_OP_MEMBER:
    case IR_OP_ELEMENT:
    case IR_OP_OFFSET:
        write_chain(w, node);
        break;
    case IR_OP_LOAD:
    case IR_OP_STORE:
        write_access(w, node);
        break;
    case IR_OP_CARRIED:
    case IR_OP_CARRIED_QUERY:
    case IR_OP_CARRIED_PURE:
        write_carried(w, node);
        break;
    case IR_OP_RETURN: {
        uint32_t begin = spv_begin(w, ir_operand_count(m, node) ? SpvOpReturnValue : SpvOpReturn);
        spv_add_operands(w, node, 0);
        end_operation(w, node, begin);
        break;
    }
    case IR_OP_REGISTER:
        ir_fail(w->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, node),
                "SPIR-V has no registers: run the pass registers-to-ssa first");
    default:
        if (ir_op_infos[op].signature == IR_SIGNATURE_TEXTURE)
            write_texture(w, node);
        else if (ir_is_lowered_io_op(op))
            ir_fail(w->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, node),
                    "SPIR-V has no %s: run the pass raise-io first", ir_op_name(op));
        else if (ir_is_memory_op(op))
            ir_fail(w->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, node),
                    "SPIR-V has no %s: write lowered memory to a .ir or .irb file", ir_op_name(op));
        else
            write_row(w, node);
        break;
    }
}
