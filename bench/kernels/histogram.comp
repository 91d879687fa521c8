#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer X { uint x[]; };
layout(binding = 1) buffer Bins { uint bins[]; };
layout(push_constant) uniform Sizes { uint count; };
shared uint own_bins[256];

void main()
{
    uint own = gl_LocalInvocationID.x;
    own_bins[own] = 0;
    barrier();
    for (uint i = gl_GlobalInvocationID.x; i < count; i += 256 * gl_NumWorkGroups.x)
        atomicAdd(own_bins[x[i] & 255], 1);
    barrier();
    atomicAdd(bins[own], own_bins[own]);
}
