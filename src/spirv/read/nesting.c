/*
 * Plans the nesting of a free-form graph. A block with one way in is read where it is reached. One with several
 * follows its immediate dominator, and one that a loop exits to follows the outermost loop that it lies outside.
 */
#include "spirv/read/graph.h"

enum { MAX_IRREDUCIBLE_LOOPS = 1024 };

typedef struct vertex {
    uint32_t rank; /* In reverse post-order from 1; 0 if unreachable. */
    uint32_t dominator;
    uint32_t first_source, source_count;
    uint32_t loop;       /* The innermost header whose loop holds it; a header's is itself. */
    uint32_t outer_loop; /* Of a header. */
    uint32_t loop_depth; /* Of a header. */
    uint32_t marks;
} vertex;

typedef struct planner {
    spv_reader *r;
    spv_graph *graph;
    vertex *v;
    uint32_t *sources; /* The block that each reachable edge comes from, grouped by where it leads. */
    ir_words order;    /* Reachable blocks in reverse post-order. */
    ir_words stack;
} planner;

static spv_edge *edges_of(const planner *p, uint32_t block)
{
    return p->graph->edges.items + p->graph->blocks.items[block].first_edge;
}

static uint32_t edge_count(const planner *p, uint32_t block)
{
    return p->graph->blocks.items[block].edge_count;
}

static void find_order(planner *p)
{
    ir_context *context = p->r->context;
    p->order.count = 0;
    ir_push(context, &p->stack, 1);
    p->v[1].marks = 1;
    while (p->stack.count) {
        uint32_t block = p->stack.items[p->stack.count - 1];
        uint32_t taken = p->v[block].marks++;
        if (taken > edge_count(p, block)) {
            ir_push(context, &p->order, ir_pop(&p->stack));
            continue;
        }
        uint32_t to = edges_of(p, block)[edge_count(p, block) - taken].to;
        p->v[to].source_count++;
        if (!p->v[to].marks) {
            p->v[to].marks = 1;
            ir_push(context, &p->stack, to);
        }
    }
    for (uint32_t low = 0, high = p->order.count - 1; low < high; low++, high--) {
        uint32_t block = p->order.items[low];
        p->order.items[low] = p->order.items[high];
        p->order.items[high] = block;
    }
}

static void find_sources(planner *p)
{
    uint32_t total = 0;
    for (uint32_t i = 0; i < p->order.count; i++) {
        vertex *v = &p->v[p->order.items[i]];
        total += v->source_count;
        *v = (vertex){.rank = i + 1, .first_source = total - v->source_count};
    }
    p->sources = ir_scratch(p->r->context, total, sizeof *p->sources);
    for (uint32_t i = 0; i < p->order.count; i++) {
        uint32_t block = p->order.items[i];
        for (uint32_t e = 0; e < edge_count(p, block); e++) {
            vertex *to = &p->v[edges_of(p, block)[e].to];
            p->sources[to->first_source + to->source_count++] = block;
        }
    }
}

static uint32_t source_of(const planner *p, uint32_t block, uint32_t index)
{
    return p->sources[p->v[block].first_source + index];
}

static bool goes_back(const planner *p, uint32_t from, uint32_t to)
{
    return p->v[from].rank >= p->v[to].rank;
}

static uint32_t common_dominator(const planner *p, uint32_t a, uint32_t b)
{
    while (a != b) {
        if (p->v[a].rank > p->v[b].rank)
            a = p->v[a].dominator;
        else
            b = p->v[b].dominator;
    }
    return a;
}

/* Ignores backward edges, which is exact for a reducible graph, and enough to tell that a graph is not. */
static void find_dominators(planner *p)
{
    for (uint32_t i = 1; i < p->order.count; i++) {
        uint32_t block = p->order.items[i];
        uint32_t dominator = 0;
        for (uint32_t s = p->v[block].source_count; s--;) {
            uint32_t source = source_of(p, block, s);
            if (!goes_back(p, source, block))
                dominator = dominator ? common_dominator(p, dominator, source) : source;
        }
        p->v[block].dominator = dominator;
    }
}

/* The first block that a backward edge leads to without its dominating that edge, or 0. */
static uint32_t find_irreducible(const planner *p)
{
    for (uint32_t i = 1; i < p->order.count; i++) {
        uint32_t block = p->order.items[i];
        for (uint32_t s = 0; s < p->v[block].source_count; s++) {
            uint32_t source = source_of(p, block, s);
            if (goes_back(p, source, block) && common_dominator(p, source, block) != block)
                return block;
        }
    }
    return 0;
}

enum { REACHED = 1, REACHES = 2, IN_CYCLE = REACHED | REACHES, IS_ENTRY = 4, HAS_CASE = 8 };

/* Marks what `start` reaches, or what reaches it, without passing an earlier block. */
static void flood(planner *p, uint32_t start, uint32_t mark)
{
    p->v[start].marks |= mark;
    ir_push(p->r->context, &p->stack, start);
    while (p->stack.count) {
        uint32_t block = ir_pop(&p->stack);
        uint32_t count = mark == REACHED ? edge_count(p, block) : p->v[block].source_count;
        for (uint32_t i = 0; i < count; i++) {
            uint32_t next = mark == REACHED ? edges_of(p, block)[i].to : source_of(p, block, i);
            if (p->v[next].rank > p->v[start].rank && !(p->v[next].marks & mark)) {
                p->v[next].marks |= mark;
                ir_push(p->r->context, &p->stack, next);
            }
        }
    }
}

static bool is_in_cycle(const planner *p, uint32_t block)
{
    return (p->v[block].marks & IN_CYCLE) == IN_CYCLE;
}

/* Gives the cycle through `start` a single entry, by leading every edge to one of its entries through a new block. */
static void add_dispatch_block(planner *p, uint32_t start)
{
    spv_graph *graph = p->graph;
    flood(p, start, REACHED);
    flood(p, start, REACHES);
    for (uint32_t i = 0; i < p->order.count; i++) {
        uint32_t block = p->order.items[i];
        for (uint32_t s = 0; is_in_cycle(p, block) && s < p->v[block].source_count; s++)
            if (!is_in_cycle(p, source_of(p, block, s)))
                p->v[block].marks |= IS_ENTRY;
    }
    uint32_t first_edge = graph->edges.count;
    for (uint32_t i = 0; i < first_edge; i++) {
        spv_edge edge = graph->edges.items[i];
        if (!(p->v[edge.to].marks & IS_ENTRY))
            continue;
        if (!(p->v[edge.label].marks & HAS_CASE))
            IR_PUSH(p->r->context, &graph->edges, edge);
        p->v[edge.label].marks |= HAS_CASE;
        graph->blocks.items[edge.label].is_dispatched = true;
        graph->edges.items[i].to = graph->blocks.count;
    }
    spv_block dispatch = {.first_edge = first_edge, .edge_count = graph->edges.count - first_edge};
    IR_PUSH(p->r->context, &graph->blocks, dispatch);
}

static uint32_t outermost_known_loop(const planner *p, uint32_t block)
{
    if (p->v[block].loop)
        block = p->v[block].loop;
    while (p->v[block].outer_loop)
        block = p->v[block].outer_loop;
    return block;
}

/* Inner loops are found first, and an outer one takes each of them whole. */
static void find_loop(planner *p, uint32_t header)
{
    for (uint32_t s = 0; s < p->v[header].source_count; s++)
        if (goes_back(p, source_of(p, header, s), header))
            ir_push(p->r->context, &p->stack, source_of(p, header, s));
    if (!p->stack.count)
        return;
    p->graph->blocks.items[header].is_loop = true;
    p->v[header].loop = header;
    while (p->stack.count) {
        uint32_t block = outermost_known_loop(p, ir_pop(&p->stack));
        if (block == header)
            continue;
        *(p->v[block].loop ? &p->v[block].outer_loop : &p->v[block].loop) = header;
        ir_push_all(p->r->context, &p->stack, p->sources + p->v[block].first_source, p->v[block].source_count);
    }
}

static bool is_in_loop(const planner *p, uint32_t block, uint32_t header)
{
    uint32_t loop = p->v[block].loop;
    while (p->v[loop].loop_depth > p->v[header].loop_depth)
        loop = p->v[loop].outer_loop;
    return loop == header;
}

/* A switch's edges to one block count as one; those to a dispatch block may differ in where they lead on. */
static bool has_several_ways_in(const planner *p, uint32_t block)
{
    uint32_t seen = 0;
    for (uint32_t s = 0; s < p->v[block].source_count; s++) {
        uint32_t source = source_of(p, block, s);
        if (goes_back(p, source, block))
            continue;
        if (seen && (seen != source || !p->graph->blocks.items[block].id))
            return true;
        seen = source;
    }
    return false;
}

static void place(planner *p, uint32_t index)
{
    spv_block *blocks = p->graph->blocks.items;
    uint32_t dominator = p->v[index].dominator;
    uint32_t left = 0;
    for (uint32_t loop = p->v[dominator].loop; loop && !is_in_loop(p, index, loop); loop = p->v[loop].outer_loop)
        left = loop;
    if (!left && !has_several_ways_in(p, index))
        return;
    uint32_t *outermost = left ? &blocks[left].after_loop : &blocks[dominator].after_branch;
    blocks[index].next_follower = *outermost;
    blocks[index].is_follower = true;
    *outermost = index;
}

void ir_spv_plan_nesting(spv_reader *r, spv_graph *graph)
{
    if (!graph->edges.count)
        return;
    planner p = {.r = r, .graph = graph};
    vertex *vertices = NULL;
    for (uint32_t round = 0;; round++) {
        p.v = vertices = ir_reallocate(r->context, vertices, graph->blocks.count, sizeof *p.v);
        for (uint32_t i = 0; i < graph->blocks.count; i++)
            p.v[i] = (vertex){0};
        find_order(&p);
        find_sources(&p);
        find_dominators(&p);
        uint32_t start = find_irreducible(&p);
        if (!start)
            break;
        if (round == MAX_IRREDUCIBLE_LOOPS)
            ir_spv_fail(r, SHALE_ERROR_LIMIT, "the function has more than %d irreducible loops", MAX_IRREDUCIBLE_LOOPS);
        add_dispatch_block(&p, start);
    }
    for (uint32_t i = p.order.count; i-- > 1;) {
        uint32_t block = p.order.items[i];
        find_loop(&p, block);
        graph->blocks.items[p.v[block].dominator].weight += ++graph->blocks.items[block].weight;
    }
    for (uint32_t i = 1; i < p.order.count; i++) {
        uint32_t block = p.order.items[i];
        if (p.v[block].loop == block)
            p.v[block].loop_depth = p.v[p.v[block].outer_loop].loop_depth + 1;
        place(&p, block);
    }
    ir_free(r->context, vertices);
}
