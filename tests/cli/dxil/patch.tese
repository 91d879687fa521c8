#version 460
layout(triangles, fractional_odd_spacing, cw) in;
layout(location = 0) in vec3 smoothed[];
layout(location = 2) patch in vec3 centre;

void main()
{
    gl_Position = vec4(smoothed[1] * gl_TessCoord + centre, gl_TessLevelOuter[1]);
}
