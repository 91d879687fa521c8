/* Reads the execution modes, and makes the functions of the shader. */
#include "dxil/translator.h"

#include "analysis/shader_info.h"

#include <string.h>

enum { MOST_THREADS = 1024, MOST_THREADS_IN_Z = 64, MOST_CONTROL_POINTS = 32, MOST_GEOMETRY_WORDS = 1024 };

static ir_id find_partner(const dx_translator *t, const ir_module *partner)
{
    uint32_t wanted =
        t->stage == DX_HULL ? SpvExecutionModelTessellationEvaluation : SpvExecutionModelTessellationControl;
    ir_id found = IR_NONE;
    uint32_t count = 0;
    IR_FOR_EACH(partner, entry, IR_ENTRY_POINTS) {
        count += ir_literal(partner, entry, 0) == wanted;
        found = ir_literal(partner, entry, 0) == wanted ? entry : found;
    }
    if (count != 1)
        ir_fail(t->m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET,
                "the partner has %u %s entry points, and must have one", count,
                dx_name_of(SpvKindExecutionModel, wanted));
    return found;
}

/* Vulkan lets either tessellation stage state these. */
static void read_tessellation_modes(dx_translator *t, const ir_module *m, ir_id function, bool *is_points)
{
    enum { INTEGER = 1, ODD = 3, EVEN, CLOCKWISE = 3, COUNTERCLOCKWISE };
    IR_FOR_EACH_NOTE(m, note, function) {
        /* clang-format off */
        switch (ir_op_of(m, note) == IR_OP_MODE ? ir_literal(m, note, 0) : SpvExecutionModeInvocations) {
        case SpvExecutionModeIsolines:              t->domain = DX_ISOLINES; break;
        case SpvExecutionModeTriangles:             t->domain = DX_TRIANGLES; break;
        case SpvExecutionModeQuads:                 t->domain = DX_QUADS; break;
        case SpvExecutionModeSpacingEqual:          t->partitioning = INTEGER; break;
        case SpvExecutionModeSpacingFractionalOdd:  t->partitioning = ODD; break;
        case SpvExecutionModeSpacingFractionalEven: t->partitioning = EVEN; break;
        case SpvExecutionModeVertexOrderCw:         t->output_primitive = CLOCKWISE; break;
        case SpvExecutionModeVertexOrderCcw:        t->output_primitive = COUNTERCLOCKWISE; break;
        case SpvExecutionModePointMode:             *is_points = true; break;
        default:                                    break;
        }
        /* clang-format on */
    }
    t->output_vertices = ir_mode_value(m, function, SpvExecutionModeOutputVertices, t->output_vertices);
}

static void describe_tessellation(dx_translator *t, const ir_module *partner, ir_id partner_entry)
{
    enum { POINTS = 1, LINES, BOTH_ORDERS = 7 };
    bool is_points = false, is_hull = t->stage == DX_HULL;
    if (partner)
        read_tessellation_modes(t, partner, ir_operand(partner, partner_entry, 0), &is_points);
    read_tessellation_modes(t, t->m, t->function, &is_points);
    /* OpenGL's domain has its origin at the bottom. */
    if (t->output_primitive && t->m->environment == SHALE_ENVIRONMENT_OPENGL)
        t->output_primitive ^= BOTH_ORDERS;
    t->output_primitive = is_points ? POINTS : t->domain == DX_ISOLINES ? LINES : t->output_primitive;
    t->input_vertices = t->options->patch_vertices && (is_hull || !t->output_vertices) ? t->options->patch_vertices
                                                                                       : t->output_vertices;
    const char *missing = !t->domain                                               ? "the domain"
                          : !t->input_vertices || (is_hull && !t->output_vertices) ? "the size of a patch"
                          : is_hull && !t->partitioning                            ? "the spacing"
                          : is_hull && !t->output_primitive                        ? "the order of vertices"
                                                                                   : NULL;
    if (missing)
        ir_fail(t->m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "a %s shader must know %s, which %s",
                is_hull ? "hull" : "domain", missing,
                partner ? "neither stage states"
                        : "this one does not state: give the other tessellation stage as its partner");
    if (t->input_vertices > MOST_CONTROL_POINTS || t->output_vertices > MOST_CONTROL_POINTS)
        ir_dx_refuse(t, "DXIL lacks patches of more than %d vertices", MOST_CONTROL_POINTS);
}

static void describe_geometry(dx_translator *t)
{
    static const uint8_t inputs[] = {0, 1, 2, 3, 6, 0, 7}, outputs[] = {0, 1, 3, 5};
    t->input_vertices = ir_vertices_per_input(t->m, t->function);
    t->input_primitive = inputs[t->input_vertices % sizeof inputs];
    t->output_primitive = outputs[ir_vertices_per_output(t->m, t->function) % sizeof outputs];
    t->output_vertices = ir_mode_value(t->m, t->function, SpvExecutionModeOutputVertices, 0);
    t->instances = ir_mode_value(t->m, t->function, SpvExecutionModeInvocations, 1);
}

static void check_geometry(dx_translator *t)
{
    uint64_t words = 0;
    const dx_signature *s = &t->signatures[DX_OUTPUTS];
    for (uint32_t i = 0; i < s->elements.count; i++)
        words += s->elements.items[i].columns;
    if (IR_MAX(words, 1) * t->output_vertices > MOST_GEOMETRY_WORDS || t->instances > 32)
        ir_dx_refuse(t, "DXIL lacks geometry shaders with more than %d words of output, or 32 invocations",
                     MOST_GEOMETRY_WORDS);
    if (t->streams > 1 && t->output_primitive != 1)
        ir_dx_refuse(t, "DXIL lacks further streams of anything but points");
    t->streams += !t->streams;
}

static void describe_group(dx_translator *t)
{
    const uint32_t *size = t->group_size;
    ir_shader_info info = {.function = t->function, .stage = SpvExecutionModelGLCompute};
    ir_find_workgroup_size(t->m, &info);
    memcpy(t->group_size, info.workgroup_size, sizeof t->group_size);
    if (size[0] - 1 >= MOST_THREADS || size[1] - 1 >= MOST_THREADS || size[2] - 1 >= MOST_THREADS_IN_Z ||
        size[0] * size[1] * size[2] > MOST_THREADS)
        ir_dx_refuse(t, "Direct3D lacks thread groups of %u x %u x %u", size[0], size[1], size[2]);
    /* There the group's shape alone decides which threads form a quad. */
    if (ir_find_mode(t->m, t->function, SpvExecutionModeDerivativeGroupLinearKHR) && size[1] * size[2] > 1)
        ir_dx_refuse(t, "DXIL lacks DerivativeGroupLinearKHR in a group of several dimensions");
}

/* Gives the attributes of the functions. */
static uint32_t read_float_modes(dx_translator *t)
{
    const ir_module *m = t->m;
    uint32_t attributes = BC_PLAIN;
    IR_FOR_EACH_NOTE(m, note, t->function) {
        if (ir_op_of(m, note) != IR_OP_MODE)
            continue;
        uint32_t mode = ir_literal(m, note, 0), bits = ir_literal_count(m, note) > 1 ? ir_literal(m, note, 1) : 0;
        bool flushes = mode == SpvExecutionModeDenormFlushToZero;
        if ((flushes || mode == SpvExecutionModeDenormPreserve) && bits == 32) {
            ir_dx_require(t, 62, "control over denormals");
            attributes = flushes ? BC_FLUSHES_DENORMALS : BC_KEEPS_DENORMALS;
        } else if (flushes || mode == SpvExecutionModeRoundingModeRTZ || mode == SpvExecutionModePostDepthCoverage) {
            ir_dx_refuse(t, "this use of %s cannot be compiled to DXIL", dx_name_of(SpvKindExecutionMode, mode));
        }
        t->features |= mode == SpvExecutionModeEarlyFragmentTests ? DX_EARLY_TESTS : 0;
    }
    return attributes;
}

static bc_value begin_function(dx_translator *t, const char *name, uint32_t attributes)
{
    bc_type type = ir_bc_type(&t->b, NULL, BC_FUNCTION_TYPE, BC_LIST(false, BC_VOID));
    bc_value function = ir_bc_function(&t->b, name, type, attributes);
    ir_bc_begin_body(&t->b, function);
    t->handles = (ir_map){0};
    return function;
}

static dx_invocation new_invocation(const dx_translator *t)
{
    return (dx_invocation){.slots = ir_scratch_zeroed(t->m->context, t->m->node_count, sizeof(uint32_t))};
}

/* Between its two functions, a hull shader runs each invocation twice or more. */
static void check_repeatable(dx_translator *t)
{
    const ir_module *m = t->m;
    bool has_returned = false;
    IR_WALK(m, id, t->function) {
        ir_op op = ir_op_of(m, id);
        t->current = id;
        if (op == IR_OP_IMAGE_WRITE || op == IR_OP_ATOMIC_MEMORY ||
            (op >= IR_OP_ATOMIC_LOAD && op <= IR_OP_ATOMIC_COMPARE_SWAP) ||
            (op == IR_OP_STORE_MEMORY && ir_space_of(m, id) != IR_SPACE_SCRATCH))
            ir_dx_refuse(t, "writes to buffers and images cannot be compiled to a hull shader");
        if (op >= IR_OP_ELECT && op <= IR_OP_GROUP_XOR)
            ir_dx_refuse(t, "subgroup operations cannot be compiled to a hull shader");
        if (op == IR_OP_CONTROL_BARRIER && has_returned && t->reads_outputs)
            ir_dx_refuse(t, "a barrier after a return cannot be compiled to a hull shader");
        has_returned |= op == IR_OP_RETURN || op == IR_OP_UNREACHABLE;
    }
}

/* Takes the invocations in turn up to each barrier. Only the last stretch can hold a return. */
static void run_in_turn(dx_translator *t, dx_invocation *all, uint32_t count)
{
    const ir_module *m = t->m;
    const ir_id body = ir_first_region(m, t->function);
    for (ir_id first = ir_next(m, body), end = first; end != body; first = ir_next(m, end)) {
        for (end = first; end != body && !(t->reads_outputs && ir_op_of(m, end) == IR_OP_CONTROL_BARRIER);)
            end = ir_next(m, end);
        for (uint32_t i = 0; i < count; i++) {
            t->invocation = all[i];
            t->invocation.end = bc_new_block(&t->b);
            if (!ir_dx_translate(t, first, end)) {
                if (end != body)
                    ir_dx_refuse(t, "a barrier that is never reached cannot be compiled to a hull shader");
                ir_bc_begin_block(&t->b, t->invocation.end);
            }
            all[i] = t->invocation;
        }
    }
}

/*
 * Direct3D runs one function for each vertex and then one for the patch, and neither can wait for others. So each
 * works out the whole patch in an array, and stores its share. A vertex that reads no output needs only itself.
 */
static void translate_hull_function(dx_translator *t)
{
    dx_invocation all[MOST_CONTROL_POINTS];
    bc_value vertex = t->writes_patch ? 0 : DX_QUERY(t, CONTROL_POINT, BC_I32);
    bool is_alone = vertex && !t->reads_outputs;
    uint32_t count = is_alone ? 1 : t->output_vertices;
    for (uint32_t i = 0; i < count; i++) {
        all[i] = new_invocation(t);
        all[i].id = is_alone ? vertex : ir_dx_u32(t, i);
    }
    t->outputs = ir_dx_local_array(t, t->signatures[DX_PATCH].end + t->output_vertices * t->signatures[DX_OUTPUTS].end);
    run_in_turn(t, all, count);
    ir_dx_finish_outputs(t, vertex);
    ir_bc_emit(&t->b, BC_RETURN, BC_VOID, NULL, 0);
}

static void translate_functions(dx_translator *t, uint32_t attributes)
{
    t->main = begin_function(t, "main", attributes);
    if (t->stage == DX_HULL) {
        check_repeatable(t);
        translate_hull_function(t);
        t->patch_function = begin_function(t, "patch", attributes);
        t->writes_patch = true;
        translate_hull_function(t);
        return;
    }
    t->invocation = new_invocation(t);
    ir_dx_clear_shared(t);
    ir_dx_translate(t, ir_next(t->m, ir_first_region(t->m, t->function)), IR_NONE);
    if (t->invocation.end) {
        ir_bc_begin_block(&t->b, t->invocation.end);
        ir_bc_emit(&t->b, BC_RETURN, BC_VOID, NULL, 0);
    }
    ir_dx_finish_outputs(t, 0);
}

ir_dxil ir_write_dxil(ir_module *m, const shale_dxil_options *options, const ir_module *partner)
{
    static const uint8_t stages[] = {DX_VERTEX, DX_HULL, DX_DOMAIN, DX_GEOMETRY, DX_PIXEL, DX_COMPUTE};
    dx_translator *t = ir_scratch(m->context, 1, sizeof *t);
    const ir_id entry = ir_next(m, IR_ENTRY_POINTS);
    *t = (dx_translator){.m = m,
                         .options = options,
                         .entry_point = entry,
                         .function = ir_operand(m, entry, 0),
                         .stage = stages[ir_literal(m, entry, 0)],
                         .model = options->shader_model};
    ir_bc_start(&t->b, m->context);
    ir_push(m->context, &t->lanes, 0);
    bool tessellates = t->stage == DX_HULL || t->stage == DX_DOMAIN;
    ir_id partner_entry = tessellates && partner ? find_partner(t, partner) : IR_NONE;
    if (tessellates)
        describe_tessellation(t, partner, partner_entry);
    else if (t->stage == DX_GEOMETRY)
        describe_geometry(t);
    else if (t->stage == DX_COMPUTE)
        describe_group(t);
    uint32_t attributes = read_float_modes(t);
    if (t->stage != DX_COMPUTE)
        ir_dx_declare_signatures(t, partner, partner_entry);
    translate_functions(t, attributes);
    t->current = IR_NONE;
    if (t->stage == DX_GEOMETRY)
        check_geometry(t);
    ir_dx_finish_resources(t);

    uint32_t types = 0;
    t->features |= ir_bc_sweep(&t->b, &types);
    t->features |= (types >> BC_F64 & 1 ? DX_DOUBLES : 0U) | (types >> BC_I64 & 1 ? DX_INT64 : 0U) |
                   (types & (1 << BC_I16 | 1 << BC_F16) ? DX_LOW_PRECISION | DX_NATIVE_16 : 0U);
    ir_dx_add_metadata(t);
    return ir_dx_write_container(t);
}
