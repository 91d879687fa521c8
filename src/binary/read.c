/*
 * Reads `.irb`, trusting nothing in it. This file sees to it that every id names a node, that the tree is a tree, that
 * operands are in scope and that no count exceeds the bytes that are left; the validator checks the rest.
 */
#include "binary/binary.h"

#include "binary/format.h"
#include "ir/control.h"
#include "ir/graph.h"
#include "ir/layout.h"
#include "ir/limits.h"
#include "ir/validate.h"

#include <string.h>

enum { USUAL_VALUE_COUNT = 256 };

typedef struct open_construct {
    ir_id construct;
    ir_id body; /* A loop's body or a switch's next case. */
} open_construct;

typedef struct reader {
    ir_module *m;
    ir_context *context;
    const uint8_t *start, *at, *end;
    ir_words nodes; /* IR_NONE, the globals, and then the values that are in scope. */
    uint32_t global_count;
    ir_words named; /* The opcodes that were stored by name. */

    ir_words words;
    IR_ARRAY(open_construct) open;
} reader;

/* What comes before a node's words. */
typedef struct head {
    ir_op op; /* IR_OP_NONE at the end of a list. */
    uint32_t extras, flags;
    uint32_t operand_count, literal_count;
    ir_id type;
} head;

static _Noreturn void damaged(const reader *r, const char *problem)
{
    ir_fail(r->context, SHALE_ERROR_INVALID, (size_t)(r->at - r->start), "the file is damaged: %s", problem);
}

static void require(const reader *r, bool holds, const char *problem)
{
    if (IR_UNLIKELY(!holds))
        damaged(r, problem);
}

static void check_limit(const reader *r, shale_limit limit, uint32_t amount)
{
    ir_check_limit(r->context, limit, amount, (size_t)(r->at - r->start));
}

static void need_bytes(const reader *r, uint64_t count)
{
    require(r, count <= (uint64_t)(r->end - r->at), "it ends too soon");
}

static uint32_t take_long(reader *r)
{
    uint32_t number = 0;
    for (uint32_t shift = 0;; shift += 7) {
        need_bytes(r, 1);
        uint32_t byte = *r->at++;
        require(r, shift < 28 || byte < 16, "a number has more than 32 bits");
        number |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            return number;
    }
}

/* `cursor` stands in for `r->at`, so that it can stay in a register. */
IR_HOT_INLINE uint32_t take_at(reader *r, const uint8_t **cursor)
{
    const uint8_t *at = *cursor;
    if (IR_UNLIKELY(r->end - at < 2 || (at[0] & at[1] & 0x80))) {
        r->at = at;
        uint32_t number = take_long(r);
        *cursor = r->at;
        return number;
    }
    /* Numbers of one byte and of two are too evenly mixed for a branch to tell them apart. */
    uint32_t is_long = at[0] >> 7U;
    *cursor = at + 1 + is_long;
    return (at[0] & 0x7FU) | ((uint32_t)at[1] << 7 & (0U - is_long));
}

/* For a number that is nearly always small. */
IR_HOT_INLINE uint32_t take(reader *r)
{
    return IR_UNLIKELY(r->at == r->end || *r->at >= 0x80) ? take_long(r) : *r->at++;
}

static ir_op take_named_opcode(reader *r)
{
    uint32_t index = take(r);
    if (index < r->named.count)
        return (ir_op)r->named.items[index];
    const char *name = (const char *)r->at;
    const uint8_t *end = memchr(r->at, 0, (size_t)(r->end - r->at));
    require(r, index == r->named.count && index < IR_OP_COUNT && end, "an opcode has no name");
    uint32_t op = IR_OP_LITERAL;
    for (; op < IR_OP_COUNT; op++) {
        const char *known = ir_op_name((ir_op)op);
        if (*known == *name && !strcmp(known, name))
            break;
    }
    if (op == IR_OP_COUNT)
        ir_fail(r->context, SHALE_ERROR_UNSUPPORTED, (size_t)(r->at - r->start),
                "the file has an opcode that this version of shale does not know");
    r->at = end + 1;
    ir_push(r->context, &r->named, op);
    return (ir_op)op;
}

/* A global that is not defined yet can only be a struct, if `user` is a pointer type, or else a record. */
static inline ir_id global_numbered(reader *r, uint32_t number, ir_op user)
{
    require(r, number <= r->global_count, "there is no such global node");
    if (IR_UNLIKELY(!r->nodes.items[number] && number))
        r->nodes.items[number] = ir_declare_global(r->m, user == IR_OP_TYPE_POINTER);
    return r->nodes.items[number];
}

IR_HOT_INLINE head take_head(reader *r)
{
    static const uint16_t opcodes[IRB_HAS_EXTRAS] = {
#define IRB_CODE(id) [IRB_CODE_OF_##id] = IR_OP_##id,
#include "binary/codes.def"
#undef IRB_CODE
    };
    need_bytes(r, 1);
    uint32_t first = *r->at++;
    uint32_t code = first % IRB_HAS_EXTRAS;
    head h = {.op = code == IRB_CODE_NAMED ? take_named_opcode(r) : (ir_op)opcodes[code]};
    if (!h.op) {
        require(r, first == IRB_CODE_END, "there is no such opcode");
        return h;
    }
    if (first & IRB_HAS_EXTRAS) {
        h.extras = take(r);
        h.flags = h.extras & IRB_HAS_FLAGS ? take(r) : 0;
        require(r, h.extras < 2 * IRB_HAS_LOCATION && h.flags < IR_ROOMY, "there is no such flag");
    }
    uint32_t counts = take(r);
    h.operand_count = counts >> 3;
    h.literal_count = counts >> 1 & IRB_MANY_LITERALS;
    if (h.literal_count == IRB_MANY_LITERALS) {
        h.literal_count = take(r);
        require(r, h.literal_count <= (uint32_t)UINT16_MAX - irb_has_link(h.op), "a node has too many literals");
    }
    need_bytes(r, (uint64_t)h.operand_count + h.literal_count);
    h.type = counts & 1 ? global_numbered(r, take_at(r, &r->at), IR_OP_NONE) : IR_NONE;
    return h;
}

/* Adds nodes only while the globals are being read, so after that `operands` may point into the module. */
IR_HOT_INLINE void take_words(reader *r, const head *h, ir_id *operands, uint32_t *literals)
{
    const uint8_t *at = r->at;
    const ir_words nodes = r->nodes;
    for (uint32_t i = 0; i < h->operand_count; i++) {
        uint32_t number = take_at(r, &at);
        require(r, number >> 1 < nodes.count, "there is no such value");
        uint32_t backwards = 0U - (number & 1);
        uint32_t index = (number >> 1 ^ backwards) + (nodes.count & backwards);
        operands[i] = IR_UNLIKELY(!nodes.items[index]) ? global_numbered(r, index, h->op) : nodes.items[index];
    }
    r->at = at;
    for (uint32_t i = 0; i < h->literal_count; i++) {
        if (i < irb_first_text_literal(h->op)) {
            literals[i] = take(r) - 1;
        } else {
            need_bytes(r, 4);
            literals[i] = irb_word_at(r->at);
            r->at += 4;
        }
    }
}

/* A note, a region or an instruction. Its link, if it has one, is IR_NONE. */
IR_HOT_INLINE ir_id take_local(reader *r, const head *h)
{
    uint32_t link = irb_has_link(h->op);
    ir_id id = ir_allocate(r->m, h->op, h->type, h->operand_count, h->literal_count + link);
    ir_at(r->m, id)->flags = h->flags;
    if (link)
        ir_literals(r->m, id)[0] = IR_NONE;
    take_words(r, h, ir_raw_operands(r->m, id), ir_literals(r->m, id) + link);
    return id;
}

static void take_annotations(reader *r, ir_id id, uint32_t extras)
{
    ir_module *m = r->m;
    if (extras & IRB_HAS_LOCATION) {
        require(r, !ir_has_trait(m, id, IR_IS_TYPE), "a type has a location");
        ir_at(m, id)->location = global_numbered(r, take(r), IR_OP_NONE);
    }
    if (!(extras & IRB_HAS_NOTES))
        return;
    require(r, !irb_has_link(ir_op_of(m, id)) || ir_op_of(m, id) == IR_OP_FUNCTION, "control flow has notes");
    ir_id last = IR_NONE;
    for (head h = take_head(r); h.op; h = take_head(r)) {
        require(r, h.op >= IR_OP_NAME && h.op < IR_OP_CAPABILITY && !h.type && !h.extras, "a note is not one");
        ir_id note = take_local(r, &h);
        *(last ? &ir_at(m, last)->next : &ir_at(m, id)->notes) = note;
        last = note;
    }
}

/* ---- Functions */

static void take_items(reader *r, ir_id region);

static void take_regions(reader *r, ir_id construct)
{
    ir_module *m = r->m;
    check_limit(r, SHALE_LIMIT_NESTING, r->open.count + 1);
    for (uint32_t count = take(r), previous = IR_NONE; count; count--) {
        head h = take_head(r);
        require(r, h.op == IR_OP_REGION && h.extras <= IRB_HAS_FLAGS, "a region is not one");
        ir_id region = take_local(r, &h);
        ir_at(m, region)->previous = ir_at(m, region)->next = region;
        ir_attach_region(m, construct, previous, region);
        previous = region;
    }
    IR_FOR_EACH_REGION(m, region, construct) {
        ir_id body = ir_op_of(m, construct) == IR_OP_LOOP ? region : ir_sibling(m, region);
        IR_PUSH(r->context, &r->open, (open_construct){construct, body});
        take_items(r, region);
        r->open.count--;
    }
}

static void take_target(reader *r, ir_id jump)
{
    uint32_t number = take(r);
    require(r, number >> 1 < r->open.count, "a jump leaves more constructs than there are");
    open_construct open = r->open.items[r->open.count - 1 - (number >> 1)];
    ir_id target = number & 1 ? open.body : open.construct;
    require(r, target, "a jump has no target");
    ir_literals(r->m, jump)[0] = target;
    ir_at(r->m, jump)->edges = ir_at(r->m, target)->edges;
    ir_at(r->m, target)->edges = jump;
}

/* Checking it now, while the processor still knows what it is, costs far less than in a second walk. */
static inline void check_plain(const reader *r, ir_id id)
{
    const ir_module *m = r->m;
    ir_id type = ir_type_of(m, id);
    require(r, (!type | ir_has_trait(m, type, IR_IS_TYPE)) && !ir_has_flag(m, id, IR_CONSTANT_EXPRESSION),
            "an instruction has a wrong type or flag");
    const char *problem = ir_check_instruction(m, id);
    require(r, !problem, problem);
}

static void take_items(reader *r, ir_id region)
{
    uint32_t outer_count = r->nodes.count;
    for (;;) {
        head h = take_head(r);
        if (!h.op)
            break;
        uint32_t traits = ir_op_infos[h.op].traits;
        require(r, h.op >= IR_OP_IF, "an instruction is not one");
        ir_id id = take_local(r, &h);
        ir_append(r->m, region, id);
        if (h.extras)
            take_annotations(r, id, h.extras);
        if (ir_is_plain(h.op))
            check_plain(r, id);
        if (traits & IR_CONSTRUCT)
            take_regions(r, id);
        else if (h.op == IR_OP_JUMP)
            take_target(r, id);
        else if (h.type)
            ir_push(r->context, &r->nodes, id);
        if (traits & IR_TERMINATOR)
            break;
    }
    r->nodes.count = outer_count;
}

/* ---- The module */

/* Gives its extras. */
static uint8_t take_global(reader *r, uint32_t number)
{
    ir_module *m = r->m;
    head h = take_head(r);
    uint32_t link = h.op == IR_OP_FUNCTION;
    IR_RESERVE(r->context, &r->words, h.operand_count + h.literal_count + 1);
    uint32_t *literals = r->words.items + h.operand_count;
    literals[0] = IR_NONE;
    take_words(r, &h, r->words.items, literals + link);
    ir_recipe recipe = {h.op, h.flags, h.type, r->words.items, h.operand_count, literals, h.literal_count + link};
    if (ir_home_of(h.op)) {
        require(r, !r->nodes.items[number], "a node is used before it is defined");
        r->nodes.items[number] = ir_create(m, &recipe);
        if (link)
            ir_attach_region(m, r->nodes.items[number], IR_NONE, ir_create_region(m, NULL, 0));
    } else {
        const char *problem = NULL;
        r->nodes.items[number] = ir_define_global(m, r->nodes.items[number], &recipe, &problem);
        require(r, !problem, problem);
        if ((problem = ir_check_type_limits(m, r->nodes.items[number])) != NULL)
            ir_fail(r->context, SHALE_ERROR_LIMIT, (size_t)(r->at - r->start), "%s", problem);
    }
    return (uint8_t)h.extras;
}

static void take_globals(reader *r)
{
    ir_module *m = r->m;
    r->global_count = take(r);
    need_bytes(r, r->global_count);
    check_limit(r, SHALE_LIMIT_NODES, r->global_count);
    ir_table_extend(r->context, &r->nodes, r->global_count + USUAL_VALUE_COUNT);
    r->nodes.count = r->global_count + 1;
    uint8_t *extras = ir_scratch(r->context, (size_t)r->global_count + 1, 1);
    for (uint32_t i = 0; i < r->global_count; i++)
        extras[i] = take_global(r, i + 1);
    for (uint32_t i = 0; i < r->global_count; i++)
        if (extras[i])
            take_annotations(r, r->nodes.items[i + 1], extras[i]);
    for (ir_id list = IR_HEADER; list <= IR_FUNCTIONS; list++) {
        for (uint32_t number = take(r); number; number = take(r)) {
            ir_id id = global_numbered(r, number, IR_OP_NONE);
            require(r, ir_home_of(ir_op_of(m, id)) == list && !ir_parent(m, id), "a node is in the wrong list");
            ir_append(m, list, id);
        }
    }
    m->workgroup_size = global_numbered(r, take(r), IR_OP_NONE);
}

bool ir_is_binary(const void *bytes, size_t size)
{
    return size >= IRB_VERSION_AT && !memcmp(bytes, IRB_MAGIC, IRB_VERSION_AT);
}

static void take_header(reader *r)
{
    size_t size = (size_t)(r->end - r->start);
    if (!ir_is_binary(r->start, size))
        ir_fail(r->context, SHALE_ERROR_INVALID, 0, "this is not shale's binary form");
    need_bytes(r, IRB_HEADER_SIZE);
    uint32_t version = r->start[IRB_VERSION_AT];
    if (!version || version > IRB_VERSION)
        ir_fail(r->context, SHALE_ERROR_UNSUPPORTED, IRB_VERSION_AT,
                "the file is of format %u, but shale reads 1 to %d", version, IRB_VERSION);
    r->at += IRB_CHECKSUM_AT;
    require(r, irb_word_at(r->at) == irb_checksum(r->start, size), "its checksum is wrong");
    r->at += 4;
}

ir_module *ir_binary_read(ir_context *context, const void *bytes, size_t size)
{
    ir_scratch_mark mark = ir_scratch_save(context);
    reader r = {.context = context, .start = bytes, .at = bytes, .end = (const uint8_t *)bytes + size};
    take_header(&r);
    ir_module *m = r.m = ir_module_create(context, size / 2);
    m->version = take(&r);
    m->generator = take(&r);
    m->addressing_model = take(&r);
    m->memory_model = take(&r);
    uint32_t environment = take(&r);
    require(&r, environment <= SHALE_ENVIRONMENT_OPENCL, "there is no such environment");
    m->environment = (shale_environment)environment;
    take_globals(&r);
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        take_items(&r, ir_first_region(m, function));
    require(&r, r.at == r.end, "it goes on past its last function");
    ir_validate_loaded(m, r.nodes.items + 1, r.global_count, "the file is damaged");
    ir_scratch_restore(context, mark);
    return m;
}
