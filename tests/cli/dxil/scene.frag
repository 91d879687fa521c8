#version 460
layout(location = 0) in vec3 normal;
layout(location = 0, component = 3) in float fog;
layout(location = 3) centroid in mat2 frame;
layout(location = 5) flat in int material;
layout(location = 1) out vec4 color;
layout(binding = 1) uniform sampler2DArray layers;
layout(binding = 2) uniform sampler2DShadow shadow;

void main()
{
    if (!gl_FrontFacing || gl_ClipDistance[0] > 9)
        discard;
    color = texture(layers, interpolateAtOffset(normal, frame[material])) + textureGather(layers, normal, 2);
    color.x += texture(shadow, normal) + dFdx(fog) + gl_FragCoord.w;
    gl_FragDepth = fog;
}
