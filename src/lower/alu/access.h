/* Loads, stores and copies of aggregates, made part by part. */
#ifndef IR_LOWER_ALU_ACCESS_H
#define IR_LOWER_ALU_ACCESS_H

#include "ir/builder.h"

/* An aggregate with more scalars and vectors than this is big: it stays in memory, and loops copy it. */
enum { IR_MOST_LEAVES = 64 };

/* A pointer, and how it is accessed. */
typedef struct ir_typed_place {
    ir_id pointer, scope;
    uint32_t flags, alignment;
} ir_typed_place;

/* Keeps its answers in the types' `scratch`, which must have been cleared. */
bool ir_is_big(ir_module *m, ir_id type);

/* Of a load or a store through a typed pointer. */
ir_typed_place ir_place_of(const ir_module *m, ir_id access);
ir_typed_place ir_part_place(ir_builder *b, ir_typed_place whole, uint32_t index);

ir_id ir_load_place(ir_builder *b, ir_typed_place from);
void ir_store_place(ir_builder *b, ir_typed_place to, ir_id value);

/* Copies each scalar and vector. The types may differ in layout. Uses ir_is_big. */
void ir_copy_place(ir_builder *b, ir_typed_place to, ir_typed_place from);

#endif
