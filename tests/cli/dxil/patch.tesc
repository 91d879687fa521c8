#version 460
layout(vertices = 3) out;
layout(location = 0) in vec3 normal[];
layout(location = 0) out vec3 smoothed[];
layout(location = 1) out vec2 unread[];
layout(location = 2) patch out vec3 centre;

void main()
{
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    smoothed[gl_InvocationID] = normal[gl_InvocationID] + normal[gl_PatchVerticesIn - 1];
    barrier();
    gl_TessLevelOuter[gl_InvocationID] = length(smoothed[(gl_InvocationID + 1) % 3]);
    if (gl_InvocationID != 0)
        return;
    gl_TessLevelInner[0] = 4;
    centre = smoothed[1] + smoothed[2];
}
