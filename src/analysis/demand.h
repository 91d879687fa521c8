/* How often each value of a function is used, and which of its parts. Both are kept in the value's `scratch`. */
#ifndef IR_ANALYSIS_DEMAND_H
#define IR_ANALYSIS_DEMAND_H

#include "ir/types.h"

/* A bit for each lane of a vector or part of an aggregate. Parts past the last bit share it. */
enum { IR_ALL_PARTS = 0xFFFF, IR_LAST_PART = 15, IR_ONE_USE = 1 << 16 };

typedef struct ir_listed {
    ir_id id;
    ir_id target; /* These two are for a phi. */
    uint32_t position;
} ir_listed;

/* In scratch memory. A region's `scratch` is the length that the list had at its end. */
typedef struct ir_demand {
    IR_ARRAY(ir_listed) list; /* In order: loads, extracts, additions, and what passes parts on to its result. */
    bool knows_parts;         /* False if no part can be dead, or if the search gave up. */
} ir_demand;

/* Also brings the operands up to date. */
void ir_find_demand(ir_demand *demand, ir_module *m, ir_id function);

static inline uint32_t ir_part_bit(uint32_t index)
{
    return 1U << IR_MIN(index, IR_LAST_PART);
}

static inline uint32_t ir_demanded_parts(const ir_module *m, ir_id value)
{
    return ir_at(m, value)->scratch & IR_ALL_PARTS;
}

/* Of a value's parts, those that one of its operands supplies and that are used, as parts of that operand. */
uint32_t ir_demand_on_operand(const ir_module *m, ir_id id, uint32_t operand);

/* A guide to cost only: nothing keeps it up to date, and it wraps. */
static inline uint32_t ir_use_count(const ir_module *m, ir_id value)
{
    return ir_is_global(m, value) ? UINT32_MAX : ir_at(m, value)->scratch / IR_ONE_USE;
}

/* ir_replace, which hands on the uses as well. */
static inline void ir_replace_counted(ir_module *m, ir_id id, ir_id with)
{
    if (!ir_is_global(m, with))
        ir_at(m, with)->scratch += ir_at(m, id)->scratch & ~(uint32_t)IR_ALL_PARTS;
    ir_replace(m, id, with);
}

#endif
