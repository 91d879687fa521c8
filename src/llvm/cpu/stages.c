/* System values, derivatives, and the inputs and outputs of vertex and fragment shaders, which pass through rows. */
#include "ir/io.h"
#include "llvm/cpu/cpu.h"

static LLVMValueRef stage_data(ir_cpu *c, size_t offset)
{
    return ir_cpu_at(c, c->parameters[IR_CPU_WORK], ir_cpu_u64(c, offset));
}

static LLVMValueRef read_mask(ir_cpu *c, size_t offset)
{
    return ir_cpu_mask_from_bits(c, ir_cpu_load(c, c->t->i32, stage_data(c, offset)));
}

static LLVMValueRef first_index(ir_cpu *c)
{
    return LLVMBuildMul(c->b, c->parameters[IR_CPU_SUBGROUP], ir_cpu_u32(c, c->width), "");
}

static uint32_t invocations(const ir_cpu *c)
{
    return c->program->local_size[0] * c->program->local_size[1] * c->program->local_size[2];
}

void ir_cpu_launch(ir_cpu *c)
{
    ir_llvm *t = c->t;
    c->mask = LLVMConstAllOnes(c->mask_type);
    if (!ir_cpu_has_workgroups(t)) {
        c->mask = read_mask(c, offsetof(ir_cpu_stage_data, launched));
    } else if (invocations(c) % c->width) {
        LLVMValueRef index = ir_llvm_binary(t, LLVMAdd, first_index(c), ir_cpu_steps(t->i32, 0, 1, c->width));
        c->mask = ir_cpu_mask_of(c, ir_llvm_compare(t, LLVMIntSLT, index, ir_cpu_u32(c, invocations(c))));
    }
    if (t->stage == SpvExecutionModelFragment) {
        c->helpers = ir_cpu_variable(c, c->mask_type);
        LLVMBuildStore(c->b, read_mask(c, offsetof(ir_cpu_stage_data, helpers)), c->helpers);
    }
}

void ir_cpu_finish(ir_cpu *c)
{
    if (!ir_cpu_has_workgroups(c->t)) {
        LLVMValueRef survivors = ir_cpu_bits(c, ir_cpu_writers(c));
        ir_cpu_store(c, survivors, stage_data(c, offsetof(ir_cpu_stage_data, survivors)));
    }
    LLVMBuildRet(c->b, ir_cpu_u32(c, IR_CPU_FINISHED));
}

/* ---- Rows */

static LLVMValueRef row_of(ir_cpu *c, ir_cpu_port wanted)
{
    ir_cpu_program *p = c->program;
    uint32_t row = 0;
    for (; row < p->ports.count; row++) {
        const ir_cpu_port *old = &p->ports.items[row];
        if (old->location == wanted.location && old->is_output == wanted.is_output &&
            old->port.size == wanted.port.size && old->port.component == wanted.port.component &&
            (wanted.is_output ||
             (old->port.is_flat == wanted.port.is_flat && old->port.shape.kind == wanted.port.shape.kind)))
            break;
    }
    if (row == p->ports.count)
        IR_PUSH(c->t->context, &p->ports, wanted);
    return stage_data(c, offsetof(ir_cpu_stage_data, rows) + row * sizeof(ir_cpu_row));
}

static ir_cpu_port port_at(ir_shape shape, uint32_t location, uint32_t word, uint32_t built_in)
{
    return (ir_cpu_port){{.shape = shape,
                          .size = IR_MAX(shape.bits / 8U, 1),
                          .built_in = built_in,
                          .index = word / (shape.bits == 64 ? 2 : 1),
                          .component = word % 4,
                          .is_flat = shape.kind != IR_KIND_FLOAT},
                         .location = location + word / 4};
}

static ir_cpu_port port_of_access(const ir_cpu *c, ir_id id, uint32_t component)
{
    const ir_module *m = c->m;
    ir_op op = ir_op_of(m, id);
    uint64_t offset = 0;
    if (ir_is_per_vertex_op(op) || !ir_known_splat(m, ir_operand(m, id, 0), &offset))
        ir_llvm_refuse(c->t, id);
    ir_io io = ir_io_as_declared(ir_io_of(m, id));
    ir_shape shape = ir_shape_of(m, ir_io_value(m, id));
    bool is_built_in = io.flags & IR_IO_BUILT_IN;
    uint32_t word = io.component + component * (shape.bits == 64 ? 2 : 1);
    uint32_t location = is_built_in                      ? SHALE_BUILT_IN(io.location)
                        : io.flags & IR_IO_SECOND_SOURCE ? SHALE_SECOND_SOURCE(io.location)
                                                         : io.location;
    ir_cpu_port port = port_at(shape, location, word + (uint32_t)offset * (io.flags & IR_IO_COMPACT ? 1 : 4),
                               is_built_in ? io.location : IR_NOT_BUILT_IN);
    port.is_output = ir_is_output_op(op);
    port.port.is_flat |= !is_built_in && op == IR_OP_LOAD_INPUT;
    if (!is_built_in && word >= 4 && ir_has_wide_locations(m, c->t->stage, port.is_output))
        port.location = SHALE_SECOND_SOURCE(io.location + offset);
    return port;
}

static LLVMValueRef read_port(ir_cpu *c, ir_cpu_port port)
{
    bool is_boolean = port.port.shape.kind == IR_KIND_BOOL;
    LLVMTypeRef type = is_boolean ? c->t->i8 : ir_llvm_scalar_type(c->t, port.port.shape);
    LLVMValueRef lanes = ir_cpu_load(c, LLVMVectorType(type, c->width), row_of(c, port));
    return is_boolean ? LLVMBuildIsNotNull(c->b, lanes, "") : lanes;
}

static void write_port(ir_cpu *c, ir_cpu_port port, LLVMValueRef value)
{
    LLVMValueRef active = ir_cpu_booleans(c, c->mask);
    value = ir_llvm_select(c->t, active, value, read_port(c, port));
    value = port.port.shape.kind == IR_KIND_BOOL ? ir_cpu_resize(c, value, c->t->i8) : value;
    ir_cpu_store(c, value, row_of(c, port));
}

/* ---- Derivatives */

static LLVMValueRef difference(ir_cpu *c, LLVMValueRef value, uint32_t axis, bool is_coarse)
{
    LLVMValueRef sides[2];
    value = ir_cpu_spread(c, value);
    for (uint32_t side = 0; side < 2; side++) {
        uint32_t lanes[IR_CPU_MOST_LANES];
        for (uint32_t i = 0; i < c->width; i++)
            lanes[i] = (i & ~(is_coarse ? 3U : 1U << axis)) | side << axis;
        sides[side] = ir_cpu_shuffle(c, value, NULL, lanes, c->width);
    }
    return LLVMBuildFSub(c->b, sides[1], sides[0], "");
}

/* A barycentric is the offset from the pixel's centre, and inputs are linear over the picture. */
static LLVMValueRef interpolate(ir_cpu *c, LLVMValueRef centre, ir_id barycentric)
{
    LLVMValueRef value = centre;
    for (uint32_t axis = 0; axis < 2; axis++) {
        LLVMValueRef step = ir_llvm_part(c->t, barycentric, axis);
        if (LLVMIsNull(step))
            continue;
        step = LLVMBuildFPCast(c->b, step, ir_llvm_type_like(ir_llvm_element(centre), step), "");
        value =
            LLVMBuildFAdd(c->b, value, ir_llvm_binary(c->t, LLVMFMul, difference(c, centre, axis, false), step), "");
    }
    return value;
}

/* ---- System values */

static LLVMValueRef group_count(ir_cpu *c, uint32_t axis)
{
    return ir_cpu_load_fixed(c, c->t->i32, c->parameters[IR_CPU_GROUPS], axis * sizeof(uint32_t));
}

static LLVMValueRef dimensions(ir_cpu *c)
{
    LLVMValueRef count = ir_cpu_u32(c, 1);
    for (uint32_t axis = 1; axis < 3; axis++) {
        LLVMValueRef least = ir_cpu_u32(c, c->program->local_size[axis] == 1);
        count = LLVMBuildSelect(c->b, LLVMBuildICmp(c->b, LLVMIntUGT, group_count(c, axis), least, ""),
                                ir_cpu_u32(c, axis + 1), count, "");
    }
    return count;
}

/* A kernel's SubgroupSize is that of this subgroup, which may be the last and smaller. */
static LLVMValueRef own_size(ir_cpu *c)
{
    LLVMValueRef rest = LLVMBuildSub(c->b, ir_cpu_u32(c, invocations(c)), first_index(c), "");
    return ir_llvm_apply(c->t, "llvm.umin", IR_LLVM_VALUES(rest, ir_cpu_u32(c, c->width)));
}

/* Of lane 0, if it has a stride. */
static LLVMValueRef workgroup_value(ir_cpu *c, ir_id id, uint32_t axis)
{
    uint32_t size = c->program->local_size[axis];
    /* clang-format off */
    switch (ir_literal(c->m, id, 0)) {
    case SpvBuiltInWorkgroupSize: case SpvBuiltInEnqueuedWorkgroupSize: return ir_cpu_u32(c, size);
    case SpvBuiltInNumSubgroups: case SpvBuiltInNumEnqueuedSubgroups:   return ir_cpu_u32(c, c->subgroups);
    case SpvBuiltInGlobalOffset: case SpvBuiltInDeviceIndex:
    case SpvBuiltInSubgroupLocalInvocationId: case IR_BUILT_IN_BASE_WORKGROUP: return ir_cpu_u32(c, 0);
    case SpvBuiltInNumWorkgroups:        return group_count(c, axis);
    case SpvBuiltInWorkgroupId:          return c->parameters[IR_CPU_GROUP_X + axis];
    case SpvBuiltInSubgroupId:           return c->parameters[IR_CPU_SUBGROUP];
    case SpvBuiltInLocalInvocationIndex: return first_index(c);
    case SpvBuiltInSubgroupMaxSize:      return ir_cpu_u32(c, c->width);
    case SpvBuiltInSubgroupSize:         return c->t->stage == SpvExecutionModelKernel ? own_size(c) : ir_cpu_u32(c, c->width);
    case SpvBuiltInWorkDim:              return dimensions(c);
    case SpvBuiltInGlobalSize:           return LLVMBuildMul(c->b, ir_cpu_resize(c, group_count(c, axis), c->t->i64), ir_cpu_u64(c, size), "");
    default:                             break;
    }
    /* clang-format on */
    const char *name = ir_spv_enumerant_name(SpvKindBuiltIn, ir_literal(c->m, id, 0));
    ir_fail(c->t->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(c->m, id), "the CPU target lacks the built-in %s",
            name ? name : "of this number");
}

static LLVMValueRef system_value(ir_cpu *c, ir_id id, uint32_t component)
{
    ir_shape shape = ir_shape_of(c->m, id);
    uint32_t built_in = ir_literal(c->m, id, 0);
    if (ir_cpu_has_workgroups(c->t) || built_in == SpvBuiltInSubgroupLocalInvocationId) {
        if (shape.kind != IR_KIND_INT || (shape.lanes > 1 && c->facts[id].stride))
            ir_llvm_refuse(c->t, id);
        LLVMValueRef value = ir_cpu_resize(c, workgroup_value(c, id, component % 3), ir_llvm_scalar_type(c->t, shape));
        if (!c->facts[id].stride || c->facts[id].stride == IR_NO_STRIDE)
            return value;
        ir_cpu_set_first_lane(c, id, value);
        return c->t->values[id];
    }
    uint32_t index = component + (ir_literal_count(c->m, id) > 1 ? ir_literal(c->m, id, 1) * shape.lanes : 0);
    return read_port(c, port_at(shape, SHALE_BUILT_IN(built_in), index * (shape.bits == 64 ? 2 : 1), built_in));
}

static LLVMValueRef component_of(ir_cpu *c, ir_id id, uint32_t i)
{
    ir_op op = ir_op_of(c->m, id);
    if (ir_is_system_value_op(op))
        return system_value(c, id, i);
    if (op == IR_OP_IS_HELPER)
        return c->helpers ? ir_cpu_booleans(c, ir_cpu_read(c, c->helpers)) : ir_llvm_int(c->t->i1, 0);
    if (op == IR_OP_BARYCENTRIC_AT_OFFSET)
        return ir_llvm_part(c->t, ir_operand(c->m, id, 0), i);
    if (ir_is_barycentric_op(op))
        return LLVMConstNull(c->t->f32);
    if (!ir_is_io_op(op))
        return difference(c, ir_llvm_part(c->t, ir_operand(c->m, id, 0), i),
                          op == IR_OP_DDY || op == IR_OP_DDY_FINE || op == IR_OP_DDY_COARSE, op >= IR_OP_DDX_COARSE);
    LLVMValueRef value = read_port(c, port_of_access(c, id, i));
    return op == IR_OP_LOAD_INTERPOLATED ? interpolate(c, value, ir_operand(c->m, id, 1)) : value;
}

bool ir_cpu_translate_stage(ir_cpu *c, ir_id id)
{
    const ir_module *m = c->m;
    ir_op op = ir_op_of(m, id);
    if (ir_is_io_op(op) && ir_cpu_has_workgroups(c->t))
        return false;
    if (op == IR_OP_DEMOTE && c->helpers) {
        LLVMBuildStore(c->b, LLVMBuildOr(c->b, ir_cpu_read(c, c->helpers), c->mask, ""), c->helpers);
        return true;
    }
    if (op == IR_OP_STORE_OUTPUT) {
        ir_id value = ir_io_value(m, id);
        for (uint32_t i = 0; i < ir_shape_of(m, value).lanes; i++)
            write_port(c, port_of_access(c, id, i), ir_llvm_part(c->t, value, i));
        return true;
    }
    bool is_derivative = op >= IR_OP_DDX && op <= IR_OP_DDY_COARSE;
    if (!is_derivative && op != IR_OP_IS_HELPER &&
        (!ir_is_lowered_io_op(op) || op == IR_OP_BALLOT_MASK || !ir_type_of(m, id)))
        return false;
    LLVMValueRef parts[IR_MAX_LANES];
    for (uint32_t i = 0; i < ir_shape_of(m, id).lanes; i++)
        parts[i] = component_of(c, id, i);
    c->t->values[id] = ir_llvm_join(c->t, parts, ir_shape_of(m, id).lanes);
    return true;
}
