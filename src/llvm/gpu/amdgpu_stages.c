/* The arguments and inputs of vertex and fragment shaders, and what only fragment shaders can do. */
#include "ir/io.h"
#include "llvm/gpu/amdgpu.h"

/* The parameters. Scalar registers come first, and the hardware decides the order of the vector registers. */
enum { DESCRIPTORS, PUSH_CONSTANTS, VIEW_INDEX, SHARED_PARAMETERS };
enum {
    INSTANCED = SHARED_PARAMETERS,
    ATTRIBUTES,
    BASE_VERTEX,
    BASE_INSTANCE,
    DRAW_INDEX,
    VERTEX_ID,
    INSTANCE_ID = VERTEX_ID + 3
};
enum {
    PRIMITIVE_MASK = SHARED_PARAMETERS,
    AT_SAMPLE,
    AT_CENTER,
    AT_CENTROID,
    LINEAR_AT_SAMPLE = AT_SAMPLE + 4,
    POSITION = LINEAR_AT_SAMPLE + 4,
    FRONT_FACE = POSITION + 4,
    ANCILLARY,
    COVERAGE,
    MOST_PARAMETERS = COVERAGE + 2
};
enum { ATTRIBUTE_BYTES = 32, FIRST_VERTEX = 2, RING_UNIT = 512 };

/* A primitive shader has more in three places: the hardware's scalars, the ring, and the primitives' registers. */
enum { WAVE_INFO = 1, RING_OFFSET = 3, HARDWARE_SCALARS = 6, RING = HARDWARE_SCALARS + VERTEX_ID + 1, PRIMITIVE };
enum { MORE_BEFORE_VERTEX = PRIMITIVE + 5 - VERTEX_ID };

static uint32_t place_of(const ir_gpu *g, uint32_t index)
{
    if (!ir_amd_is_primitive_shader(g))
        return index;
    return index + (index < VERTEX_ID ? HARDWARE_SCALARS : MORE_BEFORE_VERTEX);
}

static LLVMValueRef parameter(const ir_gpu *g, uint32_t index)
{
    return LLVMGetParam(g->function, place_of(g, index));
}

static void survey_fragment_shader(ir_amd *a)
{
    const ir_module *m = a->g.m;
    IR_WALK(m, id, a->g.t->entry_function) {
        ir_op op = ir_op_of(m, id);
        if (ir_is_io_op(op) && !ir_is_output_op(op) && !(ir_io_of(m, id).flags & IR_IO_BUILT_IN))
            a->point_attribute = IR_MAX(a->point_attribute, ir_io_of(m, id).location + ir_io_of(m, id).slots);
        uint32_t built_in = op == IR_OP_SYSTEM_VALUE ? ir_literal(m, id, 0) : UINT32_MAX;
        a->runs_per_sample |=
            op == IR_OP_BARYCENTRIC_SAMPLE || built_in == SpvBuiltInSampleId || built_in == SpvBuiltInSamplePosition;
    }
}

/* One wave has up to 32 primitives, which it passes on as they came, and up to 32 vertices. */
static void begin_primitive_shader(ir_amd *a)
{
    ir_gpu *g = &a->g;
    ir_llvm *t = g->t;
    ir_amd_call(g, "init.exec", NULL, IR_LLVM_VALUES(LLVMConstAllOnes(t->i64)));
    LLVMValueRef info = LLVMGetParam(g->function, WAVE_INFO);
    LLVMValueRef lane = g->backend->built_in(g, SpvBuiltInSubgroupLocalInvocationId, 0);
    LLVMValueRef first = LLVMBuildMul(g->b, ir_gpu_bits(g, info, 24, 4), ir_gpu_u32(g, g->subgroup_size), "");
    a->ring = LLVMGetParam(g->function, RING);
    a->ring_index = LLVMBuildAdd(g->b, first, lane, "");
    a->ring_offset =
        LLVMBuildMul(g->b, ir_gpu_bits(g, LLVMGetParam(g->function, RING_OFFSET), 0, 15), ir_gpu_u32(g, RING_UNIT), "");

    LLVMBasicBlockRef primitive = ir_llvm_block(t, "primitive");
    LLVMBasicBlockRef between = ir_llvm_block(t, "");
    LLVMBasicBlockRef vertex = ir_llvm_block(t, "vertex");
    a->after_vertex = ir_llvm_block(t, "");
    LLVMBuildCondBr(g->b, ir_llvm_compare(t, LLVMIntULT, lane, ir_gpu_bits(g, info, 8, 8)), primitive, between);
    LLVMPositionBuilderAtEnd(g->b, primitive);
    ir_amd_export_primitive(g, LLVMGetParam(g->function, PRIMITIVE));
    LLVMBuildBr(g->b, between);
    LLVMPositionBuilderAtEnd(g->b, between);
    LLVMBuildCondBr(g->b, ir_llvm_compare(t, LLVMIntULT, lane, ir_gpu_bits(g, info, 0, 8)), vertex, a->after_vertex);
    LLVMPositionBuilderAtEnd(g->b, vertex);
}

static LLVMTypeRef parameter_type(const ir_gpu *g, uint32_t index)
{
    const ir_llvm *t = g->t;
    bool is_vertex = t->stage == SpvExecutionModelVertex;
    if (index < VIEW_INDEX || (is_vertex && index == ATTRIBUTES))
        return LLVMPointerTypeInContext(t->llvm, g->backend->read_only_space);
    if (is_vertex || index < AT_SAMPLE || index >= FRONT_FACE)
        return t->i32;
    return index >= POSITION - 1 ? t->f32 : LLVMVectorType(t->f32, index == LINEAR_AT_SAMPLE - 1 ? 3 : 2);
}

void ir_amd_begin_stage(ir_amd *a)
{
    ir_gpu *g = &a->g;
    ir_llvm *t = g->t;
    bool is_vertex = t->stage == SpvExecutionModelVertex;
    bool is_primitive = ir_amd_is_primitive_shader(g);
    uint32_t count = is_vertex ? INSTANCE_ID + 1 : MOST_PARAMETERS;
    LLVMTypeRef types[MOST_PARAMETERS + MORE_BEFORE_VERTEX];
    for (uint32_t i = 0; i < IR_COUNT_OF(types); i++)
        types[i] = i == RING ? LLVMVectorType(t->i32, 4) : t->i32;
    for (uint32_t i = 0; i < count; i++)
        types[place_of(g, i)] = parameter_type(g, i);
    ir_gpu_add_function(g,
                        is_primitive ? LLVMAMDGPUGSCallConv
                        : is_vertex  ? LLVMAMDGPUVSCallConv
                                     : LLVMAMDGPUPSCallConv,
                        types, place_of(g, count));
    uint32_t scalars = is_primitive ? (uint32_t)PRIMITIVE : is_vertex ? (uint32_t)VERTEX_ID : (uint32_t)AT_SAMPLE;
    for (uint32_t i = 0; i < scalars; i++)
        ir_llvm_add_attribute(t, g->function, i + 1, "inreg", 0);
    g->descriptors = parameter(g, DESCRIPTORS);
    g->starts[IR_SPACE_PUSH_CONSTANT] = parameter(g, PUSH_CONSTANTS);
    if (is_primitive)
        begin_primitive_shader(a);
    if (!is_vertex)
        survey_fragment_shader(a);
}

/* ---- Vertex shaders */

static LLVMValueRef vertex_built_in(const ir_gpu *g, uint32_t built_in)
{
    switch (built_in) {
    case SpvBuiltInVertexId:
    case SpvBuiltInVertexIndex:
        return LLVMBuildAdd(g->b, parameter(g, VERTEX_ID), parameter(g, BASE_VERTEX), "");
    case SpvBuiltInInstanceId:
        return parameter(g, INSTANCE_ID);
    case SpvBuiltInInstanceIndex:
        return LLVMBuildAdd(g->b, parameter(g, INSTANCE_ID), parameter(g, BASE_INSTANCE), "");
    case SpvBuiltInBaseVertex:
        return parameter(g, BASE_VERTEX);
    case SpvBuiltInBaseInstance:
        return parameter(g, BASE_INSTANCE);
    case SpvBuiltInDrawIndex:
        return parameter(g, DRAW_INDEX);
    default:
        return NULL;
    }
}

/* LLVM merges the loads of one attribute, and drops the channels that are not used. */
static LLVMValueRef fetch_attribute(ir_amd *a, ir_id id, uint32_t first, uint32_t more)
{
    ir_gpu *g = &a->g;
    ir_llvm *t = g->t;
    /* In OpenGL the second half of a long vector of doubles has the location of the first. */
    uint32_t second = ir_has_wide_locations(g->m, t->stage, false) && ir_io_of(g->m, id).component + more >= 4;
    uint32_t word = first + more;
    uint32_t location = IR_MIN(word / 4 - second, IR_AMD_LOCATIONS - 1);
    LLVMValueRef zero = ir_gpu_u32(g, 0);
    LLVMValueRef descriptor = ir_gpu_load_constant(g, LLVMVectorType(t->i32, 4), parameter(g, ATTRIBUTES),
                                                   location * ATTRIBUTE_BYTES + second * ATTRIBUTE_BYTES / 2);
    LLVMValueRef is_instanced =
        ir_llvm_compare(t, LLVMIntNE, ir_gpu_bits(g, parameter(g, INSTANCED), location, 1), zero);
    LLVMValueRef instance = vertex_built_in(g, SpvBuiltInInstanceIndex);
    LLVMValueRef index = ir_llvm_select(t, is_instanced, instance, vertex_built_in(g, SpvBuiltInVertexIndex));
    return ir_gpu_lane(g,
                       ir_amd_call(g, "struct.buffer.load.format", LLVMVectorType(t->f32, 4),
                                   IR_LLVM_VALUES(descriptor, index, zero, zero, zero)),
                       word % 4);
}

/* ---- Fragment shaders */

/* Without weights, the first vertex's value. */
static LLVMValueRef interpolate(const ir_amd *a, uint32_t word, LLVMValueRef weights)
{
    const ir_gpu *g = &a->g;
    LLVMValueRef channel = ir_gpu_u32(g, word % 4);
    LLVMValueRef attribute = ir_gpu_u32(g, IR_MIN(word / 4, IR_AMD_LOCATIONS - 1));
    LLVMValueRef mask = parameter(g, PRIMITIVE_MASK);
    LLVMValueRef i = weights ? ir_gpu_lane(g, weights, 0) : NULL;
    LLVMValueRef j = weights ? ir_gpu_lane(g, weights, 1) : NULL;
    if (a->chip == IR_AMD_GFX1030) {
        if (!weights)
            return ir_amd_call(g, "interp.mov", NULL,
                               IR_LLVM_VALUES(ir_gpu_u32(g, FIRST_VERTEX), channel, attribute, mask));
        LLVMValueRef half_way = ir_amd_call(g, "interp.p1", NULL, IR_LLVM_VALUES(i, channel, attribute, mask));
        return ir_amd_call(g, "interp.p2", NULL, IR_LLVM_VALUES(half_way, j, channel, attribute, mask));
    }
    /* The lanes of a quad get the first vertex's value, and the two differences from it. */
    LLVMValueRef values = ir_amd_call(g, "lds.param.load", NULL, IR_LLVM_VALUES(channel, attribute, mask));
    if (!weights)
        return ir_amd_call(g, "wqm", g->t->f32, IR_LLVM_VALUES(ir_amd_swizzle(g, values, 0)));
    LLVMValueRef half_way = ir_amd_call(g, "interp.inreg.p10", NULL, IR_LLVM_VALUES(values, i, values));
    return ir_amd_call(g, "interp.inreg.p2", NULL, IR_LLVM_VALUES(values, j, half_way));
}

static LLVMValueRef read_varying(ir_amd *a, ir_id id, uint32_t first, uint32_t more)
{
    bool is_flat = ir_op_of(a->g.m, id) == IR_OP_LOAD_INPUT;
    return interpolate(a, first + more, is_flat ? NULL : ir_llvm_operand(a->g.t, id, 1));
}

static LLVMValueRef derivative(const ir_gpu *g, LLVMValueRef value, bool is_vertical, bool is_fine)
{
    /* The lanes that each lane of a quad subtracts, and those that it subtracts them from. */
    static const uint8_t controls[2][2][2] = {{{0x00, 0x55}, {0xA0, 0xF5}}, {{0x00, 0xAA}, {0x44, 0xEE}}};
    value = ir_gpu_widen(g, value, false);
    LLVMValueRef near = ir_amd_swizzle(g, value, controls[is_vertical][is_fine][0]);
    LLVMValueRef far = ir_amd_swizzle(g, value, controls[is_vertical][is_fine][1]);
    return ir_amd_call(g, "wqm", g->t->f32, IR_LLVM_VALUES(LLVMBuildFSub(g->b, far, near, "")));
}

static void translate_derivative(ir_gpu *g, ir_id id)
{
    ir_op op = ir_op_of(g->m, id);
    bool is_vertical = op == IR_OP_DDY || op == IR_OP_DDY_FINE || op == IR_OP_DDY_COARSE;
    LLVMValueRef lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < ir_shape_of(g->m, id).lanes; i++)
        lanes[i] = derivative(g, ir_llvm_part(g->t, ir_operand(g->m, id, 0), i), is_vertical,
                              op == IR_OP_DDX_FINE || op == IR_OP_DDY_FINE);
    ir_gpu_set_lanes(g, id, lanes);
}

static LLVMValueRef barycentric(ir_gpu *g, ir_id id)
{
    ir_op op = ir_op_of(g->m, id);
    uint32_t index = op == IR_OP_BARYCENTRIC_SAMPLE     ? AT_SAMPLE
                     : op == IR_OP_BARYCENTRIC_CENTROID ? AT_CENTROID
                                                        : AT_CENTER;
    LLVMValueRef weights =
        parameter(g, ir_literal(g->m, id, 0) == IR_PERSPECTIVE ? index : index + LINEAR_AT_SAMPLE - AT_SAMPLE);
    if (op == IR_OP_BARYCENTRIC_AT_SAMPLE)
        ir_gpu_refuse(g, id, "InterpolateAtSample");
    if (op != IR_OP_BARYCENTRIC_AT_OFFSET)
        return weights;
    LLVMValueRef moved[2];
    for (uint32_t i = 0; i < 2; i++) {
        LLVMValueRef weight = moved[i] = ir_gpu_lane(g, weights, i);
        for (uint32_t axis = 0; axis < 2; axis++) {
            LLVMValueRef slope = derivative(g, weight, axis, true);
            LLVMValueRef distance = ir_gpu_widen(g, ir_llvm_part(g->t, ir_operand(g->m, id, 0), axis), false);
            moved[i] = ir_llvm_apply(g->t, "llvm.fma", IR_LLVM_VALUES(slope, distance, moved[i]));
        }
    }
    return ir_llvm_join(g->t, moved, 2);
}

static LLVMValueRef fragment_built_in(ir_amd *a, uint32_t built_in, uint32_t axis)
{
    ir_gpu *g = &a->g;
    ir_llvm *t = g->t;
    LLVMValueRef position = parameter(g, POSITION + axis % 4);
    switch (built_in) {
    case SpvBuiltInFragCoord:
        if (axis < 2 && ir_find_mode(g->m, t->entry_function, SpvExecutionModePixelCenterInteger))
            return LLVMBuildFSub(g->b, position, ir_llvm_float(t->f32, 0.5), "");
        return axis == 3 ? ir_amd_call(g, "rcp", t->f32, &position, 1) : position;
    case SpvBuiltInSamplePosition:
        return ir_amd_call(g, "fract", t->f32, &position, 1);
    case SpvBuiltInPointCoord:
        if (a->point_attribute >= IR_AMD_LOCATIONS)
            return NULL;
        return interpolate(a, 4 * a->point_attribute + axis, parameter(g, AT_CENTER));
    case SpvBuiltInFrontFacing:
        return ir_llvm_compare(t, LLVMIntNE, parameter(g, FRONT_FACE), ir_gpu_u32(g, 0));
    case SpvBuiltInSampleId:
        return ir_gpu_bits(g, parameter(g, ANCILLARY), 8, 4);
    case SpvBuiltInLayer:
        return ir_gpu_bits(g, parameter(g, ANCILLARY), 16, 13);
    case SpvBuiltInSampleMask:
        if (!a->runs_per_sample)
            return parameter(g, COVERAGE);
        return LLVMBuildAnd(g->b, parameter(g, COVERAGE),
                            LLVMBuildShl(g->b, ir_gpu_u32(g, 1), fragment_built_in(a, SpvBuiltInSampleId, 0), ""), "");
    case SpvBuiltInHelperInvocation:
        return LLVMBuildNot(g->b, ir_amd_call(g, "ps.live", NULL, NULL, 0), "");
    default:
        return NULL;
    }
}

static bool translate_fragment(ir_amd *a, ir_id id)
{
    ir_gpu *g = &a->g;
    ir_op op = ir_op_of(g->m, id);
    if (op == IR_OP_LOAD_INPUT || op == IR_OP_LOAD_INTERPOLATED)
        ir_amd_load_words(a, id, read_varying);
    else if (ir_is_barycentric_op(op))
        g->t->values[id] = barycentric(g, id);
    else if (op >= IR_OP_DDX && op <= IR_OP_DDY_COARSE)
        translate_derivative(g, id);
    else if (op == IR_OP_KILL || op == IR_OP_TERMINATE || op == IR_OP_DEMOTE)
        ir_amd_call(g, op == IR_OP_DEMOTE ? "wqm.demote" : "kill", NULL, IR_LLVM_VALUES(ir_llvm_int(g->t->i1, 0)));
    else if (op == IR_OP_IS_HELPER)
        g->t->values[id] = LLVMBuildNot(g->b, ir_amd_call(g, "live.mask", NULL, NULL, 0), "");
    else
        return false;
    return true;
}

/* ---- Both */

LLVMValueRef ir_amd_stage_built_in(ir_amd *a, uint32_t built_in, uint32_t axis)
{
    if (built_in == SpvBuiltInViewIndex)
        return parameter(&a->g, VIEW_INDEX);
    return a->g.t->stage == SpvExecutionModelVertex ? vertex_built_in(&a->g, built_in)
                                                    : fragment_built_in(a, built_in, axis);
}

bool ir_amd_translate_stage(ir_amd *a, ir_id id)
{
    ir_op op = ir_op_of(a->g.m, id);
    if (op == IR_OP_LOAD_VERTEX_INPUT)
        ir_gpu_refuse(&a->g, id, "inputs from single vertices (PerVertexKHR)");
    if (op == IR_OP_LOAD_OUTPUT || op == IR_OP_STORE_OUTPUT)
        ir_amd_translate_output(a, id);
    else if (a->g.t->stage == SpvExecutionModelFragment)
        return translate_fragment(a, id);
    else if (op == IR_OP_LOAD_INPUT)
        ir_amd_load_words(a, id, fetch_attribute);
    else
        return false;
    return true;
}
