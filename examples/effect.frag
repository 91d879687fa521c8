// A Julia set with shaded relief. It needs no resources:
//     shale run examples/effect.frag.spv --size 512x512 -o out.png
#version 450

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

layout(constant_id = 0) const int max_steps = 40;
layout(constant_id = 1) const float real = -0.4;
layout(constant_id = 2) const float imaginary = 0.65;

// How many steps the point takes to escape, with a fraction that makes the count continuous.
float escape_time(vec2 z)
{
    for (int i = 0; i < max_steps; i++) {
        z = vec2(z.x * z.x - z.y * z.y + real, 2.0 * z.x * z.y + imaginary);
        if (dot(z, z) > 64.0)
            return float(i) + 3.0 - log2(log2(dot(z, z)));
    }
    return float(max_steps);
}

void main()
{
    float level = sqrt(max(escape_time((uv - 0.5) * 3.0), 0.0) / float(max_steps));
    vec2 slope = vec2(dFdx(level) / dFdx(uv.x), dFdy(level) / dFdy(uv.y));
    float light = 0.75 + 0.35 * dot(normalize(vec3(-0.1 * slope, 1.0)), vec3(-0.5, -0.5, 0.7));
    vec3 tint = 0.5 - 0.5 * cos(vec3(3.9, 3.2, 5.6) * level + vec3(-0.9, -0.4, 0.0));
    colour = vec4(tint * light, 1.0);
}
