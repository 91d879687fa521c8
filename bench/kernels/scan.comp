#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer X { uint x[]; };
layout(binding = 1) writeonly buffer Sums { uint sums[]; };
shared uint partial[256];

void main()
{
    uint own = gl_LocalInvocationID.x;
    partial[own] = x[gl_GlobalInvocationID.x];
    barrier();
    for (uint step = 1; step < 256; step *= 2) {
        uint before = own >= step ? partial[own - step] : 0;
        barrier();
        partial[own] += before;
        barrier();
    }
    sums[gl_GlobalInvocationID.x] = partial[own];
}
