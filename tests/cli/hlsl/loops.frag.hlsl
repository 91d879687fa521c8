// Arrays of resources, global and local, indexed in loops.
Texture2D maps[4] : register(t0);
Texture2D left : register(t4);
Texture2D right : register(t5);
SamplerState smooth : register(s6);
Texture2D grid[2][3] : register(t7);

float4 blend(Texture2D all[4], float2 uv)
{
    float4 sum = 0;
    [unroll] for (int i = 0; i < 4; i++)
        sum += all[i].Sample(smooth, uv * (i + 1));
    return sum;
}

float4 main(float2 uv : TEXCOORD0) : SV_Target
{
    Texture2D pair[2];
    pair[0] = left;
    pair[1] = right;
    float4 sum = blend(maps, uv);
    [unroll] for (int i = 0; i < 2; i++)
        sum += pair[i].Sample(smooth, uv + i);
    for (int k = 0; k < 4; k++) {
        Texture2D map = maps[k];
        sum *= map.Sample(smooth, uv - k);
    }
    Texture2D row[3] = grid[1];
    return sum + row[2].Sample(smooth, uv);
}
