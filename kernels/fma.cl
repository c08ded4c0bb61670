// Eight independent float16 chains. fma() is correctly rounded on every conforming device and the lanes
// are summed as integers, so the host can predict the result bit for bit.
kernel void fma_chains(global uint* digests, global const float* ring, uint ring_size, uint iterations,
                       float scale, float offset, uint turn) {
  const uint item = get_global_id(0);
  const float16 lanes = (float16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const float16 start = lanes + ring[(item + turn) % ring_size];
  const float16 a = scale;
  const float16 b = offset;

  float16 x0 = start, x1 = start + 16.0f, x2 = start + 32.0f, x3 = start + 48.0f;
  float16 x4 = start + 64.0f, x5 = start + 80.0f, x6 = start + 96.0f, x7 = start + 112.0f;
  for (uint i = 0; i < iterations; ++i) {
    x0 = fma(x0, a, b);
    x1 = fma(x1, a, b);
    x2 = fma(x2, a, b);
    x3 = fma(x3, a, b);
    x4 = fma(x4, a, b);
    x5 = fma(x5, a, b);
    x6 = fma(x6, a, b);
    x7 = fma(x7, a, b);
  }

  const uint16 sum16 = as_uint16(x0) + as_uint16(x1) + as_uint16(x2) + as_uint16(x3) + as_uint16(x4) +
                       as_uint16(x5) + as_uint16(x6) + as_uint16(x7);
  const uint8 sum8 = sum16.lo + sum16.hi;
  const uint4 sum4 = sum8.lo + sum8.hi;
  digests[item] = chain(digests[item], sum4.x + sum4.y + sum4.z + sum4.w);
}
