/* The kernels' sizes, and the same work as plain loops for the C compiler to vectorise. */
#include "kernels.h"

#include <math.h>
#include <string.h>

enum { COUNT = 1 << 22, SIDE = 512, BODIES = 4096, ROWS = 2048, COLUMNS = 2048, SOFTMAX_COLUMNS = 1024, BLOCK = 16 };
enum { PIXEL_COUNT = PICTURE_SIDE * PICTURE_SIDE, PARTICLES = 1 << 18, SORT_DISTANCE = 4, SORT_RUN = 64 };
#define BITS_OF_ONE 0x3F800000U

static void saxpy(void *const *memory)
{
    const float *restrict x = memory[0];
    float *restrict y = memory[1];
    for (int i = 0; i < COUNT; i++)
        y[i] += 2.5F * x[i];
}

static void mandelbrot(void *const *memory)
{
    uint32_t *counts = memory[0];
    for (int first = 0; first < PICTURE_SIDE * PICTURE_SIDE; first += BLOCK) {
        int row = first / PICTURE_SIDE;
        float x[BLOCK] = {0};
        float y[BLOCK] = {0};
        uint32_t trips[BLOCK] = {0};
        for (uint32_t n = 0, any = 1; n < 256 && any; n++) {
            any = 0;
#pragma GCC unroll 1
            for (int i = 0; i < BLOCK; i++) {
                uint32_t goes_on = (x[i] * x[i] + y[i] * y[i] <= 4) & (trips[i] == n);
                float next = x[i] * x[i] - y[i] * y[i] + ((float)(first % PICTURE_SIDE + i) * (3.F / PICTURE_SIDE) - 2);
                y[i] = 2 * x[i] * y[i] + ((float)row * (3.F / PICTURE_SIDE) - 1.5F);
                x[i] = next;
                trips[i] += goes_on;
                any |= goes_on;
            }
        }
        memcpy(counts + first, trips, sizeof trips);
    }
}

static void matmul(void *const *memory)
{
    const float *restrict a = memory[0];
    const float *restrict b = memory[1];
    float *restrict c = memset(memory[2], 0, sizeof(float) * SIDE * SIDE);
    for (int i = 0; i < SIDE; i++)
        for (int k = 0; k < SIDE; k++)
            for (int j = 0; j < SIDE; j++)
                c[i * SIDE + j] += a[i * SIDE + k] * b[k * SIDE + j];
}

static void reduce(void *const *memory)
{
    const float *x = memory[0];
    for (int group = 0; group < COUNT / 256; group++) {
        float sum = 0;
        for (int i = 0; i < 256; i++)
            sum += x[group * 256 + i];
        ((float *)memory[1])[group] = sum;
    }
}

static void scan(void *const *memory)
{
    const uint32_t *restrict x = memory[0];
    uint32_t *restrict sums = memory[1];
    for (int first = 0; first < COUNT / 4; first += 256) {
        uint32_t sum = 0;
        for (int i = first; i < first + 256; i++)
            sums[i] = sum += x[i];
    }
}

static void histogram(void *const *memory)
{
    const uint32_t *restrict x = memory[0];
    uint32_t *restrict bins = memory[1];
    for (int i = 0; i < COUNT; i++)
        bins[x[i] & 255]++;
}

static int clamped(int at)
{
    return at < 0 ? 0 : at >= PICTURE_SIDE ? PICTURE_SIDE - 1 : at;
}

static void blur(void *const *memory)
{
    enum { ROW = 4 * PICTURE_SIDE };
    for (int y = 0; y < PICTURE_SIDE; y++) {
        float sums[ROW] = {0};
        for (int dy = -2; dy <= 2; dy++) {
            const uint8_t *row = (const uint8_t *)memory[0] + ROW * clamped(y + dy);
            uint8_t padded[ROW + 16];
            memcpy(padded + 8, row, ROW);
            for (int i = 0; i < 8; i++) {
                padded[i] = row[i % 4];
                padded[ROW + 8 + i] = row[ROW - 4 + i % 4];
            }
            for (int dx = 0; dx < 5; dx++)
                for (int i = 0; i < ROW; i++)
                    sums[i] += (float)padded[i + 4 * dx];
        }
        uint8_t *restrict result = (uint8_t *)memory[1] + ROW * y;
        for (int i = 0; i < ROW; i++)
            result[i] = (uint8_t)(sums[i] / 25 + 0.5F);
    }
}

static void nbody(void *const *memory)
{
    const float(*bodies)[4] = memory[0];
    float(*forces)[4] = memory[1];
    static float columns[4][BODIES];
    for (int i = 0; i < 4 * BODIES; i++)
        columns[i % 4][i / 4] = bodies[i / 4][i % 4];
    for (int own = 0; own < BODIES; own++) {
        float force[4] = {0};
        for (int i = 0; i < BODIES; i++) {
            float way[3] = {columns[0][i] - bodies[own][0], columns[1][i] - bodies[own][1],
                            columns[2][i] - bodies[own][2]};
            float nearness = 1 / sqrtf(way[0] * way[0] + way[1] * way[1] + way[2] * way[2] + 0.01F);
            for (int axis = 0; axis < 3; axis++)
                force[axis] += way[axis] * (columns[3][i] * nearness * nearness * nearness);
        }
        memcpy(forces[own], force, sizeof force);
    }
}

static void stencil(void *const *memory)
{
    const float *restrict x = memory[0];
    float *restrict y = memory[1];
    for (int row = PICTURE_SIDE; row < PIXEL_COUNT - PICTURE_SIDE; row += PICTURE_SIDE)
        for (int i = row + 1; i < row + PICTURE_SIDE - 1; i++)
            y[i] = 0.2F * (x[i] + x[i - 1] + x[i + 1] + x[i - PICTURE_SIDE] + x[i + PICTURE_SIDE]);
}

static void transpose(void *const *memory)
{
    const float *restrict x = memory[0];
    float *restrict y = memory[1];
    for (int first = 0; first < PICTURE_SIDE; first += 8)
        for (int column = 0; column < PICTURE_SIDE; column++)
            for (int row = first; row < first + 8; row++)
                y[column * PICTURE_SIDE + row] = x[row * PICTURE_SIDE + column];
}

static void sort_step(void *const *memory)
{
    uint32_t *keys = memory[0];
    for (int first = 0; first < PIXEL_COUNT; first += 2 * SORT_DISTANCE) {
        uint32_t *restrict low = keys + first + (first & SORT_RUN ? SORT_DISTANCE : 0);
        uint32_t *restrict high = keys + first + (first & SORT_RUN ? 0 : SORT_DISTANCE);
        for (int i = 0; i < SORT_DISTANCE; i++) {
            uint32_t least = low[i] < high[i] ? low[i] : high[i];
            high[i] ^= low[i] ^ least;
            low[i] = least;
        }
    }
}

static void gather(void *const *memory)
{
    const float *restrict table = memory[0];
    const uint32_t *restrict places = memory[1];
    float *restrict y = memory[2];
    for (int i = 0; i < PIXEL_COUNT; i++)
        y[i] = 2 * table[places[i] & UINT16_MAX];
}

static void hash(void *const *memory)
{
    const uint32_t *restrict x = memory[0];
    uint32_t *restrict y = memory[1];
    for (int i = 0; i < PIXEL_COUNT; i++) {
        uint32_t h = x[i];
        for (uint32_t round = 0; round < 8; round++) {
            h = (h ^ h >> 16) * 0x9E3779B1U;
            h = (h << 5 | h >> 27) + round;
        }
        y[i] = h % 1000003;
    }
}

static void particles(void *const *memory)
{
    float(*all)[3][4] = memory[0];
    for (int i = 0; i < PARTICLES; i++) {
        float *place = all[i][0];
        float *speed = all[i][1];
        float pull = 0.001F / sqrtf(place[0] * place[0] + place[1] * place[1] + place[2] * place[2] + 0.01F);
        bool bounces = place[1] < 0.2F;
        for (int axis = 0; axis < 3; axis++) {
            speed[axis] = (axis == 1 && bounces ? -speed[axis] : speed[axis]) - pull * place[axis];
            place[axis] += 0.01F * speed[axis];
        }
        all[i][2][3] *= bounces ? 0.9F : 1;
    }
}

/* A block is a positive, normal half as its scale, and 32 numbers of four bits. */
static void quantised_product(void *const *memory)
{
    const uint8_t *block = memory[0];
    for (int row = 0; row < ROWS; row++) {
        float sums[16] = {0};
        for (const float *b = memory[1]; b < (const float *)memory[1] + COLUMNS; b += 32, block += 18) {
            uint32_t bits = (uint32_t)((block[0] | block[1] << 8) + (112 << 10)) << 13;
            float scale = 0;
            memcpy(&scale, &bits, sizeof scale);
#pragma GCC unroll 1
            for (int i = 0; i < 16; i++)
                sums[i] +=
                    scale * ((float)((block[2 + i] & 15) - 8) * b[i] + (float)((block[2 + i] >> 4) - 8) * b[i + 16]);
        }
        for (int i = 1; i < 16; i++)
            sums[0] += sums[i];
        ((float *)memory[2])[row] = sums[0];
    }
}

static void soft_max(void *const *memory)
{
    for (int row = 0; row < ROWS; row++) {
        const float *restrict x = (const float *)memory[0] + row * SOFTMAX_COLUMNS;
        float *restrict y = (float *)memory[3] + row * SOFTMAX_COLUMNS;
        float most = x[0];
        float sum = 0;
        for (int i = 0; i < SOFTMAX_COLUMNS; i++)
            most = x[i] > most ? x[i] : most;
        for (int i = 0; i < SOFTMAX_COLUMNS; i++)
            sum += y[i] = expf(x[i] - most);
        for (int i = 0; i < SOFTMAX_COLUMNS; i++)
            y[i] /= sum;
    }
}

enum { PICTURE = 4 * PICTURE_SIDE * PICTURE_SIDE, MATRIX = 4 * SIDE * SIDE, SOFTMAX = 4 * ROWS * SOFTMAX_COLUMNS };

/* clang-format off */
const kernel kernels[KERNEL_COUNT] = {
    {"saxpy", MEMORY_BOUND, {COUNT / 256, 1, 1}, {{FLOATS, 4 * COUNT}, {FLOATS, 4 * COUNT}}, 1, {COUNT}, {0}, saxpy},
    {"mandelbrot", COMPUTE_BOUND, {PICTURE_SIDE / 16, PICTURE_SIDE / 16, 1}, {{COUNTS, PICTURE}}, 0, {PICTURE_SIDE}, {0}, mandelbrot},
    {"matmul", COMPUTE_BOUND, {SIDE / 16, SIDE / 16, 1}, {{FLOATS, MATRIX}, {FLOATS, MATRIX}, {FLOATS, MATRIX}}, 2, {SIDE}, {0}, matmul},
    {"reduce", MEMORY_BOUND, {COUNT / 256, 1, 1}, {{FLOATS, 4 * COUNT}, {FLOATS, COUNT / 64}}, 1, {0}, {0}, reduce},
    {"scan", MEMORY_BOUND, {COUNT / 1024, 1, 1}, {{WORDS, COUNT}, {WORDS, COUNT}}, 1, {0}, {0}, scan},
    {"histogram", MEMORY_BOUND, {256, 1, 1}, {{WORDS, 4 * COUNT}, {WORDS, 4 * 256}}, 1, {COUNT}, {0}, histogram},
    {"blur", COMPUTE_BOUND, {PICTURE_SIDE / 16, PICTURE_SIDE / 16, 1}, {{PIXELS, PICTURE}, {PIXELS, PICTURE}}, 1, {0}, {0}, blur},
    {"nbody", COMPUTE_BOUND, {BODIES / 64, 1, 1}, {{FLOATS, 16 * BODIES}, {FLOATS, 16 * BODIES}}, 1, {BODIES}, {0}, nbody},
    {"stencil", MEMORY_BOUND, {PICTURE_SIDE / 16, PICTURE_SIDE / 16, 1}, {{FLOATS, PICTURE}, {FLOATS, PICTURE}}, 1, {PICTURE_SIDE}, {0}, stencil},
    {"transpose", MEMORY_BOUND, {PICTURE_SIDE / 16, PICTURE_SIDE / 16, 1}, {{FLOATS, PICTURE}, {FLOATS, PICTURE}}, 1, {PICTURE_SIDE}, {0}, transpose},
    {"sort_step", MEMORY_BOUND, {PIXEL_COUNT / 256, 1, 1}, {{WORDS, PICTURE}}, 0, {SORT_DISTANCE, SORT_RUN}, {0}, sort_step},
    {"gather", MEMORY_BOUND, {PIXEL_COUNT / 64, 1, 1}, {{FLOATS, 4 << 16}, {WORDS, PICTURE}, {FLOATS, PICTURE}}, 2, {0}, {0}, gather},
    {"hash", MEMORY_BOUND, {PIXEL_COUNT / 128, 1, 1}, {{WORDS, PICTURE}, {WORDS, PICTURE}}, 1, {0}, {0}, hash},
    {"particles", MEMORY_BOUND, {PARTICLES / 256, 1, 1}, {{FLOATS, 48 * PARTICLES}}, 0, {0}, {0}, particles},
    {"mul_mat_vec_q4_0_f32_f32", FROM_GGML, {ROWS / 2, 1, 1},
     {{QUANTISED, ROWS * COLUMNS / 32 * 18}, {FLOATS, 4 * COLUMNS}, {FLOATS, 4 * ROWS}, {FLOATS, 64}, {FLOATS, 64}}, 2,
     {COLUMNS, COLUMNS, COLUMNS, ROWS, ROWS * COLUMNS, COLUMNS, ROWS, 0, 0, 1, 1, 1, 1}, {32, 2}, quantised_product},
    {"soft_max_f32", FROM_GGML, {512, ROWS / 512, 1}, {{FLOATS, SOFTMAX}, {FLOATS, 64}, {FLOATS, 64}, {FLOATS, SOFTMAX}}, 3,
     {SOFTMAX_COLUMNS, 0, SOFTMAX_COLUMNS, ROWS, 1, 1, 1, 0, 0, 0, BITS_OF_ONE, 0, BITS_OF_ONE, BITS_OF_ONE, 1, ROWS, 0}, {32},
     soft_max}};
/* clang-format on */
