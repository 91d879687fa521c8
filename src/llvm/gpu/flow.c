/* The tree of constructs as LLVM's blocks. Each target of a jump gets a block that begins with its phis. */
#include "llvm/gpu/gpu.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

static void translate_region(ir_gpu *g, ir_id region);

static LLVMBasicBlockRef add_target(ir_gpu *g, ir_id target)
{
    LLVMBasicBlockRef current = LLVMGetInsertBlock(g->b);
    g->blocks[target] = ir_llvm_block(g->t, "");
    LLVMPositionBuilderAtEnd(g->b, g->blocks[target]);
    IR_FOR_EACH_PHI(g->m, phi, target)
        g->t->values[phi] = LLVMBuildPhi(g->b, ir_gpu_type(g, phi), "");
    LLVMPositionBuilderAtEnd(g->b, current);
    return g->blocks[target];
}

/* Passes on what the author asks of a loop. Its description begins with itself, and is kept as the body's value. */
static void hint_at_unrolling(ir_gpu *g, ir_id body, LLVMValueRef repeat)
{
    LLVMContextRef llvm = g->t->llvm;
    ir_id loop = ir_parent(g->m, body);
    if (!ir_has_flag(g->m, loop, IR_EXPAND | IR_DONT_EXPAND))
        return;
    if (!g->t->values[body]) {
        const char *name = ir_has_flag(g->m, loop, IR_EXPAND) ? "llvm.loop.unroll.full" : "llvm.loop.unroll.disable";
        LLVMMetadataRef hint = LLVMMDStringInContext2(llvm, name, strlen(name));
        LLVMMetadataRef parts[] = {LLVMTemporaryMDNode(llvm, NULL, 0), LLVMMDNodeInContext2(llvm, &hint, 1)};
        LLVMMetadataRef description = LLVMMDNodeInContext2(llvm, parts, 2);
        LLVMMetadataReplaceAllUsesWith(parts[0], description);
        g->t->values[body] = LLVMMetadataAsValue(llvm, description);
    }
    LLVMSetMetadata(repeat, LLVMGetMDKindIDInContext(llvm, "llvm.loop", sizeof "llvm.loop" - 1), g->t->values[body]);
}

/* `edge` is a jump, or a region that is being entered. */
static void jump(ir_gpu *g, ir_id edge, ir_id target)
{
    LLVMBasicBlockRef from = LLVMGetInsertBlock(g->b);
    uint32_t index = 0;
    IR_FOR_EACH_PHI(g->m, phi, target) {
        LLVMValueRef value = ir_llvm_operand(g->t, edge, index++);
        LLVMAddIncoming(g->t->values[phi], &value, &from, 1);
    }
    LLVMValueRef branch = LLVMBuildBr(g->b, g->blocks[target]);
    if (edge != target && ir_op_of(g->m, target) == IR_OP_REGION &&
        ir_op_of(g->m, ir_parent(g->m, target)) == IR_OP_LOOP)
        hint_at_unrolling(g, target, branch);
}

static void go_on_in(ir_gpu *g, ir_id target)
{
    LLVMMoveBasicBlockAfter(g->blocks[target], LLVMGetLastBasicBlock(g->function));
    LLVMPositionBuilderAtEnd(g->b, g->blocks[target]);
    g->active_lanes = NULL;
}

/* A case is entered through a block of its own, since a phi would need a value for each of its labels. */
static void enter_cases(ir_gpu *g, ir_id id)
{
    const ir_module *m = g->m;
    LLVMValueRef selector = ir_llvm_operand(g->t, id, 0);
    LLVMBasicBlockRef otherwise = ir_llvm_block(g->t, "");
    LLVMValueRef choice = LLVMBuildSwitch(g->b, selector, otherwise, 0);
    IR_FOR_EACH_REGION(m, region, id) {
        bool is_default = ir_has_flag(m, region, IR_DEFAULT);
        LLVMBasicBlockRef entry = is_default ? otherwise : ir_llvm_block(g->t, "");
        for (uint32_t i = 0; !is_default && i < ir_literal_count(m, region); i += 2) {
            uint64_t label = (uint64_t)ir_literal(m, region, i + 1) << 32 | ir_literal(m, region, i);
            LLVMAddCase(choice, ir_llvm_int(LLVMTypeOf(selector), label), entry);
        }
        LLVMPositionBuilderAtEnd(g->b, entry);
        jump(g, region, region);
    }
}

static void translate_construct(ir_gpu *g, ir_id id)
{
    const ir_module *m = g->m;
    ir_id first = ir_first_region(m, id);
    add_target(g, id);
    IR_FOR_EACH_REGION(m, region, id)
        add_target(g, region);
    if (ir_op_of(m, id) == IR_OP_IF)
        LLVMBuildCondBr(g->b, ir_llvm_operand(g->t, id, 0), g->blocks[first], g->blocks[ir_sibling(m, first)]);
    else if (ir_op_of(m, id) == IR_OP_SWITCH)
        enter_cases(g, id);
    else
        jump(g, first, first);

    bool diverges = ir_is_divergent(&g->divergence, m, id);
    g->divergent_depth += diverges;
    IR_FOR_EACH_REGION(m, region, id) {
        go_on_in(g, region);
        translate_region(g, region);
    }
    g->divergent_depth -= diverges;
    go_on_in(g, id);
}

static void translate_region(ir_gpu *g, ir_id region)
{
    const ir_module *m = g->m;
    IR_FOR_EACH(m, id, region) {
        ir_op op = ir_op_of(m, id);
        if (ir_has_trait(m, id, IR_CONSTRUCT))
            translate_construct(g, id);
        else if (op == IR_OP_JUMP)
            jump(g, id, ir_jump_target(m, id));
        else if (op != IR_OP_PHI && op != IR_OP_PARAM && op != IR_OP_RETURN && op != IR_OP_UNREACHABLE)
            ir_gpu_translate(g, id);
    }
    if (ir_op_of(m, ir_terminator(m, region)) != IR_OP_JUMP)
        LLVMBuildBr(g->b, g->blocks[g->t->entry_function]);
}

void ir_gpu_translate_body(ir_gpu *g)
{
    ir_llvm *t = g->t;
    g->blocks = (LLVMBasicBlockRef *)ir_scratch_zeroed(t->context, g->m->node_count, sizeof(LLVMBasicBlockRef));
    g->blocks[t->entry_function] = ir_llvm_block(t, "end");
    translate_region(g, ir_first_region(g->m, t->entry_function));
    go_on_in(g, t->entry_function);
}
