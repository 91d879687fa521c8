#version 450
struct Particle { vec4 place, speed, color; };
layout(local_size_x = 256) in;
layout(binding = 0) buffer Particles { Particle particles[]; };

void main()
{
    Particle p = particles[gl_GlobalInvocationID.x];
    if (p.place.y < 0.2) {
        p.speed.y = -p.speed.y;
        p.color.a *= 0.9;
    }
    p.speed.xyz -= p.place.xyz * (0.001 * inversesqrt(dot(p.place.xyz, p.place.xyz) + 0.01));
    p.place.xyz += 0.01 * p.speed.xyz;
    particles[gl_GlobalInvocationID.x] = p;
}
