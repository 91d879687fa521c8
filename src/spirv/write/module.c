/* The module's header sections, and joining all sections into one array. */
#include "spirv/spirv.h"
#include "spirv/write/writer.h"

#include <string.h>

void ir_spv_end(spv_writer *w, uint32_t begin, spv_section section)
{
    const uint32_t *words = w->pending.items + begin;
    uint32_t count = w->pending.count - begin;
    if (IR_UNLIKELY(count > SPV_MAX_INSTRUCTION_WORDS))
        ir_fail(w->context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "%s would have %u words, more than SPIR-V allows",
                ir_spv_name(ir_spv_instruction(SPV_SET_CORE, words[0])->name), count);
    ir_spv_emit(w, section, words, count);
    w->pending.count = begin;
}

/* Generous first sizes save most modules all growing. Untouched memory costs nothing. */
static void reserve_sections(spv_writer *w)
{
    enum { SMALL = 64, MEDIUM = 512 };
    uint32_t *memory = ir_scratch(w->context, SPV_SECTION_COUNT * SMALL + 3 * MEDIUM, sizeof *memory);
    for (uint32_t i = 0; i < SPV_CODE; i++) {
        uint32_t size = i == SPV_NAMES || i == SPV_DECORATIONS || i == SPV_GLOBALS ? MEDIUM : SMALL;
        w->sections[i] = (ir_words){memory, 0, size};
        memory += size;
    }
    IR_RESERVE(w->context, &w->sections[SPV_CODE], IR_MIN(w->m->word_count, 2 * w->m->node_count));
}

/* These two are declared only where the output needs them, so that debug information leaves no trace. */
static const char non_semantic_info[] = "SPV_KHR_non_semantic_info";
static const char forward_references[] = "SPV_KHR_relaxed_extended_instruction";

static void write_extension(spv_writer *w, const char *name)
{
    uint32_t begin = spv_begin(w, SpvOpExtension);
    spv_add_literals(w, ir_string(w->m, name, strlen(name)), 0);
    ir_spv_end(w, begin, SPV_EXTENSIONS);
}

static void write_debug_extensions(spv_writer *w)
{
    bool has_non_semantic_set = false;
    for (uint32_t i = 0; i < w->imports.count; i += 2)
        has_non_semantic_set |= ir_text_begins(w->m, w->imports.items[i], "NonSemantic.");
    if (has_non_semantic_set && w->m->version < SPV_VERSION(1, 6))
        write_extension(w, non_semantic_info);
    if (w->has_forward_references)
        write_extension(w, forward_references);
}

static void write_header_item(spv_writer *w, ir_id item)
{
    ir_op op = ir_op_of(w->m, item);
    if (op == IR_OP_DEBUG_INFO) {
        ir_spv_begin_debug_info(w, item);
        return;
    }
    if (op == IR_OP_EXTENSION &&
        (ir_text_is(w->m, item, non_semantic_info) || ir_text_is(w->m, item, forward_references)))
        return;
    uint32_t opcode = op == IR_OP_CAPABILITY ? SpvOpCapability : SpvOpExtension;
    spv_section section = op == IR_OP_CAPABILITY ? SPV_CAPABILITIES : SPV_EXTENSIONS;
    if (op == IR_OP_DIRECTIVE) {
        opcode = ir_literal(w->m, item, 0);
        section = opcode == SpvOpModuleProcessed ? SPV_PROCESSES : SPV_SOURCES;
        if (opcode == SpvOpSamplerImageAddressingModeNV)
            section = SPV_MEMORY_MODEL;
    }
    uint32_t begin = spv_begin(w, opcode);
    spv_add_operands(w, item, 0);
    spv_add_literals(w, item, op == IR_OP_DIRECTIVE);
    ir_spv_end(w, begin, section);
}

static void write_modes(spv_writer *w, ir_id function)
{
    ir_module *m = w->m;
    if (spv_has_mark(w, function, SPV_MARK_MODES))
        return;
    spv_set_mark(w, function, SPV_MARK_MODES);
    IR_FOR_EACH_NOTE(m, note, function) {
        if (ir_op_of(m, note) != IR_OP_MODE)
            continue;
        uint32_t begin = spv_begin(w, ir_operand_count(m, note) ? SpvOpExecutionModeId : SpvOpExecutionMode);
        spv_add_id(w, function);
        spv_add_literals(w, note, 0);
        spv_add_operands(w, note, 0);
        ir_spv_end(w, begin, SPV_MODES);
    }
}

static void write_entry_point(spv_writer *w, ir_id entry)
{
    ir_module *m = w->m;
    uint32_t begin = spv_begin(w, SpvOpEntryPoint);
    spv_add(w, ir_literal(m, entry, 0));
    spv_add_id(w, ir_operand(m, entry, 0));
    spv_add_literals(w, ir_operand(m, entry, 1), 0);
    spv_add_operands(w, entry, 2);
    ir_spv_end(w, begin, SPV_ENTRY_POINTS);
    write_modes(w, ir_operand(m, entry, 0));
}

static void write_sections(spv_writer *w)
{
    ir_module *m = w->m;
    SPV_EMIT(w, SPV_MEMORY_MODEL, SpvOpMemoryModel, m->addressing_model, m->memory_model);
    IR_FOR_EACH(m, item, IR_HEADER)
        write_header_item(w, item);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        spv_define(w, function);
    IR_FOR_EACH(m, global, IR_GLOBALS)
        spv_id(w, global);
    if (m->workgroup_size) {
        uint32_t id = spv_id(w, ir_resolve(m, m->workgroup_size));
        SPV_EMIT(w, SPV_DECORATIONS, SpvOpDecorate, id, SpvDecorationBuiltIn, SpvBuiltInWorkgroupSize);
    }
    IR_FOR_EACH(m, entry, IR_ENTRY_POINTS)
        write_entry_point(w, entry);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        if (ir_is_declaration(m, function))
            ir_spv_write_function(w, function);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        if (!ir_is_declaration(m, function))
            ir_spv_write_function(w, function);
    if (w->debug)
        ir_spv_finish_debug_info(w);
    write_debug_extensions(w);
}

uint32_t *ir_spirv_write(ir_module *m, size_t *word_count)
{
    ir_context *context = m->context;
    ir_scratch_mark mark = ir_scratch_save(context);
    spv_writer w = {.m = m, .context = context, .bound = 1, .is_kernel = ir_is_kernel_module(m)};
    ir_table_extend(context, &w.ids, m->node_count + 32);
    ir_table_extend(context, &w.marks, m->node_count + 32);
    reserve_sections(&w);
    write_sections(&w);
    if (w.bound > SPV_MAX_ID_BOUND)
        ir_fail(context, SHALE_ERROR_LIMIT, SHALE_NO_OFFSET, "the result needs more ids than SPIR-V allows");

    const uint32_t header[SPV_HEADER_WORDS] = {SPV_MAGIC, m->version, m->generator, w.bound, 0};
    *word_count = SPV_HEADER_WORDS;
    for (uint32_t i = 0; i < SPV_SECTION_COUNT; i++)
        *word_count += w.sections[i].count;
    uint32_t *words = memcpy(ir_reallocate(context, NULL, *word_count, sizeof *words), header, sizeof header);
    uint32_t *end = words + SPV_HEADER_WORDS;
    for (const ir_words *section = w.sections; section < w.sections + SPV_SECTION_COUNT; section++) {
        if (section->count)
            memcpy(end, section->items, section->count * sizeof *words);
        end += section->count;
    }
    ir_scratch_restore(context, mark);
    return words;
}
