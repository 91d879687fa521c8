/*
 * Decides whether two outcomes differ by more than a compiler may make them.
 *
 * Contraction and reassociation change the last bits of a float, and cancellation or a branch can make much of that.
 * So a result that is not close is only a difference if it stays put when the float inputs move in their last bits.
 */
#include "check/trial.h"

#include "interp/image.h"
#include "ir/constants.h"
#include "ir/control.h"
#include "ir/notes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { NUDGES = 24, SPREAD_FACTOR = 16, SMALLEST_SUBGROUP = 4, SHOWN_SCALARS = 16 };

/* A scalar of a resource, or a channel of a texel. */
typedef struct cell {
    uint32_t resource;
    size_t at;
    uint32_t size, channel;
    ir_shape shape;
} cell;

typedef struct value {
    bool is_undefined;
    uint64_t bits;
    double real;
} value;

typedef struct comparison {
    const ir_trial *trial;
    const ir_module *m;
    ir_id subject;
    const ir_outcome *before, *after;
    bool keeps_infinities;
    uint32_t nudged_count;
    ir_outcome nudged[NUDGES], moved;
} comparison;

static cell cell_at(const ir_trial *trial, uint32_t resource, size_t at)
{
    const ir_resource *r = &trial->resources.items[resource];
    if (r->shapes) {
        ir_shape shape = r->shapes[at].kind ? r->shapes[at] : (ir_shape){IR_KIND_INT, 8, 1, 0};
        return (cell){resource, at, ir_scalar_size(shape), 0, shape};
    }
    ir_texel_class texels = ir_texel_class_of(r->binding.image.format);
    ir_shape shape = {IR_KIND_INT, 64, 1, texels == IR_TEXEL_SINT ? IR_TYPE_SIGNED : 0};
    return (cell){resource, at, ir_texel_size(r->binding.image.format), 0,
                  texels == IR_TEXEL_FLOAT ? (ir_shape){IR_KIND_FLOAT, 32, 1, 0} : shape};
}

static value value_of(const ir_trial *trial, ir_contents contents, cell c)
{
    const ir_resource *r = &trial->resources.items[c.resource];
    value v = {.is_undefined = contents.undefined && memchr(contents.undefined + c.at, 1, c.size)};
    if (r->shapes) {
        v.bits = ir_load_bytes(contents.bytes + c.at, c.size);
    } else {
        ir_texel texel = ir_texel_decode(r->binding.image.format, contents.bytes + c.at);
        v.bits = c.shape.kind == IR_KIND_FLOAT ? ir_float_bits(texel.f[c.channel], 32) : texel.u[c.channel];
    }
    v.real = c.shape.kind == IR_KIND_FLOAT ? ir_float_value(v.bits, c.shape.bits) : 0;
    return v;
}

/* A float that lies midway goes to either neighbour by its last bit, and Vulkan allows both for any float. */
static bool are_neighbours(shale_texel_format format, uint32_t channel, double one, double other)
{
    uint8_t bytes[sizeof(ir_texel)];
    ir_texel midway = {0};
    midway.f[channel] = (one + other) / 2;
    ir_texel_encode(format, &midway, bytes);
    double stored = (float)ir_texel_decode(format, bytes).f[channel];
    return isfinite(other) && (stored == one || stored == other);
}

static bool is_close(const comparison *c, cell at, value before, value after)
{
    if (at.shape.kind != IR_KIND_FLOAT)
        return false;
    if (!isfinite(before.real))
        return !c->keeps_infinities || (isnan(before.real) && isnan(after.real));
    const ir_resource *r = &c->trial->resources.items[at.resource];
    if (!r->shapes && are_neighbours(r->binding.image.format, at.channel, before.real, after.real))
        return true;
    if (c->trial->rounds_midway)
        return fabs(before.real) > 65504 || fabs(after.real - before.real) <= 0x1p-7 * fabs(before.real) + 0x1p-10;
    if (r->binding.medium_components >> at.at / 4 % 4 & 1)
        at.shape.bits = 16;
    double tolerance = at.shape.bits == 16 ? 0x1p-8 : at.shape.bits == 32 ? 0x1p-18 : 0x1p-45;
    double smallest_normal = at.shape.bits == 16 ? 0x1p-14 : at.shape.bits == 32 ? 0x1p-126 : 0x1p-1022;
    return fabs(after.real - before.real) <= tolerance * fabs(before.real) + smallest_normal;
}

/* Nothing says where a kernel's variables lie. */
static bool shows_address(comparison *c, cell at, value before)
{
    if (at.shape.kind != IR_KIND_INT || !ir_is_kernel_module(c->m))
        return false;
    if (!c->moved.contents)
        c->moved =
            ir_trial_run(c->trial, c->m, c->subject, (ir_conditions){.is_reference = true, .moves_variables = true});
    return !c->moved.status && value_of(c->trial, c->moved.contents[at.resource], at).bits != before.bits;
}

static bool is_unstable(comparison *c, cell at, value before, value after)
{
    if (shows_address(c, at, before))
        return true;
    for (uint32_t i = 0; i < NUDGES; i++) {
        if (i == c->nudged_count)
            c->nudged[c->nudged_count++] =
                ir_trial_run(c->trial, c->m, c->subject, (ir_conditions){.is_reference = true, .nudge = i + 1});
        if (c->nudged[i].status)
            continue;
        value moved = value_of(c->trial, c->nudged[i].contents[at.resource], at);
        if (moved.is_undefined || moved.bits == after.bits)
            return true;
        if (at.shape.kind == IR_KIND_FLOAT &&
            fabs(after.real - before.real) <= SPREAD_FACTOR * fabs(moved.real - before.real))
            return true;
    }
    return false;
}

static bool uses_subgroups(const ir_module *m)
{
    IR_FOR_EACH(m, item, IR_HEADER) {
        if (ir_op_of(m, item) != IR_OP_CAPABILITY)
            continue;
        const char *name = ir_spv_enumerant_name(SpvKindCapability, ir_literal(m, item, 0));
        if (strstr(name, "Group") || strstr(name, "Subgroup") || strstr(name, "Cooperative"))
            return true;
    }
    return false;
}

/* Invocations run in another order in smaller subgroups, which a result can only show if they race. */
static bool is_racy(const comparison *c, cell at, value before)
{
    if (uses_subgroups(c->m))
        return false;
    ir_conditions conditions = {.is_reference = true, .subgroup_size = SMALLEST_SUBGROUP};
    ir_outcome other = ir_trial_run(c->trial, c->m, c->subject, conditions);
    return other.status || value_of(c->trial, other.contents[at.resource], at).bits != before.bits;
}

/* ---- Describing */

static void describe_location(const char *kind, uint32_t location, ir_buffer *out)
{
    const char *built_in =
        location & SHALE_BUILT_IN(0) ? ir_spv_enumerant_name(SpvKindBuiltIn, location << 1 >> 9) : NULL;
    if (built_in)
        ir_put_format(out, "%s %s", kind, built_in);
    else if (location & SHALE_STREAM(0))
        ir_put_format(out, "the strips of stream %u", location & 0xFFFFFF);
    else
        ir_put_format(out, "%s%s %u", location & SHALE_PATCH(0) ? "patch " : "", kind, location & 0xFFFFFF);
}

static void describe_resource(const ir_resource *r, ir_buffer *out)
{
    shale_slot slot = r->binding.slot;
    uint32_t kind = r->binding.kind;
    if (kind == IR_BIND_PUSH_CONSTANTS || kind == IR_BIND_RESULT)
        ir_put(out, kind == IR_BIND_RESULT ? "the result" : "push constants");
    else if (kind == IR_BIND_MAPPED || kind == IR_BIND_ARGUMENT)
        ir_put_format(out, "%s %u", kind == IR_BIND_MAPPED ? "addressed block" : "argument", slot.binding);
    else if (kind == IR_BIND_EVENTS)
        ir_put(out, "traces, calls and hits");
    else if (kind == IR_BIND_INPUT || kind == IR_BIND_OUTPUT)
        describe_location(kind == IR_BIND_INPUT ? "input" : "output", slot.binding, out);
    else if (slot.set == SHALE_SET_RAY)
        ir_put(out, (const char *[]){"incoming payloads", "hit attributes", "the shader record"}[slot.binding % 3]);
    else if (slot.set >= SHALE_SET_GL_UNIFORM_BLOCKS)
        ir_put_format(out, "%s %u",
                      (const char *[]){"uniform block", "atomic counters", "image", "uniform"}[slot.set % 4],
                      slot.binding);
    else
        ir_put_format(out, "%s %u:%u", kind == IR_BIND_IMAGE ? "image" : "buffer", slot.set, slot.binding);
    if (slot.element)
        ir_put_format(out, "[%u]", slot.element);
}

static void describe_value(ir_shape shape, value v, ir_buffer *out)
{
    if (v.is_undefined)
        ir_put(out, "undefined");
    else if (shape.kind == IR_KIND_FLOAT)
        ir_put_format(out, "%.*g", shape.bits == 64 ? 17 : 9, v.real);
    else if (shape.traits & IR_TYPE_SIGNED)
        ir_put_format(out, "%" PRId64, ir_sign_extend(v.bits, shape.bits));
    else
        ir_put_unsigned(out, v.bits);
}

static void describe_difference(const ir_trial *trial, cell at, value before, value after, ir_buffer *out)
{
    const ir_resource *r = &trial->resources.items[at.resource];
    describe_resource(r, out);
    if (!r->shapes)
        ir_put_format(out, ", texel %zu, channel %u", at.at / at.size, at.channel);
    else if (r->binding.kind == IR_BIND_OUTPUT)
        ir_put_format(out, ", invocation %zu, component %zu", at.at / IR_LOCATION_SIZE, at.at / 4 % 4);
    else if ((uint32_t)r->binding.kind == IR_BIND_EVENTS)
        ir_describe_event(at.at, out);
    else if ((uint32_t)r->binding.kind == IR_BIND_RESULT)
        ir_put_format(out, ", scalar %zu", at.at / 8);
    else
        ir_put_format(out, ", byte %zu", at.at);
    ir_put(out, ": ");
    describe_value(at.shape, before, out);
    ir_put(out, " before, ");
    describe_value(at.shape, after, out);
    ir_put(out, " after");
}

void ir_describe_inputs(const ir_trial *trial, ir_buffer *out)
{
    for (uint32_t i = 0; i < trial->resources.count; i++) {
        const ir_resource *r = &trial->resources.items[i];
        if (!r->binding.size || r->binding.kind == IR_BIND_OUTPUT || (uint32_t)r->binding.kind >= IR_BIND_RESULT)
            continue;
        ir_put(out, "    ");
        describe_resource(r, out);
        ir_put(out, " =");
        uint32_t shown = 0;
        for (size_t at = 0; at < r->binding.size && shown <= SHOWN_SCALARS;) {
            cell c = cell_at(trial, i, at);
            uint32_t channels = !r->shapes ? 4 : r->shapes[at].kind != IR_KIND_OTHER;
            for (; c.channel < channels && shown++ < SHOWN_SCALARS; c.channel++) {
                ir_put(out, " ");
                describe_value(c.shape, value_of(trial, (ir_contents){r->binding.data, NULL}, c), out);
            }
            at += c.size;
        }
        ir_put(out, shown > SHOWN_SCALARS ? " ...\n" : "\n");
    }
}

/* ---- Comparing */

static ir_likeness compare_cell(comparison *c, cell at, ir_buffer *out)
{
    value before = value_of(c->trial, c->before->contents[at.resource], at);
    value after = value_of(c->trial, c->after->contents[at.resource], at);
    if (before.is_undefined || (!after.is_undefined && before.bits == after.bits))
        return IR_IDENTICAL;
    if (!after.is_undefined && (is_close(c, at, before, after) || is_unstable(c, at, before, after)))
        return IR_WITHIN_ROUNDING;
    if (is_racy(c, at, before))
        return IR_RACY;
    describe_difference(c->trial, at, before, after, out);
    return IR_DIFFERENT;
}

ir_likeness ir_compare_outcomes(const ir_trial *trial, const ir_module *m, ir_id subject, const ir_outcome *before,
                                const ir_outcome *after, ir_buffer *out)
{
    comparison c = {trial, m, subject, before, after, .nudged_count = 0};
    c.keeps_infinities = ir_is_kernel_module(m) || ir_declares_capability(m, SpvCapabilitySignedZeroInfNanPreserve);
    ir_likeness worst = IR_IDENTICAL;
    for (uint32_t i = 0; i < trial->resources.count; i++) {
        const ir_resource *r = &trial->resources.items[i];
        size_t size = r->binding.size;
        if (!memcmp(before->contents[i].bytes, after->contents[i].bytes, size) &&
            (!r->is_written || !memcmp(before->contents[i].undefined, after->contents[i].undefined, size)))
            continue;
        for (size_t at = 0; at < size; at += cell_at(trial, i, at).size) {
            for (cell one = cell_at(trial, i, at); one.channel < (r->shapes ? 1 : 4); one.channel++) {
                ir_likeness likeness = compare_cell(&c, one, out);
                if (likeness >= IR_RACY)
                    return likeness;
                worst = IR_MAX(worst, likeness);
            }
        }
    }
    return worst;
}
