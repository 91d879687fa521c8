/* Buffers, and the arrays of words that stand for shared, scratch and constant memory. */
#include "dxil/translator.h"

#include "analysis/known_bits.h"

enum { MOST_SHARED_BYTES = 32768, ALIGN_4 = 3, EXPLICIT_TYPE = 1 << 6, SEQUENTIAL = 6, ACROSS_THREADS = 1 };

static bc_type array_type(dx_translator *t, uint32_t words)
{
    return ir_bc_type(&t->b, NULL, BC_ARRAY, BC_LIST(IR_MAX(words, 1), BC_I32));
}

bc_value ir_dx_local_array(dx_translator *t, uint32_t words)
{
    bc_type type = array_type(t, words);
    ir_bc_type(&t->b, NULL, BC_POINTER, BC_LIST(type, 0));
    t->b.in_prologue = true;
    bc_value array = ir_bc_emit(&t->b, BC_ALLOCA, type,
                                BC_LIST(type, BC_I32, BC_ABSOLUTE(ir_dx_u32(t, 1)), ALIGN_4 | EXPLICIT_TYPE));
    t->b.in_prologue = false;
    return array;
}

/* The validator refuses a known index outside its array, even where it never runs. */
static bc_value word_pointer(dx_translator *t, bc_value array, bc_value index)
{
    bc_module *b = &t->b;
    bc_type type = bc_type_of(b, array);
    bc_value zero = ir_dx_u32(t, 0);
    if (bc_is_known(b, index) && bc_at(b, index)->bits >= b->types.items[b->type_starts.items[type] + 2])
        index = zero;
    bc_type pointer = ir_bc_type(b, NULL, BC_POINTER, BC_LIST(BC_I32, array == t->shared ? BC_SHARED_SPACE : 0));
    return ir_bc_emit(b, BC_ELEMENT, pointer, BC_LIST(true, type, BC_USE(array), BC_USE(zero), BC_USE(index)));
}

bc_value ir_dx_load_word(dx_translator *t, bc_value array, bc_value index)
{
    return ir_bc_emit(&t->b, BC_LOAD, BC_I32, BC_LIST(BC_USE(word_pointer(t, array, index)), BC_I32, ALIGN_4, false));
}

void ir_dx_store_word(dx_translator *t, bc_value array, bc_value index, bc_value word)
{
    ir_bc_emit(&t->b, BC_STORE, BC_VOID, BC_LIST(BC_USE(word_pointer(t, array, index)), BC_USE(word), ALIGN_4, false));
}

static bc_value constant_data(dx_translator *t, ir_id initializer, bc_type type)
{
    const ir_module *m = t->m;
    if (ir_op_of(m, initializer) != IR_OP_COMPOSITE)
        return ir_bc_empty(&t->b, type, BC_NULL);
    ir_words words = {0};
    for (uint32_t i = 0; i < ir_operand_count(m, initializer); i++) {
        uint64_t bits = 0;
        ir_known_splat(m, ir_operand(m, initializer, i), &bits);
        ir_push(m->context, &words, (uint32_t)bits);
    }
    return ir_bc_aggregate(&t->b, type, BC_DATA, words.items, words.count);
}

static bc_value array_of(dx_translator *t, ir_space space)
{
    bc_value *array = space == IR_SPACE_SHARED    ? &t->shared
                      : space == IR_SPACE_SCRATCH ? &t->invocation.scratch
                                                  : &t->constants;
    if (*array)
        return *array;
    uint32_t words = ir_space_words(t->m, space);
    bc_type type = array_type(t, words);
    if (space == IR_SPACE_SHARED && (t->stage != DX_COMPUTE || words > MOST_SHARED_BYTES / 4))
        ir_dx_refuse(t, "Direct3D has %d bytes of group-shared memory, and the shader needs %llu",
                     t->stage == DX_COMPUTE ? MOST_SHARED_BYTES : 0, 4ULL * words);
    if (space == IR_SPACE_SHARED)
        *array = ir_bc_global(&t->b, "shared", type, BC_SHARED_SPACE, ir_bc_empty(&t->b, type, BC_UNDEF));
    else if (space == IR_SPACE_CONSTANT)
        *array = ir_bc_global(&t->b, "constants", type, 0, constant_data(t, ir_space_initializer(t->m, space), type));
    else
        *array = ir_dx_local_array(t, words);
    return *array;
}

void ir_dx_clear_shared(dx_translator *t)
{
    if (!ir_space_initializer(t->m, IR_SPACE_SHARED))
        return;
    bc_value array = array_of(t, IR_SPACE_SHARED), index = DX_QUERY(t, LOCAL_INDEX, BC_I32);
    uint32_t words = ir_space_words(t->m, IR_SPACE_SHARED);
    /* Where the last round would pass the end, it wraps around and clears some words again. */
    for (uint32_t at = 0; at < words; at += t->group_size[0] * t->group_size[1] * t->group_size[2]) {
        bc_value place = ir_dx_binary_with(t, BC_UREM, ir_dx_binary_with(t, BC_ADD, index, at), words);
        ir_dx_store_word(t, array, place, ir_dx_u32(t, 0));
    }
    DX_CALL(t, BARRIER, BC_VOID, ir_dx_u32(t, DX_SYNC | DX_FENCE_SHARED));
}

static bc_value load_row(dx_translator *t, dx_handle buffer, bc_type type, bc_value row)
{
    /* As for arrays. */
    if (bc_is_known(&t->b, row) && bc_at(&t->b, row)->bits >= t->resources.items[buffer.resource].size / 16)
        row = ir_dx_u32(t, 0);
    return DX_CALL(t, CBUFFER_LOAD, type, buffer.value, row);
}

bc_value ir_dx_load_system_word(dx_translator *t, uint32_t offset)
{
    dx_handle buffer = ir_dx_system_buffer(t);
    return ir_dx_extract(t, BC_I32, load_row(t, buffer, BC_I32, ir_dx_u32(t, offset / 16)), offset / 4 % 4);
}

/* A constant buffer is read in rows of four words. Where the column is not known, all four are chosen from. */
static void load_constants(dx_translator *t, ir_id id, dx_handle buffer, bc_type type, bc_value *lanes)
{
    const ir_module *m = t->m;
    ir_id address = ir_operand(m, id, IR_ACCESS_ADDRESS), base = address;
    uint64_t known = 0;
    if (ir_known_splat(m, address, &known))
        base = IR_NONE;
    else if (ir_op_of(m, address) == IR_OP_IADD && ir_known_splat(m, ir_operand(m, address, 1), &known))
        base = ir_operand(m, address, 0);
    bool has_column =
        !base || !(ir_possible_ones(m, base) & 12) || (!(known & 15) && ir_literal(m, id, IR_MEMORY_ALIGNMENT) >= 16);
    bc_value row = 0;
    for (uint32_t i = 0; i < ir_shape_of(m, id).lanes; i++) {
        uint32_t column = (known / 4 + i) % 4;
        bc_value offset = ir_dx_binary_with(t, BC_ADD, ir_dx_lane(t, address, 0), (uint64_t)4 * i);
        if (!has_column || !i || !column)
            row = load_row(t, buffer, type, ir_dx_binary_with(t, BC_LSHR, offset, 4));
        lanes[i] = ir_dx_extract(t, type, row, has_column ? column : 0);
        bc_value inside = has_column ? 0 : ir_dx_binary_with(t, BC_AND, offset, 12);
        for (column = 1; inside && column < 4; column++) {
            bc_value is_this = ir_dx_compare(t, BC_EQ, inside, ir_dx_u32(t, 4 * column));
            lanes[i] = ir_dx_select(t, is_this, ir_dx_extract(t, type, row, column), lanes[i]);
        }
    }
}

static void access_raw(dx_translator *t, ir_id id, dx_handle buffer, ir_id value, bc_value *lanes)
{
    bc_type type = ir_dx_type(t, ir_type_of(t->m, value));
    uint32_t count = ir_shape_of(t->m, value).lanes;
    bool is_new = t->model >= 62;
    bc_type moved = is_new ? type : BC_I32;
    bc_value offset = dx_operand(t, id, IR_ACCESS_ADDRESS);
    bc_value mask = dx_u8(t, (1U << count) - 1), alignment = ir_dx_u32(t, bc_bits(type) / 8);
    if (value == id) {
        bc_value result = ir_dx_call(t, is_new ? DX_RAW_LOAD : DX_BUFFER_LOAD, 0, moved,
                                     BC_LIST(buffer.value, offset, 0, mask, alignment));
        for (uint32_t i = 0; i < count; i++)
            lanes[i] = ir_dx_cast(t, BC_BITCAST, type, ir_dx_extract(t, moved, result, i));
        return;
    }
    bc_value arguments[] = {buffer.value, offset, 0, 0, 0, 0, 0, mask, alignment};
    for (uint32_t i = 0; i < count; i++)
        arguments[3 + i] = ir_dx_cast(t, BC_BITCAST, moved, ir_dx_lane(t, value, i));
    ir_dx_call(t, is_new ? DX_RAW_STORE : DX_BUFFER_STORE, 0, moved, arguments, IR_COUNT_OF(arguments));
}

static void access_array(dx_translator *t, ir_id id, bc_value array, ir_id value, bc_value *lanes)
{
    bc_type type = ir_dx_type(t, ir_type_of(t->m, value));
    bc_value first = ir_dx_binary_with(t, BC_LSHR, dx_operand(t, id, IR_ACCESS_ADDRESS), 2);
    for (uint32_t i = 0; i < ir_shape_of(t->m, value).lanes; i++) {
        bc_value index = ir_dx_binary_with(t, BC_ADD, first, i);
        if (value == id)
            lanes[i] = ir_dx_cast(t, BC_BITCAST, type, ir_dx_load_word(t, array, index));
        else
            ir_dx_store_word(t, array, index, ir_dx_cast(t, BC_BITCAST, BC_I32, ir_dx_lane(t, value, i)));
    }
}

void ir_dx_fence(dx_translator *t, ir_id scope, ir_id semantics, uint32_t mask, bool synchronizes)
{
    enum {
        ORDERS = SpvMemorySemanticsAcquireMask | SpvMemorySemanticsReleaseMask | SpvMemorySemanticsAcquireReleaseMask |
                 SpvMemorySemanticsSequentiallyConsistentMask,
        VIEWS = SpvMemorySemanticsUniformMemoryMask | SpvMemorySemanticsImageMemoryMask
    };
    uint64_t reach = SpvScopeDevice, meaning = UINT32_MAX;
    ir_known_splat(t->m, scope, &reach);
    ir_known_splat(t->m, semantics, &meaning);
    if (mask != UINT32_MAX && !(meaning & ORDERS & mask))
        return;
    bool has_group = t->stage == DX_COMPUTE, is_near = reach >= SpvScopeWorkgroup && reach <= SpvScopeInvocation;
    uint32_t mode = !(meaning & VIEWS) ? 0 : has_group && is_near ? DX_FENCE_GROUP : DX_FENCE_DEVICE;
    /* To wait for the group, a barrier must also order some memory. */
    if (has_group && (meaning & SpvMemorySemanticsWorkgroupMemoryMask || (synchronizes && !mode)))
        mode |= DX_FENCE_SHARED;
    if (mode)
        DX_CALL(t, BARRIER, BC_VOID, ir_dx_u32(t, mode | (has_group && synchronizes)));
}

/* By ir_atomic: the operation on a view, and on shared memory. A load is an `or` of 0, and a store an exchange. */
static const uint8_t atomic_codes[][2] = {{2, 5}, {8, 0}, {8, 0}, {0, 1}, {4, 8}, {6, 10},
                                          {5, 7}, {7, 9}, {1, 3}, {2, 5}, {3, 6}};

static bc_value shared_atomic(dx_translator *t, ir_atomic atomic, const bc_value *arguments)
{
    bc_module *b = &t->b;
    bc_value array = array_of(t, IR_SPACE_SHARED);
    bc_value pointer = word_pointer(t, array, ir_dx_binary_with(t, BC_LSHR, arguments[0], 2));
    if (atomic != IR_ATOMIC_COMPARE_SWAP)
        return ir_bc_emit(
            b, BC_ATOMIC, BC_I32,
            BC_LIST(BC_USE(pointer), BC_USE(arguments[3]), atomic_codes[atomic][1], false, SEQUENTIAL, ACROSS_THREADS));
    bc_type pair = ir_bc_type(b, NULL, BC_PLAIN_STRUCT, BC_LIST(false, BC_I32, BC_I1));
    return ir_bc_emit(b, BC_COMPARE_SWAP, pair,
                      BC_LIST(BC_USE(pointer), BC_USE(arguments[4]), BC_USE(arguments[3]), false, SEQUENTIAL,
                              ACROSS_THREADS, SEQUENTIAL, false));
}

static bc_value view_atomic(dx_translator *t, dx_handle view, ir_atomic atomic, const bc_value *x)
{
    dx_resource *r = &t->resources.items[view.resource];
    bc_type type = bc_type_of(&t->b, x[3]);
    if (r->view != DX_UAV || r->component == DX_FLOAT)
        ir_dx_refuse(t, "DXIL lacks atomics on %s", r->view == DX_UAV ? "images of floats" : "read-only views");
    r->has_atomic64 |= type == BC_I64;
    t->features |= type == BC_I64 && r->component ? DX_TYPED_ATOMIC64 : 0;
    if (atomic == IR_ATOMIC_COMPARE_SWAP)
        return DX_CALL(t, COMPARE_SWAP, type, view.value, x[0], x[1], x[2], x[4], x[3]);
    return DX_CALL(t, ATOMIC, type, view.value, ir_dx_u32(t, atomic_codes[atomic][0]), x[0], x[1], x[2], x[3]);
}

bc_value ir_dx_atomic(dx_translator *t, dx_handle view, ir_atomic atomic, bc_value *arguments, ir_id scope,
                      ir_id semantics)
{
    bc_type type = bc_type_of(&t->b, arguments[3]);
    if (atomic >= IR_ATOMIC_FADD && atomic <= IR_ATOMIC_FMAX)
        ir_dx_refuse(t, "DXIL lacks atomic arithmetic on floats");
    if (bc_bits(type) == 16)
        ir_dx_refuse(t, "DXIL lacks 16-bit atomics");
    if (bc_bits(type) == 64)
        ir_dx_require(t, 66, "64-bit atomics");
    if (bc_bits(type) == 64 && !view.value)
        ir_dx_refuse(t, "64-bit atomics on shared memory cannot be compiled to DXIL");
    bc_type integer = bc_bits(type) == 64 ? BC_I64 : BC_I32;
    for (uint32_t i = 3; i < 5 && arguments[i]; i++)
        arguments[i] = ir_dx_cast(t, BC_BITCAST, integer, arguments[i]);
    ir_dx_fence(t, scope, semantics, ~(uint32_t)SpvMemorySemanticsAcquireMask, false);
    bc_value result = view.value ? view_atomic(t, view, atomic, arguments) : shared_atomic(t, atomic, arguments);
    bc_at(&t->b, result)->is_live = true;
    ir_dx_fence(t, scope, semantics, ~(uint32_t)SpvMemorySemanticsReleaseMask, false);
    return ir_dx_cast(t, BC_BITCAST, type,
                      bc_type_of(&t->b, result) == integer ? result : ir_dx_extract(t, integer, result, 0));
}

static bc_value translate_atomic(dx_translator *t, ir_id id, dx_handle buffer)
{
    const ir_module *m = t->m;
    bc_value arguments[5] = {dx_operand(t, id, IR_ACCESS_ADDRESS)};
    if (ir_operand_count(m, id) == IR_ATOMIC_VALUE)
        arguments[3] = ir_bc_scalar(&t->b, ir_dx_type(t, ir_type_of(m, id)), 0);
    for (uint32_t i = IR_ATOMIC_VALUE; i < ir_operand_count(m, id); i++)
        arguments[3 + i - IR_ATOMIC_VALUE] = dx_operand(t, id, i);
    return ir_dx_atomic(t, buffer, (ir_atomic)ir_literal(m, id, IR_MEMORY_ATOMIC), arguments,
                        ir_operand(m, id, IR_ATOMIC_SCOPE), ir_operand(m, id, IR_ATOMIC_SEMANTICS));
}

void ir_dx_memory(dx_translator *t, ir_id id, bc_value *lanes)
{
    const ir_module *m = t->m;
    const ir_op op = ir_op_of(m, id);
    const ir_space space = ir_space_of(m, id);
    if (space == IR_SPACE_GLOBAL || space >= IR_SPACE_GENERIC ||
        (op != IR_OP_MEMORY_SIZE && ir_literal(m, id, IR_MEMORY_ADDRESSING) != IR_BY_OFFSET))
        ir_dx_refuse(t, "DXIL lacks device addresses");
    dx_handle buffer = {0};
    if (space <= IR_SPACE_PUSH_CONSTANT)
        buffer = ir_dx_handle(t, space == IR_SPACE_PUSH_CONSTANT ? ir_space_variable(m, space) : ir_operand(m, id, 0));
    const dx_resource r = buffer.value ? t->resources.items[buffer.resource] : (dx_resource){0};
    const ir_id value = op == IR_OP_STORE_MEMORY ? ir_operand(m, id, IR_ACCESS_VALUE) : id;
    const ir_shape shape = ir_shape_of(m, value);
    if (op != IR_OP_ATOMIC_MEMORY &&
        (shape.lanes > 4 || (shape.bits != 32 && (shape.bits != 16 || r.shape != DX_RAW_BUFFER))))
        ir_dx_refuse(t, "DXIL lacks %s of %u numbers of %u bits", ir_op_name(op), shape.lanes, shape.bits);
    if (op == IR_OP_MEMORY_SIZE && buffer.value)
        lanes[0] = r.view == DX_CBV ? ir_dx_u32(t, r.size)
                                    : ir_dx_extract(t, BC_I32, DX_CALL(t, DIMENSIONS, BC_VOID, buffer.value), 0);
    else if (op == IR_OP_ATOMIC_MEMORY && (buffer.value || space == IR_SPACE_SHARED))
        lanes[0] = translate_atomic(t, id, buffer);
    else if (op == IR_OP_MEMORY_SIZE || op == IR_OP_ATOMIC_MEMORY || (value != id && buffer.value && r.view != DX_UAV))
        ir_dx_refuse(t, "DXIL lacks %s in %s memory like this", ir_op_name(op), ir_memory_word(IR_MEMORY_SPACE, space));
    else if (!buffer.value)
        access_array(t, id, array_of(t, space), value, lanes);
    else if (r.view == DX_CBV)
        load_constants(t, id, buffer, ir_dx_type(t, ir_type_of(m, id)), lanes);
    else
        access_raw(t, id, buffer, value, lanes);
}
