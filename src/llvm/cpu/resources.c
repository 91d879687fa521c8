/* The table of a shader's resources, and how indices, addresses and a kernel's parameters lead into it. */
#include "ir/carried.h"
#include "ir/notes.h"
#include "lower/memory/layout.h"
#include "llvm/cpu/cpu.h"

enum {
    MOST_ENTRIES = 1 << IR_CPU_SAMPLER_SHIFT,
    MOST_NARROW_REGIONS = 37,    /* Higher 32-bit pointers lead to shared and scratch memory. */
    FIRST_WIDE_REGION = 1 << 20, /* Lower numbers are those of mapped memory. */
    LARGEST_SHARED_MEMORY = 1 << 29,
    ARGUMENT_ALIGNMENT = 128
};

#define FAIL(c, status, ...) ir_fail((c)->t->context, status, SHALE_NO_OFFSET, __VA_ARGS__)

static uint32_t add_resource(ir_cpu *c, ir_cpu_resource resource)
{
    ir_cpu_program *p = c->program;
    IR_PUSH(c->t->context, &p->resources, resource);
    p->table_size = IR_MAX(p->table_size, resource.first + resource.count);
    if (p->table_size > MOST_ENTRIES)
        FAIL(c, SHALE_ERROR_LIMIT, "the shader has over %d descriptors", MOST_ENTRIES);
    return resource.first;
}

static uint32_t add_single(ir_cpu *c, ir_cpu_resource_kind kind, ir_id node, uint32_t binding)
{
    return add_resource(c,
                        (ir_cpu_resource){kind, node, .binding = binding, .first = c->program->table_size, .count = 1});
}

static void add_variable(ir_cpu *c, ir_id variable, ir_id placement)
{
    const ir_module *m = c->m;
    ir_space space = ir_space_of(m, placement);
    ir_cpu_resource r = {space >= IR_SPACE_TEXTURE ? IR_CPU_IMAGE : IR_CPU_BUFFER,
                         variable,
                         ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationDescriptorSet, 0),
                         ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBinding, 0),
                         .first = c->first_entry[space] + ir_literal(m, placement, IR_PLACED_FIRST),
                         .count = IR_MAX(ir_literal(m, placement, IR_PLACED_COUNT), 1)};
    r.other_set = r.set == SHALE_SET_GL_ATOMIC_COUNTERS ? 0 : r.set;
    if (space == IR_SPACE_PUSH_CONSTANT) {
        r.kind = IR_CPU_PUSH_CONSTANTS;
    } else if (space == IR_SPACE_UNIFORM && ir_storage(m, variable) == SpvStorageClassUniformConstant) {
        r.set = r.other_set = SHALE_SET_GL_UNIFORMS;
        r.binding = ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationLocation, UINT32_MAX);
    } else if (!r.set && (space == IR_SPACE_UNIFORM || space == IR_SPACE_IMAGE)) {
        r.set = space == IR_SPACE_IMAGE ? SHALE_SET_GL_IMAGES : SHALE_SET_GL_UNIFORM_BLOCKS;
    }
    add_resource(c, r);
}

static uint32_t size_of_space(const ir_cpu *c, ir_space space)
{
    ir_id variable = ir_space_variable(c->m, space);
    return variable ? 4 * ir_part_count(c->m, ir_data_type(c->m, variable)) : 0;
}

static LLVMValueRef lowered_constant_data(ir_cpu *c)
{
    uint32_t count = c->constants_size / 4;
    ir_id data = ir_space_initializer(c->m, IR_SPACE_CONSTANT);
    LLVMValueRef *words = (LLVMValueRef *)ir_scratch(c->t->context, count, sizeof *words);
    for (uint32_t i = 0; i < count; i++)
        words[i] = ir_cpu_u32(
            c, ir_op_of(c->m, data) == IR_OP_COMPOSITE ? ir_constant_bits(c->m, ir_operand(c->m, data, i)) : 0);
    return LLVMConstArray2(c->t->i32, words, count);
}

static void add_constant_data(ir_cpu *c)
{
    c->constants_size = c->tables ? c->constants_size : size_of_space(c, IR_SPACE_CONSTANT);
    if (!c->constants_size)
        return;
    LLVMValueRef data = c->tables
                            ? LLVMConstStringInContext2(c->t->llvm, (const char *)c->tables, c->constants_size, true)
                            : lowered_constant_data(c);
    c->constants = LLVMAddGlobal(c->t->module, LLVMTypeOf(data), "constants");
    LLVMSetInitializer(c->constants, data);
    LLVMSetGlobalConstant(c->constants, true);
    LLVMSetLinkage(c->constants, LLVMPrivateLinkage);
}

static void add_local_argument(ir_cpu *c, ir_id parameter, uint32_t index)
{
    if (!c->program->run)
        FAIL(c, SHALE_ERROR_UNSUPPORTED, "a kernel's arguments in local memory work only in the CPU engine");
    const ir_binding *binding = ir_find_binding(c->program->run, IR_BIND_BUFFER, (shale_slot){0, index, 0});
    if (!binding)
        FAIL(c, SHALE_ERROR_ARGUMENT, "nothing is bound for the kernel's argument %u", index);
    uint32_t offset = (c->shared_size / ARGUMENT_ALIGNMENT + 1) * ARGUMENT_ALIGNMENT;
    if (binding->size > LARGEST_SHARED_MEMORY || offset + binding->size > LARGEST_SHARED_MEMORY)
        FAIL(c, SHALE_ERROR_LIMIT, "the kernel needs over 512 MiB of local memory");
    c->shared_size = offset + (uint32_t)binding->size;
    ir_shape shape = ir_shape_of(c->m, parameter);
    c->t->values[parameter] =
        ir_llvm_int(ir_llvm_scalar_type(c->t, shape), offset + ir_space_tag(IR_SPACE_SHARED, shape.bits));
}

static bool is_handle(const ir_module *m, ir_id value)
{
    ir_op type = ir_op_of(m, ir_type_of(m, value));
    return type >= IR_OP_TYPE_IMAGE && type <= IR_OP_TYPE_SAMPLED_IMAGE;
}

static LLVMValueRef handle_of(const ir_cpu *c, uint32_t entry)
{
    return ir_cpu_u32(c, entry | entry << IR_CPU_SAMPLER_SHIFT);
}

static bool has_narrow_addresses(const ir_cpu *c)
{
    return c->m->addressing_model == SpvAddressingModelPhysical32;
}

static void add_what_code_names(ir_cpu *c)
{
    const ir_module *m = c->m;
    uint32_t index = 0;
    bool has_addresses = false;
    IR_WALK(m, id, c->t->entry_function) {
        ir_id placement = ir_op_of(m, id) == IR_OP_PARAM ? ir_find_placement(m, id) : IR_NONE;
        if (placement && ir_space_of(m, placement) == IR_SPACE_SHARED)
            add_local_argument(c, id, index++);
        else if (ir_op_of(m, id) == IR_OP_PARAM)
            add_single(c, is_handle(m, id) ? IR_CPU_IMAGE : IR_CPU_BUFFER, id, index++);
        has_addresses |=
            ir_is_memory_access(ir_op_of(m, id)) && ir_literal(m, id, IR_MEMORY_ADDRESSING) == IR_BY_ADDRESS;
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
            ir_id operand = ir_operand(m, id, i);
            if (ir_carried_opcode(m, operand) == SpvOpConstantSampler && !c->t->values[operand])
                c->t->values[operand] = handle_of(c, add_single(c, IR_CPU_CONSTANT_SAMPLER, operand, 0));
        }
    }
    bool can_map = c->t->stage != SpvExecutionModelKernel || (c->program->runs_here && !has_narrow_addresses(c));
    c->mapped_entry = has_addresses && can_map ? add_single(c, IR_CPU_MAPPED, IR_NONE, 0) : UINT32_MAX;
    if (has_narrow_addresses(c) && c->program->table_size > MOST_NARROW_REGIONS)
        FAIL(c, SHALE_ERROR_LIMIT, "a kernel with 32-bit pointers can have at most %d arguments", MOST_NARROW_REGIONS);
}

void ir_cpu_lay_out_table(ir_cpu *c)
{
    static const ir_space spaces[] = {IR_SPACE_PUSH_CONSTANT, IR_SPACE_UNIFORM, IR_SPACE_STORAGE,
                                      IR_SPACE_TEXTURE,       IR_SPACE_SAMPLER, IR_SPACE_IMAGE};
    for (uint32_t i = 0; i < IR_COUNT_OF(spaces); i++) {
        c->first_entry[spaces[i]] = c->program->table_size;
        IR_FOR_EACH(c->m, global, IR_GLOBALS) {
            ir_id placement = ir_find_placement(c->m, global);
            if (placement && ir_space_of(c->m, placement) == spaces[i])
                add_variable(c, global, placement);
        }
        c->entry_count[spaces[i]] = c->program->table_size - c->first_entry[spaces[i]];
    }
    c->shared_size = size_of_space(c, IR_SPACE_SHARED);
    c->scratch_size = size_of_space(c, IR_SPACE_SCRATCH);
    add_constant_data(c);
    add_what_code_names(c);
    ir_cpu_add_variables(c);
}

/* ---- Finding memory */

LLVMValueRef ir_cpu_entry(ir_cpu *c, ir_space space, LLVMValueRef index)
{
    if (!c->entry_count[space])
        FAIL(c, SHALE_ERROR_UNSUPPORTED, "the CPU target has no such variables in %s memory",
             ir_memory_word(IR_MEMORY_SPACE, space));
    LLVMValueRef last = ir_cpu_u32(c, c->entry_count[space] - 1);
    index = ir_llvm_select(c->t, ir_llvm_compare(c->t, LLVMIntULT, index, last), index, last);
    return ir_llvm_binary(c->t, LLVMAdd, index, ir_cpu_u32(c, c->first_entry[space]));
}

uint32_t ir_cpu_entry_of(const ir_cpu *c, ir_id node)
{
    for (uint32_t i = 0; i < c->program->resources.count; i++)
        if (c->program->resources.items[i].node == node)
            return c->program->resources.items[i].first;
    return UINT32_MAX;
}

static LLVMValueRef range_in(ir_cpu *c, LLVMValueRef list, LLVMValueRef index)
{
    return ir_cpu_at(c, list,
                     LLVMBuildMul(c->b, ir_cpu_resize(c, index, c->t->i64), ir_cpu_u64(c, sizeof(ir_cpu_range)), ""));
}

static ir_cpu_region read_range(ir_cpu *c, LLVMValueRef range)
{
    LLVMValueRef data = ir_cpu_load_fixed(c, c->pointer, range, offsetof(ir_cpu_range, data));
    return (ir_cpu_region){data, ir_cpu_load_fixed(c, c->t->i64, range, offsetof(ir_cpu_range, size)), NULL};
}

ir_cpu_region ir_cpu_region_of_entry(ir_cpu *c, LLVMValueRef entry)
{
    /* A known entry is read once, at the start. */
    LLVMBasicBlockRef current = LLVMGetInsertBlock(c->b);
    if (LLVMIsConstant(entry))
        LLVMPositionBuilderBefore(c->b, LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(c->function)));
    ir_cpu_region region = read_range(c, range_in(c, c->parameters[IR_CPU_TABLE], entry));
    LLVMPositionBuilderAtEnd(c->b, current);
    return region;
}

ir_cpu_region ir_cpu_region_of_constants(ir_cpu *c)
{
    return (ir_cpu_region){c->constants ? c->constants : c->zeros, ir_cpu_u64(c, c->constants_size), NULL};
}

/* The two entries after the last stand for the constant data and a kernel's variables. */
static uint64_t region_number(const ir_cpu *c, uint32_t entry)
{
    return entry + (has_narrow_addresses(c) ? 1U : FIRST_WIDE_REGION);
}

static uint64_t address_of_entry(const ir_cpu *c, uint32_t entry)
{
    return region_number(c, entry) << ir_cpu_offset_bits(c->m);
}

uint64_t ir_cpu_address_of_variables(const ir_cpu *c)
{
    return address_of_entry(c, c->program->table_size + 1);
}

ir_cpu_region ir_cpu_region_of_parameter(ir_cpu *c, ir_id parameter)
{
    ir_cpu_region region = ir_cpu_region_of_entry(c, ir_cpu_u32(c, ir_cpu_entry_of(c, parameter)));
    region.address = ir_cpu_u64(c, address_of_entry(c, ir_cpu_entry_of(c, parameter)));
    return region;
}

ir_cpu_region ir_cpu_region_at(ir_cpu *c, LLVMValueRef address)
{
    enum { MAPPED_LOW_BITS = 24 }; /* As in ir_mapped_address. */
    LLVMBuilderRef b = c->b;
    LLVMValueRef bits = ir_cpu_u64(c, ir_cpu_offset_bits(c->m));
    LLVMValueRef number = LLVMBuildLShr(b, ir_cpu_resize(c, address, c->t->i64), bits, "");
    LLVMValueRef start = LLVMBuildShl(b, number, bits, "");
    LLVMValueRef range = c->zeros;
    if (c->t->stage == SpvExecutionModelKernel) {
        LLVMValueRef entry = LLVMBuildSub(b, number, ir_cpu_u64(c, region_number(c, 0)), "");
        uint32_t count = IR_MIN(c->program->table_size, c->mapped_entry);
        LLVMValueRef exists = LLVMBuildICmp(b, LLVMIntULT, entry, ir_cpu_u64(c, count), "");
        range = LLVMBuildSelect(b, exists, range_in(c, c->parameters[IR_CPU_TABLE], entry), range, "");
    }
    if (c->mapped_entry != UINT32_MAX) {
        ir_cpu_region list = ir_cpu_region_of_entry(c, ir_cpu_u32(c, c->mapped_entry));
        LLVMValueRef index = LLVMBuildSub(b, number, ir_cpu_u64(c, 1), "");
        LLVMValueRef exists = LLVMBuildICmp(b, LLVMIntULT, index, list.size, "");
        LLVMValueRef low = LLVMBuildShl(b, number, ir_cpu_u64(c, MAPPED_LOW_BITS), "");
        low = LLVMBuildAnd(b, low, ir_cpu_u64(c, UINT32_MAX), "");
        range = LLVMBuildSelect(b, exists, range_in(c, list.data, index), range, "");
        start = LLVMBuildSelect(b, exists, LLVMBuildOr(b, start, low, ""), start, "");
    }
    ir_cpu_region region = read_range(c, range);
    region.address = start;
    const ir_cpu_region own[] = {ir_cpu_region_of_constants(c),
                                 {c->variables, ir_cpu_u64(c, c->program->variables_size), NULL}};
    for (uint32_t i = 0; i < IR_COUNT_OF(own); i++) {
        if (LLVMIsNull(own[i].size))
            continue;
        LLVMValueRef is_here =
            LLVMBuildICmp(b, LLVMIntEQ, number, ir_cpu_u64(c, region_number(c, c->program->table_size + i)), "");
        region.data = LLVMBuildSelect(b, is_here, own[i].data, region.data, "");
        region.size = LLVMBuildSelect(b, is_here, own[i].size, region.size, "");
    }
    return region;
}

/* ---- Instructions */

/* Gives the parameter that a value is, or is a part of, and adds where that part lies. */
static ir_id find_argument(ir_measurer *measurer, ir_id id, uint64_t *offset)
{
    const ir_module *m = measurer->m;
    for (; ir_op_of(m, id) == IR_OP_EXTRACT; id = ir_operand(m, id, 0)) {
        ir_id type = ir_type_of(m, ir_operand(m, id, 0));
        for (uint32_t i = 0; i < ir_literal_count(m, id); i++) {
            uint32_t index = ir_literal(m, id, i);
            *offset += ir_op_of(m, type) == IR_OP_TYPE_STRUCT
                           ? ir_constant_bits(m, ir_field_of(measurer, type, index).offset)
                           : index * ir_constant_bits(m, ir_measure(measurer, type).stride);
            type = ir_part_type(m, type, index);
        }
    }
    return ir_op_of(m, id) == IR_OP_PARAM ? id : IR_NONE;
}

static bool read_argument(ir_cpu *c, ir_id id)
{
    ir_shape shape = ir_shape_of(c->m, id);
    uint64_t offset = 0;
    ir_id parameter = find_argument(&(ir_measurer){.m = c->m, .rules = IR_RULES_OPENCL}, id, &offset);
    if (!parameter || !shape.kind)
        return parameter && !ir_is_pointer(c->m, id);
    ir_cpu_access access = {
        .type = shape.kind == IR_KIND_BOOL ? c->t->i8 : ir_llvm_scalar_type(c->t, shape), .is_fixed = true, .count = 1};
    access.region = ir_cpu_region_of_entry(c, ir_cpu_u32(c, ir_cpu_entry_of(c, parameter)));
    LLVMValueRef parts[IR_MAX_LANES];
    for (uint32_t i = 0; i < shape.lanes; i++) {
        access.place = ir_cpu_u64(c, offset + i * ir_cpu_size_of(c, access.type));
        ir_cpu_load_lanes(c, &access, &parts[i]);
        parts[i] = shape.kind == IR_KIND_BOOL ? LLVMBuildIsNotNull(c->b, parts[i], "") : parts[i];
    }
    c->t->values[id] = ir_llvm_join(c->t, parts, shape.lanes);
    return true;
}

static LLVMValueRef size_of_buffer(ir_cpu *c, LLVMValueRef entry)
{
    LLVMValueRef size = ir_cpu_region_of_entry(c, entry).size;
    return ir_cpu_resize(c, ir_llvm_apply(c->t, "llvm.umin", IR_LLVM_VALUES(size, ir_cpu_u64(c, UINT32_MAX))),
                         c->t->i32);
}

static LLVMValueRef query_size(ir_cpu *c, ir_id id)
{
    LLVMValueRef entry = ir_cpu_entry(c, ir_space_of(c->m, id), ir_llvm_operand(c->t, id, 0));
    if (!ir_llvm_width(entry))
        return size_of_buffer(c, entry);
    LLVMValueRef sizes = ir_cpu_variable(c, c->mask_type);
    LLVMBuildStore(c->b, LLVMConstNull(c->mask_type), sizes);
    ir_cpu_lane_loop loop = ir_cpu_begin_lanes(c, c->mask);
    ir_cpu_set_lane(c, &loop, sizes, size_of_buffer(c, ir_cpu_lane(c, entry, loop.lane)));
    ir_cpu_end_lanes(c, &loop);
    return ir_cpu_read(c, sizes);
}

bool ir_cpu_translate_resource(ir_cpu *c, ir_id id)
{
    ir_llvm *t = c->t;
    const ir_module *m = c->m;
    LLVMValueRef *value = &t->values[id];
    switch (ir_op_of(m, id)) {
    case IR_OP_PARAM:
        if (is_handle(m, id))
            *value = handle_of(c, ir_cpu_entry_of(c, id));
        else if (!*value && ir_find_placement(m, id))
            *value = ir_llvm_int(ir_llvm_type(t, ir_type_of(m, id)), address_of_entry(c, ir_cpu_entry_of(c, id)));
        return *value || read_argument(c, id);
    case IR_OP_EXTRACT:
        return read_argument(c, id);
    case IR_OP_DESCRIPTOR:
        *value =
            ir_llvm_binary(t, LLVMMul, ir_cpu_entry(c, ir_space_of(m, id), ir_llvm_operand(t, id, 0)), handle_of(c, 1));
        return true;
    case IR_OP_MEMORY_SIZE:
        *value = ir_cpu_resize(c, query_size(c, id), ir_llvm_type(t, ir_type_of(m, id)));
        return true;
    case IR_OP_MEMORY_ADDRESS:
        if (ir_op_of(m, ir_operand(m, id, 0)) == IR_OP_BUFFER_INDEX)
            *value = ir_llvm_operand(t, ir_operand(m, id, 0), 0);
        else if (ir_space_of(m, id) == IR_SPACE_CONSTANT)
            *value = ir_cpu_u64(c, address_of_entry(c, c->program->table_size));
        *value = *value ? ir_cpu_resize(c, *value, ir_llvm_type(t, ir_type_of(m, id))) : NULL;
        return *value != NULL;
    case IR_OP_BUFFER_INDEX: /* Only a kernel's variable is left, of which only the address is asked. */
        return t->values[ir_operand(m, id, 0)] != NULL;
    default:
        return false;
    }
}
