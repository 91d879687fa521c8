/*
 * Control flow, and the order of the writer's steps. TGSI can only leave the innermost loop. So any other construct
 * that is left early goes into a loop that runs once, and a jump through several loops sets a flag that is tested
 * after each.
 */
#include "tgsi/write/writer.h"

#include "ir/carried.h"
#include "ir/memory.h"
#include "ir/restructure.h"

#define MINUS_ONE 0xBF800000U

/* A BGNLOOP that is still open. */
typedef struct loop {
    struct loop *outer;
    ir_id exit, repeat; /* The targets of BRK and CONT. */
    ir_words passing;   /* The targets of jumps that go on beyond it. */
} loop;

static void write_region(tgsi_writer *w, ir_id region, loop *around);

static void put(tgsi_writer *w, tgsi_op op)
{
    ir_tgsi_add(w, op, NULL, 0);
}

static void put_with(tgsi_writer *w, tgsi_op op, tgsi_value *v)
{
    ir_tgsi_add(w, op, (const tgsi_operand[]){{0}, ir_tgsi_operand(w, v, ir_tgsi_ops[op].sources[0])}, 2);
}

static void assign(tgsi_writer *w, const tgsi_value *to, const tgsi_value *from)
{
    if (to->count != from->count)
        ir_tgsi_lacks(w, "resources as values");
    ir_tgsi_move(w, ir_tgsi_register(to->words[0], 4), 0, from);
}

/* ---- Phis */

static void declare_phis(tgsi_writer *w, ir_id target)
{
    IR_FOR_EACH_PHI(w->m, phi, target)
        w->values[phi] = ir_tgsi_new_registers(w, ir_tgsi_word_count(w, ir_type_of(w->m, phi)));
}

/* A value that reads a phi which is written before it, or with it, is set aside first. */
static void copy_edge(tgsi_writer *w, ir_id edge, ir_id target)
{
    const ir_module *m = w->m;
    tgsi_value *sources = ir_scratch(m->context, ir_operand_count(m, edge), sizeof *sources);
    uint32_t count = 0;
    IR_FOR_EACH_PHI(m, phi, target) {
        const tgsi_value *to = w->values[phi];
        uint32_t first = w->values[ir_next(m, target)]->words[0].index;
        tgsi_value *from = &sources[count];
        *from = *ir_tgsi_value(w, ir_operand(m, edge, count++));
        bool is_overwritten = false;
        for (uint32_t i = 0; i < from->count; i++) {
            tgsi_word *word = &from->words[i];
            if (word->file == TGSI_VALUE && word->index == to->words[i].index && word->lane == i % 4 &&
                !word->modifiers)
                word->file = TGSI_NO_FILE;
            is_overwritten |=
                word->file == TGSI_VALUE && word->index >= first && word->index <= to->words[to->count - 1].index;
        }
        if (is_overwritten) {
            const tgsi_value *aside = ir_tgsi_new_registers(w, from->count);
            assign(w, aside, from);
            for (uint32_t i = 0; i < from->count; i++)
                from->words[i] = from->words[i].file ? aside->words[i] : from->words[i];
        }
    }
    count = 0;
    IR_FOR_EACH_PHI(m, phi, target)
        assign(w, w->values[phi], &sources[count++]);
}

/* ---- Jumps. The value of a target is its flag; those that nothing tests are dead code. */

static void clear_flag(tgsi_writer *w, ir_id target)
{
    w->values[target] = ir_tgsi_new_registers(w, 1);
    assign(w, w->values[target], ir_tgsi_number(w, 0));
}

static void go_to(tgsi_writer *w, ir_id target, loop *around, bool is_flagged)
{
    if (target != around->exit && target != around->repeat) {
        if (!is_flagged)
            assign(w, w->values[target], ir_tgsi_number(w, UINT32_MAX));
        uint32_t i = 0;
        while (i < around->passing.count && around->passing.items[i] != target)
            i++;
        if (i == around->passing.count)
            ir_push(w->p.context, &around->passing, target);
    }
    put(w, target == around->repeat ? TGSI_CONT : TGSI_BRK);
}

static loop open_loop(tgsi_writer *w, ir_id exit, ir_id repeat, loop *outer)
{
    clear_flag(w, exit);
    put(w, TGSI_BGNLOOP);
    if (repeat)
        clear_flag(w, repeat);
    return (loop){outer, exit, repeat, {0}};
}

static void close_loop(tgsi_writer *w, const loop *inner)
{
    if (!inner->repeat && w->p.code.items[w->p.code.count - 1].op != TGSI_BRK)
        put(w, TGSI_BRK);
    put(w, TGSI_ENDLOOP);
    for (uint32_t i = 0; i < inner->passing.count; i++) {
        put_with(w, TGSI_UIF, w->values[inner->passing.items[i]]);
        go_to(w, inner->passing.items[i], inner->outer, true);
        put(w, TGSI_ENDIF);
    }
}

/* Whether the end of its region leads there anyway. */
static bool falls_to_target(const ir_module *m, ir_id jump)
{
    ir_id target = ir_jump_target(m, jump);
    ir_op op = ir_op_of(m, target);
    return ir_enclosing(m, jump) == ir_target_construct(m, target) && op != IR_OP_LOOP && op != IR_OP_SWITCH;
}

static bool needs_loop(const ir_module *m, ir_id target)
{
    for (ir_id jump = ir_next_jump(m, target); jump; jump = ir_next_jump(m, jump))
        if (!falls_to_target(m, jump))
            return true;
    return false;
}

/* ---- Constructs */

static bool is_empty_arm(const ir_module *m, ir_id arm)
{
    return ir_jumps_to(m, ir_next(m, arm), ir_parent(m, arm)) && !ir_operand_count(m, ir_next(m, arm));
}

static bool only_kills(const ir_module *m, ir_id arm)
{
    ir_op op = ir_op_of(m, ir_next(m, arm));
    return (op == IR_OP_KILL || op == IR_OP_TERMINATE) && is_empty_arm(m, ir_other_arm(m, arm));
}

static void write_if(tgsi_writer *w, ir_id id, loop *around)
{
    const ir_module *m = w->m;
    ir_id arm = ir_first_region(m, id);

    bool is_inverted = false;
    tgsi_value *condition = ir_tgsi_condition(w, ir_operand(m, id, 0), &is_inverted);
    if (only_kills(m, arm) && (!around || w->is_from_tgsi)) {
        tgsi_value *signs[] = {ir_tgsi_number(w, MINUS_ONE), ir_tgsi_number(w, 0)};
        tgsi_value *sign = ir_tgsi_sign_test(w, ir_operand(m, id, 0));
        put_with(w, TGSI_KILL_IF,
                 sign ? sign : TGSI_APPLY(w, TGSI_UCMP, condition, signs[is_inverted], signs[!is_inverted]));
        return;
    }
    arm = is_inverted ? ir_other_arm(m, arm) : arm;
    put_with(w, TGSI_UIF, condition);
    write_region(w, arm, around);
    put(w, TGSI_ELSE);
    write_region(w, ir_other_arm(m, arm), around);
    put(w, TGSI_ENDIF);
}

static tgsi_value *matches(tgsi_writer *w, ir_id id, ir_id region, tgsi_value *so_far)
{
    const ir_module *m = w->m;
    tgsi_value *selector = ir_tgsi_value(w, ir_operand(m, id, 0));
    for (uint32_t i = 0; i < ir_literal_count(m, region); i += 2) {
        tgsi_value *wanted = ir_tgsi_number(w, ir_literal(m, region, i));
        wanted->count = selector->count;
        wanted->words[1] = (tgsi_word){TGSI_IMM, .index = ir_literal(m, region, i + 1)};
        tgsi_value *test = TGSI_APPLY(w, selector->count == 2 ? TGSI_U64SEQ : TGSI_USEQ, selector, wanted);
        so_far = so_far ? TGSI_APPLY(w, TGSI_OR, so_far, test) : test;
    }
    return so_far;
}

/* Each case is an `if`. It also runs if the one before did, and fell through. */
static void write_cases(tgsi_writer *w, ir_id id, loop *around)
{
    const ir_module *m = w->m;
    IR_FOR_EACH_REGION(m, region, id) {
        declare_phis(w, region);
        copy_edge(w, region, region);
    }
    tgsi_value *runs = NULL;
    IR_FOR_EACH_REGION(m, region, id) {
        runs = ir_next_jump(m, region) ? runs : NULL;
        if (ir_has_flag(m, region, IR_DEFAULT)) {
            tgsi_value *later = NULL;
            for (ir_id other = ir_sibling(m, region); other; other = ir_sibling(m, other))
                later = matches(w, id, other, later);
            runs = later ? TGSI_APPLY(w, TGSI_NOT, later) : NULL;
        } else {
            runs = matches(w, id, region, runs ? runs : ir_literal_count(m, region) ? NULL : ir_tgsi_number(w, 0));
        }
        if (runs)
            put_with(w, TGSI_UIF, runs);
        ir_id next = ir_sibling(m, region);
        bool wraps = next && needs_loop(m, next);
        loop inner = wraps ? open_loop(w, next, IR_NONE, around) : (loop){0};
        write_region(w, region, wraps ? &inner : around);
        if (wraps)
            close_loop(w, &inner);
        if (runs)
            put(w, TGSI_ENDIF);
    }
}

static void write_construct(tgsi_writer *w, ir_id id, loop *around)
{
    const ir_module *m = w->m;
    ir_op op = ir_op_of(m, id);
    ir_id body = op == IR_OP_LOOP ? ir_first_region(m, id) : IR_NONE;
    declare_phis(w, id);
    if (body) {
        declare_phis(w, body);
        copy_edge(w, body, body);
    }
    bool wraps = body || op == IR_OP_SWITCH || needs_loop(m, id);
    loop inner = wraps ? open_loop(w, id, body, around) : (loop){0};
    around = wraps ? &inner : around;
    if (op == IR_OP_IF)
        write_if(w, id, around);
    else if (op == IR_OP_SWITCH)
        write_cases(w, id, around);
    else
        write_region(w, ir_first_region(m, id), around);
    if (wraps)
        close_loop(w, &inner);
}

static void write_terminator(tgsi_writer *w, loop *around)
{
    const ir_module *m = w->m;
    ir_op op = ir_op_of(m, w->id);
    if (op == IR_OP_JUMP) {
        copy_edge(w, w->id, ir_jump_target(m, w->id));
        if (!falls_to_target(m, w->id))
            go_to(w, ir_jump_target(m, w->id), around, false);
    } else if (op == IR_OP_KILL || op == IR_OP_TERMINATE) {
        /* KILL need not stop the invocation, which must not then loop for ever. */
        put(w, TGSI_KILL);
        if (around)
            put(w, TGSI_RET);
    } else if (op == IR_OP_RETURN) {
        if (ir_enclosing(m, w->id) != w->main)
            put(w, TGSI_RET);
    } else if (op != IR_OP_UNREACHABLE) {
        ir_tgsi_lacks(w, "such instruction");
    }
}

/* ---- Other instructions */

static uint32_t known_operand(tgsi_writer *w, uint32_t operand)
{
    tgsi_word word = ir_tgsi_argument(w, operand)->words[0];
    if (word.file != TGSI_IMM)
        ir_tgsi_lacks(w, "run-time scopes or streams");
    return word.index;
}

static void write_barrier(tgsi_writer *w, bool waits)
{
    uint32_t semantics = known_operand(w, 1 + waits);
    /* As in GLSL, waiting also orders shared memory. */
    uint32_t kinds = (semantics & TGSI_ORDERS_BUFFERS ? 3U : 0) | (semantics & TGSI_ORDERS_IMAGES ? 4U : 0) |
                     (semantics & TGSI_ORDERS_SHARED && !(waits && w->is_from_tgsi) ? 8U : 0);
    if (waits && known_operand(w, 0) != SpvScopeWorkgroup)
        ir_tgsi_lacks(w, "barrier for other than a workgroup");
    bool is_for_group = w->p.stage == SpvExecutionModelGLCompute && known_operand(w, waits) == SpvScopeWorkgroup;
    if (kinds)
        put_with(w, TGSI_MEMBAR, ir_tgsi_number(w, is_for_group && kinds != 8 ? 31 : kinds));
    if (waits)
        put(w, TGSI_BARRIER);
}

static tgsi_value *write_instruction(tgsi_writer *w)
{
    ir_op op = ir_op_of(w->m, w->id);
    if ((op >= IR_OP_MEMBER && op <= IR_OP_STORE) || op == IR_OP_BUFFER_INDEX)
        return ir_tgsi_write_pointer(w);
    if (ir_is_memory_op(op))
        return ir_tgsi_write_memory(w);
    if (op >= IR_OP_ATOMIC_LOAD && op <= IR_OP_ATOMIC_COMPARE_SWAP)
        return ir_tgsi_write_image_atomic(w);
    if (op >= IR_OP_SAMPLED_IMAGE && op <= IR_OP_IMAGE_WRITE)
        return ir_tgsi_write_texture(w);
    if (op == IR_OP_BALLOT_MASK || (op >= IR_OP_ELECT && op <= IR_OP_GROUP_XOR))
        ir_tgsi_lacks(w, "subgroup operations");
    if (ir_is_lowered_io_op(op))
        return ir_tgsi_write_io(w);
    if (op >= IR_OP_CONSTRUCT && op <= IR_OP_FWIDTH_COARSE)
        return ir_tgsi_write_arithmetic(w);
    if (op == IR_OP_VARIABLE)
        return ir_tgsi_variable(w, w->id);
    tgsi_value *result = NULL;
    if (op == IR_OP_CONTROL_BARRIER || op == IR_OP_MEMORY_BARRIER) {
        write_barrier(w, op == IR_OP_CONTROL_BARRIER);
    } else if (op >= IR_OP_EMIT_VERTEX && op <= IR_OP_END_STREAM_PRIMITIVE) {
        bool emits = op == IR_OP_EMIT_VERTEX || op == IR_OP_EMIT_STREAM_VERTEX;
        put_with(w, emits ? TGSI_EMIT : TGSI_ENDPRIM,
                 ir_tgsi_number(w, op > IR_OP_END_PRIMITIVE ? known_operand(w, 0) : 0));
    } else if (op == IR_OP_DEMOTE) {
        put(w, TGSI_DEMOTE);
    } else if (op == IR_OP_IS_HELPER) {
        result = ir_tgsi_new_registers(w, 1);
        ir_tgsi_add(w, TGSI_READ_HELPER, (const tgsi_operand[]){ir_tgsi_register(result->words[0], 1)}, 1);
    } else if (ir_carried_opcode(w->m, w->id) == SpvOpExtInst) {
        if (!ir_text_begins(w->m, ir_operand(w->m, w->id, 0), "NonSemantic."))
            ir_tgsi_lacks(w, ir_text(w->m, w->m->context, ir_operand(w->m, w->id, 0)));
    } else if (ir_is_carried_instruction(op)) {
        const spv_instruction *row = ir_spv_instruction(SPV_SET_CORE, ir_literal(w->m, w->id, 0));
        ir_tgsi_lacks(w, row ? ir_spv_name(row->name) : "such instruction");
    } else {
        ir_tgsi_lacks(w, "such instruction");
    }
    return result;
}

static void write_region(tgsi_writer *w, ir_id region, loop *around)
{
    const ir_module *m = w->m;
    IR_FOR_EACH(m, id, region) {
        w->id = id;
        w->region = region;
        if (ir_has_trait(m, id, IR_CONSTRUCT))
            write_construct(w, id, around);
        else if (ir_has_trait(m, id, IR_TERMINATOR))
            write_terminator(w, around);
        else if (ir_op_of(m, id) != IR_OP_PHI)
            w->values[id] = write_instruction(w);
    }
}

char *ir_tgsi_write(ir_module *m, size_t *length)
{
    tgsi_writer *w = ir_scratch_zeroed(m->context, 1, sizeof *w);
    w->m = m;
    w->p.context = m->context;
    w->id = w->entry_point = ir_next(m, IR_ENTRY_POINTS);
    w->main = ir_operand(m, w->entry_point, 0);
    w->values = ir_scratch_zeroed(m->context, m->node_count, sizeof(tgsi_value *));
    ir_tgsi_begin_interface(w);
    IR_FOR_EACH(m, variable, IR_GLOBALS)
        if (ir_op_of(m, variable) == IR_OP_VARIABLE && ir_storage(m, variable) == SpvStorageClassPrivate &&
            ir_operand(m, variable, 0))
            ir_tgsi_value(w, w->id = variable);
    write_region(w, ir_first_region(m, w->main), NULL);
    w->id = w->entry_point;
    put(w, TGSI_END);

    ir_tgsi_improve(w);
    ir_tgsi_coalesce(w);
    ir_tgsi_improve(w);
    uint32_t count = ir_tgsi_allocate(w, w->array_ends.count ? w->array_ends.items[w->array_ends.count - 1] : 0);
    if (count > TGSI_MAX_REGISTERS)
        ir_tgsi_lacks(w, "more than 32,768 temporaries");
    return ir_tgsi_print(w, count, length);
}
