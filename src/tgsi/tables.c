/* TGSI's words, and what each means in SPIR-V's terms. */
#include "tgsi/program.h"

const tgsi_op_info ir_tgsi_ops[TGSI_OP_COUNT] = {
#define TGSI_OP(name, form, result, sources, op) {#name, result, sources, TGSI_FORM_##form, IR_OP_##op},
#include "tgsi/opcodes.def"
#undef TGSI_OP
};

const char ir_tgsi_files[TGSI_VALUE][8] = {"NULL",  "TEMP", "ADDR",  "OUT",    "IN",    "SV",    "IMM",
                                           "CONST", "SAMP", "SVIEW", "BUFFER", "IMAGE", "MEMORY"};
/* By SpvExecutionModel. */
const char ir_tgsi_stages[6][10] = {"VERT", "TESS_CTRL", "TESS_EVAL", "GEOM", "FRAG", "COMP"};
const char ir_tgsi_interpolations[5][12] = {"", "CONSTANT", "LINEAR", "PERSPECTIVE", "COLOR"};
const char ir_tgsi_samplings[3][9] = {"CENTER", "CENTROID", "SAMPLE"};
const char ir_tgsi_texels[3][6] = {"FLOAT", "SINT", "UINT"};
const char ir_tgsi_qualifiers[3][9] = {"COHERENT", "VOLATILE", "RESTRICT"};

/* By SpvImageFormat, without PIPE_FORMAT_. */
const char ir_tgsi_formats[40][20] = {"NONE",
                                      "R32G32B32A32_FLOAT",
                                      "R16G16B16A16_FLOAT",
                                      "R32_FLOAT",
                                      "R8G8B8A8_UNORM",
                                      "R8G8B8A8_SNORM",
                                      "R32G32_FLOAT",
                                      "R16G16_FLOAT",
                                      "R11G11B10_FLOAT",
                                      "R16_FLOAT",
                                      "R16G16B16A16_UNORM",
                                      "R10G10B10A2_UNORM",
                                      "R16G16_UNORM",
                                      "R8G8_UNORM",
                                      "R16_UNORM",
                                      "R8_UNORM",
                                      "R16G16B16A16_SNORM",
                                      "R16G16_SNORM",
                                      "R8G8_SNORM",
                                      "R16_SNORM",
                                      "R8_SNORM",
                                      "R32G32B32A32_SINT",
                                      "R16G16B16A16_SINT",
                                      "R8G8B8A8_SINT",
                                      "R32_SINT",
                                      "R32G32_SINT",
                                      "R16G16_SINT",
                                      "R8G8_SINT",
                                      "R16_SINT",
                                      "R8_SINT",
                                      "R32G32B32A32_UINT",
                                      "R16G16B16A16_UINT",
                                      "R8G8B8A8_UINT",
                                      "R32_UINT",
                                      "R10G10B10A2_UINT",
                                      "R32G32_UINT",
                                      "R16G16_UINT",
                                      "R8G8_UINT",
                                      "R16_UINT",
                                      "R8_UINT"};

const tgsi_target ir_tgsi_targets[] = {{"UNKNOWN", SpvDimSubpassData, 0, false, false, false},
                                       {"BUFFER", SpvDimBuffer, 1, false, false, false},
                                       {"1D", SpvDim1D, 1, false, false, false},
                                       {"2D", SpvDim2D, 2, false, false, false},
                                       {"3D", SpvDim3D, 3, false, false, false},
                                       {"CUBE", SpvDimCube, 3, false, false, false},
                                       {"RECT", SpvDimRect, 2, false, false, false},
                                       {"1D_ARRAY", SpvDim1D, 2, true, false, false},
                                       {"2D_ARRAY", SpvDim2D, 3, true, false, false},
                                       {"CUBEARRAY", SpvDimCube, 4, true, false, false},
                                       {"SHADOW1D", SpvDim1D, 1, false, true, false},
                                       {"SHADOW2D", SpvDim2D, 2, false, true, false},
                                       {"SHADOWCUBE", SpvDimCube, 3, false, true, false},
                                       {"SHADOWRECT", SpvDimRect, 2, false, true, false},
                                       {"SHADOW1D_ARRAY", SpvDim1D, 2, true, true, false},
                                       {"SHADOW2D_ARRAY", SpvDim2D, 3, true, true, false},
                                       {"SHADOWCUBEARRAY", SpvDimCube, 4, true, true, false},
                                       {"2D_MSAA", SpvDim2D, 2, false, false, true},
                                       {"2D_ARRAY_MSAA", SpvDim2D, 3, true, false, true},
                                       {.name = ""}};

enum { VARYING = TGSI_AS_VARYING, IN = TGSI_AS_FRAGMENT_IN, OUT = TGSI_AS_FRAGMENT_OUT, SV = TGSI_AS_SV };

#define LOCATED(name, uses, first, count, is_patch)                            \
    {                                                                          \
        name, uses, 'f', 0, count, false, is_patch, first, SpvCapabilityShader \
    }
#define FIXED(name, first, count) LOCATED(name, VARYING | IN, TGSI_FIXED_LOCATIONS + (first), count, false)
#define BUILT_IN(name, uses, type, lane, size, built_in, capability)                               \
    {                                                                                              \
        name, uses, type, lane, size, true, false, SpvBuiltIn##built_in, SpvCapability##capability \
    }
#define LEVELS(name, size, built_in)                                                                  \
    {                                                                                                 \
        name, VARYING | SV, 'F', 0, size, true, true, SpvBuiltIn##built_in, SpvCapabilityTessellation \
    }

/* The first row also serves a vertex shader's inputs, which have no semantic. */
const tgsi_semantic ir_tgsi_semantics[] = {
    LOCATED("GENERIC", VARYING | IN, 0, TGSI_FIXED_LOCATIONS, false),
    LOCATED("PATCH", VARYING, 0, 32, true),
    LOCATED("COLOR", OUT, 0, 8, false),
    FIXED("COLOR", 0, 2),
    FIXED("BCOLOR", 2, 2),
    FIXED("TEXCOORD", 4, 8),
    FIXED("FOG", 12, 1),
    FIXED("CLIPVERTEX", 13, 1),
    FIXED("EDGEFLAG", 14, 1),
    BUILT_IN("POSITION", VARYING, 'f', 0, 4, Position, Shader),
    BUILT_IN("POSITION", IN | SV, 'f', 0, 4, FragCoord, Shader),
    BUILT_IN("POSITION", OUT, 'f', 2, 1, FragDepth, Shader),
    BUILT_IN("STENCIL", OUT, 'u', 1, 1, FragStencilRefEXT, StencilExportEXT),
    BUILT_IN("PSIZE", VARYING, 'f', 0, 1, PointSize, Shader),
    BUILT_IN("CLIPDIST", VARYING | IN, 'F', 0, 4, ClipDistance, ClipDistance),
    BUILT_IN("PCOORD", IN | SV, 'f', 0, 2, PointCoord, Shader),
    BUILT_IN("FACE", IN | SV, 'b', 0, 1, FrontFacing, Shader),
    BUILT_IN("PRIM_ID", VARYING | IN | SV, 'u', 0, 1, PrimitiveId, Geometry),
    BUILT_IN("LAYER", VARYING | IN, 'u', 0, 1, Layer, Geometry),
    BUILT_IN("VIEWPORT_INDEX", VARYING | IN, 'u', 0, 1, ViewportIndex, MultiViewport),
    BUILT_IN("SAMPLEMASK", OUT | SV, 'U', 0, 1, SampleMask, Shader),
    BUILT_IN("SAMPLEID", SV, 'u', 0, 1, SampleId, SampleRateShading),
    BUILT_IN("SAMPLEPOS", SV, 'f', 0, 2, SamplePosition, SampleRateShading),
    BUILT_IN("HELPER_INVOCATION", SV, 'b', 0, 1, HelperInvocation, Shader),
    BUILT_IN("VERTEXID", SV, 'u', 0, 1, VertexIndex, Shader),
    BUILT_IN("INSTANCEID", SV, 'u', 0, 1, InstanceId, Shader),
    BUILT_IN("BASEVERTEX", SV, 'u', 0, 1, BaseVertex, DrawParameters),
    BUILT_IN("BASEINSTANCE", SV, 'u', 0, 1, BaseInstance, DrawParameters),
    BUILT_IN("DRAWID", SV, 'u', 0, 1, DrawIndex, DrawParameters),
    BUILT_IN("INVOCATIONID", SV, 'u', 0, 1, InvocationId, Shader),
    BUILT_IN("VERTICESIN", SV, 'u', 0, 1, PatchVertices, Tessellation),
    BUILT_IN("TESSCOORD", SV, 'f', 0, 3, TessCoord, Tessellation),
    LEVELS("TESSOUTER", 4, TessLevelOuter),
    LEVELS("TESSINNER", 2, TessLevelInner),
    BUILT_IN("THREAD_ID", SV, 'u', 0, 3, LocalInvocationId, Shader),
    BUILT_IN("BLOCK_ID", SV, 'u', 0, 3, WorkgroupId, Shader),
    BUILT_IN("BLOCK_SIZE", SV, 'u', 0, 3, WorkgroupSize, Shader),
    BUILT_IN("GRID_SIZE", SV, 'u', 0, 3, NumWorkgroups, Shader),
    {.name = ""}};

#define MODE(stage, name, value, mode)                                \
    {                                                                 \
        name, value, SpvExecutionModel##stage, SpvExecutionMode##mode \
    }

const tgsi_property ir_tgsi_properties[] = {
    MODE(Geometry, "GS_INPUT_PRIMITIVE", "POINTS", InputPoints),
    MODE(Geometry, "GS_INPUT_PRIMITIVE", "LINES", InputLines),
    MODE(Geometry, "GS_INPUT_PRIMITIVE", "LINES_ADJACENCY", InputLinesAdjacency),
    MODE(Geometry, "GS_INPUT_PRIMITIVE", "TRIANGLES", Triangles),
    MODE(Geometry, "GS_INPUT_PRIMITIVE", "TRIANGLES_ADJACENCY", InputTrianglesAdjacency),
    MODE(Geometry, "GS_OUTPUT_PRIMITIVE", "POINTS", OutputPoints),
    MODE(Geometry, "GS_OUTPUT_PRIMITIVE", "LINE_STRIP", OutputLineStrip),
    MODE(Geometry, "GS_OUTPUT_PRIMITIVE", "TRIANGLE_STRIP", OutputTriangleStrip),
    MODE(Geometry, "GS_MAX_OUTPUT_VERTICES", "", OutputVertices),
    MODE(Geometry, "GS_INVOCATIONS", "", Invocations),
    MODE(TessellationControl, "TCS_VERTICES_OUT", "", OutputVertices),
    MODE(TessellationEvaluation, "TES_PRIM_MODE", "1", Isolines),
    MODE(TessellationEvaluation, "TES_PRIM_MODE", "4", Triangles),
    MODE(TessellationEvaluation, "TES_PRIM_MODE", "7", Quads),
    MODE(TessellationEvaluation, "TES_SPACING", "0", SpacingFractionalOdd),
    MODE(TessellationEvaluation, "TES_SPACING", "1", SpacingFractionalEven),
    MODE(TessellationEvaluation, "TES_SPACING", "2", SpacingEqual),
    MODE(TessellationEvaluation, "TES_VERTEX_ORDER_CW", "0", VertexOrderCcw),
    MODE(TessellationEvaluation, "TES_VERTEX_ORDER_CW", "1", VertexOrderCw),
    MODE(TessellationEvaluation, "TES_POINT_MODE", "1", PointMode),
    MODE(Fragment, "FS_COORD_ORIGIN", "LOWER_LEFT", OriginLowerLeft),
    MODE(Fragment, "FS_COORD_PIXEL_CENTER", "INTEGER", PixelCenterInteger),
    MODE(Fragment, "FS_EARLY_DEPTH_STENCIL", "1", EarlyFragmentTests),
    MODE(Fragment, "FS_POST_DEPTH_COVERAGE", "1", PostDepthCoverage),
    MODE(Fragment, "FS_DEPTH_LAYOUT", "2", DepthGreater),
    MODE(Fragment, "FS_DEPTH_LAYOUT", "3", DepthLess),
    MODE(Fragment, "FS_DEPTH_LAYOUT", "4", DepthUnchanged),
    {.name = ""}};

tgsi_declaration *ir_tgsi_declaration(const tgsi_program *p, uint32_t file, uint32_t index)
{
    uint32_t place = ir_map_get(&p->declared, ir_pair(file, index));
    return place ? &p->declarations.items[place - 1] : NULL;
}

uint32_t ir_tgsi_semantic_use(const tgsi_program *p, uint32_t file)
{
    if (file == TGSI_SV)
        return SV;
    if (p->stage != SpvExecutionModelFragment)
        return VARYING;
    return file == TGSI_IN ? IN : OUT;
}

bool ir_tgsi_is_per_vertex(const tgsi_program *p, uint32_t file, const tgsi_semantic *semantic)
{
    if (semantic->is_patch || (semantic->is_built_in && semantic->place == SpvBuiltInPrimitiveId))
        return false;
    if (file == TGSI_OUT)
        return p->stage == SpvExecutionModelTessellationControl;
    return file == TGSI_IN && p->stage >= SpvExecutionModelTessellationControl && p->stage <= SpvExecutionModelGeometry;
}
