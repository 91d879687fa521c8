/*
 * An access is marked on the pointer or handle that an instruction takes, and then flows back to wherever that came
 * from: through derefs, phis, selects, calls and private variables, to a global. A pointer that goes where it cannot
 * be followed counts as read and written.
 */
#include "analysis/shader_info.h"

#include "analysis/interface.h"
#include "base/map.h"
#include "ir/constants.h"
#include "ir/control.h"
#include "ir/memory.h"
#include "ir/notes.h"

#include <stdlib.h>

enum { ANY_ACCESS = IR_ACCESS_READ | IR_ACCESS_WRITE };

typedef struct reference {
    ir_id id; /* A function stands for what it returns. */
    uint32_t first_source;
    uint8_t access;
    bool used;
} reference;

typedef struct source {
    uint32_t reference;
    uint32_t next;
} source;

/* Index 0 of both arrays means none. */
typedef struct tracer {
    const ir_module *m;
    ir_context *context;
    ir_id entry_point;
    ir_interface interface; /* Found when it is first needed. */
    uint32_t traced_spaces;
    ir_map index_of;
    IR_ARRAY(reference) references;
    IR_ARRAY(source) sources;
} tracer;

static uint32_t reference_to(tracer *t, ir_id id)
{
    uint32_t index = ir_map_get(&t->index_of, id);
    if (!index) {
        index = t->references.count;
        IR_PUSH(t->context, &t->references, (reference){.id = id, .used = true});
        ir_map_set(t->context, &t->index_of, id, index);
    }
    return index;
}

static bool is_reference(const ir_module *m, ir_id value)
{
    ir_id type = ir_type_of(m, value);
    return type && (ir_op_of(m, type) == IR_OP_TYPE_POINTER || ir_op_of(m, value) == IR_OP_FUNCTION ||
                    ir_type_has_trait(m, type, IR_TYPE_OPAQUE));
}

static void mark(tracer *t, ir_id value, uint8_t access)
{
    if (is_reference(t->m, value)) {
        uint32_t index = reference_to(t, value);
        t->references.items[index].access |= access;
    }
}

static void comes_from(tracer *t, ir_id value, ir_id origin)
{
    if (!is_reference(t->m, origin))
        return;
    uint32_t from = reference_to(t, origin);
    uint32_t to = reference_to(t, value);
    IR_PUSH(t->context, &t->sources, (source){from, t->references.items[to].first_source});
    t->references.items[to].first_source = t->sources.count - 1;
}

/* Pairs operands with the phis or parameters that follow `after`. */
static void pass_values(tracer *t, ir_id id, uint32_t first_operand, ir_id after)
{
    for (uint32_t i = first_operand; i < ir_operand_count(t->m, id); i++) {
        after = ir_next(t->m, after);
        comes_from(t, after, ir_operand(t->m, id, i));
    }
}

static bool is_private_memory(const ir_module *m, ir_id pointer)
{
    return ir_storage(m, pointer) == SpvStorageClassFunction || ir_storage(m, pointer) == SpvStorageClassPrivate;
}

static bool holds_handles(const ir_module *m, ir_id pointer)
{
    return ir_is_pointer(m, pointer) && ir_type_has_trait(m, ir_pointee(m, pointer), IR_TYPE_OPAQUE);
}

static void trace_load(tracer *t, ir_id load)
{
    const ir_module *m = t->m;
    ir_id pointer = ir_operand(m, load, 0);
    bool is_handle = ir_storage(m, pointer) == SpvStorageClassUniformConstant && !ir_is_pointer(m, load);
    if (is_reference(m, load) && (is_handle || is_private_memory(m, pointer)))
        comes_from(t, load, pointer);
    else
        mark(t, pointer, IR_ACCESS_READ);
}

static void trace_store(tracer *t, ir_id store)
{
    const ir_module *m = t->m;
    ir_id pointer = ir_operand(m, store, 0);
    ir_id value = ir_operand(m, store, 1);
    ir_id root = pointer;
    while (is_reference(m, value) && ir_has_trait(m, root, IR_DEREF))
        root = ir_operand(m, root, 0);
    if (is_reference(m, value) && ir_op_of(m, root) == IR_OP_VARIABLE && is_private_memory(m, root)) {
        comes_from(t, root, value);
    } else {
        mark(t, pointer, IR_ACCESS_WRITE);
        mark(t, value, ANY_ACCESS);
    }
}

static uint8_t opencl_access(uint32_t number)
{
    if (number == SpvOpencl_vloadn || number == SpvOpencl_vload_half || number == SpvOpencl_vload_halfn ||
        number == SpvOpencl_vloada_halfn)
        return IR_ACCESS_READ;
    return number >= SpvOpencl_vstoren && number <= SpvOpencl_vstorea_halfn_r ? IR_ACCESS_WRITE : ANY_ACCESS;
}

static uint8_t carried_access(const ir_module *m, ir_id id)
{
    switch (ir_literal(m, id, 0)) {
    case SpvOpCooperativeMatrixLoadKHR:
    case SpvOpCooperativeMatrixLoadNV:
    case SpvOpCooperativeMatrixLoadTensorNV:
    case SpvOpCooperativeVectorLoadNV:
        return IR_ACCESS_READ;
    case SpvOpCooperativeMatrixStoreKHR:
    case SpvOpCooperativeMatrixStoreNV:
    case SpvOpCooperativeMatrixStoreTensorNV:
    case SpvOpCooperativeVectorStoreNV:
        return IR_ACCESS_WRITE;
    case SpvOpExtInst:
        if (ir_text_is(m, ir_operand(m, id, 0), "OpenCL.std"))
            return opencl_access(ir_literal(m, ir_operand(m, id, 1), 0));
        return ANY_ACCESS;
    default:
        return ANY_ACCESS;
    }
}

static uint8_t operand_access(const ir_module *m, ir_id id, uint32_t index)
{
    switch (ir_op_of(m, id)) {
    case IR_OP_ARRAY_LENGTH:
    case IR_OP_POINTER_EQ:
    case IR_OP_POINTER_NE:
    case IR_OP_POINTER_DIFF:
    case IR_OP_IMAGE_SIZE:
    case IR_OP_IMAGE_SIZE_LOD:
    case IR_OP_IMAGE_LEVELS:
    case IR_OP_IMAGE_SAMPLES:
    case IR_OP_IMAGE_FORMAT:
    case IR_OP_IMAGE_ORDER:
    case IR_OP_IMAGE_LOD:
        return 0;
    case IR_OP_SAMPLE:
    case IR_OP_SAMPLE_LOD:
    case IR_OP_GATHER:
    case IR_OP_FETCH:
    case IR_OP_IMAGE_READ:
    case IR_OP_AT_CENTROID:
    case IR_OP_AT_SAMPLE:
    case IR_OP_AT_OFFSET:
    case IR_OP_ATOMIC_LOAD:
    case IR_OP_CARRIED_QUERY:
    case IR_OP_CARRIED_PURE:
        return IR_ACCESS_READ;
    case IR_OP_IMAGE_WRITE:
    case IR_OP_ATOMIC_STORE:
        return IR_ACCESS_WRITE;
    case IR_OP_COPY_MEMORY:
    case IR_OP_COPY_MEMORY_SIZED:
        if (index == 0)
            return IR_ACCESS_WRITE;
        /* Copied handles are not followed. */
        return holds_handles(m, ir_operand(m, id, index)) ? ANY_ACCESS : IR_ACCESS_READ;
    case IR_OP_CARRIED:
        return carried_access(m, id);
    default:
        return ANY_ACCESS;
    }
}

static void trace_operands(tracer *t, ir_id id)
{
    const ir_module *m = t->m;
    bool only_passes_on = is_reference(m, id) && !ir_has_trait(m, id, IR_READS | IR_WRITES);
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        if (!is_reference(m, operand))
            continue;
        if (is_reference(m, id))
            comes_from(t, id, operand);
        if (!only_passes_on)
            mark(t, operand, operand_access(m, id, i));
    }
}

static void trace_call(tracer *t, ir_id call)
{
    const ir_module *m = t->m;
    ir_id callee = ir_operand(m, call, 0);
    comes_from(t, call, callee);
    if (!ir_is_declaration(m, callee))
        pass_values(t, call, 1, ir_first_region(m, callee));
    else
        for (uint32_t i = 1; i < ir_operand_count(m, call); i++)
            mark(t, ir_operand(m, call, i), ANY_ACCESS);
}

static void trace_lowered_io(tracer *t, ir_id id)
{
    if (!t->interface.m)
        t->interface = ir_find_interface(t->m, t->context);
    uint32_t leaf = ir_declaration_of(&t->interface, t->entry_point, id);
    if (leaf)
        mark(t, t->interface.nodes.items[leaf].variable, ir_type_of(t->m, id) ? IR_ACCESS_READ : IR_ACCESS_WRITE);
}

/* Which entry of a table an index names is not followed. */
static void trace_lowered_memory(tracer *t, ir_id id)
{
    const ir_module *m = t->m;
    if (ir_op_of(m, id) == IR_OP_BUFFER_INDEX || t->traced_spaces >> ir_space_of(m, id) & 1)
        return;
    t->traced_spaces |= 1U << ir_space_of(m, id);
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (ir_find_placement(m, global) && ir_space_of(m, ir_find_placement(m, global)) == ir_space_of(m, id))
            mark(t, global, ANY_ACCESS);
}

static void trace_system_value(tracer *t, ir_id id)
{
    const ir_module *m = t->m;
    for (uint32_t i = 2; i < ir_operand_count(m, t->entry_point); i++) {
        ir_id variable = ir_operand(m, t->entry_point, i);
        if (ir_storage(m, variable) == SpvStorageClassInput &&
            ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBuiltIn, UINT32_MAX) == ir_literal(m, id, 0))
            mark(t, variable, IR_ACCESS_READ);
    }
}

static void trace_function(tracer *t, ir_id function)
{
    const ir_module *m = t->m;
    IR_WALK(m, id, function) {
        switch (ir_op_of(m, id)) {
        case IR_OP_REGION:
            pass_values(t, id, 0, id);
            break;
        case IR_OP_JUMP:
            pass_values(t, id, 0, ir_jump_target(m, id));
            break;
        case IR_OP_RETURN:
            if (ir_operand_count(m, id))
                comes_from(t, function, ir_operand(m, id, 0));
            break;
        case IR_OP_CALL:
            trace_call(t, id);
            break;
        case IR_OP_LOAD:
            trace_load(t, id);
            break;
        case IR_OP_STORE:
            trace_store(t, id);
            break;
        default:
            if (ir_is_io_op(ir_op_of(m, id)))
                trace_lowered_io(t, id);
            if (ir_is_system_value_op(ir_op_of(m, id)))
                trace_system_value(t, id);
            if (ir_is_memory_op(ir_op_of(m, id)))
                trace_lowered_memory(t, id);
            trace_operands(t, id);
        }
    }
}

static void flow_back(tracer *t)
{
    reference *references = t->references.items;
    ir_words pending = {0};
    for (uint32_t i = 1; i < t->references.count; i++)
        if (references[i].access)
            ir_push(t->context, &pending, i);
    while (pending.count) {
        const reference *value = &references[ir_pop(&pending)];
        for (uint32_t s = value->first_source; s; s = t->sources.items[s].next) {
            uint32_t origin = t->sources.items[s].reference;
            if (value->access & ~references[origin].access) {
                references[origin].access |= value->access;
                ir_push(t->context, &pending, origin);
            }
        }
    }
}

/* A carried instruction counts as writing all that it is given, which some variables rule out. */
static bool can_be_written(const ir_module *m, ir_id variable)
{
    if (ir_op_of(m, variable) != IR_OP_VARIABLE)
        return true;
    if (ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationNonWritable))
        return false;
    if (ir_storage(m, variable) != SpvStorageClassUniformConstant)
        return !ir_has_flag(m, variable, IR_READ_ONLY);
    ir_id type = ir_without_arrays(m, ir_pointee(m, variable));
    if (ir_op_of(m, type) == IR_OP_TYPE_IMAGE)
        return ir_literal(m, type, 4) != 1;
    return ir_op_of(m, type) == IR_OP_TYPE_CARRIED && ir_literal(m, type, 0) != SpvOpTypeAccelerationStructureKHR;
}

static void add_use(const tracer *t, ir_shader_info *info, const reference *r)
{
    uint8_t possible = can_be_written(t->m, r->id) ? ANY_ACCESS : IR_ACCESS_READ;
    IR_PUSH(t->context, &info->variables, (ir_variable_use){r->id, r->used, r->access & possible});
}

static int compare_uses(const void *left, const void *right)
{
    ir_id a = ((const ir_variable_use *)left)->variable;
    ir_id b = ((const ir_variable_use *)right)->variable;
    return (a > b) - (a < b);
}

static void list_uses(tracer *t, ir_shader_info *info, ir_id entry_point)
{
    const ir_module *m = t->m;
    ir_id body = ir_first_region(m, info->function);
    for (ir_id param = ir_next(m, body); ir_op_of(m, param) == IR_OP_PARAM; param = ir_next(m, param)) {
        uint32_t index = ir_map_get(&t->index_of, param);
        reference by_value = {.id = param, .used = !is_reference(m, param)};
        by_value.access = by_value.used ? IR_ACCESS_READ : 0;
        add_use(t, info, index ? &t->references.items[index] : &by_value);
    }
    uint32_t param_count = info->variables.count;

    uint32_t used_count = t->references.count;
    for (uint32_t i = 2; i < ir_operand_count(m, entry_point); i++)
        reference_to(t, ir_operand(m, entry_point, i));
    for (uint32_t i = 1; i < t->references.count; i++) {
        reference *r = &t->references.items[i];
        r->used = i < used_count;
        if (ir_op_of(m, r->id) != IR_OP_VARIABLE || !ir_is_global(m, r->id))
            continue;
        if (ir_storage(m, r->id) == SpvStorageClassOutput && ir_operand(m, r->id, 0))
            *r = (reference){.id = r->id, .used = true, .access = r->access | IR_ACCESS_WRITE};
        add_use(t, info, r);
    }
    if (info->variables.count > param_count)
        qsort(info->variables.items + param_count, info->variables.count - param_count, sizeof(ir_variable_use),
              compare_uses);
}

uint64_t ir_default_value(const ir_module *m, ir_id constant)
{
    ir_op op = ir_op_of(m, constant);
    return op == IR_OP_CONSTANT || op == IR_OP_SPEC ? ir_constant_bits(m, constant) : 0;
}

void ir_find_workgroup_size(const ir_module *m, ir_shader_info *info)
{
    bool has_workgroups = info->stage == SpvExecutionModelGLCompute || info->stage == SpvExecutionModelKernel ||
                          info->stage == SpvExecutionModelTaskNV || info->stage == SpvExecutionModelMeshNV ||
                          info->stage == SpvExecutionModelTaskEXT || info->stage == SpvExecutionModelMeshEXT;
    ir_id literals = ir_find_mode(m, info->function, SpvExecutionModeLocalSize);
    ir_id constants = has_workgroups && m->workgroup_size
                          ? ir_resolve(m, m->workgroup_size)
                          : ir_find_mode(m, info->function, SpvExecutionModeLocalSizeId);
    for (uint32_t i = 0; i < 3; i++) {
        info->workgroup_spec_id[i] = IR_NO_SPEC_ID;
        if (ir_operand_count(m, constants) == 3) {
            ir_id size = ir_operand(m, constants, i);
            info->workgroup_size[i] = (uint32_t)ir_default_value(m, size);
            if (ir_op_of(m, size) == IR_OP_SPEC)
                info->workgroup_spec_id[i] = ir_literal(m, size, 2);
        } else if (!constants && ir_literal_count(m, literals) == 4) {
            info->workgroup_size[i] = ir_literal(m, literals, 1 + i);
        }
    }
}

ir_shader_info ir_gather_shader_info(const ir_module *m, ir_context *context, ir_id entry_point)
{
    ir_shader_info info = {.function = ir_operand(m, entry_point, 0), .stage = ir_literal(m, entry_point, 0)};
    ir_find_workgroup_size(m, &info);

    tracer t = {.m = m, .context = context, .entry_point = entry_point};
    IR_PUSH(context, &t.references, (reference){0});
    IR_PUSH(context, &t.sources, (source){0});
    /* Tracing adds the functions and globals that it meets, and so the loop reaches them. */
    for (uint32_t i = reference_to(&t, info.function); i < t.references.count; i++) {
        ir_id id = t.references.items[i].id;
        if (ir_op_of(m, id) == IR_OP_FUNCTION) {
            ir_push(context, &info.functions, id);
            trace_function(&t, id);
        } else if (ir_is_global(m, id)) {
            trace_operands(&t, id);
        }
    }
    flow_back(&t);
    list_uses(&t, &info, entry_point);
    return info;
}
