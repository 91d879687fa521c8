// Moves a vertex by up to four bones.
#version 450

layout(set = 0, binding = 0) uniform Camera { mat4 view_projection; vec3 eye; } camera;
layout(set = 1, binding = 0) readonly buffer Skeleton { mat4 bones[]; } skeleton;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in uvec4 joints;
layout(location = 3) in vec4 weights;
layout(location = 0) out vec3 world_normal;
layout(location = 1) out vec3 to_eye;

struct Vertex {
    vec4 position;
    vec3 normal;
};

void add_bone(inout Vertex sum, Vertex rest, uint joint, float weight)
{
    if (weight == 0.0)
        return;
    mat4 bone = skeleton.bones[joint];
    sum.position += weight * (bone * rest.position);
    sum.normal += weight * (mat3(bone) * rest.normal);
}

void main()
{
    Vertex rest = Vertex(vec4(position, 1.0), normal);
    Vertex moved = Vertex(vec4(0.0), vec3(0.0));
    for (int i = 0; i < 4; i++)
        add_bone(moved, rest, joints[i], weights[i]);
    world_normal = normalize(moved.normal);
    to_eye = camera.eye - moved.position.xyz;
    gl_Position = camera.view_projection * moved.position;
}
