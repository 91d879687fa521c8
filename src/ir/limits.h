/* The limits that a caller can set. docs/embedding.md lists them. */
#ifndef IR_IR_LIMITS_H
#define IR_IR_LIMITS_H

#include "ir/module.h"

enum { IR_MAX_INPUT_BYTES = 1 << 30, IR_USUAL_INLINE_GROWTH = 1 << 23, IR_USUAL_TYPE_PARTS = 1 << 18 };

/* The highest value that a limit may be given. */
static inline uint32_t ir_highest_limit(shale_limit limit)
{
    static const uint32_t highest[IR_LIMIT_COUNT] = {
        [SHALE_LIMIT_BYTES] = IR_MAX_INPUT_BYTES,     [SHALE_LIMIT_IDS] = SPV_MAX_ID_BOUND + 1,
        [SHALE_LIMIT_NODES] = IR_MAX_NODES,           [SHALE_LIMIT_NESTING] = IR_MAX_DEPTH,
        [SHALE_LIMIT_TYPE_DEPTH] = IR_MAX_TYPE_DEPTH, [SHALE_LIMIT_INLINE_GROWTH] = IR_MAX_NODES,
        [SHALE_LIMIT_TYPE_PARTS] = IR_MAX_TREE_SIZE};
    return highest[limit];
}

static inline uint32_t ir_limit(const ir_context *context, shale_limit limit)
{
    if (context->limits.values[limit])
        return context->limits.values[limit];
    if (limit == SHALE_LIMIT_TYPE_PARTS)
        return IR_USUAL_TYPE_PARTS;
    return limit == SHALE_LIMIT_INLINE_GROWTH ? IR_USUAL_INLINE_GROWTH : ir_highest_limit(limit);
}

/* What to say when a limit is passed. It lasts as scratch memory. */
IR_COLD const char *ir_limit_message(ir_context *context, shale_limit limit);

static inline void ir_check_limit(ir_context *context, shale_limit limit, uint64_t amount, size_t offset)
{
    if (IR_UNLIKELY(amount > ir_limit(context, limit)))
        ir_fail(context, SHALE_ERROR_LIMIT, offset, "%s", ir_limit_message(context, limit));
}

/* The message if the node is a type that passes a limit, else NULL. Structs of structs can double at each level. */
const char *ir_check_type_limits(const ir_module *m, ir_id id);

#endif
