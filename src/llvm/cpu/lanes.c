/* Small steps on lanes, masks and memory. */
#include "llvm/cpu/cpu.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>
#include <string.h>

enum { LONGEST_VECTOR = IR_CPU_MOST_LANES * IR_MAX_LANES, MOST_ROWS = 48, MOST_ARGUMENTS = 6 };

LLVMValueRef ir_cpu_u32(const ir_cpu *c, uint64_t value)
{
    return ir_llvm_int(c->t->i32, value);
}

LLVMValueRef ir_cpu_u64(const ir_cpu *c, uint64_t value)
{
    return ir_llvm_int(c->t->i64, value);
}

LLVMValueRef ir_cpu_steps(LLVMTypeRef scalar, int64_t first, int64_t stride, uint32_t count)
{
    LLVMValueRef lanes[LONGEST_VECTOR];
    for (uint32_t i = 0; i < count; i++)
        lanes[i] = ir_llvm_int(scalar, (uint64_t)(first + i * stride));
    return LLVMConstVector(lanes, count);
}

LLVMValueRef ir_cpu_spread(ir_cpu *c, LLVMValueRef value)
{
    return ir_llvm_splat(c->t, value, c->width);
}

void ir_cpu_set_first_lane(ir_cpu *c, ir_id id, LLVMValueRef first)
{
    int32_t stride = c->facts[id].stride;
    c->first_lanes[id] = first;
    c->t->values[id] =
        stride ? ir_llvm_binary(c->t, LLVMAdd, first, ir_cpu_steps(LLVMTypeOf(first), 0, stride, c->width)) : first;
}

LLVMValueRef ir_cpu_first_lane(ir_cpu *c, ir_id id)
{
    return c->facts[id].stride ? c->first_lanes[id] : ir_llvm_value(c->t, id);
}

LLVMValueRef ir_cpu_lane(ir_cpu *c, LLVMValueRef value, LLVMValueRef lane)
{
    return ir_llvm_width(value) ? LLVMBuildExtractElement(c->b, value, lane, "") : value;
}

static LLVMValueRef lowest_bit(ir_cpu *c, LLVMValueRef bits)
{
    return ir_llvm_apply(c->t, "llvm.cttz", IR_LLVM_VALUES(bits, ir_llvm_int(c->t->i1, 0)));
}

LLVMValueRef ir_cpu_first_active(ir_cpu *c, LLVMValueRef value)
{
    if (!ir_llvm_width(value))
        return value;
    LLVMValueRef lane = lowest_bit(c, ir_cpu_bits(c, c->mask));
    return ir_cpu_lane(c, value, LLVMBuildAnd(c->b, lane, ir_cpu_u32(c, c->width - 1), ""));
}

LLVMValueRef ir_cpu_shuffle(ir_cpu *c, LLVMValueRef a, LLVMValueRef b, const uint32_t *lanes, uint32_t count)
{
    LLVMValueRef indices[LONGEST_VECTOR];
    for (uint32_t i = 0; i < count; i++)
        indices[i] = ir_cpu_u32(c, lanes[i]);
    return LLVMBuildShuffleVector(c->b, a, b ? b : LLVMGetPoison(LLVMTypeOf(a)), LLVMConstVector(indices, count), "");
}

LLVMValueRef ir_cpu_concatenate(ir_cpu *c, LLVMValueRef *pieces, uint32_t count)
{
    for (; count > 1; count /= 2)
        for (uint32_t i = 0; i < count; i += 2)
            pieces[i / 2] = LLVMBuildShuffleVector(c->b, pieces[i], pieces[i + 1],
                                                   ir_cpu_steps(c->t->i32, 0, 1, 2 * ir_llvm_width(pieces[i])), "");
    return pieces[0];
}

LLVMValueRef ir_cpu_slice(ir_cpu *c, LLVMValueRef value, uint32_t first, uint32_t count)
{
    return LLVMBuildShuffleVector(c->b, value, LLVMGetPoison(LLVMTypeOf(value)),
                                  ir_cpu_steps(c->t->i32, first, 1, count), "");
}

LLVMValueRef ir_cpu_resize(ir_cpu *c, LLVMValueRef value, LLVMTypeRef scalar)
{
    return LLVMBuildIntCast2(c->b, value, ir_llvm_type_like(scalar, value), false, "");
}

LLVMValueRef ir_cpu_bitcast(ir_cpu *c, LLVMValueRef value, LLVMTypeRef scalar)
{
    return LLVMBuildBitCast(c->b, value, ir_llvm_type_like(scalar, value), "");
}

/* ---- Masks */

LLVMValueRef ir_cpu_mask_of(ir_cpu *c, LLVMValueRef booleans)
{
    return ir_cpu_spread(c, LLVMBuildSExt(c->b, booleans, ir_llvm_type_like(c->t->i32, booleans), ""));
}

LLVMValueRef ir_cpu_booleans(ir_cpu *c, LLVMValueRef mask)
{
    return LLVMBuildICmp(c->b, LLVMIntSLT, mask, LLVMConstNull(LLVMTypeOf(mask)), "");
}

LLVMValueRef ir_cpu_bits(ir_cpu *c, LLVMValueRef mask)
{
    if (mask == LLVMConstAllOnes(c->mask_type))
        return ir_cpu_u32(c, ir_bit_mask(c->width));
    LLVMValueRef bits =
        LLVMBuildBitCast(c->b, ir_cpu_booleans(c, mask), LLVMIntTypeInContext(c->t->llvm, c->width), "");
    return ir_cpu_resize(c, bits, c->t->i32);
}

LLVMValueRef ir_cpu_mask_from_bits(ir_cpu *c, LLVMValueRef bits)
{
    LLVMValueRef own = ir_llvm_binary(c->t, LLVMShl, bits, ir_cpu_steps(c->t->i32, 31, -1, c->width));
    return ir_llvm_binary(c->t, LLVMAShr, own, ir_cpu_u32(c, 31));
}

/* Wide masks are folded to one register first, which is cheaper than packing their bits. */
static LLVMValueRef test_lanes(ir_cpu *c, LLVMValueRef mask, LLVMOpcode join)
{
    uint32_t width = c->width;
    for (; width > 8; width /= 2) {
        LLVMValueRef halves[2];
        for (uint32_t i = 0; i < 2; i++)
            halves[i] =
                LLVMBuildShuffleVector(c->b, mask, mask, ir_cpu_steps(c->t->i32, i * width / 2, 1, width / 2), "");
        mask = LLVMBuildBinOp(c->b, join, halves[0], halves[1], "");
    }
    LLVMTypeRef type = LLVMIntTypeInContext(c->t->llvm, width);
    if (mask == LLVMConstAllOnes(LLVMTypeOf(mask)))
        return ir_llvm_int(c->t->i1, 1);
    LLVMValueRef bits = LLVMBuildBitCast(c->b, ir_cpu_booleans(c, mask), type, "");
    return join == LLVMOr ? LLVMBuildIsNotNull(c->b, bits, "")
                          : LLVMBuildICmp(c->b, LLVMIntEQ, bits, LLVMConstAllOnes(type), "");
}

LLVMValueRef ir_cpu_any(ir_cpu *c, LLVMValueRef mask)
{
    return test_lanes(c, mask, LLVMOr);
}

LLVMValueRef ir_cpu_all(ir_cpu *c, LLVMValueRef mask)
{
    return test_lanes(c, mask, LLVMAnd);
}

LLVMValueRef ir_cpu_without(ir_cpu *c, LLVMValueRef mask, LLVMValueRef others)
{
    return LLVMBuildAnd(c->b, mask, LLVMBuildNot(c->b, others, ""), "");
}

LLVMValueRef ir_cpu_writers(ir_cpu *c)
{
    return c->helpers ? ir_cpu_without(c, c->mask, ir_cpu_read(c, c->helpers)) : c->mask;
}

/* ---- Memory */

LLVMValueRef ir_cpu_variable(ir_cpu *c, LLVMTypeRef type)
{
    LLVMBasicBlockRef current = LLVMGetInsertBlock(c->b);
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(current));
    LLVMPositionBuilder(c->b, entry, LLVMGetFirstInstruction(entry));
    LLVMValueRef variable = LLVMBuildAlloca(c->b, type, "");
    LLVMPositionBuilderAtEnd(c->b, current);
    return variable;
}

LLVMValueRef ir_cpu_read(ir_cpu *c, LLVMValueRef variable)
{
    return LLVMBuildLoad2(c->b, LLVMGetAllocatedType(variable), variable, "");
}

LLVMValueRef ir_cpu_at(ir_cpu *c, LLVMValueRef pointer, LLVMValueRef bytes)
{
    return LLVMBuildGEP2(c->b, c->t->i8, pointer, &bytes, 1, "");
}

LLVMValueRef ir_cpu_load(ir_cpu *c, LLVMTypeRef type, LLVMValueRef pointer)
{
    LLVMValueRef load = LLVMBuildLoad2(c->b, type, pointer, "");
    LLVMSetAlignment(load, 1);
    return load;
}

LLVMValueRef ir_cpu_store(ir_cpu *c, LLVMValueRef value, LLVMValueRef pointer)
{
    LLVMValueRef store = LLVMBuildStore(c->b, value, pointer);
    LLVMSetAlignment(store, 1);
    return store;
}

LLVMValueRef ir_cpu_load_fixed(ir_cpu *c, LLVMTypeRef type, LLVMValueRef pointer, uint64_t offset)
{
    static const char kind[] = "invariant.load";
    LLVMContextRef llvm = c->t->llvm;
    LLVMValueRef load = ir_cpu_load(c, type, offset ? ir_cpu_at(c, pointer, ir_cpu_u64(c, offset)) : pointer);
    LLVMSetMetadata(load, LLVMGetMDKindIDInContext(llvm, kind, sizeof kind - 1),
                    LLVMMetadataAsValue(llvm, LLVMMDNodeInContext2(llvm, NULL, 0)));
    return load;
}

uint32_t ir_cpu_size_of(const ir_cpu *c, LLVMTypeRef type)
{
    return (uint32_t)LLVMStoreSizeOfType(LLVMGetModuleDataLayout(c->t->module), type);
}

/* ---- Branches */

LLVMBasicBlockRef ir_cpu_expect(ir_cpu *c, LLVMValueRef usual)
{
    static const char name[] = "branch_weights";
    LLVMContextRef llvm = c->t->llvm;
    LLVMBasicBlockRef fast = ir_llvm_block(c->t, "fast");
    LLVMBasicBlockRef slow = ir_llvm_block(c->t, "slow");
    LLVMMetadataRef weights[] = {LLVMMDStringInContext2(llvm, name, sizeof name - 1),
                                 LLVMValueAsMetadata(ir_cpu_u32(c, 1000)), LLVMValueAsMetadata(ir_cpu_u32(c, 1))};
    LLVMSetMetadata(LLVMBuildCondBr(c->b, usual, fast, slow), LLVMGetMDKindIDInContext(llvm, "prof", 4),
                    LLVMMetadataAsValue(llvm, LLVMMDNodeInContext2(llvm, weights, 3)));
    LLVMPositionBuilderAtEnd(c->b, fast);
    return slow;
}

/* LLVM would otherwise spend time on finding out that unrolling does not pay. */
void ir_cpu_keep_rolled(ir_cpu *c, LLVMValueRef branch)
{
    static const char name[] = "llvm.loop.unroll.disable";
    LLVMContextRef llvm = c->t->llvm;
    LLVMMetadataRef text = LLVMMDStringInContext2(llvm, name, sizeof name - 1);
    LLVMMetadataRef items[] = {LLVMTemporaryMDNode(llvm, NULL, 0), LLVMMDNodeInContext2(llvm, &text, 1)};
    LLVMMetadataRef loop = LLVMMDNodeInContext2(llvm, items, 2);
    LLVMMetadataReplaceAllUsesWith(items[0], loop); /* Its first item must be itself. */
    LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(llvm, "llvm.loop", 9), LLVMMetadataAsValue(llvm, loop));
}

void ir_cpu_go_to(ir_cpu *c, LLVMBasicBlockRef block)
{
    LLVMBuildBr(c->b, block);
    LLVMPositionBuilderAtEnd(c->b, block);
}

ir_cpu_lane_loop ir_cpu_begin_lanes(ir_cpu *c, LLVMValueRef mask)
{
    ir_cpu_lane_loop loop = {0};
    LLVMValueRef bits = ir_cpu_bits(c, mask);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(c->b);
    loop.head = ir_llvm_block(c->t, "lane");
    loop.end = ir_llvm_block(c->t, "lanes_done");
    /* Only helpers can make the mask empty. */
    if (c->helpers)
        LLVMBuildCondBr(c->b, LLVMBuildIsNotNull(c->b, bits, ""), loop.head, loop.end);
    else
        LLVMBuildBr(c->b, loop.head);
    LLVMPositionBuilderAtEnd(c->b, loop.head);
    loop.rest = LLVMBuildPhi(c->b, c->t->i32, "");
    LLVMAddIncoming(loop.rest, &bits, &before, 1);
    loop.lane = lowest_bit(c, loop.rest);
    return loop;
}

void ir_cpu_set_lane(ir_cpu *c, const ir_cpu_lane_loop *loop, LLVMValueRef variable, LLVMValueRef scalar)
{
    LLVMValueRef is_own = ir_llvm_compare(c->t, LLVMIntEQ, loop->lane, ir_cpu_steps(c->t->i32, 0, 1, c->width));
    LLVMBuildStore(c->b, ir_llvm_select(c->t, is_own, scalar, ir_cpu_read(c, variable)), variable);
}

void ir_cpu_end_lanes(ir_cpu *c, const ir_cpu_lane_loop *loop)
{
    LLVMValueRef rest = LLVMBuildAnd(c->b, loop->rest, LLVMBuildSub(c->b, loop->rest, ir_cpu_u32(c, 1), ""), "");
    LLVMBasicBlockRef last = LLVMGetInsertBlock(c->b);
    LLVMAddIncoming(loop->rest, &rest, &last, 1);
    ir_cpu_keep_rolled(c, LLVMBuildCondBr(c->b, LLVMBuildIsNotNull(c->b, rest, ""), loop->head, loop->end));
    LLVMPositionBuilderAtEnd(c->b, loop->end);
}

/* ---- Calls */

static LLVMTypeRef bits_type(const ir_cpu *c, LLVMTypeRef scalar)
{
    return scalar == c->t->i1 ? scalar : LLVMIntTypeInContext(c->t->llvm, 8 * ir_cpu_size_of(c, scalar));
}

static LLVMTypeRef row_type(const ir_cpu *c, LLVMTypeRef scalar)
{
    return ir_cpu_size_of(c, scalar) > 4 ? c->t->i64 : c->t->i32;
}

static LLVMValueRef row_at(ir_cpu *c, uint32_t row)
{
    return ir_cpu_at(c, c->rows, ir_cpu_u64(c, row * sizeof(ir_cpu_row)));
}

LLVMValueRef ir_cpu_call_function(ir_cpu *c, uintptr_t address, LLVMTypeRef result, LLVMValueRef *arguments,
                                  uint32_t count)
{
    LLVMTypeRef types[MOST_ARGUMENTS];
    for (uint32_t i = 0; i < count; i++)
        types[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result ? result : LLVMVoidTypeInContext(c->t->llvm), types, count, false);
    return LLVMBuildCall2(c->b, type, LLVMConstIntToPtr(ir_cpu_u64(c, address), c->pointer), arguments, count, "");
}

void ir_cpu_call_helper(ir_cpu *c, ir_cpu_helper helper, ir_id id, LLVMValueRef mask, LLVMTypeRef type,
                        LLVMValueRef *results, uint32_t count)
{
    ir_llvm *t = c->t;
    if (!c->program->runs_here)
        ir_fail(t->context, SHALE_ERROR_UNSUPPORTED, ir_origin_offset(c->m, id),
                "%s works only in the CPU engine, and not in an object file", ir_op_name(ir_op_of(c->m, id)));
    if (!c->rows)
        c->rows = ir_cpu_variable(c, LLVMArrayType2(t->i64, MOST_ROWS * IR_CPU_MOST_LANES));
    uint32_t row = IR_CPU_RESULT_ROWS;
    for (uint32_t i = 0; i < ir_operand_count(c->m, id); i++) {
        ir_id operand = ir_operand(c->m, id, i);
        for (uint32_t k = 0; k < IR_MAX(ir_shape_of(c->m, operand).lanes, 1U); k++) {
            LLVMValueRef part = ir_llvm_part(t, operand, k);
            if (row == MOST_ROWS || count > IR_CPU_RESULT_ROWS)
                ir_llvm_refuse(t, id);
            part = ir_cpu_bitcast(c, part, bits_type(c, ir_llvm_element(part)));
            part = ir_cpu_resize(c, part, row_type(c, ir_llvm_element(part)));
            part = ir_cpu_spread(c, part);
            ir_cpu_store(c, part, row_at(c, row++));
        }
    }
    uint32_t which = id;
    if (helper == ir_cpu_call_texture) {
        which = c->program->sites.count;
        IR_PUSH(t->context, &c->program->sites, ir_cpu_describe_site(c->m, id));
        c->program->sites.items[which].has_one_handle = !ir_llvm_width(ir_llvm_operand(t, id, 0));
    }
    LLVMValueRef arguments[] = {LLVMConstIntToPtr(ir_cpu_u64(c, (uintptr_t)c->program), c->pointer),
                                c->parameters[IR_CPU_TABLE], ir_cpu_u32(c, which), ir_cpu_bits(c, mask), c->rows};
    if (c->program->is_only_shown)
        ir_llvm_call(t, helper == ir_cpu_call_texture ? "shale.texture" : "shale.evaluate",
                     LLVMVoidTypeInContext(t->llvm), arguments + 1, 4);
    else
        ir_cpu_call_function(c, (uintptr_t)helper, NULL, arguments, IR_COUNT_OF(arguments));
    for (uint32_t i = 0; i < count; i++) {
        LLVMValueRef lanes = ir_cpu_load(c, LLVMVectorType(row_type(c, type), c->width), row_at(c, i));
        results[i] = ir_cpu_bitcast(c, ir_cpu_resize(c, lanes, bits_type(c, type)), type);
    }
}
