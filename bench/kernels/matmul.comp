#version 450
const uint TILE = 16;
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Sizes { uint side; };
shared float tile_a[TILE][TILE], tile_b[TILE][TILE];

void main()
{
    uvec2 own = gl_LocalInvocationID.xy, at = gl_GlobalInvocationID.xy;
    float sum = 0.0;
    for (uint first = 0; first < side; first += TILE) {
        tile_a[own.y][own.x] = a[at.y * side + first + own.x];
        tile_b[own.y][own.x] = b[(first + own.y) * side + at.x];
        barrier();
        for (uint k = 0; k < TILE; k++)
            sum += tile_a[own.y][k] * tile_b[k][own.x];
        barrier();
    }
    c[at.y * side + at.x] = sum;
}
