/*
 * The subgroups of a workgroup take turns: each runs to its next barrier and returns. So the function is cut at every
 * barrier, and whatever lives across one is kept in the subgroup's frame.
 */
#include "llvm/cpu/cpu.h"

#include <string.h>

typedef struct block_facts {
    LLVMBasicBlockRef block;
    uint32_t first_edge; /* Into it. */
    uint32_t search;     /* The last that came here. */
    bool resumes;
} block_facts;

typedef struct edge {
    uint32_t from, next;
} edge;

typedef struct use {
    LLVMValueRef user, before;
    uint32_t operand;
} use;

typedef struct splitter {
    ir_cpu *c;
    ir_context *context;
    IR_ARRAY(block_facts) blocks; /* Index 0 of these two means none. */
    IR_ARRAY(edge) edges;
    IR_ARRAY(use) crossings;
    ir_map numbers, slots;
    ir_words pending;
    uint32_t searches;
} splitter;

static uint32_t number_of(const splitter *s, LLVMBasicBlockRef block)
{
    return ir_map_get(&s->numbers, (uintptr_t)block);
}

static void list_blocks(splitter *s)
{
    IR_PUSH(s->context, &s->blocks, (block_facts){0});
    IR_PUSH(s->context, &s->edges, (edge){0});
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(s->c->function); block;
         block = LLVMGetNextBasicBlock(block)) {
        ir_map_set(s->context, &s->numbers, (uintptr_t)block, s->blocks.count);
        IR_PUSH(s->context, &s->blocks, (block_facts){.block = block});
    }
    for (uint32_t from = 1; from < s->blocks.count; from++) {
        LLVMValueRef terminator = LLVMGetBasicBlockTerminator(s->blocks.items[from].block);
        for (uint32_t i = 0; i < LLVMGetNumSuccessors(terminator); i++) {
            block_facts *to = &s->blocks.items[number_of(s, LLVMGetSuccessor(terminator, i))];
            IR_PUSH(s->context, &s->edges, (edge){from, to->first_edge});
            to->first_edge = s->edges.count - 1;
        }
    }
    for (uint32_t i = 0; i < s->c->resumes.count; i++)
        s->blocks.items[number_of(s, s->c->resumes.items[i])].resumes = true;
}

/* Whether a barrier lies on some way from the definition to the use. The first block runs on every call. */
static bool crosses_barrier(splitter *s, uint32_t definition, uint32_t user)
{
    s->searches++;
    s->pending.count = 0;
    if (definition != 1)
        ir_push(s->context, &s->pending, user);
    while (s->pending.count) {
        uint32_t number = ir_pop(&s->pending);
        block_facts *block = &s->blocks.items[number];
        if (number == definition || block->search == s->searches)
            continue;
        if (block->resumes)
            return true;
        block->search = s->searches;
        for (uint32_t i = block->first_edge; i; i = s->edges.items[i].next)
            ir_push(s->context, &s->pending, s->edges.items[i].from);
    }
    return false;
}

static void find_crossings(splitter *s, LLVMValueRef user)
{
    for (uint32_t i = 0; i < (uint32_t)LLVMGetNumOperands(user); i++) {
        LLVMValueRef value = LLVMGetOperand(user, i);
        if (!LLVMIsAInstruction(value))
            continue;
        LLVMValueRef before = LLVMIsAPHINode(user) ? LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(user, i)) : user;
        if (crosses_barrier(s, number_of(s, LLVMGetInstructionParent(value)),
                            number_of(s, LLVMGetInstructionParent(before))))
            IR_PUSH(s->context, &s->crossings, (use){user, before, i});
    }
}

/* Booleans are kept as masks are. */
static LLVMTypeRef kept_type(const ir_cpu *c, LLVMValueRef value)
{
    return ir_llvm_element(value) == c->t->i1 ? ir_llvm_type_like(c->t->i32, value) : LLVMTypeOf(value);
}

static LLVMValueRef slot_at(ir_cpu *c, uint32_t offset)
{
    return ir_cpu_at(c, c->parameters[IR_CPU_FRAME], ir_cpu_u64(c, offset));
}

static uint32_t keep(splitter *s, LLVMValueRef value)
{
    ir_cpu *c = s->c;
    uint32_t known = ir_map_get(&s->slots, (uintptr_t)value);
    if (known)
        return known - 1;
    uint32_t size = ir_cpu_size_of(c, kept_type(c, value));
    uint32_t alignment = IR_MIN(size & (0 - size), IR_CPU_WORK_ALIGNMENT);
    uint32_t offset = (c->frame_size + alignment - 1) / alignment * alignment;
    c->frame_size = offset + size;
    ir_map_set(s->context, &s->slots, (uintptr_t)value, offset + 1);

    LLVMValueRef next = LLVMGetNextInstruction(value);
    while (LLVMIsAPHINode(next))
        next = LLVMGetNextInstruction(next);
    LLVMPositionBuilderBefore(c->b, next);
    if (ir_llvm_element(value) == c->t->i1)
        value = LLVMBuildSExt(c->b, value, kept_type(c, value), "");
    ir_cpu_store(c, value, slot_at(c, offset));
    return offset;
}

static bool is_free(const splitter *s, LLVMValueRef value)
{
    return !LLVMIsAInstruction(value) || number_of(s, LLVMGetInstructionParent(value)) == 1;
}

/* Whether it takes few steps from the parameters, or is a scalar spread over the lanes. */
static bool is_worth_repeating(const splitter *s, LLVMValueRef value, uint32_t depth)
{
    LLVMOpcode op = LLVMGetInstructionOpcode(value);
    bool is_simple = op == LLVMAdd || op == LLVMSub || op == LLVMMul || op == LLVMShl || op == LLVMLShr ||
                     op == LLVMAnd || op == LLVMZExt || op == LLVMSExt || op == LLVMGetElementPtr ||
                     op == LLVMInsertElement || op == LLVMShuffleVector;
    for (uint32_t i = 0; is_simple && i < (uint32_t)LLVMGetNumOperands(value); i++) {
        LLVMValueRef operand = LLVMGetOperand(value, i);
        bool spreads = op == LLVMInsertElement && i == 1;
        is_simple = is_free(s, operand) || spreads || (depth && is_worth_repeating(s, operand, depth - 1));
    }
    return is_simple;
}

static LLVMValueRef restore(splitter *s, LLVMValueRef value, LLVMValueRef before)
{
    ir_cpu *c = s->c;
    if (is_free(s, value))
        return value;
    if (is_worth_repeating(s, value, 2)) {
        LLVMValueRef operands[3];
        uint32_t count = (uint32_t)LLVMGetNumOperands(value);
        for (uint32_t i = 0; i < count; i++)
            operands[i] = restore(s, LLVMGetOperand(value, i), before);
        LLVMValueRef copy = LLVMInstructionClone(value);
        for (uint32_t i = 0; i < count; i++)
            LLVMSetOperand(copy, i, operands[i]);
        LLVMPositionBuilderBefore(c->b, before);
        LLVMInsertIntoBuilder(c->b, copy);
        return copy;
    }
    uint32_t offset = keep(s, value);
    LLVMPositionBuilderBefore(c->b, before);
    LLVMValueRef kept = ir_cpu_load(c, kept_type(c, value), slot_at(c, offset));
    return ir_llvm_element(value) == c->t->i1 ? ir_cpu_booleans(c, kept) : kept;
}

/* All edges from one block must give a phi one value. */
static void replace_use(use u, LLVMValueRef value)
{
    LLVMSetOperand(u.user, u.operand, value);
    for (uint32_t i = 0; LLVMIsAPHINode(u.user) && i < LLVMCountIncoming(u.user); i++)
        if (LLVMGetIncomingBlock(u.user, i) == LLVMGetIncomingBlock(u.user, u.operand))
            LLVMSetOperand(u.user, i, value);
}

static void reopen(ir_cpu *c, LLVMBasicBlockRef block)
{
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(block));
    LLVMPositionBuilderAtEnd(c->b, block);
}

void ir_cpu_split_at_barriers(ir_cpu *c)
{
    splitter *s = &(splitter){.c = c, .context = c->t->context};
    list_blocks(s);
    for (uint32_t i = 1; i < s->blocks.count; i++)
        for (LLVMValueRef at = LLVMGetFirstInstruction(s->blocks.items[i].block); at; at = LLVMGetNextInstruction(at))
            find_crossings(s, at);
    /* Nothing is replaced until all is restored, since that looks at the original operands. */
    LLVMValueRef *restored = (LLVMValueRef *)ir_scratch(s->context, s->crossings.count + 1, sizeof *restored);
    for (uint32_t i = 0; i < s->crossings.count; i++) {
        use u = s->crossings.items[i];
        restored[i] = restore(s, LLVMGetOperand(u.user, u.operand), u.before);
    }
    for (uint32_t i = 0; i < s->crossings.count; i++)
        replace_use(s->crossings.items[i], restored[i]);

    LLVMBasicBlockRef entry = s->blocks.items[1].block;
    LLVMBasicBlockRef start = LLVMGetSuccessor(LLVMGetBasicBlockTerminator(entry), 0);
    reopen(c, entry);
    LLVMValueRef choice = LLVMBuildSwitch(c->b, c->parameters[IR_CPU_STATE], start, c->resumes.count);
    for (uint32_t i = 0; i < c->resumes.count; i++) {
        const block_facts *resume = &s->blocks.items[number_of(s, c->resumes.items[i])];
        reopen(c, s->blocks.items[s->edges.items[resume->first_edge].from].block);
        LLVMBuildRet(c->b, ir_cpu_u32(c, i + 1));
        LLVMAddCase(choice, ir_cpu_u32(c, i + 1), resume->block);
    }
}
