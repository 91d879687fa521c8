/* Which scalars of the inputs a stage reads, and what it writes to each scalar of its outputs. */
#include "link/varyings.h"

#include "analysis/alias.h"
#include "analysis/demand.h"
#include "analysis/pointers.h"
#include "ir/control.h"
#include "ir/io.h"

enum { MAX_TRACE_STEPS = 32 };

typedef struct finder {
    ir_side *side;
    uint32_t *use_of; /* By pointer: its index in `uses`, plus one. */
    uint32_t stretch; /* Counts runs of code in which nothing can look at the outputs. */
    ir_map pairs;
} finder;

static bool is_numbers(const ir_module *m, ir_id value)
{
    return ir_shape_of(m, value).kind || ir_op_of(m, ir_type_of(m, value)) == IR_OP_TYPE_MATRIX;
}

/* The scalars before the part that an extract or insert names. */
static uint32_t lanes_before_path(const ir_module *m, ir_id id, ir_id type)
{
    uint32_t lanes = 0;
    for (uint32_t i = 0; i < ir_literal_count(m, id); i++) {
        lanes += ir_lanes_before(m, type, ir_literal(m, id, i));
        type = ir_part_type(m, type, ir_literal(m, id, i));
    }
    return lanes;
}

static ir_source among_operands(const ir_module *m, ir_id id, uint32_t lane)
{
    for (uint32_t i = 0;; i++) {
        ir_id operand = ir_operand(m, id, i);
        uint32_t lanes = ir_lanes_in(m, ir_type_of(m, operand));
        if (lane < lanes)
            return (ir_source){operand, lane};
        lane -= lanes;
    }
}

/* One step back through what only moves scalars about. Gives the same source where there is none. */
static ir_source step_back(ir_module *m, ir_source s)
{
    ir_id type = ir_type_of(m, s.value);
    switch (ir_op_of(m, s.value)) {
    case IR_OP_COMPOSITE:
    case IR_OP_NULL: {
        uint32_t part = ir_part_with_lane(m, type, &s.lane);
        return (ir_source){ir_constant_part(m, s.value, part), s.lane};
    }
    case IR_OP_CONSTRUCT:
        return among_operands(m, s.value, s.lane);
    case IR_OP_SHUFFLE: {
        uint32_t lane = ir_literal(m, s.value, s.lane);
        return lane == IR_UNDEFINED_LANE ? s : among_operands(m, s.value, lane);
    }
    case IR_OP_EXTRACT: {
        ir_id whole = ir_operand(m, s.value, 0);
        if (!is_numbers(m, whole))
            return s;
        return (ir_source){whole, s.lane + lanes_before_path(m, s.value, ir_type_of(m, whole))};
    }
    case IR_OP_INSERT: {
        ir_id part = ir_operand(m, s.value, 0);
        uint32_t first = lanes_before_path(m, s.value, type);
        bool is_new = s.lane >= first && s.lane - first < ir_lanes_in(m, ir_type_of(m, part));
        return is_new ? (ir_source){part, s.lane - first} : (ir_source){ir_operand(m, s.value, 1), s.lane};
    }
    default:
        return s;
    }
}

static ir_source trace(ir_module *m, ir_source source)
{
    for (uint32_t steps = 0; steps < MAX_TRACE_STEPS; steps++) {
        ir_source earlier = step_back(m, source);
        if (earlier.value == source.value)
            break;
        source = earlier;
    }
    return source;
}

/* A number that stands for the two, and is never 0. */
static uint32_t number_pair(finder *f, uint32_t a, uint32_t b)
{
    uint32_t number = ir_map_get(&f->pairs, ir_pair(a, b));
    if (!number) {
        number = f->pairs.count + 1;
        ir_map_set(f->side->m->context, &f->pairs, ir_pair(a, b), number);
    }
    return number;
}

static void note_store(finder *f, const ir_varying_use *use)
{
    ir_module *m = f->side->m;
    ir_id value = ir_operand(m, use->id, 1);
    uint32_t moment = number_pair(f, f->stretch, use->vertex);
    uint32_t count = ir_lanes_in(m, ir_type_of(m, value));
    for (uint32_t i = 0; i < count; i++) {
        ir_lane *lane = &f->side->lanes.items[use->lane + i];
        ir_source source = trace(m, (ir_source){value, i});
        lane->varies |= lane->history && (lane->source.value != source.value || lane->source.lane != source.lane);
        lane->source = source;
        uint32_t what = number_pair(f, source.value, source.lane);
        uint32_t when = number_pair(f, lane->history, moment);
        lane->history = number_pair(f, when, what);
    }
}

static void follow_deref(const ir_module *m, ir_varying *varying, ir_varying_use *use)
{
    uint32_t index;
    if (varying->length && !use->vertex)
        use->vertex = ir_operand(m, use->id, 1);
    else if (ir_known_part(m, use->id, &index))
        use->lane += ir_lanes_before(m, ir_pointee(m, ir_operand(m, use->id, 0)), index);
    else
        varying->is_whole = true;
}

static void note_use(finder *f, ir_id id, uint32_t operand, ir_varying_use use)
{
    ir_side *side = f->side;
    const ir_module *m = side->m;
    ir_varying *varying = &side->varyings.items[use.varying];
    ir_op op = ir_op_of(m, id);
    use.id = id;
    if (op == IR_OP_MEMBER || op == IR_OP_ELEMENT) {
        follow_deref(m, varying, &use);
        f->use_of[id] = side->uses.count + 1;
    } else if (operand || (op != IR_OP_LOAD && op != IR_OP_STORE) || !ir_is_plain_access(m, id)) {
        varying->is_whole = varying->is_loaded = varying->escapes = true;
        return;
    } else {
        varying->is_loaded |= op == IR_OP_LOAD;
        varying->is_whole |= (varying->length && !use.vertex) || side->is_output == (op == IR_OP_LOAD);
        if (op == IR_OP_STORE && !varying->is_whole)
            note_store(f, &use);
    }
    IR_PUSH(m->context, &side->uses, use);
}

/* Of the uses from `first` on, which are those of one function. */
static void note_reads(ir_side *side, ir_id function, uint32_t first)
{
    ir_module *m = side->m;
    ir_demand demand = {0};
    ir_find_demand(&demand, m, function);
    for (uint32_t index = first; index < side->uses.count; index++) {
        const ir_varying_use *use = &side->uses.items[index];
        if (ir_op_of(m, use->id) != IR_OP_LOAD || side->varyings.items[use->varying].is_whole)
            continue;
        bool knows_lanes = demand.knows_parts && ir_shape_of(m, use->id).lanes > 1;
        for (uint32_t i = ir_lanes_in(m, ir_type_of(m, use->id)); i--;)
            side->lanes.items[use->lane + i].is_read |= !knows_lanes || ir_demanded_parts(m, use->id) >> i & 1;
    }
}

static void scan_function(finder *f, ir_id function, uint32_t node_count)
{
    ir_side *side = f->side;
    ir_module *m = side->m;
    uint32_t first = side->uses.count;
    IR_WALK(m, id, function) {
        ir_op op = ir_op_of(m, id);
        side->is_unknown |= ir_is_io_op(op);
        if (op != IR_OP_STORE && ir_has_trait(m, id, IR_WRITES | IR_CONSTRUCT | IR_TERMINATOR))
            f->stretch++;
        for (uint32_t i = 0; i < ir_operand_count(m, id); i++) {
            ir_id operand = ir_operand(m, id, i);
            if (operand < node_count && f->use_of[operand])
                note_use(f, id, i, side->uses.items[f->use_of[operand] - 1]);
        }
    }
    if (!side->is_output && side->uses.count > first)
        note_reads(side, function, first);
}

void ir_find_varying_uses(ir_side *side)
{
    ir_module *m = side->m;
    if (!side->varyings.count)
        return;
    const uint32_t node_count = m->node_count;
    finder f = {side, ir_scratch_zeroed(m->context, node_count, sizeof *f.use_of), .stretch = 1};
    for (uint32_t i = 0; i < side->varyings.count; i++) {
        const ir_varying *varying = &side->varyings.items[i];
        IR_PUSH(m->context, &side->uses, (ir_varying_use){varying->variable, i, varying->first_lane, IR_NONE});
        f.use_of[varying->variable] = side->uses.count;
    }
    IR_FOR_EACH(m, function, IR_FUNCTIONS)
        scan_function(&f, function, node_count);
    IR_FOR_EACH_IN(ir_lane, lane, side->lanes) {
        const ir_varying *varying = &side->varyings.items[lane->varying];
        lane->is_read |= varying->is_whole && varying->is_loaded;
    }
}
