/* A kernel's own variables in global memory, and its constants that hold pointers. They share one block of data. */
#include "ir/notes.h"
#include "lower/memory/layout.h"
#include "llvm/cpu/cpu.h"

#include <string.h>

enum { MOST_BYTES = 1 << 26, LEAST_ALIGNMENT = 16, MOST_ALIGNMENT = 4096, DEEPEST_EXPRESSION = IR_MAX_TYPE_DEPTH };

typedef struct placer {
    ir_cpu *c;
    ir_measurer measurer;
    ir_words variables;
    uint32_t size, alignment;
    uint8_t *bytes;
} placer;

static uint64_t size_of(placer *p, ir_id type)
{
    return ir_constant_bits(p->c->m, ir_measure(&p->measurer, type).size);
}

static uint64_t offset_of_part(placer *p, ir_id type, uint64_t index)
{
    const ir_module *m = p->c->m;
    return ir_op_of(m, type) == IR_OP_TYPE_STRUCT
               ? ir_constant_bits(m, ir_field_of(&p->measurer, type, (uint32_t)index).offset)
               : index * ir_constant_bits(m, ir_measure(&p->measurer, type).stride);
}

static void place(placer *p, ir_id variable)
{
    ir_cpu *c = p->c;
    const ir_module *m = c->m;
    ir_id type = ir_data_type(m, variable);
    if (!ir_is_exported(m, variable) && ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationLinkageAttributes))
        ir_fail(c->t->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, variable),
                "a variable is declared, but not defined in this module");
    uint32_t alignment = ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationAlignment, 0);
    alignment = IR_MAX(alignment & (0 - alignment), ir_measure(&p->measurer, type).alignment);
    alignment = IR_MIN(IR_MAX(alignment, LEAST_ALIGNMENT), MOST_ALIGNMENT);
    uint32_t offset = (p->size + alignment - 1) / alignment * alignment;
    if (offset + size_of(p, type) >= MOST_BYTES)
        ir_fail(c->t->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "the kernel's variables need over 64 MiB");
    p->size = offset + (uint32_t)size_of(p, type);
    p->alignment = IR_MAX(p->alignment, alignment);
    c->t->values[variable] = ir_cpu_u64(c, ir_cpu_address_of_variables(c) + offset);
    ir_push(c->t->context, &p->variables, variable);
}

/* Of a scalar constant, or of a constant expression that gives a pointer. */
static uint64_t evaluate(placer *p, ir_id id, uint32_t depth)
{
    const ir_module *m = p->c->m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_CONSTANT || op == IR_OP_NULL || op == IR_OP_UNDEF)
        return op == IR_OP_CONSTANT ? ir_constant_bits(m, id) : 0;
    if (op == IR_OP_VARIABLE && p->c->t->values[id])
        return LLVMConstIntGetZExtValue(p->c->t->values[id]);
    bool casts = op == IR_OP_BITCAST || (op >= IR_OP_TO_GENERIC && op <= IR_OP_INT_TO_POINTER);
    bool steps = op == IR_OP_MEMBER || op == IR_OP_ELEMENT || op == IR_OP_OFFSET;
    if ((!casts && !steps && op != IR_OP_IADD) || depth > DEEPEST_EXPRESSION)
        ir_llvm_refuse(p->c->t, id);
    ir_id base = ir_operand(m, id, 0);
    uint64_t bits = evaluate(p, base, depth + 1);
    if (casts || op == IR_OP_MEMBER)
        return bits + (casts ? 0 : offset_of_part(p, ir_pointee(m, base), ir_literal(m, id, 0)));
    ir_id step = ir_operand(m, id, 1);
    uint64_t count = (uint64_t)ir_sign_extend(evaluate(p, step, depth + 1), IR_MAX(ir_shape_of(m, step).bits, 1U));
    if (op == IR_OP_IADD)
        return bits + count;
    return bits + (op == IR_OP_OFFSET ? count * size_of(p, ir_pointee(m, base))
                                      : offset_of_part(p, ir_pointee(m, base), count));
}

static void initialize(placer *p, ir_id value, uint64_t at)
{
    const ir_module *m = p->c->m;
    ir_op op = ir_op_of(m, value);
    if (op == IR_OP_COMPOSITE || op == IR_OP_CONSTRUCT) {
        for (uint32_t i = 0; i < ir_operand_count(m, value); i++)
            initialize(p, ir_operand(m, value, i), at + offset_of_part(p, ir_type_of(m, value), i));
        return;
    }
    uint64_t size = size_of(p, ir_type_of(m, value));
    for (uint64_t bits = evaluate(p, value, 0); bits && size-- && at < p->size; bits >>= 8)
        p->bytes[at++] = (uint8_t)bits;
}

void ir_cpu_add_variables(ir_cpu *c)
{
    ir_llvm *t = c->t;
    const ir_module *m = c->m;
    placer *p = &(placer){c, .measurer = {.m = c->m, .rules = IR_RULES_OPENCL}};
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (t->stage != SpvExecutionModelKernel || ir_op_of(m, global) != IR_OP_VARIABLE ||
            ir_find_placement(m, global))
            continue;
        uint32_t storage = ir_storage(m, global);
        if ((storage == SpvStorageClassCrossWorkgroup || storage == SpvStorageClassUniformConstant) &&
            !ir_measure(&p->measurer, ir_data_type(m, global)).holds_handles)
            place(p, global);
    }
    if (!p->size)
        return;
    p->bytes = ir_scratch_zeroed(t->context, p->size, 1);
    for (uint32_t i = 0; i < p->variables.count; i++) {
        ir_id variable = p->variables.items[i];
        if (ir_operand(m, variable, 0))
            initialize(p, ir_operand(m, variable, 0), evaluate(p, variable, 0) - ir_cpu_address_of_variables(c));
    }
    LLVMValueRef data = LLVMConstStringInContext2(t->llvm, (const char *)p->bytes, p->size, true);
    c->variables = LLVMAddGlobal(t->module, LLVMTypeOf(data), IR_CPU_VARIABLES);
    LLVMSetInitializer(c->variables, data);
    LLVMSetAlignment(c->variables, p->alignment);
    LLVMSetLinkage(c->variables, c->program->runs_here ? LLVMExternalLinkage : LLVMInternalLinkage);
    c->program->variables_size = p->size;
}
