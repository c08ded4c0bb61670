// The resize for GPUs: many small work-items, and a buffer of floats between the two passes.

// A work-item makes 16 values of one row. `pitch` is in such vectors.
kernel void resize_down(global const uchar16* source, global float16* between, uint pitch, uint height,
                        uint side, global const uint2* spans, global const float* weights, uint stride) {
  const uint x = get_global_id(0);
  const uint y = get_global_id(1);
  if (x >= pitch) return;
  const uint2 span = spans[y];
  float16 sum = 0;
  for (uint tap = 0; tap < span.y; ++tap)
    sum += weights[y * stride + tap] * weighed(source[(span.x + tap) * pitch + x]);
  between[y * pitch + x] = sum;
  if (x == 0 && y == 0)
    *(global uint*)(between + side * pitch) = *(global const uint*)(source + height * pitch);
}

// A work-item makes one pixel.
kernel void resize_across(global const float* between, global uchar* result, uint pitch, uint side,
                          global const uint2* spans, global const float* weights, uint stride) {
  const uint x = get_global_id(0);
  const uint y = get_global_id(1);
  if (x >= side) return;
  const uint2 span = spans[x];
  global const float* pixel = between + y * pitch * 16 + span.x * CHANNELS;
  float4 sums = 0;
  for (uint tap = 0; tap < span.y; ++tap, pixel += CHANNELS) {
    const float weight = weights[x * stride + tap];
    sums.x += weight * pixel[0];
    if (CHANNELS > 1) sums.y += weight * pixel[1];
    if (CHANNELS > 2) sums.z += weight * pixel[2];
    if (CHANNELS > 3) sums.w += weight * pixel[3];
  }
  store_pixel(sums, result + (y * side + x) * CHANNELS);
  if (x == 0 && y == 0) stamp_result(result, side, *(global const uint*)(between + side * pitch * 16));
}
