/* What is said about nodes and about the module: names, decorations, execution modes and capabilities. */
#ifndef IR_IR_NOTES_H
#define IR_IR_NOTES_H

#include "ir/module.h"

#define IR_WHOLE UINT32_MAX
#define IR_ANY_MEMBER (UINT32_MAX - 1) /* In a search: the whole, or any member. */

#define IR_FOR_EACH_NOTE(m, note, id) for (ir_id note = ir_at(m, id)->notes; note; (note) = ir_next(m, note))

/* Puts a new note first. */
ir_id ir_add_note(ir_module *m, ir_id id, const ir_recipe *note);

/* These give the note, or IR_NONE. */
ir_id ir_find_name(const ir_module *m, ir_id id, uint32_t member);
ir_id ir_find_decoration(const ir_module *m, ir_id id, uint32_t member, uint32_t decoration);
ir_id ir_find_mode(const ir_module *m, ir_id function, uint32_t mode);

/* The decoration's first parameter, or `absent`. */
uint32_t ir_decoration_value(const ir_module *m, ir_id id, uint32_t member, uint32_t decoration, uint32_t absent);

/* Whether another module can see this function or variable. */
bool ir_is_exported(const ir_module *m, ir_id id);

/* Whether two loads of this built-in input in one invocation can differ. */
bool ir_built_in_can_change(const ir_module *m, uint32_t builtin);

/* Sets IR_READ_ONLY and IR_VOLATILE on a variable from its storage class and decorations. */
void ir_classify_variable(ir_module *m, ir_id variable);

/* Capabilities that are only implied by others do not count. */
bool ir_declares_capability(const ir_module *m, uint32_t capability);
void ir_add_capability(ir_module *m, uint32_t capability);
void ir_add_extension(ir_module *m, const char *name);

/* Whether the module is for OpenCL, whose control flow need not be structured. */
bool ir_is_kernel_module(const ir_module *m);

/* A string node. The text holds no zero byte. */
ir_id ir_string(ir_module *m, const char *text, size_t length);

/* Packs text as SPIR-V does, into scratch memory. */
ir_words ir_pack_text(ir_context *context, const char *text, size_t length);

/* The text of a string, name or extension node, or "" for IR_NONE, in scratch memory. */
const char *ir_text(const ir_module *m, ir_context *context, ir_id id);

/* Whether a string, name or extension node's text is `text`, or begins with it. */
bool ir_text_is(const ir_module *m, ir_id id, const char *text);
bool ir_text_begins(const ir_module *m, ir_id id, const char *text);

/* The operand of a texture instruction with this tag, or IR_NONE. */
ir_id ir_texture_operand(const ir_module *m, ir_id id, ir_texture_source source);

/* Whether a type is or holds a struct that passes the test. Types can share parts, so a spent budget means yes. */
typedef bool (*ir_node_test)(const ir_module *m, ir_id id);
bool ir_holds_marked_struct(const ir_module *m, ir_id type, ir_node_test is_marked, uint32_t *budget);

#endif
