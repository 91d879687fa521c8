// Textures and samplers in structs, locals, parameters, results and static variables.
Texture2D albedo : register(t0);
Texture2D detail : register(t1);
SamplerState smooth : register(s2);
struct Layer { Texture2D map; SamplerState state; float scale; };
struct Material { Layer layers[2]; float4 tint; };
static Layer current;

Layer layer_of(Texture2D map, float scale) { Layer l; l.map = map; l.state = smooth; l.scale = scale; return l; }
Texture2D pick(bool first) { if (first) return albedo; return detail; }
void fetch(out SamplerState state) { state = smooth; }
float4 shade(Layer l, float2 uv) { if (uv.x < 0) return 0; return l.map.Sample(l.state, uv * l.scale); }

float4 main(float2 uv : TEXCOORD0) : SV_Target
{
    Material m;
    m.layers[0] = layer_of(pick(true), 1);
    m.layers[1] = layer_of(pick(false), 8);
    m.tint = 0.5;
    current = m.layers[1];
    SamplerState state;
    fetch(state);
    Texture2D local = current.map;
    return shade(m.layers[0], uv) * shade(current, uv) * m.tint + local.Sample(state, uv);
}
