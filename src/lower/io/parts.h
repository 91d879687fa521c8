/* Sends the accesses to a variable to other variables, one for each of its parts. */
#ifndef IR_LOWER_IO_PARTS_H
#define IR_LOWER_IO_PARTS_H

#include "lower/io/variables.h"

/* A node that is not split, under nodes that all are, in one element of each array around it. */
typedef struct ir_io_part {
    ir_io_access path; /* The indices that lead to it, without the vertex. */
    uint32_t node;
    uint32_t offset; /* From the node's location. */
    ir_id variable;  /* Has the array of a per-vertex variable, and no notes. */
    bool is_written;
    uint32_t next; /* Of the same variable. */
} ir_io_part;

typedef struct ir_io_parts {
    ir_io_variables variables;
    bool *is_split;             /* By node: the caller's choice. */
    bool is_private;            /* The parts are private, so interpolation stays with the original. */
    IR_ARRAY(ir_io_part) parts; /* Part 0 means none. */
    ir_map by_place, first_of, last_of;
} ir_io_parts;

ir_io_parts ir_find_io_parts(ir_module *m, uint32_t modes);

/* The part at the start of `path`, made if it is new; 0 if the path ends before it reaches one. */
uint32_t ir_io_part_at(ir_io_parts *p, ir_id variable, const ir_id *path, uint32_t count);

/* Of every chosen variable. Gives whether there was any access. */
bool ir_redirect_to_parts(ir_io_parts *p);

/* In the order in which they were made. These give NULL after the last. */
static inline const ir_io_part *ir_first_part(const ir_io_parts *p, ir_id variable)
{
    uint32_t first = ir_map_get(&p->first_of, variable);
    return first ? &p->parts.items[first] : NULL;
}

static inline const ir_io_part *ir_next_part(const ir_io_parts *p, const ir_io_part *part)
{
    return part->next ? &p->parts.items[part->next] : NULL;
}

#endif
