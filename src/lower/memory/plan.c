/* Decides which classes of pointers and which variables are lowered. */
#include "lower/memory/lowering.h"

#include "ir/carried.h"
#include "ir/control.h"
#include "ir/notes.h"

typedef struct planner {
    ir_memory_lowering *l;
    ir_words escaping; /* Pointers that are used as values. */
    bool is_seen[IR_CLASS_COUNT];
    ir_words indexed;
} planner;

ir_class ir_class_of(uint32_t storage)
{
    static const uint8_t classes[] = {
        [SpvStorageClassUniformConstant] = IR_CLASS_CONSTANT, [SpvStorageClassUniform] = IR_CLASS_UNIFORM,
        [SpvStorageClassWorkgroup] = IR_CLASS_SHARED,         [SpvStorageClassCrossWorkgroup] = IR_CLASS_GLOBAL,
        [SpvStorageClassPrivate] = IR_CLASS_TEMPORARY,        [SpvStorageClassFunction] = IR_CLASS_TEMPORARY,
        [SpvStorageClassGeneric] = IR_CLASS_GENERIC,          [SpvStorageClassPushConstant] = IR_CLASS_PUSH_CONSTANT,
        [SpvStorageClassStorageBuffer] = IR_CLASS_STORAGE};
    if (storage == SpvStorageClassPhysicalStorageBuffer)
        return IR_CLASS_DEVICE;
    return storage < IR_COUNT_OF(classes) ? (ir_class)classes[storage] : IR_CLASS_OTHER;
}

static ir_class class_of_value(const ir_module *m, ir_id pointer)
{
    return ir_class_of(ir_storage(m, pointer));
}

ir_class ir_class_of_variable(const ir_module *m, ir_id variable)
{
    ir_class class = class_of_value(m, variable);
    if (class == IR_CLASS_CONSTANT && m->memory_model != SpvMemoryModelOpenCL)
        return IR_CLASS_UNIFORM;
    ir_id block = ir_without_arrays(m, ir_data_type(m, variable));
    return class == IR_CLASS_UNIFORM && ir_find_decoration(m, block, IR_WHOLE, SpvDecorationBufferBlock)
               ? IR_CLASS_STORAGE
               : class;
}

bool ir_is_physical_class(const ir_memory_lowering *l, ir_class class)
{
    return class == IR_CLASS_DEVICE ||
           (class >= IR_CLASS_GLOBAL && ir_is_physical_storage(l->m, SpvStorageClassFunction));
}

static bool is_untyped_chain(const ir_module *m, ir_id id)
{
    uint32_t opcode = ir_carried_opcode(m, id);
    return (opcode == SpvOpUntypedAccessChainKHR || opcode == SpvOpUntypedInBoundsAccessChainKHR ||
            opcode == SpvOpUntypedPtrAccessChainKHR || opcode == SpvOpUntypedInBoundsPtrAccessChainKHR) &&
           ir_has_trait(m, ir_operand(m, id, 0), IR_IS_TYPE) && ir_is_pointer(m, ir_operand(m, id, 1)) &&
           ir_is_pointer(m, id) && ir_storage(m, id) == ir_storage(m, ir_operand(m, id, 1));
}

bool ir_is_by_value(const ir_module *m, ir_id parameter)
{
    IR_FOR_EACH_NOTE(m, note, parameter)
        if (ir_op_of(m, note) == IR_OP_DECORATION && ir_literal(m, note, 1) == SpvDecorationFuncParamAttr &&
            ir_literal(m, note, 2) == SpvFunctionParameterAttributeByVal)
            return true;
    return false;
}

static bool has_bytes(ir_memory_lowering *l, ir_id type)
{
    if (ir_shape_of_type(l->m, type).kind)
        return true;
    ir_extent e = ir_measure(&l->measurer, type);
    uint32_t lowered = (uint32_t)l->is_whole[IR_CLASS_STORAGE] << SpvStorageClassStorageBuffer |
                       (uint32_t)l->is_whole[IR_CLASS_SHARED] << SpvStorageClassWorkgroup;
    return !e.holds_handles && !(e.logical_targets & ~lowered);
}

bool ir_is_lowered_type(ir_memory_lowering *l, ir_id type)
{
    const ir_module *m = l->m;
    if (ir_op_of(m, type) != IR_OP_TYPE_POINTER)
        return false;
    ir_class class = ir_class_of(ir_literal(m, type, 0));
    ir_id pointee = ir_operand(m, type, 0);
    ir_id block = ir_without_arrays(m, pointee);
    bool is_descriptors = block != pointee && class <= IR_CLASS_STORAGE &&
                          (ir_find_decoration(m, block, IR_WHOLE, SpvDecorationBlock) ||
                           ir_find_decoration(m, block, IR_WHOLE, SpvDecorationBufferBlock));
    return l->is_whole[class] && !is_descriptors && has_bytes(l, pointee);
}

/* ---- One walk finds each pointer's root, and what escapes. */

static ir_id root_of(const ir_memory_lowering *l, ir_id pointer)
{
    return l->roots[pointer] ? l->roots[pointer] : pointer;
}

static bool is_derived(const ir_module *m, ir_id id)
{
    return ir_has_trait(m, id, IR_DEREF) || ir_op_of(m, id) == IR_OP_COPY || is_untyped_chain(m, id);
}

static bool merely_accesses(const ir_module *m, ir_id id, uint32_t operand)
{
    ir_op op = ir_op_of(m, id);
    uint32_t opcode = ir_carried_opcode(m, id);
    if (op == IR_OP_LOAD || op == IR_OP_STORE || (op >= IR_OP_ATOMIC_LOAD && op <= IR_OP_ATOMIC_COMPARE_SWAP))
        return !operand;
    if (opcode == SpvOpExtInst)
        return operand == ir_extended_pointer(m, id);
    return op == IR_OP_COPY_MEMORY || op == IR_OP_ARRAY_LENGTH || opcode == SpvOpUntypedArrayLengthKHR ||
           opcode == SpvOpLifetimeStart || opcode == SpvOpLifetimeStop || is_derived(m, id);
}

/* Whether the lowering knows what pointer an instruction gives. */
static bool is_understood(const ir_memory_lowering *l, ir_id id)
{
    const ir_module *m = l->m;
    ir_op op = ir_op_of(m, id);
    if (op == IR_OP_BITCAST || op == IR_OP_INT_TO_POINTER || op == IR_OP_TO_GENERIC || op == IR_OP_FROM_GENERIC ||
        ir_carried_opcode(m, id) == SpvOpGenericCastToPtrExplicit) {
        ir_id from = ir_operand(m, id, 0);
        if (ir_is_physical_class(l, class_of_value(m, id)))
            return ir_is_pointer(m, from) || ir_shape_of(m, from).kind >= IR_KIND_INT;
        return op == IR_OP_BITCAST && ir_is_pointer(m, from) && ir_storage(m, from) == ir_storage(m, id);
    }
    return op == IR_OP_PHI || op == IR_OP_PARAM || op == IR_OP_CALL || op == IR_OP_VARIABLE || op == IR_OP_LOAD ||
           op == IR_OP_EXTRACT || op == IR_OP_SELECT || op == IR_OP_COPY_LOGICAL || op == IR_OP_TO_POINTER;
}

static void note_result(planner *p, ir_id id)
{
    ir_memory_lowering *l = p->l;
    const ir_module *m = l->m;
    ir_id type = ir_type_of(m, id);
    if (ir_op_of(m, type) == IR_OP_TYPE_VECTOR && ir_op_of(m, ir_operand(m, type, 0)) == IR_OP_TYPE_POINTER)
        l->is_whole[ir_class_of(ir_literal(m, ir_operand(m, type, 0), 0))] = false;
    if (ir_op_of(m, type) != IR_OP_TYPE_POINTER)
        return;
    ir_class class = class_of_value(m, id);
    p->is_seen[class] = true;
    if (is_derived(m, id)) {
        l->roots[id] = root_of(l, ir_operand(m, id, is_untyped_chain(m, id)));
        if (l->only_indirect && ir_op_of(m, id) == IR_OP_ELEMENT && !ir_is_known(m, ir_operand(m, id, 1)))
            ir_table_set(m->context, &p->indexed, l->roots[id], 1);
        return;
    }
    /* A cast of a pointer to a handle has nothing to start from. */
    ir_id from = ir_op_of(m, id) == IR_OP_BITCAST ? ir_operand(m, id, 0) : IR_NONE;
    bool casts_handle = from && ir_is_pointer(m, from) && class != IR_CLASS_GENERIC &&
                        ir_measure(&l->measurer, ir_pointee(m, from)).holds_handles;
    if (!is_understood(l, id) || casts_handle)
        l->is_whole[class] = false;
    l->has_constant_parameters |= ir_op_of(m, id) == IR_OP_PARAM && class == IR_CLASS_CONSTANT;
}

/* A number does not say how the matrix that it points into is stored. */
static bool needs_matrix_layout(ir_memory_lowering *l, ir_id pointer)
{
    const ir_module *m = l->m;
    if (ir_shape_of_type(m, ir_pointee(m, pointer)).lanes == 1)
        return false;
    for (uint32_t i = 0; i < IR_MAX_TYPE_DEPTH && is_derived(m, pointer) && ir_op_of(m, pointer) != IR_OP_MEMBER; i++)
        pointer = ir_operand(m, pointer, is_untyped_chain(m, pointer));
    return ir_op_of(m, pointer) == IR_OP_MEMBER &&
           ir_field_of(&l->measurer, ir_pointee(m, ir_operand(m, pointer, 0)), ir_literal(m, pointer, 0)).matrix_stride;
}

static void note_operands(planner *p, ir_id id)
{
    ir_memory_lowering *l = p->l;
    const ir_module *m = l->m;
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
        ir_id operand = ir_operand(m, id, i);
        if (!ir_is_pointer(m, operand)) {
            l->marks[operand] |= l->marks[operand] ? IR_USED_TWICE : IR_ROOT_USED;
            continue;
        }
        ir_id root = root_of(l, operand);
        ir_class class = class_of_value(m, operand);
        if (ir_op_of(m, id) == IR_OP_BUFFER_INDEX) {
            l->marks[root] |= IR_ROOT_PINNED;
            continue;
        }
        p->is_seen[class] = true;
        l->marks[root] |= IR_ROOT_USED;
        if (!merely_accesses(m, id, i)) {
            ir_push(m->context, &p->escaping, operand);
            bool compares = ir_op_of(m, id) == IR_OP_POINTER_EQ || ir_op_of(m, id) == IR_OP_POINTER_NE;
            if (l->is_whole[class] && !compares && needs_matrix_layout(l, operand))
                l->is_whole[class] = false;
        }
        /* A bare address does not tell where its buffer ends. */
        bool measures = ir_op_of(m, id) == IR_OP_ARRAY_LENGTH || ir_carried_opcode(m, id) == SpvOpUntypedArrayLengthKHR;
        ir_format format = (ir_format)l->formats[class == IR_CLASS_UNIFORM ? l->uniform_class : class];
        if (measures && ir_op_of(m, root) != IR_OP_VARIABLE && format != IR_FORMAT_INDEX_OFFSET &&
            format != IR_FORMAT_BOUNDED64)
            l->is_whole[class] = false;
    }
}

/* A variable whose address is part of a constant must stay. */
static void note_constants(planner *p)
{
    ir_memory_lowering *l = p->l;
    const ir_module *m = l->m;
    for (ir_id id = IR_FIRST_FREE_ID; id < l->node_count; id++) {
        bool is_variable = ir_op_of(m, id) == IR_OP_VARIABLE && ir_parent(m, id) == IR_GLOBALS;
        if (!is_variable && (!ir_has_flag(m, id, IR_CONSTANT_EXPRESSION) || ir_op_of(m, id) <= IR_OP_REPLACED))
            continue;
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
            ir_id operand = ir_operand(m, id, i);
            if (ir_op_of(m, operand) != IR_OP_VARIABLE)
                continue;
            bool is_stored = is_variable && class_of_value(m, id) == IR_CLASS_TEMPORARY;
            l->marks[operand] |= is_stored ? IR_ROOT_USED : IR_ROOT_USED | IR_ROOT_PINNED;
            ir_push(m->context, &p->escaping, operand);
        }
    }
}

/* ---- Decisions */

static bool has_exports(const ir_module *m)
{
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        if (ir_is_exported(m, function))
            return true;
    return false;
}

static bool can_lower_variable(ir_memory_lowering *l, ir_id variable, bool is_library)
{
    const ir_module *m = l->m;
    ir_class class = ir_class_of_variable(l->m, variable);
    ir_id initializer = ir_operand(m, variable, 0);
    if (!l->formats[class] || class == IR_CLASS_DEVICE || class == IR_CLASS_GENERIC ||
        !has_bytes(l, ir_data_type(m, variable)))
        return false;
    if (class != IR_CLASS_SHARED && class != IR_CLASS_TEMPORARY)
        return ir_data_type(m, variable) || class_of_value(m, variable) != IR_CLASS_CONSTANT;
    if (l->marks[variable] & IR_ROOT_PINNED || !ir_data_type(m, variable) ||
        ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationLinkageAttributes))
        return false;
    /* Only an entry point has a start at which to store an initial value. */
    if (!initializer || ir_op_of(m, initializer) == IR_OP_UNDEF || !ir_is_global(m, variable))
        return true;
    uint64_t bits = 0;
    bool is_zero = ir_op_of(m, initializer) == IR_OP_NULL || (ir_known_splat(m, initializer, &bits) && !bits);
    return class == IR_CLASS_SHARED ? is_zero : !is_library;
}

/* A class is lowered whole only if each escaping pointer's type says rightly whether its root is lowered. */
static bool check_escapes(planner *p, bool is_library)
{
    ir_memory_lowering *l = p->l;
    const ir_module *m = l->m;
    bool has_given_up = false;
    for (uint32_t i = 0; i < p->escaping.count; i++) {
        ir_id pointer = p->escaping.items[i];
        ir_id root = root_of(l, pointer);
        ir_class class = class_of_value(m, pointer);
        l->marks[root] |= IR_ROOT_ESCAPES;
        if (!l->is_whole[class])
            continue;
        bool is_lowered = ir_op_of(m, root) == IR_OP_VARIABLE
                              ? can_lower_variable(l, root, is_library)
                              : ir_op_of(m, root) != IR_OP_TO_POINTER && ir_is_lowered_type(l, ir_type_of(m, root));
        if (is_lowered != ir_is_lowered_type(l, ir_type_of(m, pointer))) {
            l->is_whole[class] = false;
            has_given_up = true;
        }
    }
    return has_given_up;
}

static void survey_variables(ir_memory_lowering *l)
{
    const ir_module *m = l->m;
    uint32_t uniform_kinds = 0;
    IR_FOR_EACH(m, global, IR_GLOBALS) {
        if (ir_op_of(m, global) != IR_OP_VARIABLE)
            continue;
        ir_class class = class_of_value(m, global);
        if (class == IR_CLASS_UNIFORM)
            uniform_kinds |= 1U << ir_class_of_variable(l->m, global);
        if (class == IR_CLASS_UNIFORM || class == IR_CLASS_STORAGE || class == IR_CLASS_SHARED)
            l->qualities[class] |=
                (ir_qualities_of(m, global) | ir_measure(&l->measurer, ir_data_type(m, global)).qualities) &
                (IR_IS_COHERENT | IR_IS_VOLATILE);
    }
    l->uniform_class = uniform_kinds == 1U << IR_CLASS_STORAGE ? IR_CLASS_STORAGE : IR_CLASS_UNIFORM;
    l->is_whole[IR_CLASS_UNIFORM] = !(uniform_kinds & (uniform_kinds - 1)) && l->formats[l->uniform_class];
}

/* A kernel's pointers convert into each other and are stored side by side, so they go with those to global memory. */
static void couple_kernel_classes(ir_memory_lowering *l)
{
    uint8_t global = l->formats[IR_CLASS_GLOBAL];
    for (uint32_t class = IR_CLASS_UNIFORM; class < IR_CLASS_COUNT; ++class) {
        l->is_whole[class] = global && class >= IR_CLASS_GLOBAL;
        if (!l->is_whole[class])
            continue;
        l->keeps_variables[class] = !l->formats[class];
        if (class == IR_CLASS_GENERIC || l->formats[class] > IR_FORMAT_OFFSET32)
            l->formats[class] = global;
        else if (!l->formats[class])
            l->formats[class] = IR_FORMAT_OFFSET32;
    }
}

static bool choose_variable(planner *p, ir_id variable, bool is_library)
{
    ir_memory_lowering *l = p->l;
    ir_module *m = l->m;
    uint8_t marks = l->marks[variable];
    if (ir_op_of(m, variable) != IR_OP_VARIABLE || !(marks & IR_ROOT_USED || !ir_is_global(m, variable)) ||
        !can_lower_variable(l, variable, is_library))
        return false;
    ir_id type = ir_data_type(m, variable);
    bool is_wanted = !l->keeps_variables[class_of_value(m, variable)] ||
                     (ir_operand(m, variable, 0) && ir_lowered_type(l, type) != type);
    if (l->only_variables) {
        ir_id size = ir_measure(&l->measurer, type).size;
        is_wanted = (ir_op_of(m, size) != IR_OP_CONSTANT || ir_constant_bits(m, size) >= l->threshold) &&
                    (!l->only_indirect || ir_table_get(&p->indexed, variable));
    }
    if (marks & IR_ROOT_ESCAPES ? !l->is_whole[class_of_value(m, variable)] : !is_wanted)
        return false;
    l->marks[variable] |= IR_ROOT_LOWERED;
    return true;
}

static void settle_classes(planner *p, bool is_library)
{
    ir_memory_lowering *l = p->l;
    bool is_physical = ir_is_physical_class(l, IR_CLASS_GLOBAL);
    /* Temporaries can hold pointers of other classes, so one class's fate can settle another's. */
    do
        for (uint32_t class = IR_CLASS_GLOBAL; is_physical && class < IR_CLASS_COUNT; ++class)
            l->is_whole[class] &= l->is_whole[IR_CLASS_GLOBAL] && l->is_whole[IR_CLASS_GENERIC];
    while (check_escapes(p, is_library));
}

bool ir_plan_lowering(ir_memory_lowering *l)
{
    ir_module *m = l->m;
    bool is_kernel = m->memory_model == SpvMemoryModelOpenCL;
    l->measurer = (ir_measurer){.m = m, .rules = is_kernel ? IR_RULES_OPENCL : IR_RULES_SCALAR};
    l->loose_measurer = (ir_measurer){.m = m, .rules = IR_RULES_PACKED};
    l->pointer_bits = m->addressing_model == SpvAddressingModelPhysical32 ? 32 : 64;
    l->node_count = m->node_count;
    l->roots = ir_scratch_zeroed(m->context, m->node_count, sizeof *l->roots);
    l->marks = ir_scratch_zeroed(m->context, m->node_count, 1);
    for (uint32_t class = IR_CLASS_UNIFORM; class < IR_CLASS_COUNT; ++class)
        l->is_whole[class] = l->formats[class] && !l->only_variables && (is_kernel || class != IR_CLASS_CONSTANT);
    if (!l->only_variables)
        survey_variables(l);
    if (ir_is_physical_class(l, IR_CLASS_GLOBAL) && !l->only_variables)
        couple_kernel_classes(l);

    planner p = {.l = l};
    IR_FOR_EACH(m, function, IR_FUNCTIONS) {
        IR_WALK(m, id, function) {
            note_operands(&p, id);
            if (!ir_shape_of(m, id).kind)
                note_result(&p, id);
        }
    }
    note_constants(&p);
    bool is_library = has_exports(m);
    settle_classes(&p, is_library);
    bool has_work = m->has_made[IR_OP_TO_POINTER] && !l->only_variables;
    for (uint32_t class = IR_CLASS_UNIFORM; class < IR_CLASS_COUNT; ++class)
        has_work |= l->is_whole[class] && p.is_seen[class];
    IR_FOR_EACH(m, global, IR_GLOBALS)
        has_work |= choose_variable(&p, global, is_library);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        for (ir_id id = ir_next(m, ir_first_region(m, function));
             ir_op_of(m, id) == IR_OP_PARAM || ir_op_of(m, id) == IR_OP_VARIABLE; id = ir_next(m, id))
            has_work |= choose_variable(&p, id, is_library);
    return has_work;
}
