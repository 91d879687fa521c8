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
        [SHALE_LIMIT_INLINE_GROWTH] = {"inline-growth", "inlining would add more than", " instructions"}};
    char *message = ir_scratch(context, IR_MESSAGE_SIZE, 1);
    (void)snprintf(message, IR_MESSAGE_SIZE, "%s %u%s (the limit \"%s\")", words[limit].before,
                   ir_limit(context, limit), words[limit].after, words[limit].name);
    return message;
}
