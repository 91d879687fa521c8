// Resources chosen at run time, and local arrays of them indexed by loops that do not ask to be unrolled.
Texture2D day : register(t0);
Texture2D night : register(t1);
Texture2D maps[8] : register(t2);
SamplerState smooth : register(s3);
cbuffer Frame : register(b4) { int hour; int count; };

Texture2D sky() { if (hour < 18) return day; return night; }
float4 blend(Texture2D all[8], float2 uv)
{
    float4 sum = 0;
    for (int i = 0; i < count; i++)
        sum += all[i & 7].SampleLevel(smooth, uv * i, 0);
    return sum;
}

float4 main(float2 uv : TEXCOORD0) : SV_Target
{
    Texture2D pair[2];
    pair[0] = day;
    pair[1] = night;
    Texture2D above = sky();
    float4 sum = above.Sample(smooth, uv) + blend(maps, uv);
    for (int i = 0; i < 2; i++)
        sum += pair[i].Sample(smooth, uv + i) * sin(sum) + cos(sum * i);
    return sum;
}
