// Fades a texture into fog. Small enough to read before and after.
#version 450

layout(set = 0, binding = 0) uniform sampler2D picture;
layout(location = 0) in vec2 uv;
layout(location = 1) in float depth;
layout(location = 0) out vec4 colour;

const bool show_depth = false;

float fog(float distance)
{
    float density = 1.0 / 64.0;
    return exp2(-density * distance);
}

void main()
{
    vec4 texel = texture(picture, uv);
    if (show_depth)
        texel = vec4(depth);
    colour = texel * fog(depth);
}
