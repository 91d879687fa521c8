#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer Keys { uint keys[]; };
layout(push_constant) uniform Step { uint distance, run; };

void main()
{
    uint own = gl_GlobalInvocationID.x, other = own ^ distance;
    if (other < own)
        return;
    uint a = keys[own], b = keys[other];
    if ((a > b) == ((own & run) == 0)) {
        keys[own] = b;
        keys[other] = a;
    }
}
