// A struct of resources at global scope.
struct Pair { Texture2D map; SamplerState state; };
Pair ground;
float4 shade(Pair p, float2 uv) { return p.map.Sample(p.state, uv); }
float4 main(float2 uv : TEXCOORD0) : SV_Target { return shade(ground, uv); }
