// Interpolation of an input that the front end has copied to a local.
struct In { float4 color : COLOR0; float2 uv : TEXCOORD0; };
float4 main(In v) : SV_Target
{
    return EvaluateAttributeAtCentroid(v.color) + EvaluateAttributeAtSample(v.uv, 1).xyxy + EvaluateAttributeSnapped(v.color, int2(1, 2));
}
