#include "ir/limits.h"

#include <stdio.h>

const char *ir_limit_message(ir_context *context, shale_limit limit)
{
    static const struct {
        const char *name, *before, *after;
    } words[IR_LIMIT_COUNT] = {
        [SHALE_LIMIT_BYTES] = {"bytes", "the input has more than", " bytes"},
        [SHALE_LIMIT_IDS] = {"ids", "the id bound is above", ""},
        [SHALE_LIMIT_NODES] = {"nodes", "the module needs more than", " nodes"},
        [SHALE_LIMIT_NESTING] = {"nesting", "constructs nest more than", " deep"},
        [SHALE_LIMIT_TYPE_DEPTH] = {"type-depth", "types nest more than", " deep"},
        [SHALE_LIMIT_INLINE_GROWTH] = {"inline-growth", "inlining would add more than", " instructions"},
        [SHALE_LIMIT_TYPE_PARTS] = {"type-parts", "a type has more than", " parts"}};
    char *message = ir_scratch(context, IR_MESSAGE_SIZE, 1);
    (void)snprintf(message, IR_MESSAGE_SIZE, "%s %u%s (the limit \"%s\")", words[limit].before,
                   ir_limit(context, limit), words[limit].after, words[limit].name);
    return message;
}

const char *ir_check_type_limits(const ir_module *m, ir_id id)
{
    if (!ir_has_trait(m, id, IR_IS_TYPE))
        return NULL;
    if (ir_at(m, id)->depth > ir_limit(m->context, SHALE_LIMIT_TYPE_DEPTH))
        return ir_limit_message(m->context, SHALE_LIMIT_TYPE_DEPTH);
    if (ir_at(m, id)->tree_size > ir_limit(m->context, SHALE_LIMIT_TYPE_PARTS))
        return ir_limit_message(m->context, SHALE_LIMIT_TYPE_PARTS);
    return NULL;
}
