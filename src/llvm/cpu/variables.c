/* Variables that become data of the compiled code: a kernel's own in global memory, and a shader's constant tables. */
#include "analysis/pointers.h"
#include "ir/notes.h"
#include "ir/rewrite.h"
#include "lower/memory/emit.h"
#include "lower/memory/layout.h"
#include "llvm/cpu/cpu.h"

enum {
    MOST_BYTES = 1 << 26,
    LEAST_ALIGNMENT = 16,
    MOST_ALIGNMENT = 4096,
    DEEPEST_EXPRESSION = IR_MAX_TYPE_DEPTH,
    MOST_LEAVES = 256
};

typedef struct placer {
    ir_cpu *c;
    ir_measurer measurer;
    ir_words variables;
    ir_map offsets; /* Plus 1. */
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
        ir_fail(c->t->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "the variables need over 64 MiB");
    p->size = offset + (uint32_t)size_of(p, type);
    p->alignment = IR_MAX(p->alignment, alignment);
    ir_map_set(c->t->context, &p->offsets, variable, offset + 1);
    ir_push(c->t->context, &p->variables, variable);
}

/* Of a scalar constant, or of a constant expression that gives a pointer. */
static uint64_t evaluate(placer *p, ir_id id, uint32_t depth)
{
    const ir_module *m = p->c->m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_CONSTANT || op == IR_OP_NULL || op == IR_OP_UNDEF)
        return op == IR_OP_CONSTANT ? ir_constant_bits(m, id) : 0;
    if (ir_map_get(&p->offsets, id))
        return ir_cpu_address_of_variables(p->c) + ir_map_get(&p->offsets, id) - 1;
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

static void fill(placer *p)
{
    const ir_module *m = p->c->m;
    p->bytes = ir_scratch_zeroed(m->context, p->size, 1);
    for (uint32_t i = 0; i < p->variables.count; i++) {
        ir_id variable = p->variables.items[i];
        if (ir_operand(m, variable, 0))
            initialize(p, ir_operand(m, variable, 0), ir_map_get(&p->offsets, variable) - 1);
    }
}

/* ---- A kernel's variables, with its constants that hold pointers */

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
    fill(p);
    for (uint32_t i = 0; i < p->variables.count; i++)
        t->values[p->variables.items[i]] = ir_cpu_u64(c, evaluate(p, p->variables.items[i], 0));
    LLVMValueRef data = LLVMConstStringInContext2(t->llvm, (const char *)p->bytes, p->size, true);
    c->variables = LLVMAddGlobal(t->module, LLVMTypeOf(data), IR_CPU_VARIABLES);
    LLVMSetInitializer(c->variables, data);
    LLVMSetAlignment(c->variables, p->alignment);
    LLVMSetLinkage(c->variables, c->program->runs_here ? LLVMExternalLinkage : LLVMInternalLinkage);
    c->program->variables_size = p->size;
}

/* ---- Tables. As private variables they would be filled again for every invocation. */

enum { IS_USED = 1, MAY_CHANGE = 2 };

static ir_id load_from_table(placer *p, ir_builder *b, ir_id type, ir_id offset)
{
    ir_module *m = b->m;
    ir_shape shape = ir_shape_of_type(m, type);
    if (shape.kind) {
        ir_id stored = shape.kind == IR_KIND_BOOL ? ir_unsigned_type(m, 32, shape.lanes) : type;
        ir_id index = ir_constant_u32(m, 0);
        ir_id value =
            ir_build(b, IR_RECIPE(IR_OP_LOAD_MEMORY, IR_READ_ONLY, stored, IR_OPERANDS(index, offset),
                                  IR_LITERALS(IR_SPACE_CONSTANT, IR_BY_OFFSET, ir_shape_of_type(m, stored).bits / 8U)));
        return stored == type ? value : IR_EMIT(b, IR_X(INE, value, IR_K(0)));
    }
    uint32_t count = ir_part_count(m, type);
    ir_id *parts = ir_scratch(m->context, count + 1, sizeof *parts);
    for (uint32_t i = 0; i < count; i++)
        parts[i] = load_from_table(p, b, ir_part_type(m, type, i),
                                   ir_build_add_constant(b, offset, offset_of_part(p, type, i)));
    return ir_build(b, IR_RECIPE(.op = IR_OP_CONSTRUCT, .type = type, .operands = parts, .operand_count = count));
}

static ir_id read_table(ir_builder *b, ir_id id, const void *user)
{
    placer *p = *(placer *const *)user;
    ir_module *m = b->m;
    ir_id pointer = ir_operand(m, id, 0);
    uint64_t known = ir_map_get(&p->offsets, ir_pointer_root(m, pointer));
    if (!known--)
        return id;
    ir_id offset = ir_constant_u32(m, 0);
    for (; ir_has_trait(m, pointer, IR_DEREF); pointer = ir_operand(m, pointer, 0)) {
        ir_id type = ir_pointee(m, ir_operand(m, pointer, 0));
        if (ir_op_of(m, pointer) == IR_OP_MEMBER) {
            known += offset_of_part(p, type, ir_literal(m, pointer, 0));
            continue;
        }
        ir_id index = ir_build_resize(b, ir_operand(m, pointer, 1), 32, true);
        ir_id stride = ir_measure(&p->measurer, type).stride;
        offset = IR_EMIT(b, IR_X(IADD, offset, IR_X(IMUL, index, stride)));
    }
    return load_from_table(p, b, ir_type_of(m, id), ir_build_add_constant(b, offset, known));
}

static bool only_reads(placer *p, ir_id id, uint32_t operand)
{
    const ir_module *m = p->c->m;
    if (ir_op_of(m, id) != IR_OP_LOAD)
        return !operand && (ir_op_of(m, id) == IR_OP_MEMBER || ir_op_of(m, id) == IR_OP_ELEMENT);
    return !ir_type_has_trait(m, ir_type_of(m, id), IR_TYPE_OPAQUE | IR_TYPE_EXOTIC) && !ir_is_pointer(m, id) &&
           ir_measure(&p->measurer, ir_type_of(m, id)).leaves <= MOST_LEAVES;
}

void ir_cpu_make_tables(ir_cpu *c)
{
    ir_module *m = c->m;
    placer *p = &(placer){c, .measurer = {.m = m, .rules = IR_RULES_SCALAR, .ignores_decorations = true}};
    if (c->t->stage == SpvExecutionModelKernel || ir_space_variable(m, IR_SPACE_CONSTANT))
        return;
    ir_words read = {0};
    ir_clear_scratch(m);
    IR_WALK(m, id, c->t->entry_function) {
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
            ir_id root = ir_pointer_root(m, ir_operand(m, id, i));
            if (ir_op_of(m, root) != IR_OP_VARIABLE || !ir_is_known(m, ir_operand(m, root, 0)) ||
                (ir_storage(m, root) != SpvStorageClassPrivate && ir_storage(m, root) != SpvStorageClassFunction))
                continue;
            if (!ir_at(m, root)->scratch)
                ir_push(m->context, &read, root);
            ir_at(m, root)->scratch |= only_reads(p, id, i) ? IS_USED : IS_USED | MAY_CHANGE;
        }
    }
    for (uint32_t i = 0; i < read.count; i++)
        if (ir_at(m, read.items[i])->scratch == IS_USED &&
            p->size + size_of(p, ir_data_type(m, read.items[i])) < MOST_BYTES / 2)
            place(p, read.items[i]);
    if (!p->size)
        return;
    fill(p);
    ir_rewrite_each(m, IR_OP_LOAD, read_table, (const void *)&p);
    c->tables = p->bytes;
    c->constants_size = p->size;
}
