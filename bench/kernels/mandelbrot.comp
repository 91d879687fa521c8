#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) writeonly buffer Counts { uint counts[]; };
layout(push_constant) uniform Sizes { uint side; };

void main()
{
    uvec2 at = gl_GlobalInvocationID.xy;
    vec2 c = vec2(at) * (3.0 / float(side)) - vec2(2.0, 1.5);
    vec2 z = vec2(0.0);
    uint n = 0;
    for (; n < 256 && dot(z, z) <= 4.0; n++)
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
    counts[at.y * side + at.x] = n;
}
