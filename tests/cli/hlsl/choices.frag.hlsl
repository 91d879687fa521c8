// Resources chosen at run time: by returns, branches, loops, and indices into local arrays.
Texture2D day : register(t0);
Texture2D night : register(t1);
SamplerState smooth : register(s2);
SamplerState sharp : register(s3);
Texture2D maps[4] : register(t4);
cbuffer Frame : register(b8) { uint hour; uint count; };
struct Layer { Texture2D map; SamplerState state; float scale; };

Layer sky()
{
    Layer l;
    l.map = day;
    l.state = smooth;
    l.scale = 1;
    if ((hour & 1) != 0)
        return l;
    l.map = maps[count & 3];
    l.scale = 2;
    if ((hour & 2) != 0)
        l.state = sharp;
    return l;
}

float4 main(float2 uv : TEXCOORD0) : SV_Target
{
    Layer above = sky();
    float4 sum = above.map.SampleLevel(above.state, uv * above.scale, 0);
    Texture2D pair[2];
    pair[0] = day;
    pair[1] = night;
    pair[hour >> 2 & 1] = maps[1];
    Texture2D front = day, back = night;
    for (uint i = 0; i < (count & 3); i++) {
        sum = sum * 0.5 + pair[i & 1].SampleLevel(smooth, uv + i, 0) + front.SampleLevel(sharp, uv, 0);
        Texture2D held = front;
        front = back;
        back = held;
    }
    return sum + back.SampleLevel(smooth, uv, 0);
}
