/* Outputs gather in variables of one word each, and are exported where the shader ends. */
#include "ir/io.h"
#include "llvm/gpu/amdgpu.h"

/* The targets of an export. */
enum {
    COLOR_TARGETS = 8,
    DEPTH_TARGET = 8,
    NULL_TARGET = 9,
    POSITION_TARGET = 12,
    PRIMITIVE_TARGET = 20,
    PARAMETER_TARGET = 32
};

static uint32_t built_in_word(const ir_gpu *g, ir_id id, ir_io io)
{
    switch (ir_is_output_op(ir_op_of(g->m, id)) ? io.location : UINT32_MAX) {
    case SpvBuiltInPosition:
        return 4 * IR_AMD_POSITION;
    case SpvBuiltInPointSize:
        return 4 * IR_AMD_VERTEX_STATE;
    case SpvBuiltInLayer:
        return 4 * IR_AMD_VERTEX_STATE + 2;
    case SpvBuiltInViewportIndex:
        return 4 * IR_AMD_VERTEX_STATE + 3;
    case SpvBuiltInClipDistance:
        if (io.component + io.slots > 8)
            ir_gpu_refuse(g, id, "more than 8 clip and cull distances");
        return 4 * IR_AMD_DISTANCES;
    case SpvBuiltInFragDepth:
        return 4 * IR_AMD_DEPTH;
    case SpvBuiltInFragStencilRefEXT:
        return 4 * IR_AMD_DEPTH + 1;
    case SpvBuiltInSampleMask:
        return 4 * IR_AMD_DEPTH + 2;
    default: {
        const char *name = ir_spv_enumerant_name(SpvKindBuiltIn, io.location);
        ir_gpu_refuse(g, id, "built-in %s in this stage", name ? name : "of this kind");
    }
    }
}

uint32_t ir_amd_first_word(const ir_gpu *g, ir_id id)
{
    ir_io io = ir_io_of(g->m, id);
    bool is_color = g->t->stage == SpvExecutionModelFragment && ir_is_output_op(ir_op_of(g->m, id));
    uint32_t locations = is_color ? COLOR_TARGETS : IR_AMD_LOCATIONS;
    if (io.flags & IR_IO_CAPTURED && ir_find_mode(g->m, g->t->entry_function, SpvExecutionModeXfb))
        ir_gpu_refuse(g, id, "transform feedback");
    if (io.flags & IR_IO_HALF_SLOT)
        ir_gpu_refuse(g, id, "16-bit slots");
    if (io.flags & IR_IO_SECOND_SOURCE && ir_amd_chip_of(g) != IR_AMD_GFX1030)
        ir_gpu_refuse(g, id, "dual-source blending");
    if (io.flags & IR_IO_BUILT_IN)
        return built_in_word(g, id, io) + io.component;
    io.location += (io.flags & IR_IO_SECOND_SOURCE) != 0;
    if (io.location + io.slots > locations)
        ir_gpu_refuse(g, id, "locations above %u", locations - 1);
    return 4 * io.location + io.component;
}

/* The offsets that an instruction may have: `first` alone, if it is known. */
typedef struct reach {
    uint32_t first, end, stride;
    LLVMValueRef offset; /* NULL if it is known. */
} reach;

static reach reach_of(const ir_gpu *g, ir_id id)
{
    ir_io io = ir_io_of(g->m, id);
    uint32_t stride = io.flags & IR_IO_COMPACT ? 1 : 4;
    uint64_t known = 0;
    if (!ir_known_splat(g->m, ir_operand(g->m, id, 0), &known))
        return (reach){0, io.slots, stride, ir_gpu_widen(g, ir_llvm_operand(g->t, id, 0), false)};
    uint32_t first = (uint32_t)IR_MIN(known, io.slots - 1);
    return (reach){first, first + 1, stride, NULL};
}

static LLVMValueRef choose(const ir_gpu *g, const reach *r, uint32_t offset, LLVMValueRef there, LLVMValueRef otherwise)
{
    return ir_llvm_select(g->t, ir_llvm_compare(g->t, LLVMIntEQ, r->offset, ir_gpu_u32(g, offset)), there, otherwise);
}

void ir_amd_load_words(ir_amd *a, ir_id id, ir_amd_reader read)
{
    ir_gpu *g = &a->g;
    ir_shape shape = ir_shape_of(g->m, id);
    uint32_t first = ir_amd_first_word(g, id);
    uint32_t count = shape.bits == 64 ? 2U * shape.lanes : shape.lanes;
    reach r = reach_of(g, id);
    if (shape.lanes > 4)
        ir_gpu_refuse(g, id, "inputs or outputs of more than 4 components");
    LLVMValueRef words[8] = {0};
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t offset = r.first; offset < r.end; offset++) {
            LLVMValueRef word = ir_gpu_cast(g, read(a, id, first + offset * r.stride, i), g->t->f32);
            words[i] = words[i] ? choose(g, &r, offset, word, words[i]) : word;
        }
    if (shape.bits == 64)
        g->t->values[id] = ir_gpu_cast(g, ir_llvm_join(g->t, words, count), ir_gpu_type(g, id));
    else
        ir_gpu_set_lanes(g, id, words);
}

static LLVMValueRef variable_for(ir_amd *a, uint32_t word)
{
    ir_gpu *g = &a->g;
    word = IR_MIN(word, IR_COUNT_OF(a->outputs) - 1);
    if (!a->outputs[word]) {
        LLVMBasicBlockRef current = LLVMGetInsertBlock(g->b);
        LLVMBasicBlockRef start = LLVMGetEntryBasicBlock(g->function);
        LLVMPositionBuilder(g->b, start, LLVMGetFirstInstruction(start));
        a->outputs[word] = LLVMBuildAlloca(g->b, g->t->f32, "");
        LLVMPositionBuilderAtEnd(g->b, current);
    }
    return a->outputs[word];
}

static LLVMValueRef read_output(ir_amd *a, ir_id id, uint32_t first, uint32_t more)
{
    (void)id;
    return LLVMBuildLoad2(a->g.b, a->g.t->f32, variable_for(a, first + more), "");
}

void ir_amd_translate_output(ir_amd *a, ir_id id)
{
    ir_gpu *g = &a->g;
    if (ir_op_of(g->m, id) == IR_OP_LOAD_OUTPUT) {
        ir_amd_load_words(a, id, read_output);
        return;
    }
    ir_shape shape = ir_shape_of(g->m, ir_io_value(g->m, id));
    LLVMValueRef value = ir_llvm_value(g->t, ir_io_value(g->m, id));
    if (shape.bits == 64)
        value = ir_gpu_cast(g, value, LLVMVectorType(g->t->i32, 2U * shape.lanes));
    uint32_t first = ir_amd_first_word(g, id);
    reach r = reach_of(g, id);
    for (uint32_t i = 0; i < IR_MAX(ir_llvm_width(value), 1); i++) {
        LLVMValueRef word = ir_gpu_widen(g, ir_gpu_lane(g, value, i), shape.traits & IR_TYPE_SIGNED);
        word = ir_gpu_cast(g, word, g->t->f32);
        for (uint32_t offset = r.first; offset < r.end; offset++) {
            uint32_t at = first + offset * r.stride + i;
            LLVMValueRef stored = r.offset ? choose(g, &r, offset, word, read_output(a, id, at, 0)) : word;
            LLVMBuildStore(g->b, stored, variable_for(a, at));
        }
    }
}

/* ---- Exports */

static uint32_t channels_of(const ir_amd *a, uint32_t place)
{
    uint32_t channels = 0;
    for (uint32_t i = 0; i < 4; i++)
        channels |= a->outputs[4 * place + i] ? 1U << i : 0;
    return channels;
}

static void read_place(ir_amd *a, uint32_t place, LLVMValueRef words[4])
{
    for (uint32_t i = 0; i < 4; i++)
        words[i] = a->outputs[4 * place + i] ? read_output(a, IR_NONE, 4 * place, i) : ir_llvm_float(a->g.t->f32, 0);
}

static void export_place(ir_amd *a, uint32_t place, uint32_t target, bool is_last)
{
    ir_gpu *g = &a->g;
    ir_llvm *t = g->t;
    LLVMValueRef words[4];
    read_place(a, place, words);
    uint32_t channels = place == IR_AMD_POSITION ? 0xF : channels_of(a, place);
    if (place == IR_AMD_VERTEX_STATE && channels & 8) {
        LLVMValueRef viewport = LLVMBuildShl(g->b, ir_gpu_cast(g, words[3], t->i32), ir_gpu_u32(g, 16), "");
        words[2] = ir_gpu_cast(g, LLVMBuildOr(g->b, viewport, ir_gpu_cast(g, words[2], t->i32), ""), t->f32);
        channels = (channels & 1) | 4;
    }
    bool gives_live_pixels = is_last && t->stage == SpvExecutionModelFragment;
    ir_amd_call(g, "exp", t->f32,
                IR_LLVM_VALUES(ir_gpu_u32(g, target), ir_gpu_u32(g, channels), words[0], words[1], words[2], words[3],
                               ir_llvm_int(t->i1, is_last), ir_llvm_int(t->i1, gives_live_pixels)));
}

void ir_amd_export_primitive(const ir_gpu *g, LLVMValueRef vertices)
{
    const ir_llvm *t = g->t;
    LLVMValueRef none = LLVMGetPoison(t->i32);
    ir_amd_call(g, "exp", t->i32,
                IR_LLVM_VALUES(ir_gpu_u32(g, PRIMITIVE_TARGET), ir_gpu_u32(g, 1), vertices, none, none, none,
                               ir_llvm_int(t->i1, 1), ir_llvm_int(t->i1, 0)));
}

static void export_positions(ir_amd *a)
{
    uint32_t last = IR_AMD_DEPTH - 1;
    while (last > IR_AMD_POSITION && !channels_of(a, last))
        last--;
    uint32_t target = POSITION_TARGET;
    for (uint32_t place = IR_AMD_POSITION; place <= last; place++)
        if (place == IR_AMD_POSITION || channels_of(a, place))
            export_place(a, place, target++, place == last);
}

static void export_vertex(ir_amd *a)
{
    export_positions(a);
    for (uint32_t place = 0; place < IR_AMD_LOCATIONS; place++)
        if (channels_of(a, place))
            export_place(a, place, PARAMETER_TARGET + place, false);
}

/* Parameters go through memory. The last position export may hand that on, so the stores must have ended by then. */
static void export_vertex_through_ring(ir_amd *a)
{
    enum { SWIZZLED_AND_COHERENT = 9, PARAMETER_BYTES = 16 };
    ir_gpu *g = &a->g;
    for (uint32_t place = 0; place < IR_AMD_LOCATIONS; place++) {
        if (!channels_of(a, place))
            continue;
        LLVMValueRef words[4];
        read_place(a, place, words);
        LLVMValueRef value = ir_llvm_join(g->t, words, 4);
        ir_amd_call(g, "struct.buffer.store", LLVMTypeOf(value),
                    IR_LLVM_VALUES(value, a->ring, a->ring_index, ir_gpu_u32(g, PARAMETER_BYTES * place),
                                   a->ring_offset, ir_gpu_u32(g, SWIZZLED_AND_COHERENT)));
    }
    g->backend->fence(g, SpvScopeDevice, SpvMemorySemanticsUniformMemoryMask, SpvMemorySemanticsReleaseMask);
    export_positions(a);
    LLVMBuildBr(g->b, a->after_vertex);
    LLVMMoveBasicBlockAfter(a->after_vertex, LLVMGetLastBasicBlock(g->function));
    LLVMPositionBuilderAtEnd(g->b, a->after_vertex);
}

static void export_fragment(ir_amd *a)
{
    uint32_t end = COLOR_TARGETS;
    while (end && !channels_of(a, end - 1))
        end--;
    if (channels_of(a, IR_AMD_DEPTH))
        export_place(a, IR_AMD_DEPTH, DEPTH_TARGET, !end);
    else if (!end) /* gfx11 has no null target, and takes a colour without channels. */
        export_place(a, 0, a->chip == IR_AMD_GFX1030 ? NULL_TARGET : 0, true);
    for (uint32_t place = 0; place < end; place++)
        if (channels_of(a, place))
            export_place(a, place, place, place == end - 1);
}

void ir_amd_export_outputs(ir_amd *a)
{
    if (ir_amd_is_primitive_shader(&a->g))
        export_vertex_through_ring(a);
    else if (a->g.t->stage == SpvExecutionModelVertex)
        export_vertex(a);
    else
        export_fragment(a);
}
