#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Bodies { vec4 bodies[]; };
layout(binding = 1) writeonly buffer Forces { vec4 forces[]; };
layout(push_constant) uniform Sizes { uint count; };

void main()
{
    vec3 own = bodies[gl_GlobalInvocationID.x].xyz, force = vec3(0.0);
    for (uint i = 0; i < count; i++) {
        vec4 other = bodies[i];
        vec3 way = other.xyz - own;
        float nearness = inversesqrt(dot(way, way) + 0.01);
        force += way * (other.w * nearness * nearness * nearness);
    }
    forces[gl_GlobalInvocationID.x] = vec4(force, 0.0);
}
