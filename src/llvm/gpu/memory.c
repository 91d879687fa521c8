/* Descriptors, handles, and the memory that LLVM reaches through pointers. */
#include "lower/memory/layout.h"
#include "llvm/gpu/gpu.h"

#include <string.h>

enum { SPACE_ALIGNMENT = 128, DESCRIPTOR_ALIGNMENT = 16 };
/* OpenGL numbers each kind of resource apart. */
enum { UNIFORM_BUFFER_SET, STORAGE_BUFFER_SET, TEXTURE_SET, IMAGE_SET };

/* ---- The spaces that the module brings along */

static LLVMValueRef add_global(const ir_gpu *g, const char *name, uint64_t words, uint32_t space)
{
    LLVMValueRef global = LLVMAddGlobalInAddressSpace(g->t->module, LLVMArrayType2(g->t->i32, words), name, space);
    LLVMSetAlignment(global, SPACE_ALIGNMENT);
    return global;
}

static bool has_local_arguments(const ir_gpu *g)
{
    const ir_module *m = g->m;
    IR_FOR_EACH(m, id, ir_first_region(m, g->t->entry_function)) {
        ir_id placement = ir_op_of(m, id) == IR_OP_PARAM ? ir_find_placement(m, id) : IR_NONE;
        if (placement && ir_space_of(m, placement) == IR_SPACE_SHARED)
            return true;
    }
    return false;
}

/* Each invocation takes every so-manieth word. */
static void clear_shared_memory(ir_gpu *g, uint32_t words)
{
    ir_llvm *t = g->t;
    LLVMValueRef index = ir_gpu_u32(g, 0);
    uint32_t invocations = 1;
    for (uint32_t axis = 0; axis < 3; invocations *= g->workgroup_size[axis++]) {
        LLVMValueRef id = g->backend->built_in(g, SpvBuiltInLocalInvocationId, axis);
        index = LLVMBuildAdd(g->b, index, LLVMBuildMul(g->b, id, ir_gpu_u32(g, invocations), ""), "");
    }
    LLVMBasicBlockRef edges[] = {LLVMGetInsertBlock(g->b), ir_llvm_block(t, "clear")};
    LLVMBasicBlockRef test = ir_llvm_block(t, "");
    LLVMBasicBlockRef done = ir_llvm_block(t, "");
    LLVMBuildBr(g->b, test);
    LLVMPositionBuilderAtEnd(g->b, test);
    LLVMValueRef word = LLVMBuildPhi(g->b, t->i32, "");
    LLVMBuildCondBr(g->b, ir_llvm_compare(t, LLVMIntULT, word, ir_gpu_u32(g, words)), edges[1], done);
    LLVMPositionBuilderAtEnd(g->b, edges[1]);
    LLVMBuildStore(g->b, ir_gpu_u32(g, 0), LLVMBuildGEP2(g->b, t->i32, g->starts[IR_SPACE_SHARED], &word, 1, ""));
    LLVMAddIncoming(word, (LLVMValueRef[]){index, LLVMBuildAdd(g->b, word, ir_gpu_u32(g, invocations), "")}, edges, 2);
    LLVMBuildBr(g->b, test);
    LLVMPositionBuilderAtEnd(g->b, done);
    g->backend->fence(g, SpvScopeWorkgroup, SpvMemorySemanticsWorkgroupMemoryMask, SpvMemorySemanticsReleaseMask);
    g->backend->barrier(g, SpvScopeWorkgroup);
    g->backend->fence(g, SpvScopeWorkgroup, SpvMemorySemanticsWorkgroupMemoryMask, SpvMemorySemanticsAcquireMask);
}

static void declare_shared_memory(ir_gpu *g, ir_id variable)
{
    uint64_t words = ir_space_words(g->m, IR_SPACE_SHARED);
    if (!g->is_compute || 4 * words > g->backend->most_shared_bytes)
        ir_gpu_refuse(g, variable, "more than %u bytes of shared memory",
                      g->is_compute ? g->backend->most_shared_bytes : 0);
    g->shared_bytes = (uint32_t)(4 * words);
    /* With local arguments the launch gives the size. */
    bool is_open = has_local_arguments(g);
    LLVMValueRef global = add_global(g, "shale$shared", is_open ? 0 : words, IR_GPU_SHARED);
    g->starts[IR_SPACE_SHARED] = global;
    if (!is_open) {
        LLVMSetLinkage(global, LLVMInternalLinkage);
        LLVMSetInitializer(global, LLVMGetUndef(LLVMGlobalGetValueType(global)));
    }
    if (ir_operand(g->m, variable, 0) && !g->workgroup_size[0])
        ir_gpu_refuse(g, variable, "initialised shared memory in workgroups of unknown size");
    if (ir_operand(g->m, variable, 0))
        clear_shared_memory(g, (uint32_t)words);
}

/* A kernel's is a variable; a shader's are its tables. */
static void declare_constant_memory(ir_gpu *g, ir_id variable)
{
    uint64_t count = variable ? ir_space_words(g->m, IR_SPACE_CONSTANT) : g->tables.count;
    ir_id data = ir_space_initializer(g->m, IR_SPACE_CONSTANT);
    LLVMValueRef global = add_global(g, "shale$constants", count, g->backend->read_only_space);
    LLVMValueRef initializer = LLVMConstNull(LLVMGlobalGetValueType(global));
    if (!variable || ir_op_of(g->m, data) == IR_OP_COMPOSITE) {
        LLVMValueRef *words = (LLVMValueRef *)ir_scratch(g->t->context, count, sizeof(LLVMValueRef));
        for (uint32_t i = 0; i < count; i++)
            words[i] = variable ? ir_llvm_operand(g->t, data, i) : ir_gpu_u32(g, g->tables.items[i]);
        initializer = LLVMConstArray2(g->t->i32, words, count);
    }
    LLVMSetInitializer(global, initializer);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMInternalLinkage);
    g->starts[IR_SPACE_CONSTANT] = global;
}

void ir_gpu_declare_memory(ir_gpu *g)
{
    ir_id scratch = ir_space_variable(g->m, IR_SPACE_SCRATCH);
    ir_id constants = ir_space_variable(g->m, IR_SPACE_CONSTANT);
    ir_id shared = ir_space_variable(g->m, IR_SPACE_SHARED);
    uint64_t scratch_words = ir_space_words(g->m, IR_SPACE_SCRATCH);
    if (4 * scratch_words > g->backend->most_scratch_bytes)
        ir_gpu_refuse(g, scratch, "more than %u bytes of variables per invocation", g->backend->most_scratch_bytes);
    if (scratch) {
        g->starts[IR_SPACE_SCRATCH] = LLVMBuildAlloca(g->b, LLVMArrayType2(g->t->i32, scratch_words), "");
        LLVMSetAlignment(g->starts[IR_SPACE_SCRATCH], 16);
    }
    if (constants || g->tables.count)
        declare_constant_memory(g, constants);
    if (shared)
        declare_shared_memory(g, shared);
}

/* ---- Descriptors */

LLVMValueRef ir_gpu_offset(const ir_gpu *g, LLVMValueRef pointer, LLVMValueRef bytes)
{
    bytes = LLVMBuildZExtOrBitCast(g->b, bytes, g->t->i64, "");
    return LLVMBuildGEP2(g->b, g->t->i8, pointer, &bytes, 1, "");
}

static void mark(const ir_gpu *g, LLVMValueRef instruction, const char *name)
{
    LLVMContextRef llvm = g->t->llvm;
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(llvm, name, (unsigned)strlen(name)),
                    LLVMMetadataAsValue(llvm, LLVMMDNodeInContext2(llvm, NULL, 0)));
}

LLVMValueRef ir_gpu_load_constant(const ir_gpu *g, LLVMTypeRef type, LLVMValueRef pointer, uint32_t offset)
{
    LLVMValueRef load = LLVMBuildLoad2(g->b, type, ir_gpu_offset(g, pointer, ir_gpu_u32(g, offset)), "");
    LLVMSetAlignment(load, IR_MIN(LLVMGetAlignment(load), ir_alignment_after(DESCRIPTOR_ALIGNMENT, offset)));
    mark(g, load, "invariant.load");
    return load;
}

static uint32_t set_of(const ir_gpu *g, ir_id variable)
{
    const ir_module *m = g->m;
    uint32_t set = ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationDescriptorSet, 0);
    if (set || m->environment != SHALE_ENVIRONMENT_OPENGL)
        return set;
    if (ir_storage(m, variable) == SpvStorageClassUniformConstant)
        return ir_gpu_image_of(g, variable).is_storage ? IMAGE_SET : TEXTURE_SET;
    ir_id block = ir_without_arrays(m, ir_data_type(m, variable));
    return ir_storage(m, variable) == SpvStorageClassUniform &&
                   !ir_find_decoration(m, block, IR_WHOLE, SpvDecorationBufferBlock)
               ? UNIFORM_BUFFER_SET
               : STORAGE_BUFFER_SET;
}

static LLVMValueRef first_slot(const ir_gpu *g, ir_id variable)
{
    if (!g->descriptors)
        ir_gpu_refuse(g, variable, "variables at a program's scope");
    uint32_t set = set_of(g, variable);
    uint32_t binding = ir_decoration_value(g->m, variable, IR_WHOLE, SpvDecorationBinding, 0);
    if (IR_MAX(set, binding) > UINT32_MAX / IR_GPU_SLOT)
        ir_gpu_refuse(g, variable, "sets or bindings above %u", UINT32_MAX / IR_GPU_SLOT);
    LLVMValueRef slot = ir_gpu_offset(g, g->descriptors, ir_gpu_load_constant(g, g->t->i32, g->descriptors, 4 * set));
    slot = ir_gpu_offset(g, slot, ir_gpu_u32(g, binding * IR_GPU_SLOT));
    if (ir_is_array_type(g->m, ir_data_type(g->m, variable)))
        slot = ir_gpu_offset(g, g->descriptors, ir_gpu_load_constant(g, g->t->i32, slot, 0));
    return slot;
}

static LLVMValueRef element_slot(const ir_gpu *g, LLVMValueRef first, LLVMValueRef index)
{
    return ir_gpu_offset(g, first, LLVMBuildMul(g->b, ir_gpu_widen(g, index, false), ir_gpu_u32(g, IR_GPU_SLOT), ""));
}

static LLVMValueRef slot_of_buffer_index(const ir_gpu *g, ir_id index)
{
    return element_slot(g, first_slot(g, ir_operand(g->m, index, 0)), ir_llvm_operand(g->t, index, 1));
}

LLVMValueRef ir_gpu_buffer_slot(ir_gpu *g, ir_id id)
{
    ir_id index = ir_operand(g->m, id, IR_ACCESS_INDEX);
    if (!g->descriptors || ir_space_of(g->m, id) > IR_SPACE_STORAGE)
        ir_gpu_refuse(g, id, "variables at a program's scope");
    return ir_op_of(g->m, index) == IR_OP_BUFFER_INDEX ? slot_of_buffer_index(g, index)
                                                       : ir_gpu_offset(g, g->descriptors, ir_llvm_value(g->t, index));
}

static bool is_handle_type(const ir_module *m, ir_id type)
{
    return ir_op_of(m, type) >= IR_OP_TYPE_IMAGE && ir_op_of(m, type) <= IR_OP_TYPE_SAMPLED_IMAGE;
}

LLVMValueRef ir_gpu_variable_slot(ir_llvm *t, ir_id variable)
{
    const ir_gpu *g = t->target;
    const ir_module *m = t->m;
    if (ir_op_of(m, variable) == IR_OP_UNDEF || ir_op_of(m, variable) == IR_OP_NULL)
        return LLVMConstNull(ir_gpu_type(g, variable));
    if (ir_op_of(m, variable) != IR_OP_VARIABLE)
        ir_gpu_refuse(g, variable, "constant samplers or other constants that are no numbers");
    ir_id type = ir_pointee(m, variable);
    if (ir_storage(m, variable) != SpvStorageClassUniformConstant ||
        !is_handle_type(m, ir_is_array_type(m, type) ? ir_operand(m, type, 0) : type))
        ir_gpu_refuse(g, variable, "pointers to this kind of %s variable",
                      ir_spv_enumerant_name(SpvKindStorageClass, ir_storage(m, variable)));
    return first_slot(g, variable);
}

ir_gpu_image ir_gpu_image_of(const ir_gpu *g, ir_id value)
{
    const ir_module *m = g->m;
    ir_id type = ir_is_pointer(m, value) ? ir_without_arrays(m, ir_pointee(m, value)) : ir_type_of(m, value);
    if (ir_op_of(m, type) == IR_OP_TYPE_SAMPLED_IMAGE)
        type = ir_operand(m, type, 0);
    if (ir_op_of(m, type) != IR_OP_TYPE_IMAGE)
        return (ir_gpu_image){0};
    const uint32_t *words = ir_literals(m, type);
    uint32_t axes = words[0] == SpvDim1D || words[0] == SpvDimBuffer ? 1 : words[0] == SpvDim3D ? 3 : 2;
    return (ir_gpu_image){words[0], words[5], words[2] != 0, words[3] != 0, words[4] == 2, axes};
}

static LLVMValueRef make_handle(const ir_gpu *g, ir_id id, LLVMValueRef image, LLVMValueRef sampler)
{
    LLVMValueRef handle = LLVMBuildInsertValue(g->b, LLVMGetPoison(ir_gpu_type(g, id)), image, IR_GPU_IMAGE, "");
    return LLVMBuildInsertValue(g->b, handle, sampler, IR_GPU_SAMPLER, "");
}

/* NULL if it is no instruction on handles or buffers. */
static LLVMValueRef translate_resource(ir_gpu *g, ir_id id)
{
    ir_llvm *t = g->t;
    LLVMValueRef value = NULL;
    switch (ir_op_of(g->m, id)) {
    case IR_OP_BUFFER_INDEX:
        value = slot_of_buffer_index(g, id);
        return LLVMBuildTrunc(g->b, LLVMBuildPtrDiff2(g->b, t->i8, value, g->descriptors, ""), t->i32, "");
    case IR_OP_MEMORY_SIZE:
        if (ir_space_of(g->m, id) > IR_SPACE_STORAGE)
            return NULL;
        return ir_gpu_load_constant(g, t->i32, ir_gpu_buffer_slot(g, id), IR_GPU_SIZE_AT);
    case IR_OP_MEMORY_ADDRESS:
        return ir_gpu_load_constant(g, t->i64, ir_gpu_buffer_slot(g, id), 0);
    case IR_OP_ELEMENT:
        value = ir_llvm_operand(t, id, 0);
        return is_handle_type(g->m, ir_pointee(g->m, id)) ? element_slot(g, value, ir_llvm_operand(t, id, 1)) : NULL;
    case IR_OP_LOAD:
        value = ir_llvm_operand(t, id, 0);
        if (!is_handle_type(g->m, ir_type_of(g->m, id)))
            return NULL;
        return make_handle(g, id, value, ir_gpu_offset(g, value, ir_gpu_u32(g, IR_GPU_SAMPLER_AT)));
    case IR_OP_SAMPLED_IMAGE:
        value = LLVMBuildExtractValue(g->b, ir_llvm_operand(t, id, 0), IR_GPU_IMAGE, "");
        return make_handle(g, id, value, LLVMBuildExtractValue(g->b, ir_llvm_operand(t, id, 1), IR_GPU_SAMPLER, ""));
    case IR_OP_IMAGE:
    case IR_OP_COPY:
        return ir_llvm_operand(t, id, 0);
    case IR_OP_SELECT:
        value = ir_llvm_operand(t, id, 1);
        return LLVMBuildSelect(g->b, ir_llvm_operand(t, id, 0), value, ir_llvm_operand(t, id, 2), "");
    default:
        return NULL;
    }
}

/* ---- Accesses */

void ir_gpu_order(ir_gpu *g, ir_id id, uint32_t scope_operand, uint32_t order)
{
    const uint32_t both = SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsSequentiallyConsistentMask;
    uint32_t scope = ir_gpu_known(g, id, scope_operand);
    uint32_t semantics = ir_gpu_known(g, id, scope_operand + 1);
    bool is_barrier = ir_op_of(g->m, id) == IR_OP_CONTROL_BARRIER;
    /* Before the Vulkan memory model a barrier orders shared memory, and whatever else it names, in any case. */
    if (is_barrier && g->m->memory_model != SpvMemoryModelVulkan && ir_gpu_known(g, id, 0) == SpvScopeWorkgroup) {
        semantics |= order | SpvMemorySemanticsWorkgroupMemoryMask;
        scope = scope == SpvScopeSubgroup || scope == SpvScopeInvocation ? SpvScopeWorkgroup : scope;
    }
    if (semantics & (order | both) && scope != SpvScopeInvocation)
        g->backend->fence(g, scope, semantics, order);
}

static LLVMValueRef pointer_of(ir_gpu *g, ir_id id)
{
    ir_llvm *t = g->t;
    ir_space space = ir_space_of(g->m, id);
    LLVMValueRef place = ir_llvm_operand(t, id, IR_ACCESS_ADDRESS);
    bool is_read_only = ir_op_of(g->m, id) == IR_OP_LOAD_MEMORY && ir_has_flag(g->m, id, IR_READ_ONLY);
    LLVMTypeRef type = LLVMPointerTypeInContext(t->llvm, is_read_only ? g->backend->read_only_space : IR_GPU_GLOBAL);
    if (ir_literal(g->m, id, IR_MEMORY_ADDRESSING) == IR_BY_ADDRESS) {
        if (space > IR_SPACE_GLOBAL && space != IR_SPACE_CONSTANT)
            ir_gpu_refuse(g, id, "addresses of %s memory", ir_memory_word(IR_MEMORY_SPACE, space));
        return LLVMBuildIntToPtr(g->b, place, type, "");
    }
    if (space <= IR_SPACE_STORAGE)
        return ir_gpu_offset(g, ir_gpu_load_constant(g, type, ir_gpu_buffer_slot(g, id), 0), place);
    /* A generic pointer is tested for spaces that the kernel has nothing in. */
    LLVMValueRef start = g->starts[space] ? g->starts[space] : LLVMConstNull(type);
    return LLVMBuildGEP2(g->b, t->i8, start, &place, 1, "");
}

/* An access that must reach memory each time is volatile to LLVM. */
static LLVMValueRef describe_access(const ir_gpu *g, ir_id id, LLVMValueRef access)
{
    ir_space space = ir_space_of(g->m, id);
    uint32_t flags = IR_VOLATILE | (space == IR_SPACE_SHARED ? 0 : IR_NON_PRIVATE);
    LLVMSetAlignment(access, IR_MIN(ir_literal(g->m, id, IR_MEMORY_ALIGNMENT), 16));
    if (ir_has_flag(g->m, id, IR_READ_ONLY) && LLVMIsALoadInst(access))
        mark(g, access, "invariant.load");
    else if (space != IR_SPACE_SCRATCH)
        LLVMSetVolatile(access, ir_has_flag(g->m, id, flags) || ir_op_of(g->m, id) == IR_OP_ATOMIC_MEMORY);
    return access;
}

static LLVMValueRef atomic(ir_gpu *g, ir_id id, LLVMValueRef pointer)
{
    static const uint8_t operations[IR_ATOMIC_COUNT] = {
        [IR_ATOMIC_EXCHANGE] = LLVMAtomicRMWBinOpXchg, [IR_ATOMIC_IADD] = LLVMAtomicRMWBinOpAdd,
        [IR_ATOMIC_SMIN] = LLVMAtomicRMWBinOpMin,      [IR_ATOMIC_UMIN] = LLVMAtomicRMWBinOpUMin,
        [IR_ATOMIC_SMAX] = LLVMAtomicRMWBinOpMax,      [IR_ATOMIC_UMAX] = LLVMAtomicRMWBinOpUMax,
        [IR_ATOMIC_AND] = LLVMAtomicRMWBinOpAnd,       [IR_ATOMIC_OR] = LLVMAtomicRMWBinOpOr,
        [IR_ATOMIC_XOR] = LLVMAtomicRMWBinOpXor,       [IR_ATOMIC_FADD] = LLVMAtomicRMWBinOpFAdd,
        [IR_ATOMIC_FMIN] = LLVMAtomicRMWBinOpFMin,     [IR_ATOMIC_FMAX] = LLVMAtomicRMWBinOpFMax};
    const LLVMAtomicOrdering relaxed = LLVMAtomicOrderingMonotonic;
    uint32_t kind = ir_literal(g->m, id, IR_MEMORY_ATOMIC);
    if (kind == IR_ATOMIC_LOAD)
        return describe_access(g, id, LLVMBuildLoad2(g->b, ir_gpu_type(g, id), pointer, ""));
    LLVMValueRef value = ir_llvm_operand(g->t, id, IR_ATOMIC_VALUE);
    ir_shape shape = ir_shape_of(g->m, ir_operand(g->m, id, IR_ATOMIC_VALUE));
    if (kind == IR_ATOMIC_STORE)
        return describe_access(g, id, LLVMBuildStore(g->b, value, pointer));
    if (shape.lanes > 1 || shape.bits < 32)
        ir_gpu_refuse(g, id, "atomics on vectors, or on fewer than 32 bits");
    /* Only a generic pointer leads here, and no valid kernel makes it do so. */
    if (ir_space_of(g->m, id) >= IR_SPACE_SCRATCH)
        return LLVMConstNull(LLVMTypeOf(value));
    if (kind < IR_ATOMIC_FADD || kind > IR_ATOMIC_FMAX)
        value = ir_gpu_cast(g, value, LLVMIntTypeInContext(g->t->llvm, shape.bits));
    if (kind != IR_ATOMIC_COMPARE_SWAP) {
        value = LLVMBuildAtomicRMW(g->b, (LLVMAtomicRMWBinOp)operations[kind], pointer, value, relaxed, false);
    } else {
        LLVMValueRef expected = ir_gpu_cast(g, ir_llvm_operand(g->t, id, IR_ATOMIC_VALUE + 1), LLVMTypeOf(value));
        value = LLVMBuildAtomicCmpXchg(g->b, pointer, expected, value, relaxed, relaxed, false);
        value = LLVMBuildExtractValue(g->b, value, 0, "");
    }
    return ir_gpu_cast(g, value, ir_gpu_type(g, id));
}

bool ir_gpu_translate_memory(ir_gpu *g, ir_id id)
{
    ir_llvm *t = g->t;
    ir_op op = ir_op_of(g->m, id);
    if (!ir_is_memory_access(op)) {
        t->values[id] = translate_resource(g, id);
        return t->values[id] != NULL;
    }
    LLVMValueRef pointer = pointer_of(g, id);
    if (op == IR_OP_LOAD_MEMORY) {
        t->values[id] = describe_access(g, id, LLVMBuildLoad2(g->b, ir_gpu_type(g, id), pointer, ""));
    } else if (op == IR_OP_STORE_MEMORY) {
        describe_access(g, id, LLVMBuildStore(g->b, ir_llvm_operand(t, id, IR_ACCESS_VALUE), pointer));
    } else {
        ir_gpu_order(g, id, IR_ATOMIC_SCOPE, SpvMemorySemanticsReleaseMask);
        t->values[id] = atomic(g, id, pointer);
        ir_gpu_order(g, id, IR_ATOMIC_SCOPE, SpvMemorySemanticsAcquireMask);
    }
    return true;
}
