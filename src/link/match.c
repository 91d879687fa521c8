/* Whether stages make a pipeline. */
#include "link/boundary.h"

#include <stdio.h>

enum { TYPE_NAME_SIZE = 48 };

const char *ir_linked_stage_name(uint32_t stage)
{
    switch (stage) {
    case SpvExecutionModelVertex:
        return "vertex";
    case SpvExecutionModelTessellationControl:
        return "tessellation control";
    case SpvExecutionModelTessellationEvaluation:
        return "tessellation evaluation";
    case SpvExecutionModelGeometry:
        return "geometry";
    case SpvExecutionModelFragment:
        return "fragment";
    case SpvExecutionModelTaskEXT:
    case SpvExecutionModelTaskNV:
        return "task";
    default:
        return ir_is_mesh_stage(stage) ? "mesh" : NULL;
    }
}

static bool can_follow(uint32_t earlier, uint32_t later)
{
    switch (earlier) {
    case SpvExecutionModelVertex:
        return later > earlier && later <= SpvExecutionModelFragment;
    case SpvExecutionModelTessellationControl:
        return later == SpvExecutionModelTessellationEvaluation;
    case SpvExecutionModelTessellationEvaluation:
        return later == SpvExecutionModelGeometry || later == SpvExecutionModelFragment;
    case SpvExecutionModelFragment:
        return false;
    case SpvExecutionModelTaskEXT:
    case SpvExecutionModelTaskNV:
        return ir_is_mesh_stage(later);
    default:
        return later == SpvExecutionModelFragment;
    }
}

void ir_check_stage_order(ir_module *const *stages, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const ir_module *m = stages[i];
        ir_id entry = ir_next(m, IR_ENTRY_POINTS);
        if (entry == IR_ENTRY_POINTS || ir_next(m, entry) != IR_ENTRY_POINTS)
            ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET,
                    "module %u has %s; linking needs one for each stage", i + 1,
                    entry == IR_ENTRY_POINTS ? "no entry point" : "several entry points");
        if (!ir_linked_stage_name(ir_stage_of(m)))
            ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "module %u is no stage of a graphics pipeline",
                    i + 1);
        if (i && !can_follow(ir_stage_of(stages[i - 1]), ir_stage_of(m)))
            ir_fail(m->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET,
                    "a %s shader cannot follow a %s shader; give the stages in the pipeline's order",
                    ir_linked_stage_name(ir_stage_of(m)), ir_linked_stage_name(ir_stage_of(stages[i - 1])));
    }
}

typedef struct type_name {
    char text[TYPE_NAME_SIZE];
} type_name;

/* As GLSL spells it. */
static type_name name_type(const ir_side *side, const ir_lane *lane)
{
    type_name name = {"nothing"};
    if (!lane)
        return name;
    ir_shape shape = ir_shape_of_type(side->m, lane->leaf);
    const char *rate = lane->traits & IR_LANE_PER_PRIMITIVE ? "per-primitive " : "";
    const char *scalar = shape.kind == IR_KIND_FLOAT ? "float" : shape.traits & IR_TYPE_SIGNED ? "int" : "uint";
    bool is_double = shape.kind == IR_KIND_FLOAT && shape.bits == 64;
    scalar = is_double ? "double" : scalar;
    if (shape.bits != 32 && !is_double && shape.lanes == 1)
        snprintf(name.text, sizeof name.text, "%s%s%d_t", rate, scalar, shape.bits);
    else if (shape.bits != 32 && !is_double)
        snprintf(name.text, sizeof name.text, "%s%c%dvec%d", rate, *scalar, shape.bits, shape.lanes);
    else if (shape.lanes == 1)
        snprintf(name.text, sizeof name.text, "%s%s", rate, scalar);
    else
        snprintf(name.text, sizeof name.text, "%s%.*svec%d", rate, *scalar != 'f', scalar, shape.lanes);
    return name;
}

static _Noreturn void refuse(const ir_boundary *b, const ir_lane *output, const ir_lane *input)
{
    char component[TYPE_NAME_SIZE] = "";
    if (input->component > input->in_leaf && ir_shape_of_type(b->in.m, input->leaf).bits <= 32)
        snprintf(component, sizeof component, ", component %u", input->component - input->in_leaf);
    const type_name written = name_type(&b->out, output);
    const type_name read = name_type(&b->in, input);
    ir_fail(b->in.m->context, SHALE_ERROR_INVALID, SHALE_NO_OFFSET,
            "%slocation %u%s: the %s shader writes %s, but the %s shader reads %s",
            input->traits & IR_LANE_PATCH ? "patch " : "", input->location, component,
            ir_linked_stage_name(b->out.stage), written.text, ir_linked_stage_name(b->in.stage), read.text);
}

static bool agree(const ir_boundary *b, const ir_lane *output, const ir_lane *input)
{
    ir_shape written = ir_shape_of_type(b->out.m, output->leaf);
    ir_shape read = ir_shape_of_type(b->in.m, input->leaf);
    return written.kind == read.kind && written.bits == read.bits &&
           !((written.traits ^ read.traits) & IR_TYPE_SIGNED) &&
           !((output->traits ^ input->traits) & IR_LANE_PER_PRIMITIVE);
}

void ir_check_match(const ir_boundary *boundary)
{
    IR_FOR_EACH_IN(const ir_lane, input, boundary->in.lanes) {
        const ir_lane *output = ir_lane_facing(&boundary->out, input);
        const ir_lane *shorter = input->in_leaf ? ir_lane_facing(&boundary->out, input - 1) : NULL;
        if (output ? !agree(boundary, output, input) : shorter || input->is_read)
            refuse(boundary, output ? output : shorter, input);
    }
}
