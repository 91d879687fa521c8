#version 450
layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer X { uint x[]; };
layout(binding = 1) writeonly buffer Y { uint y[]; };

void main()
{
    uint h = x[gl_GlobalInvocationID.x];
    for (uint round = 0; round < 8; round++) {
        h = (h ^ h >> 16) * 0x9E3779B1u;
        h = (h << 5 | h >> 27) + round;
    }
    y[gl_GlobalInvocationID.x] = h % 1000003;
}
