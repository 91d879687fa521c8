// Arrays of resources, passed by value and indexed in loops. With DIRECT, the same without copies of whole arrays.
Texture2D maps[4] : register(t0);
Texture2D left : register(t4);
Texture2D right : register(t5);
SamplerState smooth : register(s6);
Texture2D grid[2][3] : register(t7);

#ifdef DIRECT
#define all maps
float4 blend(float2 uv)
#else
float4 blend(Texture2D all[4], float2 uv)
#endif
{
    float4 sum = 0;
    [unroll] for (int i = 0; i < 4; i++)
        sum = sum * 0.5 + all[i].Sample(smooth, uv * (i + 1));
    [loop] for (int k = 0; k < 3; k++)
        sum = sum * 0.5 + all[3 - k].Sample(smooth, uv - k);
    return sum;
}

float4 main(float2 uv : TEXCOORD0) : SV_Target
{
    Texture2D pair[2];
    pair[0] = left;
    pair[1] = right;
#ifdef DIRECT
    float4 sum = blend(uv);
#else
    float4 sum = blend(maps, uv);
#endif
    [unroll] for (int i = 0; i < 2; i++)
        sum = sum * 0.5 + pair[i].Sample(smooth, uv + i);
#ifdef GRID
    Texture2D row[3] = grid[1];
    sum += row[2].Sample(smooth, uv);
#endif
    return sum;
}
