/* The digest that Direct3D's runtime checks. */
#ifndef IR_DXIL_HASH_H
#define IR_DXIL_HASH_H

#include <stdint.h>

/* The words are those of the container after the digest itself. */
void ir_dxil_hash(const uint32_t *words, uint32_t count, uint32_t digest[4]);

#endif
