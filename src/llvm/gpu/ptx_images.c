/*
 * Sampled images are CUDA's texture objects, and storage images its surface objects. A surface converts what is
 * written to it, but gives raw bytes back, so a read needs the image's format.
 */
#include "llvm/gpu/ptx.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_ARGUMENTS = 20 };

/* An instruction's text, and its operands. */
typedef struct writer {
    ir_gpu *g;
    ir_id id;
    ir_gpu_image image;
    char text[256];
    LLVMValueRef arguments[MOST_ARGUMENTS];
    uint32_t results, count;
} writer;

static void put(writer *w, const char *format, ...) IR_PRINTF(2, 3);

static void put(writer *w, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(w->text + strlen(w->text), sizeof w->text - strlen(w->text), format, arguments);
    va_end(arguments);
}

static void put_value(writer *w, const char *before, LLVMValueRef value)
{
    put(w, "%s$%u", before, w->results + w->count);
    w->arguments[w->count++] = value;
}

/* Vectors have 1, 2 or 4 components. */
static void put_vector(writer *w, LLVMValueRef *parts, uint32_t count)
{
    for (uint32_t i = 0; i < count + (count == 3); i++)
        put_value(w, i ? ", " : ", {", parts[IR_MIN(i, count - 1)]);
    put(w, "}");
}

static void put_results(writer *w, uint32_t count)
{
    w->results = count;
    for (uint32_t i = 0; i < count; i++)
        put(w, "%s$%u", i ? ", " : " {", i);
    put(w, "}, ");
}

static ir_id source(const writer *w, ir_texture_source which)
{
    return ir_texture_operand(w->g->m, w->id, which);
}

static LLVMValueRef wide_part(const writer *w, ir_id value, uint32_t index)
{
    ir_shape shape = ir_shape_of(w->g->m, value);
    return ir_gpu_widen(w->g, ir_llvm_part(w->g->t, value, IR_MIN(index, shape.lanes - 1U)),
                        shape.traits & IR_TYPE_SIGNED);
}

static void put_parts(writer *w, ir_id value, uint32_t count)
{
    LLVMValueRef parts[4];
    for (uint32_t i = 0; i < count; i++)
        parts[i] = wide_part(w, value, i);
    put_vector(w, parts, count);
}

static void put_object(writer *w)
{
    ir_gpu *g = w->g;
    LLVMValueRef slot = LLVMBuildExtractValue(g->b, ir_llvm_operand(g->t, w->id, 0), IR_GPU_IMAGE, "");
    put_value(w, "[", ir_gpu_load_constant(g, g->t->i64, slot, 0));
}

/* The layer goes first. `texel_bytes` scales x, which a raw access counts in bytes. */
static void put_place(writer *w, uint32_t axes, bool has_layer, uint32_t texel_bytes)
{
    ir_gpu *g = w->g;
    ir_id coordinate = source(w, IR_SOURCE_COORDINATE);
    LLVMValueRef parts[4];
    for (uint32_t i = 0; i < axes + has_layer; i++)
        parts[i < axes ? i + has_layer : 0] = wide_part(w, coordinate, i);
    if (has_layer && ir_shape_of(g->m, coordinate).kind == IR_KIND_FLOAT)
        parts[0] = ir_ptx_instruction(g, "cvt.rni.u32.f32 $0, $1;", false, g->t->i32, 1, parts, 1);
    if (texel_bytes)
        parts[has_layer] = LLVMBuildMul(g->b, parts[has_layer], ir_gpu_u32(g, texel_bytes), "");
    put_object(w);
    put_vector(w, parts, axes + has_layer);
    put(w, "]");
}

static void finish(writer *w, LLVMTypeRef type, LLVMValueRef *results)
{
    put(w, ";");
    LLVMValueRef all = ir_ptx_instruction(w->g, w->text, w->image.is_storage, type, w->results, w->arguments, w->count);
    for (uint32_t i = 0; i < w->results; i++)
        results[i] = w->results == 1 ? all : LLVMBuildExtractValue(w->g->b, all, i, "");
}

/* ---- Textures */

static void read_texture(writer *w, LLVMValueRef *lanes)
{
    ir_gpu *g = w->g;
    ir_shape shape = ir_shape_of(g->m, w->id);
    bool gathers = ir_op_of(g->m, w->id) == IR_OP_GATHER;
    bool is_cube = w->image.dim == SpvDimCube;
    ir_id level = source(w, IR_SOURCE_LOD);
    ir_id offset = source(w, IR_SOURCE_OFFSET) ? source(w, IR_SOURCE_OFFSET) : source(w, IR_SOURCE_CONST_OFFSET);
    uint64_t component = 0;
    if (source(w, IR_SOURCE_COMPARATOR) || source(w, IR_SOURCE_MIN_LOD) || source(w, IR_SOURCE_BIAS) ||
        source(w, IR_SOURCE_OFFSETS) || (gathers && (level || offset)))
        ir_gpu_refuse(g, w->id, "depth comparisons, limits or biases of the level, or gathers with offsets");
    if (gathers && ir_known_splat(g->m, source(w, IR_SOURCE_COMPONENT), &component))
        put(w, "tld4.%c", "rgba"[component & 3]);
    else if (gathers)
        ir_gpu_refuse(g, w->id, "gathers of a computed component");
    else
        put(w, "tex%s", level ? ".level" : source(w, IR_SOURCE_DDX) ? ".grad" : "");
    put(w, ".%s%s", w->image.is_arrayed ? "a" : "",
        is_cube              ? "cube"
        : w->image.axes == 1 ? "1d"
        : w->image.axes == 2 ? "2d"
                             : "3d");
    put(w, ".v4.%s.%s",
        shape.kind == IR_KIND_FLOAT     ? "f32"
        : shape.traits & IR_TYPE_SIGNED ? "s32"
                                        : "u32",
        ir_op_of(g->m, w->id) == IR_OP_FETCH ? "s32" : "f32");
    put_results(w, 4);
    put_place(w, is_cube ? 3 : w->image.axes, w->image.is_arrayed, 0);
    if (level)
        put_value(w, ", ", wide_part(w, level, 0));
    if (source(w, IR_SOURCE_DDX)) {
        put_parts(w, source(w, IR_SOURCE_DDX), w->image.axes);
        put_parts(w, source(w, IR_SOURCE_DDY), w->image.axes);
    }
    if (offset)
        put_parts(w, offset, w->image.axes);
    finish(w, shape.kind == IR_KIND_FLOAT ? g->t->f32 : g->t->i32, lanes);
}

/* ---- Surfaces */

typedef enum encoding { FLOAT, UNORM, SNORM, UINT, SINT } encoding;

typedef struct texel_format {
    uint8_t channels, bits, encoding;
} texel_format;

static texel_format format_of(const writer *w)
{
#define SIZES(bits, suffix, kind)                                                                          \
    [SpvImageFormatR##bits##suffix] = {1, bits, kind}, [SpvImageFormatRg##bits##suffix] = {2, bits, kind}, \
    [SpvImageFormatRgba##bits##suffix] = {                                                                 \
        4,                                                                                                 \
        bits,                                                                                              \
        kind                                                                                               \
    }
    static const texel_format formats[] = {SIZES(32, f, FLOAT), SIZES(16, f, FLOAT),    SIZES(8, , UNORM),
                                           SIZES(16, , UNORM),  SIZES(8, Snorm, SNORM), SIZES(16, Snorm, SNORM),
                                           SIZES(8, ui, UINT),  SIZES(16, ui, UINT),    SIZES(32, ui, UINT),
                                           SIZES(8, i, SINT),   SIZES(16, i, SINT),     SIZES(32, i, SINT)};
#undef SIZES
    if (w->image.format >= IR_COUNT_OF(formats) || !formats[w->image.format].channels)
        ir_gpu_refuse(w->g, w->id, "reads of storage images in the format %s",
                      ir_spv_enumerant_name(SpvKindImageFormat, w->image.format));
    return formats[w->image.format];
}

static LLVMValueRef decode(const ir_gpu *g, texel_format format, LLVMValueRef raw)
{
    ir_llvm *t = g->t;
    bool is_signed = format.encoding == SNORM || format.encoding == SINT;
    raw = LLVMBuildTruncOrBitCast(g->b, raw, LLVMIntTypeInContext(t->llvm, format.bits), "");
    if (format.encoding == FLOAT)
        return ir_gpu_cast(g, raw, format.bits == 16 ? t->f16 : t->f32);
    raw = ir_gpu_widen(g, raw, is_signed);
    if (format.encoding >= UINT)
        return raw;
    LLVMValueRef largest = ir_llvm_float(t->f32, (double)ir_bit_mask(format.bits - (uint32_t)is_signed));
    LLVMValueRef value = LLVMBuildFDiv(g->b, LLVMBuildSIToFP(g->b, raw, t->f32, ""), largest, "");
    return is_signed ? ir_llvm_apply(t, "llvm.maxnum", IR_LLVM_VALUES(value, ir_llvm_float(t->f32, -1))) : value;
}

static bool has_layers(const writer *w)
{
    return w->image.is_arrayed || w->image.dim == SpvDimCube;
}

static void read_surface(writer *w, LLVMValueRef *lanes)
{
    ir_gpu *g = w->g;
    texel_format format = format_of(w);
    put(w, "suld.b.%s%ud%s.b%u.zero", has_layers(w) ? "a" : "", w->image.axes,
        format.channels == 4   ? ".v4"
        : format.channels == 2 ? ".v2"
                               : "",
        format.bits);
    put_results(w, format.channels);
    put_place(w, w->image.axes, has_layers(w), format.channels * (format.bits / 8U));
    finish(w, format.bits == 32 ? g->t->i32 : g->t->i16, lanes);
    for (uint32_t i = 0; i < 4; i++)
        lanes[i] = i < format.channels      ? decode(g, format, lanes[i])
                   : format.encoding < UINT ? ir_llvm_float(g->t->f32, i == 3)
                                            : ir_gpu_u32(g, i == 3);
}

static void write_surface(writer *w)
{
    if (has_layers(w))
        ir_gpu_refuse(w->g, w->id, "writes to layered storage images");
    put(w, "sust.p.%ud.v4.b32.zero ", w->image.axes);
    put_place(w, w->image.axes, false, 0);
    put_parts(w, source(w, IR_SOURCE_TEXEL), 4);
    finish(w, NULL, NULL);
}

/* ---- Sizes */

static LLVMValueRef ask(writer w, const char *what, ir_id level)
{
    LLVMValueRef answer = NULL;
    w.results = 1;
    put(&w, "%s%s.%s.b32 $0, ", w.image.is_storage ? "suq" : "txq", level ? ".level" : "", what);
    put_object(&w);
    put(&w, "]");
    if (level)
        put_value(&w, ", ", wide_part(&w, level, 0));
    finish(&w, w.g->t->i32, &answer);
    return answer;
}

static void ask_size(const writer *w, LLVMValueRef *lanes)
{
    static const char sides[3][8] = {"width", "height", "depth"};
    ir_gpu *g = w->g;
    ir_id level = ir_op_of(g->m, w->id) == IR_OP_IMAGE_SIZE_LOD ? ir_operand(g->m, w->id, 1) : IR_NONE;
    if (w->image.is_arrayed && w->image.dim == SpvDimCube)
        ir_gpu_refuse(g, w->id, "sizes of arrays of cubes");
    for (uint32_t i = 0; i < 4; i++)
        lanes[i] = i < w->image.axes ? ask(*w, sides[i], w->image.is_storage ? IR_NONE : level)
                   : i == w->image.axes && w->image.is_arrayed ? ask(*w, "array_size", IR_NONE)
                                                               : ir_gpu_u32(g, 0);
}

bool ir_ptx_translate_image_access(ir_gpu *g, ir_id id)
{
    const ir_module *m = g->m;
    ir_op op = ir_op_of(m, id);
    bool moves_texels = op >= IR_OP_SAMPLE_LOD && op <= IR_OP_IMAGE_WRITE;
    if (op == IR_OP_SAMPLED_IMAGE)
        ir_gpu_refuse(g, id, "samplers apart from their images");
    if (op == IR_OP_TEXEL_POINTER)
        ir_gpu_refuse(g, id, "atomics on images");
    if (!moves_texels && op != IR_OP_IMAGE_SIZE && op != IR_OP_IMAGE_SIZE_LOD && op != IR_OP_IMAGE_LEVELS)
        return false;
    writer w = {g, id, ir_gpu_image_of(g, ir_operand(m, id, 0)), .text = ""};
    ir_shape shape = ir_shape_of(m, op == IR_OP_IMAGE_WRITE ? source(&w, IR_SOURCE_TEXEL) : id);
    if (w.image.is_multisampled || w.image.dim > SpvDimBuffer)
        ir_gpu_refuse(g, id, "multisampled images or attachments");
    if (moves_texels && (ir_literal(m, id, 0) & IR_TEXTURE_SPARSE || shape.bits > 32))
        ir_gpu_refuse(g, id, "sparse images or 64-bit texels");
    if (shape.lanes > 4)
        ir_gpu_refuse(g, id, "texels or sizes of more than 4 components");
    if (op >= IR_OP_IMAGE_READ && source(&w, IR_SOURCE_LOD))
        ir_gpu_refuse(g, id, "levels of storage images");

    LLVMValueRef lanes[4] = {0};
    if (op == IR_OP_IMAGE_WRITE) {
        write_surface(&w);
        return true;
    }
    if (op == IR_OP_IMAGE_READ)
        read_surface(&w, lanes);
    else if (moves_texels)
        read_texture(&w, lanes);
    else if (op == IR_OP_IMAGE_LEVELS)
        lanes[0] = ask(w, "num_mipmap_levels", IR_NONE);
    else
        ask_size(&w, lanes);
    ir_gpu_set_lanes(g, id, lanes);
    return true;
}
