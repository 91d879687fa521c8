/*
 * Loads, stores and atomics of all lanes. The quick way is one check and one vector access, for places that follow
 * each other in one region. Where that is not known beforehand it is tested. The slow way takes the lanes in turn.
 */
#include "llvm/cpu/cpu.h"

#include <stdio.h>

enum { WIDEST_INTERLEAVING = 4, MOST_COMPONENTS = 4 };

static uint32_t size_of(const ir_cpu *c, const ir_cpu_access *a)
{
    return ir_cpu_size_of(c, a->type) * a->count;
}

static ir_cpu_region region_of_lane(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef place, LLVMValueRef lane)
{
    if (a->by_address)
        return ir_cpu_region_at(c, place);
    if (a->images)
        return ir_cpu_region_of_image(c, ir_cpu_lane(c, a->images, lane));
    return a->entries ? ir_cpu_region_of_entry(c, ir_cpu_lane(c, a->entries, lane)) : a->region;
}

static LLVMValueRef offset_in(ir_cpu *c, const ir_cpu_access *a, ir_cpu_region region, LLVMValueRef place)
{
    LLVMValueRef offset = LLVMBuildIntCast2(c->b, place, c->t->i64, a->is_private, "");
    return region.address ? LLVMBuildSub(c->b, offset, region.address, "") : offset;
}

/* The offsets below this leave room for `size` bytes. With 32 bits they must not wrap either. */
static LLVMValueRef limit_of(ir_cpu *c, ir_cpu_region region, uint64_t size)
{
    LLVMValueRef end = region.size;
    if (!region.address)
        end = ir_llvm_apply(c->t, "llvm.umin", IR_LLVM_VALUES(end, ir_cpu_u64(c, UINT32_MAX)));
    return ir_llvm_apply(c->t, "llvm.usub.sat", IR_LLVM_VALUES(end, ir_cpu_u64(c, size - 1)));
}

/* With a stride no vector of places need exist. In private memory only that vector has been clamped. */
static LLVMValueRef place_of_lane(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef lane)
{
    if (!a->first || a->is_private)
        return ir_cpu_lane(c, a->place, lane);
    LLVMTypeRef type = LLVMTypeOf(a->first);
    LLVMValueRef step = LLVMBuildMul(c->b, ir_cpu_resize(c, lane, type), ir_llvm_int(type, (uint64_t)a->stride), "");
    return LLVMBuildAdd(c->b, a->first, step, "");
}

/* Outside the memory, a pointer to zeros or to where nothing reads. */
static LLVMValueRef point_at_lane(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef lane, bool writes)
{
    LLVMValueRef place = place_of_lane(c, a, lane);
    ir_cpu_region region = region_of_lane(c, a, place, lane);
    LLVMValueRef offset = offset_in(c, a, region, place);
    LLVMValueRef pointer = ir_cpu_at(c, region.data, offset);
    if (a->is_private || (!c->is_checked && !c->helpers))
        return pointer;
    LLVMValueRef is_inside = LLVMBuildICmp(c->b, LLVMIntULT, offset, limit_of(c, region, size_of(c, a)), "");
    return LLVMBuildSelect(c->b, is_inside, pointer, writes ? c->sink : c->zeros, "");
}

static LLVMValueRef component_at(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef pointer, uint32_t index)
{
    return index ? ir_cpu_at(c, pointer, ir_cpu_u64(c, index * ir_cpu_size_of(c, a->type))) : pointer;
}

static void load_one_lane(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef lane, LLVMValueRef *parts)
{
    LLVMValueRef pointer = point_at_lane(c, a, lane, false);
    for (uint32_t i = 0; i < a->count; i++) {
        parts[i] = a->is_fixed ? ir_cpu_load_fixed(c, a->type, pointer, i * ir_cpu_size_of(c, a->type))
                               : ir_cpu_load(c, a->type, component_at(c, a, pointer, i));
        LLVMSetVolatile(parts[i], a->is_volatile);
    }
}

static void store_one_lane(ir_cpu *c, const ir_cpu_access *a, const LLVMValueRef *parts)
{
    LLVMValueRef pointer = point_at_lane(c, a, NULL, true);
    for (uint32_t i = 0; i < a->count; i++)
        LLVMSetVolatile(ir_cpu_store(c, parts[i], component_at(c, a, pointer, i)), a->is_volatile);
}

static bool is_uniform(const ir_cpu_access *a)
{
    return !ir_llvm_width(a->place) && !a->entries;
}

/* ---- The quick way */

/* Goes on where the lanes lie `stride` apart inside one region, and gives lane 0's pointer. `slow` is for elsewhere. */
static LLVMValueRef expect_row(ir_cpu *c, const ir_cpu_access *a, int32_t stride, uint64_t size, LLVMValueRef holds,
                               LLVMBasicBlockRef *slow)
{
    ir_llvm *t = c->t;
    LLVMValueRef first = a->first;
    if (!first) {
        first = ir_cpu_lane(c, a->place, ir_cpu_u32(c, 0));
        LLVMValueRef row = ir_llvm_binary(t, LLVMAdd, first, ir_cpu_steps(LLVMTypeOf(first), 0, stride, c->width));
        LLVMValueRef strays = ir_cpu_mask_of(c, ir_llvm_compare(t, LLVMIntNE, row, a->place));
        LLVMValueRef some = ir_cpu_any(c, LLVMBuildAnd(c->b, strays, c->mask, ""));
        holds = LLVMBuildAnd(c->b, LLVMBuildNot(c->b, some, ""), holds, "");
    }
    ir_cpu_region region = a->region.data ? a->region : ir_cpu_region_at(c, first);
    LLVMValueRef offset = offset_in(c, a, region, first);
    if (!a->is_private)
        holds = LLVMBuildAnd(c->b, LLVMBuildICmp(c->b, LLVMIntULT, offset, limit_of(c, region, size), ""), holds, "");
    *slow = holds == ir_llvm_int(t->i1, 1) ? NULL : ir_cpu_expect(c, holds);
    return ir_cpu_at(c, region.data, offset);
}

static bool can_call_out(const ir_cpu *c, const ir_cpu_access *a)
{
    return c->program->runs_here && !c->program->is_only_shown && !a->by_address;
}

/*
 * In the engine, a row that cannot be used as it is passes through the stack, with a call to fill or empty that.
 * This needs far less code than any other slow way.
 */
static bool can_be_staged(const ir_cpu *c, const ir_cpu_access *a)
{
    return can_call_out(c, a) && a->first && (uint32_t)a->stride * c->width <= IR_CPU_STAGE_SIZE &&
           (uint32_t)a->stride >= size_of(c, a);
}

static LLVMValueRef stage_of(ir_cpu *c)
{
    if (!c->stage)
        c->stage = ir_cpu_variable(c, LLVMArrayType2(c->mask_type, IR_CPU_STAGE_SIZE / 4 / c->width));
    return c->stage;
}

static void call_stager(ir_cpu *c, const ir_cpu_access *a, ir_cpu_stager stager, LLVMValueRef mask)
{
    LLVMValueRef form = ir_cpu_u32(c, (uint32_t)a->stride << IR_CPU_STRIDE_SHIFT | size_of(c, a));
    LLVMValueRef lanes = ir_cpu_bits(c, mask);
    ir_cpu_call_function(c, (uintptr_t)stager, NULL,
                         IR_LLVM_VALUES(stage_of(c), a->region.data, a->region.size, a->first, form, lanes));
}

/* Joins the slow block, and gives the pointer to load from. */
static LLVMValueRef fill_stage(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef pointer, LLVMBasicBlockRef slow)
{
    LLVMBasicBlockRef fast = LLVMGetInsertBlock(c->b);
    LLVMBasicBlockRef joined = ir_llvm_block(c->t, "row");
    LLVMBuildBr(c->b, joined);
    LLVMPositionBuilderAtEnd(c->b, slow);
    call_stager(c, a, ir_cpu_fill_stage, LLVMConstAllOnes(c->mask_type));
    ir_cpu_go_to(c, joined);
    LLVMValueRef phi = LLVMBuildPhi(c->b, c->pointer, "");
    LLVMAddIncoming(phi, (LLVMValueRef[]){pointer, c->stage}, (LLVMBasicBlockRef[]){fast, slow}, 2);
    return phi;
}

/* `whole` has `step` components for each lane. */
static void deinterleave(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef whole, uint32_t step, LLVMValueRef *parts)
{
    for (uint32_t i = 0; i < a->count; i++)
        parts[i] = step == 1 ? whole
                             : LLVMBuildShuffleVector(c->b, whole, LLVMGetPoison(LLVMTypeOf(whole)),
                                                      ir_cpu_steps(c->t->i32, i, step, c->width), "");
}

/* Vectors of words go between memory and lanes four or eight lanes at a time. LLVM finds no such short way itself. */
static bool moves_in_squares(const ir_cpu *c, const ir_cpu_access *a)
{
    return a->count >= 3 && ir_cpu_size_of(c, a->type) == 4;
}

/* Transposes the square of four by four in each half of the rows. */
static void transpose(ir_cpu *c, LLVMValueRef rows[4])
{
    static const uint8_t patterns[2][4] = {{0, 4, 1, 5}, {0, 1, 4, 5}};
    uint32_t width = ir_llvm_width(rows[0]);
    for (uint32_t round = 0; round < 2; round++) {
        LLVMValueRef old[] = {rows[0], rows[1 + round], rows[2 - round], rows[3]};
        for (uint32_t i = 0; i < 4; i++) {
            uint32_t lanes[8];
            for (uint32_t k = 0; k < width; k++)
                lanes[k] = patterns[round][k % 4] / 4 * width + patterns[round][k % 4] % 4 + i % 2 * 2 + k / 4 * 4;
            rows[i] = ir_cpu_shuffle(c, old[i & 2], old[(i & 2) + 1], lanes, width);
        }
    }
}

static void parts_from_vectors(ir_cpu *c, const ir_cpu_access *a, const LLVMValueRef *vectors, LLVMValueRef *parts)
{
    uint32_t span = IR_MIN(c->width, 8);
    LLVMValueRef pieces[4][IR_CPU_MOST_LANES / 4];
    for (uint32_t first = 0; first < c->width; first += span) {
        LLVMValueRef rows[4];
        for (uint32_t i = 0; i < 4; i++) {
            LLVMValueRef halves[2];
            for (uint32_t k = 0; k < span / 4; k++)
                halves[k] = ir_cpu_slice(c, vectors[first + i + 4 * k], 0, 4);
            rows[i] = ir_cpu_concatenate(c, halves, span / 4);
        }
        transpose(c, rows);
        for (uint32_t i = 0; i < 4; i++)
            pieces[i][first / span] = rows[i];
    }
    for (uint32_t i = 0; i < a->count; i++)
        parts[i] = ir_cpu_concatenate(c, pieces[i], c->width / span);
}

static void vectors_from_parts(ir_cpu *c, const ir_cpu_access *a, const LLVMValueRef *parts, LLVMValueRef *vectors)
{
    uint32_t span = IR_MIN(c->width, 8);
    for (uint32_t first = 0; first < c->width; first += span) {
        LLVMValueRef rows[4];
        for (uint32_t i = 0; i < 4; i++)
            rows[i] = ir_cpu_slice(c, ir_cpu_spread(c, parts[IR_MIN(i, a->count - 1)]), first, span);
        transpose(c, rows);
        for (uint32_t lane = 0; lane < span; lane++)
            vectors[first + lane] = ir_cpu_slice(c, rows[lane % 4], lane / 4 * 4, a->count);
    }
}

static LLVMValueRef interleave(ir_cpu *c, const ir_cpu_access *a, const LLVMValueRef *parts)
{
    LLVMValueRef rows[MOST_COMPONENTS];
    uint32_t count = a->count == 3 ? 4 : a->count;
    for (uint32_t i = 0; i < count; i++)
        rows[i] = ir_cpu_spread(c, parts[IR_MIN(i, a->count - 1)]);
    uint32_t lanes[MOST_COMPONENTS * IR_CPU_MOST_LANES];
    for (uint32_t i = 0; i < a->count * c->width; i++)
        lanes[i] = i % a->count * c->width + i / a->count;
    return count == 1 ? rows[0]
                      : ir_cpu_shuffle(c, ir_cpu_concatenate(c, rows, count), NULL, lanes, a->count * c->width);
}

static void load_from_each(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef *pointers, LLVMValueRef *parts)
{
    if (a->count > 1) {
        for (uint32_t i = 0; i < c->width; i++)
            pointers[i] = ir_cpu_load(c, LLVMVectorType(a->type, a->count), pointers[i]);
        if (moves_in_squares(c, a))
            parts_from_vectors(c, a, pointers, parts);
        else
            deinterleave(c, a, ir_cpu_concatenate(c, pointers, c->width), a->count, parts);
        return;
    }
    parts[0] = LLVMGetPoison(LLVMVectorType(a->type, c->width));
    for (uint32_t i = 0; i < c->width; i++)
        parts[0] = LLVMBuildInsertElement(c->b, parts[0], ir_cpu_load(c, a->type, pointers[i]), ir_cpu_u32(c, i), "");
}

/* Gives the block for where it cannot be done, if there is such a case. Inactive lanes read too, which does no harm. */
static LLVMBasicBlockRef load_row(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef *parts)
{
    uint32_t stride = a->first ? (uint32_t)a->stride : size_of(c, a);
    uint32_t step = stride / ir_cpu_size_of(c, a->type);
    bool is_dense = stride % ir_cpu_size_of(c, a->type) == 0 && step >= a->count && step <= WIDEST_INTERLEAVING;
    uint64_t size = (uint64_t)(c->width - 1) * stride + (is_dense ? stride : size_of(c, a));
    LLVMBasicBlockRef slow = NULL;
    LLVMValueRef pointer = expect_row(c, a, (int32_t)stride, size, ir_llvm_int(c->t->i1, 1), &slow);
    if (slow && can_be_staged(c, a)) {
        pointer = fill_stage(c, a, pointer, slow);
        slow = NULL;
    }
    if (is_dense && step == 4 && moves_in_squares(c, a)) {
        LLVMValueRef vectors[IR_CPU_MOST_LANES];
        for (uint32_t i = 0; i < c->width; i++)
            vectors[i] = ir_cpu_load(c, LLVMVectorType(a->type, 4), ir_cpu_at(c, pointer, ir_cpu_u64(c, i * stride)));
        parts_from_vectors(c, a, vectors, parts);
        return slow;
    }
    if (is_dense) {
        deinterleave(c, a, ir_cpu_load(c, LLVMVectorType(a->type, step * c->width), pointer), step, parts);
        return slow;
    }
    LLVMValueRef pointers[IR_CPU_MOST_LANES];
    for (uint32_t i = 0; i < c->width; i++)
        pointers[i] = ir_cpu_at(c, pointer, ir_cpu_u64(c, (uint64_t)i * stride));
    load_from_each(c, a, pointers, parts);
    return slow;
}

static bool can_gather_at_once(const ir_cpu *c, const ir_cpu_access *a)
{
    return c->has_avx2 && c->width >= 8 && size_of(c, a) == 4 && a->count == 1 &&
           ir_llvm_element(a->place) == c->t->i32;
}

/* AVX2's instruction is little code, though no faster than single loads. Its offsets are signed. */
static LLVMValueRef gather_at_once(ir_cpu *c, const ir_cpu_access *a)
{
    const uint32_t middle = 1U << 31;
    ir_llvm *t = c->t;
    LLVMValueRef data = a->region.data;
    LLVMValueRef offsets = a->place;
    LLVMValueRef inside = LLVMConstAllOnes(c->mask_type);
    if (!a->is_private) {
        LLVMValueRef limit = ir_cpu_resize(c, limit_of(c, a->region, size_of(c, a)), t->i32);
        data = ir_cpu_at(c, data, ir_cpu_u64(c, middle));
        offsets = ir_llvm_binary(t, LLVMXor, offsets, ir_cpu_u32(c, middle));
        inside = ir_cpu_mask_of(
            c, ir_llvm_compare(t, LLVMIntSLT, offsets, LLVMBuildXor(c->b, limit, ir_cpu_u32(c, middle), "")));
    }
    LLVMValueRef pieces[IR_CPU_MOST_LANES / 8];
    for (uint32_t first = 0; first < c->width; first += 8) {
        LLVMValueRef own = ir_cpu_slice(c, offsets, first, 8);
        LLVMValueRef mask = ir_cpu_slice(c, inside, first, 8);
        pieces[first / 8] =
            ir_llvm_intrinsic(t, "llvm.x86.avx2.gather.d.d.256", NULL, 0,
                              IR_LLVM_VALUES(LLVMConstNull(LLVMTypeOf(own)), data, own, mask, ir_llvm_int(t->i8, 1)));
    }
    return ir_cpu_bitcast(c, ir_cpu_concatenate(c, pieces, c->width / 8), a->type);
}

/* Without a branch: lanes that are outside read the region's start, and then take 0. */
static void gather(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef *parts)
{
    ir_llvm *t = c->t;
    LLVMValueRef data = a->region.data;
    LLVMValueRef offsets = a->place;
    LLVMValueRef is_inside = NULL;
    if (!a->is_private) {
        LLVMValueRef limit = limit_of(c, a->region, size_of(c, a));
        data = LLVMBuildSelect(c->b, LLVMBuildIsNull(c->b, limit, ""), c->zeros, data, "");
        is_inside = ir_llvm_compare(t, LLVMIntULT, offsets, ir_cpu_resize(c, limit, t->i32));
        offsets = ir_llvm_select(t, is_inside, offsets, ir_cpu_u32(c, 0));
    }
    LLVMValueRef pointers[IR_CPU_MOST_LANES];
    for (uint32_t i = 0; i < c->width; i++)
        pointers[i] = ir_cpu_at(c, data, offset_in(c, a, a->region, ir_cpu_lane(c, offsets, ir_cpu_u32(c, i))));
    load_from_each(c, a, pointers, parts);
    for (uint32_t i = 0; is_inside && i < a->count; i++)
        parts[i] = ir_llvm_select(t, is_inside, parts[i], LLVMConstNull(a->type));
}

/* ---- The slow way */

/* A vector goes to the stack before a loop over its lanes, or LLVM would store it again on every trip. */
static LLVMValueRef park(ir_cpu *c, LLVMValueRef value)
{
    if (!value || !ir_llvm_width(value))
        return value;
    LLVMValueRef variable = ir_cpu_variable(c, LLVMTypeOf(value));
    LLVMBuildStore(c->b, value, variable);
    return variable;
}

static LLVMValueRef fetch(ir_cpu *c, LLVMValueRef parked, LLVMValueRef lane)
{
    if (!parked || !LLVMIsAAllocaInst(parked))
        return parked;
    LLVMTypeRef type = LLVMGetElementType(LLVMGetAllocatedType(parked));
    return ir_cpu_load(c, type, LLVMBuildGEP2(c->b, type, parked, &lane, 1, ""));
}

static void store_in_turn(ir_cpu *c, const ir_cpu_access *a, const LLVMValueRef *parts)
{
    LLVMValueRef places = a->first && !a->is_private ? NULL : park(c, a->place);
    LLVMValueRef parked[MOST_COMPONENTS];
    for (uint32_t i = 0; i < a->count; i++)
        parked[i] = park(c, parts[i]);
    ir_cpu_lane_loop loop = ir_cpu_begin_lanes(c, c->mask);
    ir_cpu_access own = *a;
    own.place = fetch(c, places, loop.lane);
    LLVMValueRef pointer = point_at_lane(c, &own, loop.lane, true);
    for (uint32_t i = 0; i < a->count; i++)
        LLVMSetVolatile(ir_cpu_store(c, fetch(c, parked[i], loop.lane), component_at(c, a, pointer, i)),
                        a->is_volatile);
    ir_cpu_end_lanes(c, &loop);
}

static void load_in_turn(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef *parts)
{
    LLVMTypeRef type = LLVMVectorType(a->type, c->width);
    LLVMValueRef variables[MOST_COMPONENTS];
    for (uint32_t i = 0; i < a->count; i++)
        LLVMBuildStore(c->b, LLVMConstNull(type), variables[i] = ir_cpu_variable(c, type));
    ir_cpu_lane_loop loop = ir_cpu_begin_lanes(c, c->mask);
    load_one_lane(c, a, loop.lane, parts);
    for (uint32_t i = 0; i < a->count; i++)
        ir_cpu_store(c, parts[i], LLVMBuildGEP2(c->b, a->type, variables[i], &loop.lane, 1, ""));
    ir_cpu_end_lanes(c, &loop);
    for (uint32_t i = 0; i < a->count; i++)
        parts[i] = ir_cpu_read(c, variables[i]);
}

typedef enum way { GATHER, LOAD_IN_TURN, STORE_IN_TURN } way;

static void build_way(ir_cpu *c, const ir_cpu_access *a, way how, LLVMValueRef *parts)
{
    if (how == GATHER)
        gather(c, a, parts);
    else if (how == LOAD_IN_TURN)
        load_in_turn(c, a, parts);
    else
        store_in_turn(c, a, parts);
}

enum { MOST_INPUTS = 7 + MOST_COMPONENTS };

/* All the values that a way needs, by where they are kept. */
static uint32_t list_inputs(ir_cpu *c, ir_cpu_access *a, LLVMValueRef *stored, LLVMValueRef **inputs)
{
    LLVMValueRef *all[] = {
        &c->parameters[IR_CPU_TABLE], &c->mask, &a->place, &a->entries, &a->region.data, &a->region.size};
    uint32_t count = 0;
    for (uint32_t i = 0; i < IR_COUNT_OF(all); i++)
        if (*all[i])
            inputs[count++] = all[i];
    for (uint32_t i = 0; stored && i < a->count; i++)
        inputs[count++] = &stored[i];
    return count;
}

static void define_way(ir_cpu c, ir_cpu_access a, way how, LLVMValueRef function)
{
    LLVMValueRef parts[MOST_COMPONENTS];
    LLVMValueRef *inputs[MOST_INPUTS];
    LLVMBasicBlockRef caller = LLVMGetInsertBlock(c.b);
    uint32_t count = list_inputs(&c, &a, how == STORE_IN_TURN ? parts : NULL, inputs);
    for (uint32_t i = 0; i < count; i++)
        *inputs[i] = LLVMGetParam(function, i);
    c.function = function;
    LLVMSetLinkage(function, LLVMInternalLinkage);
    ir_llvm_add_attribute(c.t, function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex, "nounwind", 0);
    LLVMPositionBuilderAtEnd(c.b, LLVMAppendBasicBlockInContext(c.t->llvm, function, "entry"));
    c.sink = ir_cpu_variable(&c, LLVMGetAllocatedType(c.sink));
    ir_cpu_go_to(&c, ir_llvm_block(c.t, "start"));
    build_way(&c, &a, how, parts);
    if (how == STORE_IN_TURN)
        LLVMBuildRetVoid(c.b);
    else
        LLVMBuildAggregateRet(c.b, parts, a.count);
    LLVMPositionBuilderAtEnd(c.b, caller);
}

/* In a shader with many accesses, those of one form share a function. That is most of what LLVM's time depends on. */
static void take_way(ir_cpu *c, ir_cpu_access a, way how, LLVMValueRef *parts)
{
    if (!c->shares_slow_ways) {
        build_way(c, &a, how, parts);
        return;
    }
    if (a.by_address)
        a.region = (ir_cpu_region){0};
    a.place = ir_cpu_spread(c, a.place);
    a.first = NULL;
    for (uint32_t i = 0; how == STORE_IN_TURN && i < a.count; i++)
        parts[i] = ir_cpu_spread(c, parts[i]);
    LLVMValueRef *inputs[MOST_INPUTS];
    LLVMValueRef arguments[MOST_INPUTS];
    uint32_t count = list_inputs(c, &a, how == STORE_IN_TURN ? parts : NULL, inputs);
    for (uint32_t i = 0; i < count; i++)
        arguments[i] = *inputs[i];

    char name[64];
    snprintf(name, sizeof name, "%s.%c%ux%u.%u.%d%d%d%d%d",
             how == GATHER         ? "gather"
             : how == LOAD_IN_TURN ? "load"
                                   : "store",
             LLVMGetTypeKind(a.type) == LLVMIntegerTypeKind ? 'i' : 'f', 8 * ir_cpu_size_of(c, a.type), a.count,
             LLVMGetIntTypeWidth(ir_llvm_element(a.place)), a.by_address, a.is_private, a.is_volatile, !a.entries,
             c->is_checked);
    bool is_new = !LLVMGetNamedFunction(c->t->module, name);
    LLVMTypeRef lanes = LLVMVectorType(a.type, c->width);
    LLVMTypeRef result =
        how == STORE_IN_TURN
            ? LLVMVoidTypeInContext(c->t->llvm)
            : LLVMStructTypeInContext(c->t->llvm, (LLVMTypeRef[]){lanes, lanes, lanes, lanes}, a.count, false);
    LLVMValueRef call = ir_llvm_call(c->t, name, result, arguments, count);
    if (is_new)
        define_way(*c, a, how, LLVMGetCalledValue(call));
    for (uint32_t i = 0; how != STORE_IN_TURN && i < a.count; i++)
        parts[i] = LLVMBuildExtractValue(c->b, call, i, "");
}

static bool may_be_row(const ir_cpu_access *a)
{
    return !a->entries && !a->is_volatile && (a->first ? a->stride > 0 : !a->is_scattered);
}

void ir_cpu_load_lanes(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef *parts)
{
    if (is_uniform(a)) {
        load_one_lane(c, a, NULL, parts);
        return;
    }
    LLVMValueRef quick[MOST_COMPONENTS];
    LLVMBasicBlockRef ends[2] = {NULL};
    if (may_be_row(a)) {
        LLVMBasicBlockRef slow = load_row(c, a, quick);
        for (uint32_t i = 0; i < a->count; i++)
            parts[i] = quick[i];
        if (!slow)
            return;
        ends[0] = LLVMGetInsertBlock(c->b);
        LLVMPositionBuilderAtEnd(c->b, slow);
    }
    /* After a known stride this is rare, so short code counts for more than speed. */
    bool takes_turns = a->entries || a->by_address || a->is_volatile || (a->first && ends[0]);
    if (!takes_turns && ends[0] && can_gather_at_once(c, a))
        parts[0] = gather_at_once(c, a);
    else
        take_way(c, *a, takes_turns ? LOAD_IN_TURN : GATHER, parts);
    if (!ends[0])
        return;
    ends[1] = LLVMGetInsertBlock(c->b);
    LLVMBasicBlockRef joined = ir_llvm_block(c->t, "loaded");
    for (uint32_t i = 0; i < 2; i++) {
        LLVMPositionBuilderAtEnd(c->b, ends[i]);
        ir_cpu_go_to(c, joined);
    }
    for (uint32_t i = 0; i < a->count; i++) {
        LLVMValueRef phi = LLVMBuildPhi(c->b, LLVMTypeOf(parts[i]), "");
        LLVMAddIncoming(phi, (LLVMValueRef[]){quick[i], parts[i]}, ends, 2);
        parts[i] = phi;
    }
}

static void store_at_each(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef pointer, uint32_t stride,
                          const LLVMValueRef *parts)
{
    LLVMValueRef vectors[IR_CPU_MOST_LANES];
    if (moves_in_squares(c, a))
        vectors_from_parts(c, a, parts, vectors);
    for (uint32_t lane = 0; lane < c->width; lane++) {
        LLVMValueRef own = ir_cpu_at(c, pointer, ir_cpu_u64(c, (uint64_t)lane * stride));
        if (moves_in_squares(c, a))
            ir_cpu_store(c, vectors[lane], own);
        for (uint32_t i = 0; !moves_in_squares(c, a) && i < a->count; i++) {
            LLVMValueRef part = ir_cpu_lane(c, parts[i], ir_cpu_u32(c, lane));
            ir_cpu_store(c, part, component_at(c, a, own, i));
        }
    }
}

/* A masked store is much slower than a plain one. */
static void store_active(ir_cpu *c, LLVMValueRef pointer, LLVMValueRef mask, LLVMValueRef value)
{
    LLVMBasicBlockRef partly = ir_cpu_expect(c, ir_cpu_all(c, mask));
    LLVMBasicBlockRef joined = ir_llvm_block(c->t, "masked");
    ir_cpu_store(c, value, pointer);
    LLVMBuildBr(c->b, joined);
    LLVMPositionBuilderAtEnd(c->b, partly);
    ir_llvm_intrinsic(c->t, "llvm.masked.store", IR_LLVM_TYPES(LLVMTypeOf(value), c->pointer),
                      IR_LLVM_VALUES(value, pointer, ir_cpu_u32(c, 1), ir_cpu_booleans(c, mask)));
    ir_cpu_go_to(c, joined);
}

static void store_all(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef pointer, uint32_t stride,
                      const LLVMValueRef *parts)
{
    if (stride == size_of(c, a) && !(a->count == 4 && moves_in_squares(c, a)))
        ir_cpu_store(c, interleave(c, a, parts), pointer);
    else
        store_at_each(c, a, pointer, stride, parts);
}

static void store_by_stage(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef mask, const LLVMValueRef *parts)
{
    LLVMValueRef offset = offset_in(c, a, a->region, a->first);
    LLVMValueRef limit = limit_of(c, a->region, (uint64_t)(c->width - 1) * (uint32_t)a->stride + size_of(c, a));
    LLVMValueRef is_whole = LLVMBuildICmp(c->b, LLVMIntULT, offset, limit, "");
    is_whole = LLVMBuildAnd(c->b, is_whole, ir_cpu_all(c, mask), "");
    LLVMValueRef pointer = ir_cpu_at(c, a->region.data, offset);
    store_all(c, a, LLVMBuildSelect(c->b, is_whole, pointer, stage_of(c), ""), (uint32_t)a->stride, parts);
    LLVMBasicBlockRef slow = ir_cpu_expect(c, is_whole);
    LLVMBasicBlockRef done = LLVMGetInsertBlock(c->b);
    LLVMPositionBuilderAtEnd(c->b, slow);
    call_stager(c, a, ir_cpu_empty_stage, mask);
    ir_cpu_go_to(c, done);
}

static void scatter_by_stage(ir_cpu *c, const ir_cpu_access *a, const LLVMValueRef *parts)
{
    LLVMValueRef stage = stage_of(c);
    store_all(c, a, stage, size_of(c, a), parts);
    ir_cpu_store(c, a->place, ir_cpu_at(c, stage, ir_cpu_u64(c, IR_CPU_STAGE_SIZE / 2)));
    LLVMValueRef lanes = ir_cpu_bits(c, c->mask);
    ir_cpu_call_function(c, (uintptr_t)ir_cpu_scatter_stage, NULL,
                         IR_LLVM_VALUES(stage, a->region.data, a->region.size, ir_cpu_u32(c, size_of(c, a)), lanes));
}

/* No other thread can see private memory, so inactive lanes may write back what is there. */
static LLVMBasicBlockRef store_row(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef mask, const LLVMValueRef *parts)
{
    uint32_t stride = a->first ? (uint32_t)a->stride : size_of(c, a);
    bool is_dense = stride == size_of(c, a);
    bool is_partial = mask != LLVMConstAllOnes(c->mask_type);
    bool blends = is_partial && is_dense && a->is_private;
    bool masks = is_partial && a->first && is_dense && !blends && c->has_avx2 && c->has_irregular_masks &&
                 a->count == 1 && stride >= 4;
    LLVMBasicBlockRef slow = NULL;
    if (!a->is_private && !masks && can_be_staged(c, a)) {
        store_by_stage(c, a, mask, parts);
        return NULL;
    }
    LLVMValueRef pointer = expect_row(c, a, (int32_t)stride, (uint64_t)(c->width - 1) * stride + size_of(c, a),
                                      blends || masks ? ir_llvm_int(c->t->i1, 1) : ir_cpu_all(c, mask), &slow);
    if (masks) {
        store_active(c, pointer, mask, ir_cpu_spread(c, parts[0]));
    } else if (blends) {
        LLVMValueRef whole = interleave(c, a, parts);
        LLVMValueRef active = ir_cpu_booleans(c, interleave(c, a, (LLVMValueRef[]){mask, mask, mask, mask}));
        ir_cpu_store(c, LLVMBuildSelect(c->b, active, whole, ir_cpu_load(c, LLVMTypeOf(whole), pointer), ""), pointer);
    } else {
        store_all(c, a, pointer, stride, parts);
    }
    return slow;
}

void ir_cpu_store_lanes(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef *parts)
{
    LLVMValueRef mask = a->is_private ? c->mask : ir_cpu_writers(c);
    bool is_same = is_uniform(a) && !c->helpers;
    for (uint32_t i = 0; i < a->count; i++)
        is_same &= !ir_llvm_width(parts[i]);
    if (is_same) {
        store_one_lane(c, a, parts);
        return;
    }
    LLVMBasicBlockRef joined = NULL;
    if (may_be_row(a) && !is_uniform(a)) {
        LLVMBasicBlockRef slow = store_row(c, a, mask, parts);
        if (!slow)
            return;
        joined = ir_llvm_block(c->t, "stored");
        LLVMBuildBr(c->b, joined);
        LLVMPositionBuilderAtEnd(c->b, slow);
    }
    LLVMValueRef active = c->mask;
    c->mask = mask;
    if (joined && !a->is_private && can_be_staged(c, a)) {
        store_all(c, a, stage_of(c), (uint32_t)a->stride, parts);
        call_stager(c, a, ir_cpu_empty_stage, mask);
    } else if (joined && !a->is_private && can_call_out(c, a)) {
        scatter_by_stage(c, a, parts);
    } else {
        take_way(c, *a, STORE_IN_TURN, parts);
    }
    c->mask = active;
    if (joined)
        ir_cpu_go_to(c, joined);
}

/* ---- Atomics */

static LLVMValueRef update_atomically(ir_cpu *c, LLVMValueRef pointer, LLVMTypeRef type, ir_atomic atomic,
                                      LLVMValueRef value, LLVMValueRef comparator)
{
    static const LLVMAtomicRMWBinOp operations[] = {
        LLVMAtomicRMWBinOpXchg, LLVMAtomicRMWBinOpXchg, LLVMAtomicRMWBinOpAdd,  LLVMAtomicRMWBinOpMin,
        LLVMAtomicRMWBinOpUMin, LLVMAtomicRMWBinOpMax,  LLVMAtomicRMWBinOpUMax, LLVMAtomicRMWBinOpAnd,
        LLVMAtomicRMWBinOpOr,   LLVMAtomicRMWBinOpXor,  LLVMAtomicRMWBinOpFAdd, LLVMAtomicRMWBinOpFMin,
        LLVMAtomicRMWBinOpFMax};
    const LLVMAtomicOrdering order = LLVMAtomicOrderingSequentiallyConsistent;
    if (atomic == IR_ATOMIC_COMPARE_SWAP)
        return LLVMBuildExtractValue(
            c->b, LLVMBuildAtomicCmpXchg(c->b, pointer, comparator, value, order, order, false), 0, "");
    if (atomic != IR_ATOMIC_LOAD)
        return LLVMBuildAtomicRMW(c->b, operations[atomic - IR_ATOMIC_STORE], pointer, value, order, false);
    LLVMValueRef load = LLVMBuildLoad2(c->b, type, pointer, "");
    LLVMSetOrdering(load, order);
    return load;
}

static LLVMValueRef updated(ir_cpu *c, ir_atomic atomic, LLVMValueRef old, LLVMValueRef value, LLVMValueRef comparator)
{
    static const char intrinsics[IR_ATOMIC_COUNT][12] = {
        [IR_ATOMIC_SMIN] = "llvm.smin", [IR_ATOMIC_UMIN] = "llvm.umin",   [IR_ATOMIC_SMAX] = "llvm.smax",
        [IR_ATOMIC_UMAX] = "llvm.umax", [IR_ATOMIC_FMIN] = "llvm.minnum", [IR_ATOMIC_FMAX] = "llvm.maxnum"};
    static const LLVMOpcode opcodes[IR_ATOMIC_COUNT] = {[IR_ATOMIC_IADD] = LLVMAdd,
                                                        [IR_ATOMIC_AND] = LLVMAnd,
                                                        [IR_ATOMIC_OR] = LLVMOr,
                                                        [IR_ATOMIC_XOR] = LLVMXor,
                                                        [IR_ATOMIC_FADD] = LLVMFAdd};
    if (*intrinsics[atomic])
        return ir_llvm_apply(c->t, intrinsics[atomic], IR_LLVM_VALUES(old, value));
    if (opcodes[atomic])
        return LLVMBuildBinOp(c->b, opcodes[atomic], old, value, "");
    if (comparator)
        return LLVMBuildSelect(c->b, LLVMBuildICmp(c->b, LLVMIntEQ, old, comparator, ""), value, old, "");
    return value ? value : old;
}

static LLVMValueRef update_one_lane(ir_cpu *c, const ir_cpu_access *a, LLVMValueRef lane, ir_atomic atomic,
                                    LLVMValueRef value, LLVMValueRef comparator)
{
    if (!a->is_private)
        ir_cpu_store(c, LLVMConstNull(a->type), c->sink);
    LLVMValueRef pointer = point_at_lane(c, a, lane, true);
    if (!a->is_private)
        return update_atomically(c, pointer, a->type, atomic, value, comparator);
    LLVMValueRef old = ir_cpu_load(c, a->type, pointer);
    ir_cpu_store(c, updated(c, atomic, old, value, comparator), pointer);
    return old;
}

/* Where all lanes go to one place, their values are joined first, and a scan tells each what it would have read. */
static LLVMValueRef update_together(ir_cpu *c, const ir_cpu_access *a, ir_atomic atomic, LLVMValueRef value)
{
    static const ir_op joins[] = {IR_OP_GROUP_IADD, IR_OP_GROUP_SMIN, IR_OP_GROUP_UMIN, IR_OP_GROUP_SMAX,
                                  IR_OP_GROUP_UMAX, IR_OP_GROUP_IAND, IR_OP_GROUP_IOR,  IR_OP_GROUP_IXOR};
    ir_op join = joins[atomic - IR_ATOMIC_IADD];
    LLVMValueRef mask = a->is_private ? c->mask : ir_cpu_writers(c);
    LLVMValueRef total = ir_cpu_reduce(c, join, SpvGroupOperationReduce, value, mask);
    LLVMValueRef old = update_one_lane(c, a, NULL, atomic, total, NULL);
    LLVMValueRef before = ir_cpu_reduce(c, join, SpvGroupOperationExclusiveScan, value, mask);
    return updated(c, atomic, ir_cpu_spread(c, old), before, NULL);
}

LLVMValueRef ir_cpu_update_lanes(ir_cpu *c, const ir_cpu_access *a, ir_atomic atomic, LLVMValueRef value,
                                 LLVMValueRef comparator)
{
    if (is_uniform(a) && !a->images && atomic >= IR_ATOMIC_IADD && atomic <= IR_ATOMIC_XOR)
        return update_together(c, a, atomic, value);
    LLVMTypeRef type = LLVMVectorType(a->type, c->width);
    LLVMValueRef results = ir_cpu_variable(c, type);
    LLVMBuildStore(c->b, LLVMConstNull(type), results);
    LLVMValueRef places = park(c, a->place);
    value = park(c, value);
    comparator = park(c, comparator);
    ir_cpu_lane_loop loop = ir_cpu_begin_lanes(c, value && !a->is_private ? ir_cpu_writers(c) : c->mask);
    ir_cpu_access own = *a;
    own.place = fetch(c, places, loop.lane);
    value = fetch(c, value, loop.lane);
    comparator = fetch(c, comparator, loop.lane);
    ir_cpu_set_lane(c, &loop, results, update_one_lane(c, &own, loop.lane, atomic, value, comparator));
    ir_cpu_end_lanes(c, &loop);
    return ir_cpu_read(c, results);
}
