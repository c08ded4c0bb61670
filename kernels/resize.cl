// What both forms of the resize share. The host defines CHANNELS: grey, grey and alpha, RGB or RGBA.
//
// A source's rows are padded to a multiple of 32 pixels. Each output row or column has a span, the first
// source row or column that it draws on and their number, and a row of `stride` weights in a table.
//
// A stamp follows the pixels in each buffer. Every kernel hands it on, so a result shows which upload it is of.

// With each colour multiplied by its pixel's opacity.
float16 weighed(uchar16 bytes) {
  float16 levels = convert_float16(bytes);
#if CHANNELS == 2
  float16 opacity = levels.s1133557799bbddff;
  opacity.odd = 1;
  levels *= opacity;
#elif CHANNELS == 4
  float16 opacity = levels.s33337777bbbbffff;
  opacity.s37bf = 1;
  levels *= opacity;
#endif
  return levels;
}

// `sums` has the channels in its first lanes. A pixel that comes out clear is black.
void store_pixel(float4 sums, global uchar* pixel) {
#if CHANNELS == 2
  sums.x = sums.y < 0.5f ? 0 : sums.x / sums.y;
#elif CHANNELS == 4
  sums.xyz = sums.w < 0.5f ? (float3)0 : sums.xyz / sums.w;
#endif
  const int4 levels = clamp(convert_int4(sums + 0.5f), 0, 255);
  pixel[0] = levels.x;
  if (CHANNELS > 1) pixel[1] = levels.y;
  if (CHANNELS > 2) pixel[2] = levels.z;
  if (CHANNELS > 3) pixel[3] = levels.w;
}

void stamp_result(global uchar* result, uint side, uint stamp) {
  ((global uint*)result)[(side * side * CHANNELS + 3) / 4] = stamp;
}
