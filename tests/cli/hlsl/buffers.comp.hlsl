// Structured and raw buffers, one with a counter, passed to functions.
struct Item { float4 position; uint kind; };
StructuredBuffer<Item> items : register(t0);
RWStructuredBuffer<uint> counts : register(u1);
RWStructuredBuffer<uint> totals : register(u2);
RWByteAddressBuffer raw : register(u3);
RWTexture2D<float> heights : register(u4);
groupshared uint seen;

Item item_at(StructuredBuffer<Item> from, uint i) { return from[i]; }
void add(RWStructuredBuffer<uint> to, uint i, uint n) { if (n == 0) return; InterlockedAdd(to[i], n); }
void add_twice(RWStructuredBuffer<uint> to, uint i) { add(to, i, 1); add(to, i + 1, i); }
void put(RWByteAddressBuffer to, uint at, uint n) { to.Store(at * 4, n); }
void raise(RWTexture2D<float> image, uint2 at) { image[at] = image[at] + 1; }

[numthreads(4, 1, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    Item item = item_at(items, id.x);
    add_twice(counts, item.kind & 3);
    add_twice(totals, id.x);
    put(raw, id.x, item.kind);
    raise(heights, id.xy);
}
