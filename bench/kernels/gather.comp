#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Table { float table[]; };
layout(binding = 1) readonly buffer Places { uint places[]; };
layout(binding = 2) writeonly buffer Y { float y[]; };

void main()
{
    y[gl_GlobalInvocationID.x] = 2.0 * table[places[gl_GlobalInvocationID.x] & 0xFFFF];
}
