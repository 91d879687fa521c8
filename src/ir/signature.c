#include "ir/signature.h"

#include "ir/constants.h"
#include "ir/control.h"

static const char wrong_count[] = "it has the wrong number of operands";
static const char wrong_result[] = "the result type does not suit the instruction and its operands";
static const char wrong_operand[] = "an operand has the wrong type";

const char *ir_signature_pattern(ir_op op)
{
    static const char patterns[IR_SIGNATURE_COUNT][8] = {
#define IR_SIGNATURE(id, pattern) pattern,
#include "ir/signatures.def"
#undef IR_SIGNATURE
    };
    return patterns[ir_op_infos[op].signature];
}

static bool is_scalar(ir_shape shape, ir_kind kind)
{
    return shape.kind == kind && shape.lanes == 1;
}

static ir_id operand_type(const ir_module *m, ir_id id, uint32_t index)
{
    return ir_type_of(m, ir_operand(m, id, index));
}

/* An untyped pointer points at anything. */
static bool points_at(const ir_module *m, ir_id pointer_type, ir_id type)
{
    if (ir_op_of(m, pointer_type) != IR_OP_TYPE_POINTER)
        return false;
    ir_id pointee = ir_operand(m, pointer_type, 0);
    return pointee ? pointee == type : ir_is_data_type(m, type);
}

IR_HOT_INLINE bool fits_letter(const ir_module *m, char letter, ir_id type, ir_id result, ir_id first)
{
    ir_shape shape = ir_shape_of_type(m, type);
    ir_shape wanted = ir_shape_of_type(m, result);
    switch (letter) {
    case '=':
        return type == result;
    case '~':
        return ir_same_shape(shape, wanted);
    case '1':
        return type == first;
    case '!':
        return ir_same_shape(shape, ir_shape_of_type(m, first));
    case 'i':
        return shape.kind == IR_KIND_INT && shape.lanes == wanted.lanes;
    case 'f':
        return shape.kind == IR_KIND_FLOAT && shape.lanes == wanted.lanes;
    case 'b':
        return shape.kind == IR_KIND_BOOL && shape.lanes == wanted.lanes;
    case 'x':
        return shape.kind == IR_KIND_FLOAT && (shape.lanes == 3 || shape.lanes == 4);
    case 'n':
    case 'N':
        return shape.kind != IR_KIND_OTHER;
    case 'j':
        return shape.kind == IR_KIND_INT;
    case 'c':
        return shape.kind == IR_KIND_BOOL;
    case 'I':
        return is_scalar(shape, IR_KIND_INT);
    case 'F':
        return is_scalar(shape, IR_KIND_FLOAT);
    case 'B':
        return type == IR_BOOL;
    case 'S':
        return shape.lanes == 1;
    case 'e':
        return type == ir_scalar_type(m, result);
    case 'V':
        return shape.kind && ir_scalar_type(m, type) == result;
    case 'p':
        return points_at(m, type, result);
    case 'P':
        return ir_op_of(m, type) == IR_OP_TYPE_POINTER;
    case 'Q':
        return ir_op_of(m, type) == IR_OP_TYPE_POINTER &&
               (!ir_operand(m, type, 0) || ir_op_of(m, ir_operand(m, type, 0)) == IR_OP_TYPE_IMAGE);
    case 'M':
        return ir_op_of(m, type) == IR_OP_TYPE_IMAGE;
    case 'T':
        return ir_op_of(m, type) == IR_OP_TYPE_SAMPLED_IMAGE;
    case 'v':
        return type == IR_NONE;
    default:
        return ir_is_data_type(m, type);
    }
}

IR_NO_INLINE static const char *check_pattern(const ir_module *m, ir_id id, const char *pattern)
{
    ir_id result = ir_type_of(m, id);
    uint32_t count = ir_operand_count(m, id);
    ir_id first = count ? operand_type(m, id, 0) : IR_NONE;
    if (!fits_letter(m, *pattern++, result, result, first))
        return wrong_result;
    bool is_optional = false;
    for (uint32_t i = 0; i < count; i++, pattern++) {
        if (*pattern == '?') {
            is_optional = true;
            pattern++;
        }
        if (*pattern == '.')
            return NULL;
        if (!*pattern)
            return wrong_count;
        ir_id operand = ir_operand(m, id, i);
        if (*pattern == 'L' ? ir_op_of(m, operand) != IR_OP_LITERAL
                            : !fits_letter(m, *pattern, ir_type_of(m, operand), result, first))
            return wrong_operand;
    }
    return is_optional || !*pattern || *pattern == '?' || *pattern == '.' ? NULL : wrong_count;
}

static const char *require(bool holds, const char *problem)
{
    return holds ? NULL : problem;
}

IR_NO_INLINE static const char *check_construct(const ir_module *m, ir_id id)
{
    ir_id type = ir_type_of(m, id);
    uint32_t count = ir_operand_count(m, id);
    bool joins_vectors = ir_op_of(m, type) == IR_OP_TYPE_VECTOR && !ir_is_constant(m, id);
    uint32_t parts = 0;
    for (uint32_t i = 0; i < count; i++) {
        ir_id given = operand_type(m, id, i);
        bool is_vector = ir_op_of(m, given) == IR_OP_TYPE_VECTOR;
        bool spreads = is_vector && (joins_vectors || ir_op_of(m, type) == IR_OP_TYPE_CARRIED);
        if (!given || (spreads ? ir_scalar_type(m, given) : given) != ir_part_type(m, type, i))
            return "a part has the wrong type";
        parts += spreads ? ir_part_count(m, given) : 1;
    }
    uint32_t wanted = ir_part_count(m, type);
    bool is_open =
        !wanted && (ir_op_of(m, type) == IR_OP_TYPE_CARRIED || (count && ir_op_of(m, type) == IR_OP_TYPE_ARRAY));
    if (!count && ir_op_of(m, type) != IR_OP_TYPE_STRUCT && !is_open)
        return wrong_count;
    return require(parts == wanted || is_open, "the number of parts is not that of the type");
}

static const char *check_path(const ir_module *m, ir_id id, ir_id whole, ir_id part)
{
    if (!ir_literal_count(m, id))
        return "it has no index";
    for (uint32_t i = 0; i < ir_literal_count(m, id); i++) {
        uint32_t index = ir_literal(m, id, i);
        uint32_t count = ir_part_count(m, whole);
        whole = ir_part_type(m, whole, index);
        if (!whole || (count && index >= count))
            return "an index is out of range";
    }
    return require(whole == part, "the part has another type than the index gives");
}

static const char *check_shuffle(const ir_module *m, ir_id id)
{
    ir_id type = ir_type_of(m, id);
    if (ir_op_of(m, type) != IR_OP_TYPE_VECTOR || ir_literal_count(m, id) != ir_part_count(m, type))
        return wrong_result;
    uint32_t available = 0;
    for (uint32_t i = 0; i < 2; i++) {
        ir_id given = operand_type(m, id, i);
        if (ir_op_of(m, given) != IR_OP_TYPE_VECTOR || ir_scalar_type(m, given) != ir_scalar_type(m, type))
            return wrong_operand;
        available += ir_part_count(m, given);
    }
    for (uint32_t i = 0; i < ir_literal_count(m, id); i++)
        if (ir_literal(m, id, i) >= available && ir_literal(m, id, i) != IR_UNDEFINED_LANE)
            return "a component is out of range";
    return require(ir_shape_of_type(m, type).kind, wrong_result);
}

IR_NO_INLINE static const char *check_deref(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    if (ir_operand_count(m, id) != (op == IR_OP_MEMBER ? 1U : 2U) || ir_literal_count(m, id) != (op == IR_OP_MEMBER))
        return wrong_count;
    ir_id base = ir_operand(m, id, 0);
    if (!ir_is_pointer(m, base) || !ir_pointee(m, base))
        return "the base is not a typed pointer";
    if (op != IR_OP_MEMBER && !is_scalar(ir_shape_of(m, ir_operand(m, id, 1)), IR_KIND_INT))
        return "an index is not an integer scalar";
    ir_id target = ir_pointee(m, base);
    if (op != IR_OP_OFFSET) {
        if ((ir_op_of(m, target) == IR_OP_TYPE_STRUCT) != (op == IR_OP_MEMBER))
            return "a struct takes a known member index, and nothing else does";
        target = ir_part_type(m, target, op == IR_OP_MEMBER ? ir_literal(m, id, 0) : 0);
    }
    if (!target)
        return "an index is out of range";
    return require(ir_is_pointer(m, id) && ir_pointee(m, id) == target && ir_storage(m, id) == ir_storage(m, base),
                   wrong_result);
}

IR_NO_INLINE static const char *check_variable(const ir_module *m, ir_id id)
{
    if (!ir_is_pointer(m, id))
        return "its type is not a pointer";
    if (ir_storage(m, id) == SpvStorageClassPhysicalStorageBuffer || ir_storage(m, id) == SpvStorageClassGeneric)
        return "its storage class is for pointers alone";
    uint32_t count = ir_operand_count(m, id);
    ir_id data = ir_pointee(m, id);
    if (count != (data ? 1U : 2U))
        return wrong_count;
    if (!data)
        data = ir_operand(m, id, 1);
    if (data && data != IR_VOID && !ir_is_data_type(m, data))
        return "it holds no data type";
    ir_id initializer = ir_operand(m, id, 0);
    if (initializer && !ir_is_global(m, initializer))
        return "the initializer is not a constant";
    return require(!initializer || (data && ir_type_of(m, initializer) == data), "the initializer has the wrong type");
}

static const char *check_access(const ir_module *m, ir_id id, uint32_t fixed)
{
    uint32_t count = ir_operand_count(m, id);
    if (count < fixed || count > fixed + 1 || ir_literal_count(m, id) > 1)
        return wrong_count;
    if (count > fixed && !is_scalar(ir_shape_of(m, ir_operand(m, id, fixed)), IR_KIND_INT))
        return "the scope is not an integer scalar";
    if (fixed == 2 && ir_type_of(m, id))
        return wrong_result;
    ir_id type = fixed == 2 ? operand_type(m, id, 1) : ir_type_of(m, id);
    return require(type != IR_VOID && points_at(m, operand_type(m, id, 0), type),
                   "the pointer does not point at the value's type");
}

IR_NO_INLINE static const char *check_call(const ir_module *m, ir_id id)
{
    uint32_t count = ir_operand_count(m, id);
    if (!count || ir_op_of(m, ir_operand(m, id, 0)) != IR_OP_FUNCTION)
        return "it does not call a function";
    ir_id type = operand_type(m, id, 0);
    if (count != ir_operand_count(m, type))
        return "the number of arguments is not that of the function";
    for (uint32_t i = 1; i < count; i++)
        if (operand_type(m, id, i) != ir_operand(m, type, i))
            return "an argument has another type than the parameter";
    return require(ir_type_of(m, id) == ir_operand(m, type, 0), wrong_result);
}

static const char *check_select(const ir_module *m, ir_id id)
{
    ir_id type = ir_type_of(m, id);
    ir_shape condition = ir_shape_of(m, ir_operand(m, id, 0));
    if (condition.kind != IR_KIND_BOOL || (condition.lanes != 1 && condition.lanes != ir_shape_of_type(m, type).lanes))
        return "the condition is not a boolean of the right size";
    return require(ir_is_data_type(m, type) && operand_type(m, id, 1) == type && operand_type(m, id, 2) == type,
                   wrong_operand);
}

static const char *check_bitcast(const ir_module *m, ir_id id)
{
    ir_shape to = ir_shape_of(m, id);
    ir_shape from = ir_shape_of(m, ir_operand(m, id, 0));
    bool to_pointer = ir_is_pointer(m, id);
    bool from_pointer = ir_is_pointer(m, ir_operand(m, id, 0));
    if ((!to_pointer && to.kind < IR_KIND_INT) || (!from_pointer && from.kind < IR_KIND_INT))
        return "it takes and gives numbers or pointers only";
    return require(to_pointer || from_pointer || to.bits * to.lanes == from.bits * from.lanes, "the sizes differ");
}

static const char *check_packing(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    bool packs = op <= IR_OP_PACK_DOUBLE2X32;
    ir_shape packed = ir_shape_of(m, packs ? id : ir_operand(m, id, 0));
    ir_shape parts = ir_shape_of(m, packs ? ir_operand(m, id, 0) : id);
    bool is_double = op == IR_OP_PACK_DOUBLE2X32 || op == IR_OP_UNPACK_DOUBLE2X32;
    bool has_four = op == IR_OP_PACK_SNORM4X8 || op == IR_OP_PACK_UNORM4X8 || op == IR_OP_UNPACK_SNORM4X8 ||
                    op == IR_OP_UNPACK_UNORM4X8;
    ir_shape wanted_packed = is_double ? (ir_shape){IR_KIND_FLOAT, 64, 1, 0} : (ir_shape){IR_KIND_INT, 32, 1, 0};
    ir_shape wanted_parts = {is_double ? IR_KIND_INT : IR_KIND_FLOAT, 32, has_four ? 4 : 2, 0};
    return require(ir_same_shape(packed, wanted_packed) && ir_same_shape(parts, wanted_parts), wrong_operand);
}

/* Instructions whose result is a struct of two. */
IR_NO_INLINE static const char *check_pair(const ir_module *m, ir_id id, ir_kind kind)
{
    ir_id type = ir_type_of(m, id);
    if (ir_operand_count(m, id) != (kind == IR_KIND_INT ? 2U : 1U))
        return wrong_count;
    if (ir_op_of(m, type) != IR_OP_TYPE_STRUCT || ir_operand_count(m, type) != 2)
        return wrong_result;
    ir_id first = ir_operand(m, type, 0);
    for (uint32_t i = 0; i < ir_operand_count(m, id); i++)
        if (operand_type(m, id, i) != first || ir_shape_of_type(m, first).kind != kind)
            return wrong_operand;
    char second = ir_op_of(m, id) == IR_OP_FREXP ? 'i' : '=';
    return require(fits_letter(m, second, ir_operand(m, type, 1), first, first), wrong_result);
}

typedef struct grid {
    ir_id scalar;
    uint32_t rows, columns; /* A vector has no columns. Only floats have rows. */
} grid;

static grid grid_of(const ir_module *m, ir_id type)
{
    bool is_matrix = ir_op_of(m, type) == IR_OP_TYPE_MATRIX;
    ir_id column = is_matrix ? ir_operand(m, type, 0) : type;
    ir_shape shape = ir_shape_of_type(m, column);
    return (grid){ir_scalar_type(m, column), shape.kind == IR_KIND_FLOAT ? shape.lanes : 0,
                  is_matrix ? ir_part_count(m, type) : 0};
}

static bool is_grid(grid g, uint32_t rows, uint32_t columns)
{
    return g.rows == rows && g.columns == columns;
}

IR_NO_INLINE static const char *check_matrix(const ir_module *m, ir_id id)
{
    ir_op op = ir_op_of(m, id);
    bool is_unary = op == IR_OP_TRANSPOSE || op == IR_OP_DETERMINANT || op == IR_OP_INVERSE;
    if (ir_operand_count(m, id) != (is_unary ? 1U : 2U))
        return wrong_count;
    grid r = grid_of(m, ir_type_of(m, id));
    grid a = grid_of(m, operand_type(m, id, 0));
    grid b = grid_of(m, operand_type(m, id, !is_unary));
    if (!r.rows || !a.rows || !b.rows || a.scalar != r.scalar || b.scalar != r.scalar)
        return wrong_operand;
    switch (op) {
    case IR_OP_MATRIX_SCALE:
        return require(r.columns && is_grid(a, r.rows, r.columns) && is_grid(b, 1, 0), wrong_operand);
    case IR_OP_VECTOR_MATRIX:
        return require(!r.columns && !a.columns && is_grid(b, a.rows, r.rows), wrong_operand);
    case IR_OP_MATRIX_VECTOR:
        return require(!r.columns && !b.columns && is_grid(a, r.rows, b.rows), wrong_operand);
    case IR_OP_MATRIX_MATRIX:
        return require(r.columns && is_grid(a, r.rows, b.rows) && b.columns == r.columns, wrong_operand);
    case IR_OP_OUTER_PRODUCT:
        return require(is_grid(a, r.rows, 0) && is_grid(b, r.columns, 0), wrong_operand);
    case IR_OP_TRANSPOSE:
        return require(is_grid(a, r.columns, r.rows), wrong_operand);
    case IR_OP_DETERMINANT:
        return require(is_grid(r, 1, 0) && a.rows == a.columns, wrong_operand);
    default:
        return require(r.rows == r.columns && is_grid(a, r.rows, r.rows), wrong_operand);
    }
}

/* Whether two types differ at most in layout. `budget` bounds the search, since types can share parts. */
static bool match_logically(const ir_module *m, ir_id a, ir_id b, uint32_t *budget)
{
    ir_op op = ir_op_of(m, a);
    if (a == b)
        return true;
    if (op != ir_op_of(m, b) || (op != IR_OP_TYPE_STRUCT && op != IR_OP_TYPE_ARRAY) ||
        ir_part_count(m, a) != ir_part_count(m, b) || *budget == 0)
        return false;
    --*budget;
    for (uint32_t i = 0; i < (op == IR_OP_TYPE_ARRAY ? 1 : ir_part_count(m, a)); i++)
        if (!match_logically(m, ir_operand(m, a, i), ir_operand(m, b, i), budget))
            return false;
    return true;
}

IR_NO_INLINE static const char *check_texture(const ir_module *m, ir_id id)
{
    uint32_t count = ir_operand_count(m, id);
    if (count < 2 || ir_literal_count(m, id) != count + 1)
        return wrong_count;
    ir_op op = ir_op_of(m, id);
    bool takes_sampler = op == IR_OP_SAMPLE || op == IR_OP_SAMPLE_LOD || op == IR_OP_GATHER;
    if (ir_op_of(m, operand_type(m, id, 0)) != (takes_sampler ? IR_OP_TYPE_SAMPLED_IMAGE : IR_OP_TYPE_IMAGE))
        return takes_sampler ? "the image is not a sampled image" : "the image is not a plain image";
    const uint32_t *tags = ir_literals(m, id) + 1;
    uint32_t present = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (tags[i] >= IR_SOURCE_COUNT || (i < 2 ? tags[i] != i : tags[i] <= tags[i - 1]))
            return "its sources are not in order";
        present |= 1U << tags[i];
        ir_id type = operand_type(m, id, i);
        bool is_list = tags[i] == IR_SOURCE_CONST_OFFSETS || tags[i] == IR_SOURCE_OFFSETS;
        if (i && (is_list ? ir_op_of(m, type) != IR_OP_TYPE_ARRAY : ir_shape_of_type(m, type).kind < IR_KIND_INT))
            return wrong_operand;
    }
    bool compares = present >> IR_SOURCE_COMPARATOR & 1;
    if ((present >> IR_SOURCE_TEXEL & 1) != (op == IR_OP_IMAGE_WRITE) || (compares && !takes_sampler) ||
        (present >> IR_SOURCE_COMPONENT & 1) != (op == IR_OP_GATHER && !compares) ||
        (present >> IR_SOURCE_DDX & 1) != (present >> IR_SOURCE_DDY & 1))
        return "its sources do not suit it";
    ir_id texel = ir_type_of(m, id);
    if (op == IR_OP_IMAGE_WRITE)
        return require(!texel, wrong_result);
    if (ir_literal(m, id, 0) & IR_TEXTURE_SPARSE)
        texel = ir_op_of(m, texel) == IR_OP_TYPE_STRUCT && ir_part_count(m, texel) == 2 ? ir_operand(m, texel, 1) : 0;
    return require(ir_shape_of_type(m, texel).kind >= IR_KIND_INT, wrong_result);
}

/* The signatures with a fixed number of operands that no pattern can express. */
IR_NO_INLINE static const char *check_fixed(const ir_module *m, ir_id id, ir_signature signature)
{
    static const uint8_t counts[IR_SIGNATURE_COUNT] = {
        [IR_SIGNATURE_IF] = 1,     [IR_SIGNATURE_SWITCH] = 1,  [IR_SIGNATURE_EXTRACT] = 1,
        [IR_SIGNATURE_INSERT] = 2, [IR_SIGNATURE_SHUFFLE] = 2, [IR_SIGNATURE_COPY_LOGICAL] = 1,
        [IR_SIGNATURE_SELECT] = 3, [IR_SIGNATURE_BITCAST] = 1, [IR_SIGNATURE_PACKING] = 1};
    if (ir_operand_count(m, id) != counts[signature])
        return wrong_count;
    ir_id type = ir_type_of(m, id);
    ir_id first = operand_type(m, id, 0);
    uint32_t budget = 1U << 20;
    switch (signature) {
    case IR_SIGNATURE_IF:
        return require(first == IR_BOOL, "the condition is not a boolean");
    case IR_SIGNATURE_SWITCH:
        return require(is_scalar(ir_shape_of_type(m, first), IR_KIND_INT), "the selector is not an integer scalar");
    case IR_SIGNATURE_EXTRACT:
        return check_path(m, id, first, type);
    case IR_SIGNATURE_INSERT:
        return operand_type(m, id, 1) == type ? check_path(m, id, type, first) : wrong_result;
    case IR_SIGNATURE_SHUFFLE:
        return check_shuffle(m, id);
    case IR_SIGNATURE_COPY_LOGICAL:
        return require(ir_is_data_type(m, type) && match_logically(m, type, first, &budget), wrong_result);
    case IR_SIGNATURE_SELECT:
        return check_select(m, id);
    case IR_SIGNATURE_BITCAST:
        return check_bitcast(m, id);
    default:
        return check_packing(m, id);
    }
}

/* Arithmetic on two values of the result's own type, which is most arithmetic. */
IR_HOT_INLINE bool is_plain_binary(const ir_module *m, ir_id id)
{
    static const uint8_t kinds[IR_SIGNATURE_COUNT] = {[IR_SIGNATURE_FLOAT_BINARY] = IR_KIND_FLOAT,
                                                      [IR_SIGNATURE_INT_BINARY] = IR_KIND_INT,
                                                      [IR_SIGNATURE_INT_SHIFT] = IR_KIND_INT,
                                                      [IR_SIGNATURE_SAME_BINARY] = IR_KIND_INT};
    uint8_t kind = kinds[ir_op_infos[ir_op_of(m, id)].signature];
    ir_id type = ir_type_of(m, id);
    return kind && ir_operand_count(m, id) == 2 && ir_shape_of_type(m, type).kind == kind &&
           operand_type(m, id, 0) == type && operand_type(m, id, 1) == type;
}

const char *ir_check_signature(const ir_module *m, ir_id id)
{
    if (is_plain_binary(m, id))
        return NULL;
    const char *pattern = ir_signature_pattern(ir_op_of(m, id));
    if (*pattern)
        return check_pattern(m, id, pattern);
    ir_signature signature = (ir_signature)ir_op_infos[ir_op_of(m, id)].signature;
    switch (signature) {
    case IR_SIGNATURE_NONE:
        return NULL;
    case IR_SIGNATURE_CONSTRUCT:
        return check_construct(m, id);
    case IR_SIGNATURE_CALL:
        return check_call(m, id);
    case IR_SIGNATURE_VARIABLE:
        return check_variable(m, id);
    case IR_SIGNATURE_MEMBER:
    case IR_SIGNATURE_ELEMENT:
    case IR_SIGNATURE_OFFSET:
        return check_deref(m, id);
    case IR_SIGNATURE_LOAD:
        return check_access(m, id, 1);
    case IR_SIGNATURE_STORE:
        return check_access(m, id, 2);
    case IR_SIGNATURE_INT_PAIR:
        return check_pair(m, id, IR_KIND_INT);
    case IR_SIGNATURE_FLOAT_PAIR:
        return check_pair(m, id, IR_KIND_FLOAT);
    case IR_SIGNATURE_MATRIX:
        return check_matrix(m, id);
    case IR_SIGNATURE_TEXTURE:
        return check_texture(m, id);
    default:
        return check_fixed(m, id, signature);
    }
}

static bool has_layout(const ir_recipe *type, uint32_t operands, uint32_t fewest_literals, uint32_t most_literals)
{
    return type->operand_count == operands && type->literal_count >= fewest_literals &&
           type->literal_count <= most_literals;
}

static const char *check_array(const ir_module *m, ir_id element, ir_id length)
{
    if (!ir_is_data_type(m, element))
        return "the element is not a data type";
    if (!ir_is_constant(m, length) || ir_op_of(m, length) == IR_OP_UNDEF ||
        !is_scalar(ir_shape_of(m, length), IR_KIND_INT))
        return "the length is not an integer constant";
    return require(ir_op_of(m, length) != IR_OP_CONSTANT || ir_constant_bits(m, length), "the length is zero");
}

static const char *check_type_list(const ir_module *m, const ir_recipe *type)
{
    bool is_function = type->op == IR_OP_TYPE_FUNCTION;
    if (type->literal_count || (is_function && !type->operand_count))
        return wrong_count;
    for (uint32_t i = 0; i < type->operand_count; i++)
        if (!ir_is_data_type(m, type->operands[i]) && !(is_function && i == 0 && type->operands[0] == IR_VOID))
            return "a part is not a data type";
    return NULL;
}

const char *ir_check_type_recipe(const ir_module *m, const ir_recipe *type)
{
    ir_id first = type->operand_count ? type->operands[0] : IR_NONE;
    ir_op part = ir_op_of(m, first);
    uint32_t size = type->literal_count ? type->literals[0] : 0;
    switch (type->op) {
    case IR_OP_TYPE_INT:
        return require(has_layout(type, 0, 2, 2) && size && size <= 64 && type->literals[1] <= 1,
                       "it needs a width of up to 64 bits and a signedness");
    case IR_OP_TYPE_FLOAT:
        return require(has_layout(type, 0, 1, 2) && size && size <= 64, "it needs a width of up to 64 bits");
    case IR_OP_TYPE_VECTOR:
        return require(has_layout(type, 1, 1, 1) && size >= 1 &&
                           (part == IR_OP_TYPE_BOOL || part == IR_OP_TYPE_INT || part == IR_OP_TYPE_FLOAT ||
                            part == IR_OP_TYPE_POINTER),
                       "it needs a scalar type and a number of components");
    case IR_OP_TYPE_MATRIX:
        return require(has_layout(type, 1, 1, 1) && size >= 2 && size <= 4 && part == IR_OP_TYPE_VECTOR &&
                           ir_op_of(m, ir_scalar_type(m, first)) == IR_OP_TYPE_FLOAT &&
                           ir_part_count(m, first) - 2 <= 2,
                       "it needs two to four columns of two to four floats");
    case IR_OP_TYPE_ARRAY:
        return has_layout(type, 2, 1, 1) ? check_array(m, first, type->operands[1]) : wrong_count;
    case IR_OP_TYPE_RUNTIME_ARRAY:
        return require(has_layout(type, 1, 1, 1) && ir_is_data_type(m, first), "the element is not a data type");
    case IR_OP_TYPE_STRUCT:
    case IR_OP_TYPE_FUNCTION:
        return check_type_list(m, type);
    case IR_OP_TYPE_POINTER:
        return require(has_layout(type, 1, 2, 2) && (!first || ir_has_trait(m, first, IR_IS_TYPE)) &&
                           ir_spv_enumerant(SpvKindStorageClass, size),
                       "it needs a storage class and a type");
    case IR_OP_TYPE_IMAGE:
        return require(has_layout(type, 1, 6, 7) &&
                           (first == IR_VOID || part == IR_OP_TYPE_INT || part == IR_OP_TYPE_FLOAT),
                       "it needs a scalar sampled type and six or seven more operands");
    case IR_OP_TYPE_SAMPLED_IMAGE:
        return require(has_layout(type, 1, 0, 0) && part == IR_OP_TYPE_IMAGE, "it needs an image type");
    case IR_OP_TYPE_CARRIED:
        for (uint32_t i = 0; i < type->operand_count; i++)
            if (ir_op_of(m, type->operands[i]) == IR_OP_VARIABLE)
                return "a type cannot depend on a variable";
        return require(type->literal_count == 1, wrong_count);
    default:
        return require(has_layout(type, 0, 0, 0), wrong_count);
    }
}
