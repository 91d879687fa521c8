/*
 * A function's blocks and edges, with a plan for nesting them. A block's followers are the blocks that come after the
 * constructs it opens: a shader declares them as merges and continue targets, and for a kernel they are worked out.
 */
#ifndef IR_SPIRV_READ_GRAPH_H
#define IR_SPIRV_READ_GRAPH_H

#include "spirv/read/reader.h"

/* Blocks are named by index. The entry is 1, and 0 is none. */
typedef struct spv_edge {
    uint32_t to;
    uint32_t label; /* The block that the input names. It differs from `to` where a dispatch block stands between. */
} spv_edge;

typedef struct spv_block {
    uint32_t id;       /* 0 for a dispatch block, which goes where the function's dispatch variable says. */
    uint32_t start;    /* Positions of: the instruction after the label, */
    uint32_t phi_end;  /* the one after the last phi, */
    uint32_t merge_at; /* the merge instruction or 0, */
    uint32_t end;      /* and the terminator. */
    uint32_t phi_count;
    uint32_t first_edge; /* A switch's default comes first. */
    uint32_t edge_count;
    uint32_t entries; /* The number of edges that lead here. */

    uint32_t after_loop;    /* The outermost follower of the loop that it heads. */
    uint32_t after_branch;  /* The outermost follower of its terminator. */
    uint32_t next_follower; /* Of a follower: the next one inwards. */
    uint32_t weight;        /* How many blocks it dominates, if known. */
    bool is_loop;
    bool is_follower;
    bool is_dispatched; /* Reached through a dispatch block, so its phis go through variables. */

    bool is_read;
    ir_id target; /* What a branch to it jumps to, while that is open. */
    uint32_t phi_hint;
} spv_block;

typedef struct spv_graph {
    IR_ARRAY(spv_block) blocks;
    IR_ARRAY(spv_edge) edges;
    bool has_switch;
} spv_graph;

/* nesting.c: finds loops and followers by dominance, first giving each irreducible loop a dispatch block. */
void ir_spv_plan_nesting(spv_reader *r, spv_graph *graph);

/* structure.c: reads the blocks into the current function's body. */
void ir_spv_read_body(spv_reader *r, spv_graph *graph);

#endif
