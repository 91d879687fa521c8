// Atomics on images that are passed to functions or chosen at run time, and a counter that is passed on.
AppendStructuredBuffer<uint> list : register(u0);
RWBuffer<uint> odd : register(u2);
RWBuffer<uint> even : register(u3);

void push(AppendStructuredBuffer<uint> to, uint n) { to.Append(n); }
uint bump(RWBuffer<uint> counts) { uint old; InterlockedAdd(counts[0], 1, old); return old; }

[numthreads(1, 1, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    push(list, bump(odd));
    RWBuffer<uint> chosen = even;
    if ((id.x & 1) != 0)
        chosen = odd;
    bump(chosen);
}
