/* EXPECT. A failure is reported and counted, and the script goes on. */
#include "amber/script.h"

#include <math.h>
#include <string.h>

/* Amber's defaults. */
static const double float_tolerance_percent = 1e-6;
static const tolerances texel_tolerance = {{0.002}, {false}, 1};

RUN_PRINTF(2) static void report_failure(script *s, const char *format, ...)
{
    s->failures++;
    va_list arguments;
    va_start(arguments, format);
    run_report(words_place(&s->in), "expectation failed", format, arguments);
    va_end(arguments);
}

tolerances read_tolerances(words *w)
{
    tolerances result = {0};
    for (number n; result.count < 4; result.count++) {
        size_t length = strcspn(w->next.text, "%,");
        if (!number_parse(run_copy(w->next.text, length), &n) || !(n.real >= 0))
            break;
        const char *text = words_take(w, "a tolerance");
        result.amount[result.count] = n.real;
        result.is_percent[result.count] = text[length] == '%' || words_accept(w, "%");
    }
    if (!result.count)
        words_fail_expecting(w, "a tolerance");
    return result;
}

static bool is_close(double actual, double expected, const tolerances *within, size_t component)
{
    if (!isfinite(actual) || !isfinite(expected))
        return actual == expected || (isnan(actual) && isnan(expected));
    size_t i = within->count == 1 ? 0 : component;
    double amount = i < within->count ? within->amount[i] : float_tolerance_percent;
    bool is_percent = i >= within->count || within->is_percent[i];
    return fabs(actual - expected) <= (is_percent ? amount / 100 * fabs(expected) : amount);
}

static bool is_less(scalar_type type, uint64_t a, uint64_t b)
{
    if (type.kind == 'f')
        return scalar_value(type, a) < scalar_value(type, b);
    return type.kind == 'i' ? (int64_t)a < (int64_t)b : a < b;
}

static bool holds(scalar_type type, uint64_t actual, comparison how, uint64_t expected, const tolerances *within,
                  size_t component)
{
    double x = scalar_value(type, actual);
    double y = scalar_value(type, expected);
    switch (how) {
    case COMPARE_EQ:
    case COMPARE_NE:
        return (type.kind == 'f' || within->count ? is_close(x, y, within, component) : actual == expected) ==
               (how == COMPARE_EQ);
    case COMPARE_LT:
        return is_less(type, actual, expected);
    case COMPARE_GT:
        return is_less(type, expected, actual);
    case COMPARE_LE:
        return !isunordered(x, y) && !is_less(type, expected, actual);
    default:
        return !isunordered(x, y) && !is_less(type, actual, expected);
    }
}

void expect_values(script *s, const buffer *b, const data_type *type, size_t offset, comparison how,
                   const tolerances *within)
{
    static const char *const phrases[] = {"", "other than ", "less than ", "at most ", "more than ", "at least "};
    value_list values = read_values(&s->in, type->scalar);
    s->expectations++;
    size_t end = offset + data_type_offset(type, values.count - 1) + type->scalar.size;
    if (end > b->bytes.size) {
        report_failure(s, "%s has %zu bytes, but the values reach to byte %zu", b->name, b->bytes.size, end);
        return;
    }
    for (size_t i = 0; i < values.count; i++) {
        size_t at = offset + data_type_offset(type, i);
        uint64_t actual = scalar_load(type->scalar, b->bytes.data + at);
        if (!holds(type->scalar, actual, how, values.bits[i], within, i % type->rows)) {
            report_failure(s, "%s at byte %zu is %s, expected %s%s", b->name, at,
                           scalar_print(type->scalar, actual).text, phrases[how],
                           scalar_print(type->scalar, values.bits[i]).text);
            return;
        }
    }
}

/* ---- Rectangles of one colour */

static void expect_colour(script *s, const buffer *b, size_t left)
{
    words *in = &s->in;
    size_t top = words_count(in);
    words_expect(in, "SIZE");
    size_t width = words_count(in);
    size_t height = words_count(in);
    size_t channels = 3 + (size_t)words_choice(in, "EQ_RGB EQ_RGBA");
    double expected[4];
    for (size_t c = 0; c < channels; c++)
        expected[c] = words_count(in) / 255.0;
    tolerances within = words_accept(in, "TOLERANCE") ? read_tolerances(in) : texel_tolerance;

    shale_image image = buffer_image(s, b);
    s->expectations++;
    if (!width || !height || left + width > image.width || top + height > (image.height ? image.height : 1)) {
        report_failure(s, "the rectangle is empty or leaves %s", b->name);
        return;
    }
    size_t samples = image.samples ? image.samples : 1;
    for (size_t i = 0; i < width * height * samples; i++) {
        size_t x = left + i / samples % width;
        size_t y = top + i / samples / width;
        double actual[4];
        shale_image_get_texel(&image, (y * image.width + x) * samples + i % samples, actual);
        for (size_t c = 0; c < channels; c++) {
            /* Amber takes a percentage of the texel, not of the expected colour. */
            double texel = actual[c];
            double colour = expected[c];
            if ((b->type.channels >> c & 1) && !is_close(colour, texel, &within, c)) {
                report_failure(s, "%s at (%zu, %zu) has %c = %g, expected %g", b->name, x, y, "RGBA"[c], 255 * texel,
                               255 * colour);
                return;
            }
        }
    }
}

/* ---- Pairs of buffers */

static size_t value_count(const buffer *b)
{
    return b->bytes.size / data_type_size(&b->type) * b->type.rows * b->type.columns;
}

static uint64_t bits_at(const buffer *b, size_t index)
{
    return scalar_load(b->type.scalar, b->bytes.data + data_type_offset(&b->type, index));
}

static double root_mean_square_error(const buffer *a, const buffer *b)
{
    double sum = 0;
    for (size_t i = 0; i < value_count(a); i++) {
        double error = scalar_value(a->type.scalar, bits_at(a, i)) - scalar_value(b->type.scalar, bits_at(b, i));
        sum += error * error;
    }
    return sqrt(sum / (double)value_count(a));
}

/* The earth mover's distance between histograms, from 0 to 1, in the channel where it is largest. */
static double histogram_distance(const script *s, const buffer *a, const buffer *b)
{
    if (a->type.scalar.kind != 'u' || a->type.scalar.size != 1 || a->type.rows != 4)
        run_fail(words_place(&s->in), "histograms need four unsigned 8-bit channels");
    double largest = 0;
    for (size_t channel = 0; channel < 4; channel++) {
        double surplus[256] = {0};
        for (size_t i = channel; i < a->bytes.size; i += 4) {
            surplus[a->bytes.data[i]]++;
            surplus[b->bytes.data[i]]--;
        }
        double carried = 0;
        double work = 0;
        for (size_t bin = 0; bin < 256; bin++) {
            carried += surplus[bin];
            work += fabs(carried);
        }
        largest = fmax(largest, work / 256 / ((double)a->bytes.size / 4));
    }
    return largest;
}

static void expect_equal_buffers(script *s, const buffer *a, const buffer *b)
{
    scalar_type type = a->type.scalar;
    for (size_t at = 0; at < a->bytes.size; at += type.size) {
        if (memcmp(a->bytes.data + at, b->bytes.data + at, type.size) != 0) {
            report_failure(s, "at byte %zu, %s is %s but %s is %s", at, a->name,
                           scalar_print(type, scalar_load(type, a->bytes.data + at)).text, b->name,
                           scalar_print(type, scalar_load(type, b->bytes.data + at)).text);
            return;
        }
    }
}

static void expect_buffers(script *s, const buffer *a)
{
    enum { EQUAL, RMSE, HISTOGRAM };
    int kind = words_choice(&s->in, "EQ_BUFFER RMSE_BUFFER EQ_HISTOGRAM_EMD_BUFFER IDX");
    const buffer *b = script_find(s, OBJECT_BUFFER);
    double tolerance = 0;
    if (kind != EQUAL) {
        words_expect(&s->in, "TOLERANCE");
        tolerance = words_number(&s->in).real;
    }
    s->expectations++;
    if (a->bytes.size != b->bytes.size || a->type.scalar.kind != b->type.scalar.kind ||
        a->type.scalar.size != b->type.scalar.size || a->type.rows != b->type.rows ||
        data_type_size(&a->type) != data_type_size(&b->type)) {
        report_failure(s, "%s and %s differ in type or size", a->name, b->name);
    } else if (kind == EQUAL) {
        expect_equal_buffers(s, a, b);
    } else {
        double distance = kind == RMSE ? root_mean_square_error(a, b) : histogram_distance(s, a, b);
        if (!(distance <= tolerance))
            report_failure(s, "%s and %s are %g apart, expected at most %g", a->name, b->name, distance, tolerance);
    }
}

void expect(script *s)
{
    words *in = &s->in;
    const buffer *b = script_find(s, OBJECT_BUFFER);
    if (!words_accept(in, "IDX")) {
        expect_buffers(s, b);
        return;
    }
    size_t offset = words_count(in);
    if (words_has_number(in)) {
        expect_colour(s, b, offset);
        return;
    }
    tolerances within = words_accept(in, "TOLERANCE") ? read_tolerances(in) : (tolerances){0};
    comparison how = (comparison)words_choice(in, within.count ? "EQ" : "EQ NE LT LE GT GE");
    expect_values(s, b, &b->type, offset, how, &within);
}
