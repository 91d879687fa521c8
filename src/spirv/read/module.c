/* The module's header and the sections before its functions. */
#include "ir/calls.h"
#include "ir/limits.h"
#include "spirv/read/reader.h"

#include <string.h>

enum { TEXT_SAMPLE_BYTES = 4096, ALWAYS_DENSE_BOUND = 4096 };

static uint32_t swap_bytes(uint32_t word)
{
    return word << 24 | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00) | word >> 24;
}

static bool contains(const unsigned char *bytes, size_t size, const char *text)
{
    size_t length = strlen(text);
    for (size_t i = 0; i + length <= size; i++)
        if (memcmp(bytes + i, text, length) == 0)
            return true;
    return false;
}

static _Noreturn void explain_wrong_magic(ir_context *context, const unsigned char *bytes, size_t size)
{
    size = IR_MIN(size, TEXT_SAMPLE_BYTES);
    bool is_text = true;
    for (size_t i = 0; i < size; i++)
        is_text &= bytes[i] >= ' ' || (bytes[i] >= '\t' && bytes[i] <= '\r');
    const char *cause = "this is not SPIR-V: the magic number 0x07230203 is missing";
    if (!size)
        cause = "the file is empty";
    else if (is_text && (contains(bytes, size, "OpCapability") || contains(bytes, size, "; SPIR-V")))
        cause = "this is SPIR-V assembly text, not a binary module; assemble it with spirv-as";
    else if (is_text && (contains(bytes, size, "#version") || contains(bytes, size, "void main")))
        cause = "this is GLSL source text, not a SPIR-V module; compile it with glslang";
    else if (is_text && size >= 4)
        cause = "this is text, not a binary SPIR-V module";
    ir_fail(context, SHALE_ERROR_INVALID, 0, "%s", cause);
}

static void take_words(spv_reader *r, const void *bytes, size_t size)
{
    uint32_t magic = 0;
    if (size >= sizeof magic)
        memcpy(&magic, bytes, sizeof magic);
    if (magic != SPV_MAGIC && swap_bytes(magic) != SPV_MAGIC)
        explain_wrong_magic(r->context, bytes, size);
    if (size % 4 || size / 4 < SPV_HEADER_WORDS)
        ir_fail(r->context, SHALE_ERROR_INVALID, size / 4 * 4, "the file ends inside %s; is it cut short?",
                size % 4 ? "a word" : "the header");
    r->word_count = (uint32_t)(size / 4);
    r->words = bytes;
    if (magic != SPV_MAGIC || (uintptr_t)bytes % sizeof magic) {
        uint32_t *copy = memcpy(ir_scratch(r->context, size, 1), bytes, size);
        for (uint32_t i = 0; magic != SPV_MAGIC && i < r->word_count; i++)
            copy[i] = swap_bytes(copy[i]);
        r->words = copy;
    }
    /* Some containers pad a module with zeros. One that ends in a function ends with a word that is not zero. */
    uint32_t end = r->word_count;
    while (end > SPV_HEADER_WORDS && !r->words[end - 1])
        end--;
    if (r->words[end - 1] == (1U << 16 | SpvOpFunctionEnd))
        r->word_count = end;
}

static void read_header(spv_reader *r)
{
    uint32_t version = r->words[1];
    if (version < SPV_VERSION(1, 0) || version > SPV_VERSION(1, 6) || version & 0xFF)
        ir_fail(r->context, SHALE_ERROR_UNSUPPORTED, 4, "version word 0x%08x is not one of SPIR-V 1.0 to 1.6", version);
    r->bound = r->words[3];
    if (r->bound == 0 || r->bound > SPV_MAX_ID_BOUND + 1)
        ir_fail(r->context, SHALE_ERROR_INVALID, 12, "the id bound %u is not between 1 and %d", r->bound,
                SPV_MAX_ID_BOUND + 1);
    ir_check_limit(r->context, SHALE_LIMIT_IDS, r->bound, 12);
    bool is_sparse = r->bound > IR_MAX(r->word_count, ALWAYS_DENSE_BOUND);
    r->direct_ids = is_sparse ? 0 : r->bound - 1;
    r->slots = ir_scratch_zeroed(r->context, is_sparse ? r->word_count : r->bound, sizeof *r->slots);
    r->m = ir_module_create(r->context, r->word_count);
    r->m->version = version;
    r->m->generator = r->words[2];
    for (ir_id list = IR_NONE; list <= IR_FUNCTIONS; list++)
        ir_at(r->m, list)->scratch = true;
}

static void read_capability(spv_reader *r)
{
    uint32_t capability = spv_word(r, 1);
    const char *name = ir_spv_enumerant_name(SpvKindCapability, capability);
    if (!name)
        ir_spv_fail(r, SHALE_ERROR_UNSUPPORTED, "unknown capability %u", capability);
    bool is_allowed = !r->options->restrict_capabilities;
    for (size_t i = 0; !is_allowed && i < r->options->capability_count; i++)
        is_allowed = ir_spv_capability_implies(r->options->capabilities[i], capability);
    if (!is_allowed)
        ir_spv_fail(r, SHALE_ERROR_UNSUPPORTED, "the target does not allow the capability %s", name);
    ir_add_capability(r->m, capability);
}

/* The recipe of a node whose literals are the string at word `first`. */
static ir_recipe text_recipe(spv_reader *r, ir_op op, uint32_t first)
{
    uint32_t count = ir_spv_string_length(r, first);
    return (ir_recipe){.op = op, .literals = r->words + r->at + first, .literal_count = count};
}

static ir_id read_string(spv_reader *r, uint32_t first)
{
    ir_recipe recipe = text_recipe(r, IR_OP_STRING, first);
    return ir_intern(r->m, &recipe);
}

static spv_id_kind kind_of_set(const ir_module *m, ir_id name)
{
    if (ir_text_is(m, name, "GLSL.std.450"))
        return SPV_ID_GLSL_SET;
    if (ir_text_is(m, name, "OpenCL.std"))
        return SPV_ID_OPENCL_SET;
    if (ir_text_is(m, name, "NonSemantic.DebugPrintf") || ir_text_is(m, name, "NonSemantic.DebugBreak") ||
        ir_text_begins(m, name, "SPV_AMD_"))
        return SPV_ID_CARRIED_SET;
    if (ir_text_begins(m, name, "NonSemantic.Shader.DebugInfo.") || ir_text_is(m, name, "OpenCL.DebugInfo.100"))
        return SPV_ID_DEBUG_SET;
    if (ir_text_begins(m, name, "NonSemantic.") || ir_text_is(m, name, "DebugInfo"))
        return SPV_ID_DROPPED_SET;
    return SPV_ID_UNDEFINED;
}

static void read_import(spv_reader *r)
{
    ir_id name = read_string(r, 2);
    spv_id_kind kind = kind_of_set(r->m, name);
    if (kind == SPV_ID_UNDEFINED)
        ir_spv_fail(r, SHALE_ERROR_UNSUPPORTED, "unknown instruction set \"%.80s\"", ir_text(r->m, r->context, name));
    bool is_debug_info =
        kind == SPV_ID_DEBUG_SET || (kind == SPV_ID_DROPPED_SET && ir_text_is(r->m, name, "DebugInfo"));
    if (kind == SPV_ID_DEBUG_SET)
        kind = ir_spv_import_debug_set(r, name);
    if (kind == SPV_ID_DROPPED_SET)
        ir_log(r->context, is_debug_info ? SHALE_LOG_WARNING : SHALE_LOG_INFO, 4 * (size_t)r->at,
               "the instructions of \"%.80s\" are dropped", ir_text(r->m, r->context, name));
    ir_spv_claim(r, spv_word(r, 1), kind)->node = name;
}

/* Its first `operand_count` words become operands, and its text stays as literals. */
static void read_directive(spv_reader *r, uint32_t operand_count)
{
    spv_operand_list list = ir_spv_grammar(r, r->opcode)->operands;
    ir_spv_find_operand_ids(r, list, 1);
    operand_count = IR_MIN(operand_count, r->length - 1);
    ir_id node = ir_allocate(r->m, IR_OP_DIRECTIVE, IR_NONE, operand_count, r->length - operand_count);
    for (uint32_t i = 0; i < operand_count; i++) {
        uint32_t word = spv_word(r, 1 + i);
        ir_id operand = r->is_id.items[i] ? ir_spv_any(r, word) : ir_literal_node(r->m, word);
        if (r->is_id.items[i] && ir_op_of(r->m, operand) != IR_OP_STRING)
            ir_spv_wrong_kind(r, word, "a string");
        ir_set_operand(r->m, node, i, operand);
    }
    uint32_t *literals = ir_literals(r->m, node);
    literals[0] = r->opcode;
    memcpy(literals + 1, r->words + r->at + 1 + operand_count, (r->length - 1 - operand_count) * sizeof *literals);
    ir_append(r->m, IR_HEADER, node);
}

static void read_memory_model(spv_reader *r)
{
    ir_spv_find_operand_ids(r, ir_spv_grammar(r, r->opcode)->operands, 1);
    r->m->addressing_model = spv_word(r, 1);
    r->m->memory_model = spv_word(r, 2);
    r->is_kernel = ir_is_kernel_module(r->m);
    shale_environment wanted = r->options->environment;
    if (wanted != SHALE_ENVIRONMENT_AUTO && (wanted == SHALE_ENVIRONMENT_OPENCL) != r->is_kernel)
        ir_spv_fail(r, SHALE_ERROR_UNSUPPORTED, "the module is %sfor OpenCL, but the environment is%s",
                    r->is_kernel ? "" : "not ", r->is_kernel ? " not" : "");
}

/* Gives false if the instruction does not belong before the memory model. */
static bool read_preamble(spv_reader *r)
{
    if (r->opcode == SpvOpCapability) {
        read_capability(r);
    } else if (r->opcode == SpvOpExtInstImport) {
        read_import(r);
    } else if (r->opcode == SpvOpExtension) {
        ir_recipe extension = text_recipe(r, IR_OP_EXTENSION, 1);
        ir_append(r->m, IR_HEADER, ir_create(r->m, &extension));
    } else {
        return false;
    }
    return true;
}

static void read_declaration(spv_reader *r)
{
    switch (r->opcode) {
    case SpvOpEntryPoint:
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        ir_push(r->context, &r->postponed, r->at);
        break;
    case SpvOpString:
        ir_spv_claim(r, spv_word(r, 1), SPV_ID_NODE)->node = read_string(r, 2);
        break;
    case SpvOpSource:
    case SpvOpSamplerImageAddressingModeNV:
        read_directive(r, 3);
        break;
    case SpvOpSourceContinued:
    case SpvOpSourceExtension:
    case SpvOpModuleProcessed:
        read_directive(r, 0);
        break;
    case SpvOpLine:
    case SpvOpNoLine:
    case SpvOpNop:
        break;
    default:
        if (r->opcode - SpvOpTypeVoid <= SpvOpVariable - SpvOpTypeVoid || !ir_spv_read_annotation(r))
            ir_spv_read_global(r);
        break;
    }
}

/* Gives the position of the first function. */
static uint32_t read_declarations(spv_reader *r)
{
    bool has_memory_model = false;
    uint32_t at = SPV_HEADER_WORDS;
    for (; at < r->word_count; at += r->length) {
        spv_seek(r, at);
        if (has_memory_model) {
            if (r->opcode == SpvOpFunction)
                break;
            read_declaration(r);
        } else if (r->opcode == SpvOpMemoryModel) {
            read_memory_model(r);
            has_memory_model = true;
        } else if (!read_preamble(r)) {
            ir_spv_grammar(r, r->opcode);
            SPV_INVALID(r, "it cannot stand before OpMemoryModel");
        }
    }
    if (!has_memory_model)
        ir_fail(r->context, SHALE_ERROR_INVALID, 4 * (size_t)at, "the module has no OpMemoryModel; is it cut short?");
    ir_spv_check_forward_pointers(r);
    return at;
}

/* IR_OP_NONE stands for anything but a function. */
static ir_id global_of_kind(spv_reader *r, uint32_t id, ir_op op, const char *wanted)
{
    const spv_slot *slot = spv_slot_of(r, id);
    if (slot->kind == SPV_ID_UNDEFINED)
        SPV_INVALID(r, "%%%u is never defined; is the file cut short?", id);
    if (slot->kind != SPV_ID_NODE || !ir_is_global(r->m, slot->node) ||
        (op ? ir_op_of(r->m, slot->node) != op : ir_op_of(r->m, slot->node) == IR_OP_FUNCTION))
        ir_spv_wrong_kind(r, id, wanted);
    return slot->node;
}

static void read_entry_point(spv_reader *r)
{
    ir_module *m = r->m;
    uint32_t stage = spv_word(r, 1);
    if (!ir_spv_enumerant(SpvKindExecutionModel, stage))
        ir_spv_fail(r, SHALE_ERROR_UNSUPPORTED, "unknown execution model %u", stage);
    ir_id function = global_of_kind(r, spv_word(r, 2), IR_OP_FUNCTION, "a function");
    ir_id name = read_string(r, 3);
    uint32_t first = 3 + ir_literal_count(m, name);
    ir_id entry = ir_allocate(m, IR_OP_ENTRY_POINT, IR_NONE, 2 + r->length - first, 1);
    ir_set_operand(m, entry, 0, function);
    ir_set_operand(m, entry, 1, name);
    for (uint32_t i = first; i < r->length; i++)
        ir_set_operand(m, entry, 2 + i - first, global_of_kind(r, spv_word(r, i), IR_OP_VARIABLE, "a global variable"));
    ir_literals(m, entry)[0] = stage;
    ir_at(m, entry)->origin = r->at;
    if (!r->options->entry_point || ir_text_is(m, name, r->options->entry_point))
        ir_insert_after(m, entry, IR_ENTRY_POINTS);
}

static void read_mode(spv_reader *r)
{
    ir_id function = global_of_kind(r, spv_word(r, 1), IR_OP_FUNCTION, "a function");
    const spv_enumerant *grammar = ir_spv_enumerant(SpvKindExecutionMode, spv_word(r, 2));
    if (!grammar)
        ir_spv_fail(r, SHALE_ERROR_UNSUPPORTED, "unknown execution mode %u", spv_word(r, 2));
    ir_spv_find_operand_ids(r, grammar->parameters, 3);
    uint32_t ids = r->length > 3 && r->is_id.items[0] ? r->length - 3 : 0;
    r->operands.count = 0;
    for (uint32_t i = 0; i < ids; i++)
        ir_push(r->context, &r->operands, global_of_kind(r, spv_word(r, 3 + i), IR_OP_NONE, "a constant"));
    ir_add_note(r->m, function,
                IR_RECIPE(.op = IR_OP_MODE, .operands = r->operands.items, .operand_count = ids,
                          .literals = r->words + r->at + 2, .literal_count = r->length - 2 - ids));
}

/* What names ids before they are defined. It is read last first, because each is put first in its list. */
static void read_postponed(spv_reader *r)
{
    ir_module *m = r->m;
    while (r->postponed.count) {
        spv_seek(r, ir_pop(&r->postponed));
        if (r->opcode == SpvOpEntryPoint)
            read_entry_point(r);
        else
            read_mode(r);
    }
    for (uint32_t i = 0; i < r->id_notes.count; i++) {
        ir_id note = r->id_notes.items[i];
        spv_seek(r, ir_at(m, note)->origin);
        for (uint32_t k = 0; k < ir_operand_count(m, note); k++)
            ir_set_operand(
                m, note, k,
                global_of_kind(r, ir_raw_operands(m, note)[k], IR_OP_NONE, "a constant, a type or a variable"));
    }
}

static bool is_only_for_opengl(const ir_module *m, ir_id variable)
{
    uint32_t storage = ir_storage(m, variable);
    uint32_t builtin = ir_decoration_value(m, variable, IR_WHOLE, SpvDecorationBuiltIn, 0);
    if (storage == SpvStorageClassUniformConstant)
        return ir_find_decoration(m, variable, IR_WHOLE, SpvDecorationLocation);
    return storage == SpvStorageClassAtomicCounter || builtin == SpvBuiltInVertexId ||
           (builtin == SpvBuiltInInstanceId &&
            ir_literal(m, ir_next(m, IR_ENTRY_POINTS), 0) == SpvExecutionModelVertex);
}

static shale_environment guess_environment(const spv_reader *r)
{
    const ir_module *m = r->m;
    if (r->is_kernel)
        return SHALE_ENVIRONMENT_OPENCL;
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        if (ir_find_mode(m, ir_operand(m, entry, 0), SpvExecutionModeOriginLowerLeft))
            return SHALE_ENVIRONMENT_OPENGL;
    if (ir_next(m, IR_ENTRY_POINTS) != IR_ENTRY_POINTS)
        IR_FOR_EACH(m, global, IR_GLOBALS)
            if (ir_op_of(m, global) == IR_OP_VARIABLE && is_only_for_opengl(m, global))
                return SHALE_ENVIRONMENT_OPENGL;
    return SHALE_ENVIRONMENT_VULKAN;
}

static void check_whole_module(spv_reader *r)
{
    ir_module *m = r->m;
    if (ir_next(m, IR_ENTRY_POINTS) == IR_ENTRY_POINTS) {
        if (r->options->entry_point)
            ir_fail(r->context, SHALE_ERROR_ARGUMENT, SHALE_NO_OFFSET, "the module has no entry point named \"%.80s\"",
                    r->options->entry_point);
        if (!ir_declares_capability(m, SpvCapabilityLinkage))
            ir_fail(r->context, SHALE_ERROR_INVALID, 4 * (size_t)r->word_count,
                    "the module has no entry point and is not a library; is it cut short?");
    }
    ir_id call = r->calls_earlier && r->calls_later ? ir_find_calls(m).recursive_call : IR_NONE;
    if (call)
        ir_fail(r->context, SHALE_ERROR_INVALID, ir_origin_offset(m, call),
                "OpFunctionCall: the call is recursive, which no shader or kernel may be");
}

ir_module *ir_spirv_read(ir_context *context, const void *bytes, size_t size, const ir_spirv_read_options *options)
{
    ir_scratch_mark mark = ir_scratch_save(context);
    spv_reader r = {.context = context, .options = options};
    take_words(&r, bytes, size);
    read_header(&r);
    ir_spv_read_functions(&r, read_declarations(&r));
    read_postponed(&r);
    check_whole_module(&r);
    r.m->environment = options->environment == SHALE_ENVIRONMENT_AUTO ? guess_environment(&r) : options->environment;
    ir_scratch_restore(context, mark);
    return r.m;
}
