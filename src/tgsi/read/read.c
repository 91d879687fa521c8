/* The module around a TGSI program, and its control flow. */
#include "tgsi/read/reader.h"

#include "ir/limits.h"
#include "ir/validate.h"

#include <string.h>

typedef struct frame {
    uint32_t op; /* What opened it, or for an `if` and a switch its last part. */
    uint32_t at;
    ir_id construct;
    bool has_default;
} frame;

typedef struct flow {
    tgsi_reader *r;
    IR_ARRAY(frame) frames;
    ir_map functions; /* By the number of the BGNSUB. */
    ir_map cases;     /* By switch and value. */
} flow;

static ir_id add_function(ir_module *m)
{
    return ir_create_function(m, ir_intern(m, IR_RECIPE(.op = IR_OP_TYPE_FUNCTION, IR_OPERANDS(IR_VOID))), 0);
}

/* Code that cannot be reached is still checked, and goes to a region that nothing owns. */
static bool is_reachable(const tgsi_reader *r)
{
    return ir_parent(r->m, r->b.before);
}

static void finish_region(tgsi_reader *r, ir_op op, ir_id target)
{
    ir_module *m = r->m;
    if (is_reachable(r))
        ir_append(m, r->b.before, op == IR_OP_JUMP ? ir_create_jump(m, target, 0) : ir_create(m, IR_RECIPE(.op = op)));
    r->b.before = ir_create_region(m, NULL, 0);
}

/* A construct that cannot be reached is IR_NONE. */
static void open_construct(flow *f, ir_op op, ir_id operand)
{
    tgsi_reader *r = f->r;
    ir_check_limit(r->p.context, SHALE_LIMIT_NESTING, f->frames.count + 1, r->in->at);
    ir_id construct = is_reachable(r) ? ir_create_construct(r->m, op, operand) : IR_NONE;
    IR_PUSH(r->p.context, &f->frames, (frame){r->in->op, r->in->at, construct, false});
    if (construct) {
        ir_append(r->m, r->b.before, construct);
        r->b.before = op == IR_OP_SWITCH ? ir_create_region(r->m, NULL, 0) : ir_first_region(r->m, construct);
    }
}

/* The innermost frame, which must have been opened by an opcode from `first` to `last`. */
static frame *innermost(flow *f, uint32_t first, uint32_t last)
{
    frame *top = f->frames.count ? &f->frames.items[f->frames.count - 1] : NULL;
    if (!top || top->op < first || top->op > last)
        TGSI_INVALID(f->r, f->r->in->at, "%s has no matching %s", ir_tgsi_ops[f->r->in->op].name,
                     ir_tgsi_ops[first].name);
    return top;
}

static void close_construct(flow *f)
{
    ir_id construct = f->frames.items[--f->frames.count].construct;
    if (construct)
        f->r->b.before = ir_parent(f->r->m, construct);
}

static void enter_else(tgsi_reader *r, frame *top)
{
    finish_region(r, IR_OP_JUMP, top->construct);
    top->op = TGSI_ELSE;
    if (top->construct)
        r->b.before = ir_sibling(r->m, ir_first_region(r->m, top->construct));
}

static uint32_t immediate_source(tgsi_reader *r)
{
    ir_id value = ir_tgsi_source(r, 1, 'u', 1);
    if (ir_op_of(r->m, value) != IR_OP_CONSTANT)
        TGSI_INVALID(r, r->in->operands[1].at, "expected an immediate");
    return (uint32_t)ir_constant_bits(r->m, value);
}

/* The last case so far is kept in the switch's `scratch`. */
static void enter_case(flow *f, frame *top, bool is_default)
{
    tgsi_reader *r = f->r;
    ir_module *m = r->m;
    const uint32_t value[2] = {is_default ? 0 : immediate_source(r)};
    if (is_default ? top->has_default : ir_map_get(&f->cases, ir_pair(top->at, value[0])))
        TGSI_INVALID(r, r->in->at, "the switch has this case already");
    top->has_default |= is_default;
    if (!is_default)
        ir_map_set(r->p.context, &f->cases, ir_pair(top->at, value[0]), 1);
    if (!top->construct)
        return;
    ir_id region = ir_create_region(m, value, is_default ? 0 : 2);
    ir_at(m, region)->flags = is_default ? IR_DEFAULT : 0;
    ir_attach_region(m, top->construct, ir_at(m, top->construct)->scratch, region);
    ir_at(m, top->construct)->scratch = region;
    finish_region(r, IR_OP_JUMP, region);
    r->b.before = region;
}

static void read_jump(flow *f)
{
    tgsi_reader *r = f->r;
    bool leaves = r->in->op == TGSI_BRK;
    for (uint32_t i = f->frames.count; i--;) {
        const frame *around = &f->frames.items[i];
        if (around->op == TGSI_BGNLOOP || (leaves && around->op == TGSI_SWITCH)) {
            finish_region(r, IR_OP_JUMP,
                          leaves || !around->construct ? around->construct : ir_first_region(r->m, around->construct));
            return;
        }
    }
    TGSI_INVALID(r, r->in->at, "%s is outside any loop", ir_tgsi_ops[r->in->op].name);
}

static ir_id subroutine(flow *f, uint32_t number)
{
    tgsi_reader *r = f->r;
    if (number >= r->p.code.count || r->p.code.items[number].op != TGSI_BGNSUB)
        TGSI_INVALID(r, r->in->at, "instruction %u is no BGNSUB", number);
    if (!ir_map_get(&f->functions, number))
        ir_map_set(r->p.context, &f->functions, number, add_function(r->m));
    return ir_map_get(&f->functions, number);
}

static void require_all_closed(const flow *f)
{
    const frame *top = f->frames.count ? &f->frames.items[f->frames.count - 1] : NULL;
    if (top)
        TGSI_INVALID(f->r, top->at, "this is never closed");
}

static void read_flow(flow *f)
{
    tgsi_reader *r = f->r;
    ir_builder *b = &r->b;
    frame *top = NULL;
    switch (r->in->op) {
    case TGSI_IF:
    case TGSI_UIF: {
        ir_id value = ir_tgsi_source(r, 1, r->in->op == TGSI_IF ? 'f' : 'u', 1);
        open_construct(f, IR_OP_IF,
                       IR_EMIT(b, IR_APPLY(r->in->op == TGSI_IF ? IR_OP_FNEU : IR_OP_INE, value, IR_K(0))));
        return;
    }
    case TGSI_ELSE:
        enter_else(r, innermost(f, TGSI_IF, TGSI_UIF));
        return;
    case TGSI_ENDIF:
        top = innermost(f, TGSI_IF, TGSI_ELSE);
        if (top->op != TGSI_ELSE)
            enter_else(r, top);
        finish_region(r, IR_OP_JUMP, top->construct);
        break;
    case TGSI_BGNLOOP:
        open_construct(f, IR_OP_LOOP, IR_NONE);
        return;
    case TGSI_ENDLOOP:
        top = innermost(f, TGSI_BGNLOOP, TGSI_BGNLOOP);
        finish_region(r, IR_OP_JUMP, top->construct ? ir_first_region(r->m, top->construct) : IR_NONE);
        break;
    case TGSI_SWITCH:
        open_construct(f, IR_OP_SWITCH, ir_tgsi_source(r, 1, 'u', 1));
        return;
    case TGSI_CASE:
    case TGSI_DEFAULT:
        enter_case(f, innermost(f, TGSI_SWITCH, TGSI_SWITCH), r->in->op == TGSI_DEFAULT);
        return;
    case TGSI_ENDSWITCH:
        top = innermost(f, TGSI_SWITCH, TGSI_SWITCH);
        finish_region(r, IR_OP_JUMP, top->construct);
        if (!top->has_default)
            enter_case(f, top, true);
        finish_region(r, IR_OP_JUMP, top->construct);
        break;
    case TGSI_BGNSUB:
        require_all_closed(f);
        finish_region(r, IR_OP_RETURN, IR_NONE);
        IR_PUSH(r->p.context, &f->frames, (frame){.op = TGSI_BGNSUB, .at = r->in->at});
        b->before = ir_first_region(r->m, subroutine(f, (uint32_t)(r->in - r->p.code.items)));
        return;
    case TGSI_ENDSUB:
        innermost(f, TGSI_BGNSUB, TGSI_BGNSUB);
        finish_region(r, IR_OP_RETURN, IR_NONE);
        break;
    case TGSI_CAL:
        ir_build(b, IR_RECIPE(.op = IR_OP_CALL, .type = IR_VOID, IR_OPERANDS(subroutine(f, r->in->label))));
        return;
    case TGSI_BRK:
    case TGSI_CONT:
        read_jump(f);
        return;
    default:
        if (r->in->op == TGSI_END)
            require_all_closed(f);
        finish_region(r, IR_OP_RETURN, IR_NONE);
        return;
    }
    close_construct(f);
}

/* ---- Effects */

static void read_barrier(tgsi_reader *r)
{
    ir_module *m = r->m;
    ir_id group = ir_constant_u32(m, SpvScopeWorkgroup);
    if (r->in->op == TGSI_BARRIER) {
        bool computes = r->p.stage == SpvExecutionModelGLCompute;
        ir_id scope = computes ? group : ir_constant_u32(m, SpvScopeInvocation);
        ir_id semantics = ir_constant_u32(m, computes ? TGSI_ORDERS | TGSI_ORDERS_SHARED : 0);
        ir_build(&r->b, IR_RECIPE(.op = IR_OP_CONTROL_BARRIER, IR_OPERANDS(group, scope, semantics)));
        return;
    }
    uint32_t kinds = immediate_source(r);
    ir_id scope = kinds & 16 ? group : ir_constant_u32(m, SpvScopeDevice);
    ir_id semantics =
        ir_constant_u32(m, TGSI_ORDERS | (kinds & 3 ? TGSI_ORDERS_BUFFERS : 0) | (kinds & 4 ? TGSI_ORDERS_IMAGES : 0) |
                               (kinds & 8 ? TGSI_ORDERS_SHARED : 0));
    if (kinds & 15)
        ir_build(&r->b, IR_RECIPE(.op = IR_OP_MEMORY_BARRIER, IR_OPERANDS(scope, semantics)));
}

static void read_kill_if(flow *f)
{
    tgsi_reader *r = f->r;
    ir_id condition = IR_NONE;
    uint32_t seen = 0;
    for (uint32_t place = 0; place < 4; place++) {
        uint32_t lane = 1U << r->in->operands[1].swizzle[place];
        if (seen & lane)
            continue;
        seen |= lane;
        ir_id value = ir_tgsi_source(r, 1, 'f', 1U << place);
        ir_id test = IR_EMIT(&r->b, IR_X(FLT, value, IR_K(0)));
        condition = condition ? IR_EMIT(&r->b, IR_X(OR, condition, test)) : test;
    }
    open_construct(f, IR_OP_IF, condition);
    frame *top = &f->frames.items[f->frames.count - 1];
    finish_region(r, IR_OP_KILL, IR_NONE);
    enter_else(r, top);
    finish_region(r, IR_OP_JUMP, top->construct);
    close_construct(f);
}

static void read_stage_effect(flow *f)
{
    tgsi_reader *r = f->r;
    uint32_t op = r->in->op;
    if (r->p.stage != (op >= TGSI_EMIT ? SpvExecutionModelGeometry : SpvExecutionModelFragment))
        TGSI_INVALID(r, r->in->at, "this stage has no %s", ir_tgsi_ops[op].name);
    if (op == TGSI_DEMOTE || op == TGSI_READ_HELPER)
        ir_tgsi_require(r->m, SpvCapabilityDemoteToHelperInvocation);
    if (op == TGSI_KILL) {
        finish_region(r, IR_OP_KILL, IR_NONE);
    } else if (op == TGSI_KILL_IF) {
        read_kill_if(f);
    } else if (op == TGSI_DEMOTE) {
        ir_build(&r->b, IR_RECIPE(.op = IR_OP_DEMOTE));
    } else if (op == TGSI_READ_HELPER) {
        ir_id helps = ir_build(&r->b, IR_RECIPE(.op = IR_OP_IS_HELPER, .type = IR_BOOL));
        ir_tgsi_result(r, IR_EMIT(&r->b, IR_X(SELECT, ir_tgsi_type(r, 'u'), helps, IR_K(-1), IR_K(0))), 15);
    } else if (!immediate_source(r)) {
        ir_build(&r->b, IR_RECIPE(.op = op == TGSI_EMIT ? IR_OP_EMIT_VERTEX : IR_OP_END_PRIMITIVE));
    } else {
        ir_add_capability(r->m, SpvCapabilityGeometryStreams);
        ir_id stream = ir_constant_u32(r->m, immediate_source(r));
        ir_build(&r->b, IR_RECIPE(.op = op == TGSI_EMIT ? IR_OP_EMIT_STREAM_VERTEX : IR_OP_END_STREAM_PRIMITIVE,
                                  IR_OPERANDS(stream)));
    }
}

static void read_instruction(flow *f)
{
    tgsi_reader *r = f->r;
    uint32_t op = r->in->op;
    if (op < TGSI_TEX)
        ir_tgsi_read_arithmetic(r);
    else if (op < TGSI_INTERP_CENTROID)
        ir_tgsi_read_texture(r);
    else if (op < TGSI_RESQ)
        ir_tgsi_read_interpolation(r);
    else if (op < TGSI_MEMBAR)
        ir_tgsi_read_memory(r);
    else if (op < TGSI_KILL)
        read_barrier(r);
    else if (op < TGSI_NOP)
        read_stage_effect(f);
    else if (op > TGSI_NOP)
        read_flow(f);
}

/* ---- The module */

/* What must be known before a variable gets its type. */
static void survey(tgsi_reader *r)
{
    bool ends = false;
    for (uint32_t at = 0; at < r->p.code.count; at++) {
        const tgsi_instruction *in = &r->p.code.items[at];
        ends |= in->op == TGSI_END;
        for (uint32_t i = 0; i < in->count; i++) {
            const tgsi_operand *o = &in->operands[i];
            r->is_one_array[o->file] |=
                o->index.file && (o->file == TGSI_BUFFER || (o->file == TGSI_TEMP && !o->array));
            r->qualifiers[o->file] |= o->file >= TGSI_BUFFER ? in->qualifiers : 0;
            if (i && o->file == TGSI_CONST && o->dimension.offset < TGSI_MAX_UNITS && in->op != TGSI_MOV)
                r->integer_votes[o->dimension.offset] += strchr("uq", ir_tgsi_ops[in->op].sources[i - 1]) ? 1 : -1;
        }
    }
    if (!ends)
        TGSI_INVALID(r, r->p.source.size, "the shader has no END");
}

static void add_modes(tgsi_reader *r)
{
    ir_module *m = r->m;
    for (uint32_t i = 0; i < r->p.modes.count; i += 2) {
        const tgsi_property *property = &ir_tgsi_properties[r->p.modes.items[i]];
        const uint32_t words[] = {property->mode, r->p.modes.items[i + 1]};
        if (!ir_find_mode(m, r->main, property->mode))
            ir_add_note(m, r->main,
                        IR_RECIPE(.op = IR_OP_MODE, .literals = words, .literal_count = property->value[0] ? 1 : 2));
    }
    if (ir_find_mode(m, r->main, SpvExecutionModePostDepthCoverage)) {
        ir_add_capability(m, SpvCapabilitySampleMaskPostDepthCoverage);
        ir_add_extension(m, "SPV_KHR_post_depth_coverage");
    }
    if (r->p.stage == SpvExecutionModelFragment && !ir_find_mode(m, r->main, SpvExecutionModeOriginLowerLeft))
        ir_add_note(m, r->main, IR_RECIPE(.op = IR_OP_MODE, IR_LITERALS(SpvExecutionModeOriginUpperLeft)));
    if (r->p.stage == SpvExecutionModelGLCompute) {
        const uint32_t *size = r->p.block_size;
        if (!size[0] || !size[1] || !size[2])
            ir_fail_at(&r->p.source, SHALE_ERROR_UNSUPPORTED, r->p.code.items[0].at,
                       "a compute shader needs the properties CS_FIXED_BLOCK_WIDTH, _HEIGHT and _DEPTH");
        ir_add_note(m, r->main,
                    IR_RECIPE(.op = IR_OP_MODE, IR_LITERALS(SpvExecutionModeLocalSize, size[0], size[1], size[2])));
    }
}

static void keep_header(tgsi_reader *r)
{
    ir_buffer text = {.context = r->p.context};
    ir_put(&text, IR_TGSI_HEADER_MARK);
    ir_put_bytes(&text, r->p.header.text, r->p.header.length);
    ir_words packed = ir_pack_text(r->p.context, text.text, text.length);
    ir_words words = {0};
    ir_push(r->p.context, &words, SpvOpSourceExtension);
    ir_push_all(r->p.context, &words, packed.items, packed.count);
    ir_append(r->m, IR_HEADER,
              ir_create(r->m, IR_RECIPE(.op = IR_OP_DIRECTIVE, .literals = words.items, .literal_count = words.count)));
    ir_free(r->p.context, text.text);
    ir_free(r->p.context, r->p.header.text);
}

ir_module *ir_tgsi_read(ir_context *context, const char *text, size_t length)
{
    tgsi_reader *r = ir_scratch_zeroed(context, 1, sizeof *r);
    r->p.context = context;
    ir_tgsi_parse(&r->p, text, length);
    survey(r);

    ir_module *m = r->m = ir_module_create(context, length);
    m->version = SPV_VERSION(1, 3);
    m->addressing_model = SpvAddressingModelLogical;
    m->memory_model = SpvMemoryModelGLSL450;
    m->environment = SHALE_ENVIRONMENT_VULKAN;
    ir_add_capability(m, SpvCapabilityShader);
    if (r->p.stage >= SpvExecutionModelTessellationControl && r->p.stage <= SpvExecutionModelGeometry)
        ir_add_capability(m,
                          r->p.stage == SpvExecutionModelGeometry ? SpvCapabilityGeometry : SpvCapabilityTessellation);
    keep_header(r);
    r->main = add_function(m);
    r->entry_point = ir_create(
        m, IR_RECIPE(.op = IR_OP_ENTRY_POINT, IR_OPERANDS(r->main, ir_string(m, "main", 4)), IR_LITERALS(r->p.stage)));
    ir_append(m, IR_ENTRY_POINTS, r->entry_point);
    add_modes(r);
    ir_tgsi_declare_interface(r);

    r->b = (ir_builder){.m = m, .before = ir_first_region(m, r->main), .refine = ir_fold};
    flow f = {.r = r};
    for (r->in = r->p.code.items; r->in && r->in < r->p.code.items + r->p.code.count; r->in++)
        read_instruction(&f);
    require_all_closed(&f);
    ir_validate(m, SHALE_ERROR_INVALID, "TGSI");
    return m;
}
