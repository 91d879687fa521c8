#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_subgroup_extended_types_float16 : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_quad : require
layout(local_size_x_id = 0, local_size_y = 2) in;
layout(binding = 0) buffer Data { uint words[8]; float16_t halves[4]; uint8_t bytes[8]; uint64_t wide; double real; vec4 rest[]; };
layout(binding = 1) readonly buffer Table { uint table[]; };
layout(binding = 2, r32ui) uniform uimage2D counts;
layout(binding = 3, rgba8) uniform imageCube cube;
layout(binding = 4) uniform samplerBuffer texels;
layout(set = 1, binding = 5) uniform sampler2D pictures[];
layout(push_constant) uniform Push { float scales[6]; };
shared uint sums[16];

void main()
{
    uint i = gl_LocalInvocationIndex, local[4] = uint[](1, 2, 3, 4);
    sums[i] = subgroupInclusiveAdd(i) + subgroupMax(i) + subgroupBallotBitCount(subgroupBallot(i > 2));
    barrier();
    for (uint k = 0; k < table[0]; k++) {
        switch (table[k]) {
        case 1: local[k % 4] += atomicCompSwap(sums[1], k, i);
        case 2: case 3: local[i % 4] ^= atomicMax(sums[2], k); break;
        default: continue;
        }
    }
    words[i % 8] = local[table[1]] + imageAtomicAdd(counts, ivec2(i), 1) + gl_NumWorkGroups.y + rest.length();
    halves[i % 4] *= subgroupQuadSwapDiagonal(halves[0]);
    bytes[i % 8] += uint8_t(findMSB(i));
    atomicAdd(wide, uint64_t(i) << 33);
    real /= double(i);
    rest[i] = textureLod(pictures[nonuniformEXT(i)], vec2(scales[i % 6]), 0) + texelFetch(texels, int(i));
    imageStore(cube, ivec3(i), imageLoad(cube, ivec3(0)));
}
