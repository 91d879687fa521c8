#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
layout(push_constant) uniform Sizes { uint side; };
shared float tile[16][17];

void main()
{
    uvec2 own = gl_LocalInvocationID.xy, corner = gl_WorkGroupID.xy * 16;
    tile[own.y][own.x] = x[(corner.y + own.y) * side + corner.x + own.x];
    barrier();
    y[(corner.x + own.y) * side + corner.y + own.x] = tile[own.x][own.y];
}
