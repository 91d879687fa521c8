/* What the passes over textures share: instructions taken apart, queries of an image, and the faces of a cube. */
#ifndef IR_LOWER_TEXTURE_TEXTURE_H
#define IR_LOWER_TEXTURE_TEXTURE_H

#include "lower/resources/globals.h"

/* The literals of an image type. */
enum { IR_IMAGE_DIM, IR_IMAGE_DEPTH, IR_IMAGE_ARRAYED, IR_IMAGE_MULTISAMPLED, IR_IMAGE_SAMPLED, IR_IMAGE_FORMAT };
enum { IR_IMAGE_IS_SAMPLED = 1, IR_IMAGE_IS_STORAGE = 2 };

/* An instruction whose first operand is an image, to change and build again. */
typedef struct ir_texture {
    ir_op op;
    uint32_t flags, mode;
    ir_id type;
    ir_id sources[IR_SOURCE_COUNT];
    ir_id image_type;
    uint32_t dim;
    uint32_t axes; /* Of a position within a layer. A cube's direction has 3. */
    bool is_arrayed, is_multisampled, is_storage;
} ir_texture;

/* False unless it takes an image or a sampled image first. Queries and texel pointers have their operands as sources.
 */
bool ir_read_texture(const ir_module *m, ir_id id, ir_texture *t);
ir_id ir_build_texture(ir_builder *b, const ir_texture *t);

/* Lanes of a source as f32 or i32. What it lacks is 0. */
ir_id ir_source_floats(ir_builder *b, const ir_texture *t, ir_texture_source source, uint32_t first, uint32_t count);
ir_id ir_source_integers(ir_builder *b, const ir_texture *t, ir_texture_source source, uint32_t count);

/* Takes the offset out of the instruction, and gives it as `count` lanes of i32; or IR_NONE. */
ir_id ir_take_offset(ir_builder *b, ir_texture *t, uint32_t count);

/* The extents and then the layers, as i32. `level` may be IR_NONE for 0. */
ir_id ir_build_image_size(ir_builder *b, const ir_texture *t, ir_id level);

/* IR_OP_IMAGE_LEVELS or IR_OP_IMAGE_SAMPLES, as an i32. */
ir_id ir_build_image_count(ir_builder *b, const ir_texture *t, ir_op op);

/* The explicit derivatives of the coordinate, or else those of the quad. */
void ir_build_gradients(ir_builder *b, const ir_texture *t, ir_id gradients[2]);

/* The texel of a result, and a result with another texel. They differ for a sparse instruction. */
ir_id ir_texel_type(const ir_module *m, const ir_texture *t);
ir_id ir_texel_of(ir_builder *b, const ir_texture *t, ir_id result);
ir_id ir_with_texel(ir_builder *b, const ir_texture *t, ir_id result, ir_id texel);

/* A direction on its face of a cube. */
typedef struct ir_cube_face {
    ir_id is_y, is_z, is_negative; /* `is_y` counts only if not `is_z`. */
    ir_id distance;                /* Along the face's normal. */
    ir_id ratio;                   /* From -1 to 1 over the face. */
} ir_cube_face;

ir_cube_face ir_build_cube_face(ir_builder *b, ir_id direction);

/* A derivative of the direction, as one of the face's own coordinates. */
ir_id ir_build_face_gradient(ir_builder *b, const ir_cube_face *face, ir_id gradient);

/* Whether the module has an image type of this dimension, and no carried instruction takes such an image. */
bool ir_can_retype_images(const ir_module *m, uint32_t dim);

/* The same type in two dimensions. */
ir_id ir_image_type_in_2d(ir_module *m, ir_id type, bool is_arrayed, uint32_t sampled);

#endif
