/* What the parts of the SPIR-V writer share. Globals are written when something first needs their id. */
#ifndef IR_SPIRV_WRITE_WRITER_H
#define IR_SPIRV_WRITE_WRITER_H

#include "base/map.h"
#include "ir/constants.h"
#include "ir/control.h"
#include "ir/notes.h"

typedef enum spv_section {
    SPV_CAPABILITIES,
    SPV_EXTENSIONS,
    SPV_IMPORTS,
    SPV_MEMORY_MODEL,
    SPV_ENTRY_POINTS,
    SPV_MODES,
    SPV_STRINGS,
    SPV_SOURCES,
    SPV_NAMES,
    SPV_PROCESSES,
    SPV_DECORATIONS,
    SPV_GLOBALS,
    SPV_CODE,
    SPV_SECTION_COUNT
} spv_section;

enum spv_mark {
    SPV_MARK_EXPANDED = 1, /* A global whose dependencies are being written. */
    SPV_MARK_NEEDED = 2,   /* A deref that is written, where the rest only lend their index to a longer chain. */
    SPV_MARK_WRITTEN = 64, /* A debug record. */
    SPV_MARK_MODES = 4     /* A function whose execution modes are written. */
};

enum { SPV_CACHED_INDICES = 64 };

typedef struct spv_debug spv_debug;

typedef struct spv_writer {
    ir_module *m;
    ir_context *context;
    ir_words sections[SPV_SECTION_COUNT];
    ir_words ids;   /* By node. */
    ir_words marks; /* By node. */
    uint32_t bound;
    bool is_kernel;

    ir_words pending; /* The instructions being put together, as a stack. */
    ir_words to_declare;
    ir_words forward_pointers;
    ir_words imports; /* Pairs of a name and its id. */
    uint32_t standard_sets[2];
    ir_id index_type;
    uint32_t index_ids[SPV_CACHED_INDICES];

    uint32_t block; /* The label of the open block, or 0. */
    ir_id location;
    ir_map sampled_images; /* From a block's label and a node to its id there. */

    spv_debug *debug; /* NULL without debug information. */
    bool has_forward_references;
} spv_writer;

/* ---- globals.c */

uint32_t ir_spv_declare(spv_writer *w, ir_id node);
uint32_t ir_spv_index_constant(spv_writer *w, uint32_t value);
uint32_t ir_spv_import(spv_writer *w, ir_id name);

/* Writes the names and decorations of a node, including those that it holds as flags. */
void ir_spv_write_notes(spv_writer *w, ir_id node, uint32_t id, uint32_t flags);

/* ---- instructions.c */

/* Anything but control flow. A constant expression goes among the globals. */
void ir_spv_write_instruction(spv_writer *w, ir_id node);

/* The id, in the open block, of a local value that was not written where it stands. */
uint32_t ir_spv_write_at_use(spv_writer *w, ir_id node);
void ir_spv_mark_needed_derefs(spv_writer *w, ir_id node);

/* ---- debug.c */

void ir_spv_begin_debug_info(spv_writer *w, ir_id info);
void ir_spv_finish_debug_info(spv_writer *w);

/* With debug information, each item of a region needs this first: it writes the notes of what went before. */
void ir_spv_write_debug_before(spv_writer *w, ir_id item);
void ir_spv_move_to(spv_writer *w, ir_id location);

static inline void ir_spv_write_location(spv_writer *w, ir_id node)
{
    if (ir_at(w->m, node)->location != w->location)
        ir_spv_move_to(w, ir_at(w->m, node)->location);
}

/* ---- control.c */

void ir_spv_write_function(spv_writer *w, ir_id function);

/* ---- Putting an instruction together: begin, add its words, end. Others may be written meanwhile. */

static inline uint32_t spv_new_id(spv_writer *w)
{
    return w->bound++;
}

/* For a literal node, its word. */
IR_HOT_INLINE uint32_t spv_id(spv_writer *w, ir_id node)
{
    uint32_t id = ir_table_get(&w->ids, node);
    return id ? id : ir_spv_declare(w, node);
}

/* Gives a node its result id, and writes what is said about it. */
static inline uint32_t spv_define(spv_writer *w, ir_id node)
{
    uint32_t id = spv_new_id(w);
    ir_table_set(w->context, &w->ids, node, id);
    const ir_node *content = ir_at(w->m, node);
    if (content->notes | content->flags)
        ir_spv_write_notes(w, node, id, content->flags);
    return id;
}

static inline bool spv_has_mark(const spv_writer *w, ir_id node, uint32_t mark)
{
    return ir_table_get(&w->marks, node) & mark;
}

static inline void spv_set_mark(spv_writer *w, ir_id node, uint32_t mark)
{
    ir_table_set(w->context, &w->marks, node, ir_table_get(&w->marks, node) | mark);
}

IR_HOT_INLINE void spv_add(spv_writer *w, uint32_t word)
{
    ir_push(w->context, &w->pending, word);
}

static inline uint32_t spv_begin(spv_writer *w, uint32_t opcode)
{
    spv_add(w, opcode);
    return w->pending.count - 1;
}

IR_HOT_INLINE void spv_add_id(spv_writer *w, ir_id node)
{
    spv_add(w, spv_id(w, node));
}

static inline void spv_add_operands(spv_writer *w, ir_id node, uint32_t first)
{
    for (uint32_t i = first; i < ir_operand_count(w->m, node); i++)
        spv_add_id(w, ir_operand(w->m, node, i));
}

static inline void spv_add_literals(spv_writer *w, ir_id node, uint32_t first)
{
    for (uint32_t i = first; i < ir_literal_count(w->m, node); i++)
        spv_add(w, ir_literal(w->m, node, i));
}

/* Room for an instruction whose length is known. Nothing else may be written to that section until it is filled. */
IR_HOT_INLINE uint32_t *spv_reserve(spv_writer *w, spv_section section, uint32_t opcode, uint32_t count)
{
    ir_words *out = &w->sections[section];
    IR_RESERVE(w->context, out, count);
    uint32_t *words = out->items + out->count;
    out->count += count;
    words[0] = count << 16 | opcode;
    return words + 1;
}

void ir_spv_end(spv_writer *w, uint32_t begin, spv_section section);

IR_HOT_INLINE void ir_spv_emit(spv_writer *w, spv_section section, const uint32_t *words, uint32_t count)
{
    uint32_t *to = spv_reserve(w, section, words[0], count);
    for (uint32_t i = 1; i < count; i++)
        *to++ = words[i];
}

/* A whole instruction from its opcode and words, none of which may write anything to work out. */
#define SPV_EMIT(w, section, ...) \
    ir_spv_emit(w, section, (const uint32_t[]){__VA_ARGS__}, IR_COUNT_ARGUMENTS(__VA_ARGS__))

#endif
