// Two spheres that melt into each other, by ray marching. It needs no resources.
#version 450

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

struct Hit {
    float distance;
    vec3 albedo;
};

Hit sphere(vec3 point, vec3 centre, float radius, vec3 albedo)
{
    return Hit(length(point - centre) - radius, albedo);
}

Hit melt(Hit a, Hit b, float reach)
{
    float share = clamp(0.5 + 0.5 * (b.distance - a.distance) / reach, 0.0, 1.0);
    return Hit(mix(b.distance, a.distance, share) - reach * share * (1.0 - share), mix(b.albedo, a.albedo, share));
}

Hit scene(vec3 point)
{
    return melt(sphere(point, vec3(-0.45, 0.1, 3.0), 0.6, vec3(0.9, 0.4, 0.2)),
                sphere(point, vec3(0.55, -0.2, 2.8), 0.4, vec3(0.2, 0.5, 0.9)), 0.3);
}

vec3 shade(vec3 point, Hit hit)
{
    const vec3 to_light = normalize(vec3(-1.0, -2.0, -2.0));
    const float step = 1.0 / 128.0;
    float facing = (scene(point + step * to_light).distance - hit.distance) / step;
    return hit.albedo * (0.15 + 0.85 * max(facing, 0.0));
}

vec3 march(vec3 direction)
{
    float travelled = 0.0;
    for (int i = 0; i < 48 && travelled < 6.0; i++) {
        vec3 point = travelled * direction;
        Hit hit = scene(point);
        if (hit.distance < 0.002)
            return shade(point, hit);
        travelled += hit.distance;
    }
    return vec3(0.02, 0.03, 0.05);
}

void main()
{
    colour = vec4(sqrt(march(normalize(vec3(uv - 0.5, 1.1)))), 1.0);
}
