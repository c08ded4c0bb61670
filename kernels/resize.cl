// What both forms of the resize share. The host defines CHANNELS: grey, grey and alpha, RGB or RGBA.
//
// A source's rows are padded to a multiple of 32 pixels. Each output row or column has a span, the first
// source row or column that it draws on and their number, and a row of `stride` weights in a table.
//
// A stamp, one word, follows the pixels in each buffer. Every kernel copies it on, so a result shows which
// upload it came from.

#define EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); ++index)

// Lanes are moved one by one, and compilers make shuffles of that. Swizzles would crash Oclgrind's check for
// uninitialised values.
typedef union {
  float16 all;
  float8 halves[2];
  float4 quarters[4];
  float lanes[16];
} Lanes;

// Converts to floats, with each colour multiplied by its pixel's opacity.
float16 weighed(uchar16 bytes) {
  const Lanes levels = {convert_float16(bytes)};
  if (CHANNELS % 2 == 1) return levels.all;
  Lanes opacity = levels;
  EACH(lane, 16) opacity.lanes[lane] = (lane + 1) % CHANNELS == 0 ? 1 : levels.lanes[lane | (CHANNELS - 1)];
  return levels.all * opacity.all;
}

// `sums` has the channels in its first lanes. A pixel that comes out clear is black.
void store_pixel(float4 sums, global uchar* pixel) {
  if (CHANNELS % 2 == 0) {
    const float alpha = CHANNELS == 2 ? sums.y : sums.w;
    sums *= alpha < 0.5f ? 0 : 1 / alpha;
    if (CHANNELS == 2) sums.y = alpha;
    if (CHANNELS == 4) sums.w = alpha;
  }
  // Oclgrind misreads scalar bounds.
  const int4 levels = clamp(convert_int4(sums + 0.5f), (int4)0, (int4)255);
  pixel[0] = levels.x;
  if (CHANNELS > 1) pixel[1] = levels.y;
  if (CHANNELS > 2) pixel[2] = levels.z;
  if (CHANNELS > 3) pixel[3] = levels.w;
}

void stamp_result(global uchar* result, uint side, uint stamp) {
  ((global uint*)result)[(side * side * CHANNELS + 3) / 4] = stamp;
}
