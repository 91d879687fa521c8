/* Where each part of each input and output variable lies, for vertex, tessellation, geometry and fragment stages. */
#ifndef IR_ANALYSIS_INTERFACE_H
#define IR_ANALYSIS_INTERFACE_H

#include "base/map.h"
#include "ir/io.h"

enum { IR_MAX_IO_DEPTH = 16 };

enum ir_io_qualifier {
    IR_QUALIFIER_FLAT = 1 << 0,
    IR_QUALIFIER_NO_PERSPECTIVE = 1 << 1,
    IR_QUALIFIER_CENTROID = 1 << 2,
    IR_QUALIFIER_SAMPLE = 1 << 3
};

/*
 * A variable is a tree of these. A struct has a child for each member, an array or a matrix one for all its elements,
 * and a scalar or a vector is a leaf. The array of a per-vertex variable is no part of the tree.
 */
typedef struct ir_io_node {
    ir_id variable, type;
    uint32_t stage;
    bool is_output, is_per_vertex;
    uint32_t qualifiers;
    ir_io io; /* What an instruction says of a leaf, but for the base. */
    uint32_t parent, first_child;
    uint32_t stride; /* Between elements, as an offset counts; 0 unless it is an array or a matrix. */
} ir_io_node;

/* In scratch memory. Node 0 means none. */
typedef struct ir_interface {
    const ir_module *m;
    ir_context *context;
    IR_ARRAY(ir_io_node) nodes;
    ir_map roots, leaves;
} ir_interface;

ir_interface ir_find_interface(const ir_module *m, ir_context *context);

/* 0 for a variable that has no place of its own: no location or size, another's very place, or two kinds of stage. */
uint32_t ir_interface_root(const ir_interface *interface, ir_id variable);

/* The leaf that declares what an instruction of this entry point loads or stores, or 0. */
uint32_t ir_declaration_of(const ir_interface *interface, ir_id entry_point, ir_id instruction);

/* Whether it is an input or output of one of those stages. */
bool ir_is_stage_variable(const ir_module *m, ir_id variable, uint32_t stage);

/* The variable's type, without the array of a per-vertex one. */
ir_id ir_io_variable_type(const ir_module *m, ir_id variable, uint32_t stage);

/* The stream of a geometry shader's output, which a block may state on its members. */
uint32_t ir_stream_of(const ir_module *m, ir_id variable);

/* The locations that a type takes; 0 if that is not known, or more than IR_MAX_IO_SLOTS. */
uint32_t ir_io_slot_count(const ir_module *m, ir_id type, bool has_wide_locations);

#endif
