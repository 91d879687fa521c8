#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
layout(push_constant) uniform Sizes { uint side; };

void main()
{
    uvec2 at = gl_GlobalInvocationID.xy;
    if (at.x == 0 || at.y == 0 || at.x >= side - 1 || at.y >= side - 1)
        return;
    uint i = at.y * side + at.x;
    y[i] = 0.2 * (x[i] + x[i - 1] + x[i + 1] + x[i - side] + x[i + side]);
}
