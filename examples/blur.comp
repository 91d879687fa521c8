// Blurs rows of numbers through shared memory. The workgroup size and the kernel are specialization constants.
#version 450
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 64, local_size_x_id = 0) in;
layout(constant_id = 1) const int radius = 2;
layout(constant_id = 2) const bool gaussian = true;
layout(constant_id = 3) const float sigma = 1.5;

layout(set = 0, binding = 0) readonly buffer Source { float source[]; };
layout(set = 0, binding = 1) writeonly buffer Target { float target[]; };
layout(push_constant) uniform Size { int width; };

shared float tile[gl_WorkGroupSize.x + 2 * radius];

float weight(int offset)
{
    if (!gaussian)
        return 1.0;
    return exp(-float(offset * offset) / (2.0 * sigma * sigma));
}

void main()
{
    int lane = int(gl_LocalInvocationID.x);
    int first = int(gl_WorkGroupID.x * gl_WorkGroupSize.x);
    int row = int(gl_WorkGroupID.y) * width;
    for (int i = lane; i < tile.length(); i += int(gl_WorkGroupSize.x))
        tile[i] = source[row + clamp(first + i - radius, 0, width - 1)];
    barrier();

    float sum = 0.0;
    float total = 0.0;
    [[unroll]] for (int offset = -radius; offset <= radius; offset++) {
        sum += weight(offset) * tile[lane + radius + offset];
        total += weight(offset);
    }
    if (first + lane < width)
        target[row + first + lane] = sum / total;
}
