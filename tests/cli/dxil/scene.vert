#version 460
layout(location = 2) in vec4 position;
layout(location = 0) out vec3 normal;
layout(location = 0, component = 3) out float fog;
layout(location = 1) out vec4 unread;
layout(location = 3) out mat2 frame;
layout(location = 5) flat out int material;
layout(binding = 0) uniform Camera { mat4 matrix; };

void main()
{
    gl_Position = matrix * position;
    gl_ClipDistance[0] = position.x;
    normal = position.xyz;
    fog = position.w;
    frame = mat2(position);
    material = gl_InstanceIndex;
}
