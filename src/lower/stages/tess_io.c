/*
 * Passes what a tessellation control shader gives to the evaluation shader through a storage buffer of words.
 * docs/lowering/stages.md has the layout, which depends on the arguments alone, so each stage is lowered by itself.
 *
 * Needs:  variables that lower-io can lower. It runs that pass itself.
 * Leaves: ordinary loads and stores, barriers that cover them, and an interface without those variables.
 */
#include "analysis/interface.h"
#include "analysis/shader_info.h"
#include "ir/control.h"
#include "ir/rewrite.h"
#include "ir/stages.h"
#include "lower/constructs.h"
#include "lower/expression.h"
#include "lower/io/prepare.h"
#include "lower/io/variables.h"
#include "lower/passes.h"
#include "lower/system/values.h"

/* In slots of four words: how a patch's record and a vertex's record begin. */
enum { OUTER_LEVELS, INNER_LEVELS, PATCH_LOCATIONS };
enum { POSITION, POINT_SIZE, CLIP_DISTANCES, CULL_DISTANCES = CLIP_DISTANCES + 2, LOCATIONS = CULL_DISTANCES + 2 };

typedef struct stage {
    const ir_lower_tess_io_arguments *arguments;
    ir_id entry_point;
    bool is_control;
    ir_id *buffers; /* Of patches, and of the control shader's inputs. Each is made when it is first needed. */
} stage;

static _Noreturn void refuse(ir_module *m, ir_id id, const char *problem)
{
    ir_fail(m->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(m, id), "lower-tess-io: %s", problem);
}

static bool is_level(uint32_t built_in)
{
    return built_in == SpvBuiltInTessLevelOuter || built_in == SpvBuiltInTessLevelInner;
}

static bool goes_to_memory(const stage *s, bool is_output, bool is_per_vertex, uint32_t built_in)
{
    if (s->is_control)
        return is_output || (is_per_vertex && s->arguments->inputs);
    return !is_output && (is_per_vertex || built_in == IR_NO_BUILT_IN || is_level(built_in));
}

static ir_id declare_buffer(ir_module *m, const stage *s, uint32_t binding)
{
    uint32_t set = (uint32_t)s->arguments->set;
    IR_FOR_EACH(m, global, IR_GLOBALS)
        if (ir_decoration_value(m, global, IR_WHOLE, SpvDecorationBinding, ~binding) == binding &&
            ir_decoration_value(m, global, IR_WHOLE, SpvDecorationDescriptorSet, 0) == set)
            refuse(m, global, "its set and binding are in use: choose others");
    ir_id word = ir_int_type(m, 32, false);
    ir_id words = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_RUNTIME_ARRAY, IR_OPERANDS(word), IR_LITERALS(4)));
    ir_id block = ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_STRUCT, .flags = IR_DISTINCT, IR_OPERANDS(words)));
    ir_decorate_plainly(m, block, SpvDecorationBlock);
    ir_decorate_with(m, block, 0, SpvDecorationOffset, 0);
    ir_id buffer = ir_declare_variable(m, SpvStorageClassStorageBuffer, block, SpvDecorationBinding, binding);
    ir_decorate_with(m, buffer, IR_WHOLE, SpvDecorationDescriptorSet, set);
    if (m->memory_model != SpvMemoryModelVulkan)
        ir_decorate_plainly(m, buffer, SpvDecorationCoherent);
    if (m->version < SPV_VERSION(1, 3))
        ir_add_extension(m, "SPV_KHR_storage_buffer_storage_class");
    return buffer;
}

static ir_id count_vertices(ir_builder *b, const stage *s, bool is_control_input)
{
    uint32_t count = ir_mode_value(b->m, ir_operand(b->m, s->entry_point, 0), SpvExecutionModeOutputVertices,
                                   (uint32_t)s->arguments->vertices);
    if (is_control_input || (!count && !s->is_control))
        return ir_load_integer_built_in(b, s->entry_point, SpvBuiltInPatchVertices);
    if (!count)
        refuse(b->m, b->before, "the control shader has no OutputVertices: give `vertices`");
    return ir_constant_u32(b->m, count);
}

/* The word of its record at which an access with offset 0 begins. */
static uint32_t word_in_record(ir_module *m, const stage *s, ir_id id, ir_io io)
{
    static const struct {
        uint8_t built_in, slot, slots;
    } places[] = {{SpvBuiltInPosition, POSITION, 1},           {SpvBuiltInPointSize, POINT_SIZE, 1},
                  {SpvBuiltInClipDistance, CLIP_DISTANCES, 2}, {SpvBuiltInCullDistance, CULL_DISTANCES, 2},
                  {SpvBuiltInTessLevelOuter, OUTER_LEVELS, 1}, {SpvBuiltInTessLevelInner, INNER_LEVELS, 1}};
    bool is_per_vertex = ir_is_per_vertex_op(ir_op_of(m, id));
    if (!(io.flags & IR_IO_BUILT_IN)) {
        if (io.location + io.slots > (is_per_vertex ? s->arguments->locations : s->arguments->patch_locations))
            refuse(m, id, "a variable lies past `locations` or `patch_locations`");
        return 4 * (io.location + (is_per_vertex ? (uint32_t)LOCATIONS : PATCH_LOCATIONS)) + io.component;
    }
    uint32_t end = io.flags & IR_IO_COMPACT ? io.component + io.slots : 4 * io.slots;
    for (uint32_t i = 0; i < IR_COUNT_OF(places); i++)
        if (places[i].built_in == io.location && end <= 4U * places[i].slots && is_level(io.location) != is_per_vertex)
            return 4U * places[i].slot + io.component;
    refuse(m, id, "the layout has no room for this built-in");
}

static ir_id first_word(ir_builder *b, const stage *s, ir_id id, bool is_control_input)
{
    ir_module *m = b->m;
    ir_io io = ir_io_as_declared(ir_io_of(m, id));
    ir_id word = ir_int_type(m, 32, false);
    uint32_t header = is_control_input ? 0 : 4 * (PATCH_LOCATIONS + (uint32_t)s->arguments->patch_locations);
    uint32_t vertex_size = 4 * (LOCATIONS + (uint32_t)s->arguments->locations);
    ir_id patch = ir_load_integer_built_in(b, s->entry_point, SpvBuiltInPrimitiveId);
    ir_id vertices = count_vertices(b, s, is_control_input);
    ir_id at = IR_EMIT(b, IR_X(IMUL, patch, IR_X(IADD, IR_X(IMUL, vertices, IR_K(vertex_size)), IR_K(header))));
    uint32_t fixed = word_in_record(m, s, id, io);
    if (ir_is_per_vertex_op(ir_op_of(m, id))) {
        at = IR_EMIT(b, IR_X(IADD, at, IR_X(IMUL, IR_X(UCONVERT, word, ir_operand(m, id, 1)), IR_K(vertex_size))));
        fixed += header;
    }
    ir_id offset = ir_build_cast(b, word, ir_operand(m, id, 0));
    return IR_EMIT(b,
                   IR_X(IADD, at, IR_X(IADD, IR_X(IMUL, offset, IR_K(io.flags & IR_IO_COMPACT ? 1 : 4)), IR_K(fixed))));
}

/* Stores `value`, or loads if that is IR_NONE. */
static ir_id access_word(ir_builder *b, ir_id words, ir_id first, uint32_t index, ir_id value)
{
    ir_module *m = b->m;
    ir_id pointer = ir_build_deref(b, words, index ? IR_EMIT(b, IR_X(IADD, first, IR_K(index))) : first);
    return ir_build(b, IR_RECIPE(.op = value ? IR_OP_STORE : IR_OP_LOAD,
                                 .flags = m->memory_model == SpvMemoryModelVulkan ? IR_NON_PRIVATE : 0,
                                 .type = value ? IR_NONE : ir_pointee(m, pointer),
                                 .operands = (const ir_id[]){pointer, value}, .operand_count = value ? 2 : 1));
}

/* A 64-bit number takes two words, and a smaller one the low bits of one. */
static ir_id access_scalar(ir_builder *b, ir_id words, ir_id first, uint32_t lane, ir_id type, ir_id value)
{
    ir_module *m = b->m;
    uint32_t bits = ir_shape_of_type(m, type).bits;
    uint32_t count = bits == 64 ? 2 : 1;
    ir_id raw = ir_number_type(m, IR_KIND_INT, IR_MIN(bits, 32), count);
    ir_id wide = ir_number_type(m, IR_KIND_INT, 32, count);
    if (value)
        value = IR_EMIT(b, IR_X(UCONVERT, wide, ir_build_cast(b, raw, value)));
    ir_id parts[2];
    for (uint32_t i = 0; i < count; i++)
        parts[i] = access_word(b, words, first, lane * count + i, value ? ir_build_lane(b, value, i) : IR_NONE);
    return value ? IR_NONE : ir_build_cast(b, type, IR_EMIT(b, IR_X(UCONVERT, raw, ir_build_vector(b, parts, count))));
}

static ir_id lower_access(ir_builder *b, const stage *s, ir_id id)
{
    ir_module *m = b->m;
    ir_id value = ir_io_value(m, id);
    ir_shape shape = ir_shape_of(m, value);
    if (shape.kind == IR_KIND_BOOL)
        refuse(m, id, "a bool has no place in memory");
    if (shape.bits < 32)
        ir_add_capability(m, shape.bits == 16 ? SpvCapabilityInt16 : SpvCapabilityInt8);
    if (shape.bits == 16 && shape.kind == IR_KIND_FLOAT)
        ir_add_capability(m, SpvCapabilityFloat16);
    bool is_control_input = s->is_control && !ir_is_output_op(ir_op_of(m, id));
    if (!s->buffers[is_control_input])
        s->buffers[is_control_input] = declare_buffer(m, s, (uint32_t)s->arguments->binding + is_control_input);
    ir_list_in_interface(m, s->entry_point, s->buffers[is_control_input]);
    ir_id words = ir_build_part_pointer(b, s->buffers[is_control_input], 0);
    ir_id first = first_word(b, s, id, is_control_input);
    ir_id lanes[IR_MAX_LANES];
    for (uint32_t i = 0; i < shape.lanes; i++)
        lanes[i] = access_scalar(b, words, first, i, ir_scalar_type(m, ir_type_of(m, value)),
                                 value == id ? IR_NONE : ir_build_lane(b, value, i));
    return value == id ? ir_build_vector(b, lanes, shape.lanes) : IR_NONE;
}

/* A control shader's barrier orders its outputs, which are now in a buffer. */
static ir_id cover_buffers(ir_builder *b, ir_id barrier, const void *user)
{
    (void)user;
    enum { ORDERING = 0x1E, ACQUIRE_RELEASE = 0x8, BUFFERS = 0x40, AVAILABLE_AND_VISIBLE = 0x6000 };
    ir_module *m = b->m;
    uint64_t scope = SpvScopeInvocation;
    uint64_t semantics = 0;
    ir_known_splat(m, ir_operand(m, barrier, 1), &scope);
    ir_known_splat(m, ir_operand(m, barrier, 2), &semantics);
    /* Only Vulkan's memory model lets this stage have the scope of a workgroup. */
    uint32_t patch = m->memory_model == SpvMemoryModelVulkan ? SpvScopeWorkgroup : SpvScopeDevice;
    if (scope == SpvScopeSubgroup || scope == SpvScopeInvocation)
        ir_set_operand(m, barrier, 1, ir_constant_u32(m, patch));
    uint32_t added = ACQUIRE_RELEASE | BUFFERS | (m->memory_model == SpvMemoryModelVulkan ? AVAILABLE_AND_VISIBLE : 0);
    ir_set_operand(m, barrier, 2, ir_constant_u32(m, ((uint32_t)semantics & ~(uint32_t)ORDERING) | added));
    return barrier;
}

static ir_id lower_instruction(ir_builder *b, ir_id id, const void *user)
{
    const stage *s = user;
    ir_module *m = b->m;
    ir_op op = ir_op_of(m, id);
    if (!ir_is_io_op(op))
        return id;
    ir_io io = ir_io_of(m, id);
    uint32_t built_in = io.flags & IR_IO_BUILT_IN ? io.location : IR_NO_BUILT_IN;
    if (!goes_to_memory(s, ir_is_output_op(op), ir_is_per_vertex_op(op), built_in))
        return id;
    ir_id value = lower_access(b, s, id);
    b->changed = true;
    return !value && is_level(built_in) && s->arguments->keep_levels ? id : value;
}

static bool has_moved(const ir_module *m, const stage *s, ir_id variable)
{
    uint32_t model = ir_literal(m, s->entry_point, 0);
    if (ir_op_of(m, variable) != IR_OP_VARIABLE || !ir_is_stage_variable(m, variable, model))
        return false;
    ir_id type = ir_io_variable_type(m, variable, model);
    uint32_t built_in = ir_decoration_value(m, type, IR_ANY_MEMBER, SpvDecorationBuiltIn, IR_NO_BUILT_IN);
    built_in = ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBuiltIn, built_in);
    return goes_to_memory(s, ir_storage(m, variable) == SpvStorageClassOutput, type != ir_pointee(m, variable),
                          built_in) &&
           !(s->is_control && is_level(built_in) && s->arguments->keep_levels);
}

static bool drop_declarations(ir_module *m, const stage *s)
{
    ir_shader_info info = ir_gather_shader_info(m, m->context, s->entry_point);
    for (uint32_t i = 0; i < info.variables.count; i++)
        if (info.variables.items[i].used && has_moved(m, s, info.variables.items[i].variable))
            refuse(m, info.variables.items[i].variable, "lower-io leaves an input or output that must move");
    uint32_t count = ir_operand_count(m, s->entry_point);
    uint32_t kept = 2;
    for (uint32_t i = 2; i < count; i++)
        if (!has_moved(m, s, ir_operand(m, s->entry_point, i)))
            ir_set_operand(m, s->entry_point, kept++, ir_operand(m, s->entry_point, i));
    ir_truncate_operands(m, s->entry_point, kept);
    return kept != count;
}

/* `lowered` has the functions that another entry point's layout is in. */
static bool lower_stage(ir_module *m, const stage *s, ir_map *lowered)
{
    ir_words functions = ir_gather_shader_info(m, m->context, s->entry_point).functions;
    bool changed = false;
    for (uint32_t i = 0; i < functions.count; i++) {
        if (ir_map_get(lowered, functions.items[i]))
            refuse(m, functions.items[i], "two entry points share a function with inputs or outputs: run inline first");
        if (ir_rewrite_function(m, functions.items[i], IR_OP_NONE, lower_instruction, s)) {
            ir_map_set(m->context, lowered, functions.items[i], 1);
            changed = true;
        }
    }
    for (uint32_t i = 0; changed && s->is_control && i < functions.count; i++)
        ir_rewrite_function(m, functions.items[i], IR_OP_CONTROL_BARRIER, cover_buffers, NULL);
    return drop_declarations(m, s) || changed;
}

bool ir_lower_tess_io(ir_module *m, const ir_lower_tess_io_arguments *arguments)
{
    const ir_lower_io_arguments all = {arguments->options, IR_MODE_IN | IR_MODE_OUT};
    ir_id buffers[2] = {IR_NONE, IR_NONE};
    ir_map lowered = {0};
    IR_ARRAY(stage) stages = {0};
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS) {
        stage s = {arguments, entry, ir_literal(m, entry, 0) == SpvExecutionModelTessellationControl, buffers};
        if ((!s.is_control && ir_literal(m, entry, 0) != SpvExecutionModelTessellationEvaluation) ||
            ir_is_declaration(m, ir_operand(m, entry, 0)))
            continue;
        IR_PUSH(m->context, &stages, s);
    }
    bool changed = stages.count && ir_lower_io(m, &all);
    for (uint32_t i = 0; i < stages.count; i++)
        changed |= lower_stage(m, &stages.items[i], &lowered);
    /* For the built-ins that the addresses come from. */
    if (lowered.count)
        ir_lower_io(m, &all);
    return changed;
}
