/* A matrix's elements, row after row, are dealt out to the lanes in turn: element e is cell e / size of lane e % size.
 */
#ifndef IR_LOWER_COOPERATIVE_MATRICES_H
#define IR_LOWER_COOPERATIVE_MATRICES_H

#include "base/map.h"
#include "lower/expression.h"

typedef struct ir_dealer {
    ir_builder b;
    uint32_t size; /* Of a subgroup. */
    ir_id function;
    ir_map variables; /* By type and role, for this function. */
} ir_dealer;

/* A matrix in a local variable, where its cells can be indexed. The sizes are constants of type u32. */
typedef struct ir_dealt {
    ir_id variable, component;
    ir_id rows, columns, elements, cells;
} ir_dealt;

/* cells.c */

/* Matrices that one instruction has at once need different roles. */
ir_dealt ir_deal(ir_dealer *d, ir_id type, uint32_t role);
ir_dealt ir_deal_value(ir_dealer *d, ir_id value, uint32_t role);
ir_id ir_cells_of(ir_module *m, ir_id type, uint32_t size);

ir_id ir_get_cell(ir_dealer *d, const ir_dealt *matrix, ir_id cell);
void ir_put_cell(ir_dealer *d, const ir_dealt *matrix, ir_id cell, ir_id value);
ir_id ir_whole_matrix(ir_dealer *d, const ir_dealt *matrix);

/* Each lane gets the element that it asks for. All ask for one from `first` to `last`, which they agree on. */
ir_id ir_fetch_element(ir_dealer *d, const ir_dealt *matrix, ir_id element, ir_id first, ir_id last);

/* memory.c: OpCooperativeMatrixLoadKHR and OpCooperativeMatrixStoreKHR */
bool ir_can_lower_matrix_access(const ir_module *m, ir_id id);
ir_id ir_lower_matrix_access(ir_dealer *d, ir_id id);

#endif
