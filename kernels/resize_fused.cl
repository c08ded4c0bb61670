// The resize for processors: both passes in one kernel, so that what lies between them stays in the cache.
//
// A work-item makes a band of BAND rows, from left to right. It filters the source downwards in blocks of 16
// pixels, converting each byte once for all its rows, and keeps the last KEPT blocks. The host
// defines both. The spans and weights down are for a whole band, and those across are in whole blocks.

// From 16 pixels in a row to one vector for each channel.
void separate(const Lanes* mixed, float16* planes) {
  EACH(channel, CHANNELS) {
    Lanes plane = mixed[0];
    EACH(pixel, 16) {
      const int place = pixel * CHANNELS + channel;
      plane.lanes[pixel] = mixed[place / 16].lanes[place % 16];
    }
    planes[channel] = plane.all;
  }
}

// The sum of the lanes of each channel's vector.
float4 totals(const float16* planes) {
  Lanes folded = {(float16)0};
  EACH(channel, CHANNELS) {
    Lanes plane = {planes[channel]};
    plane.halves[0] += plane.halves[1];
    folded.quarters[channel] = plane.quarters[0] + plane.quarters[1];
  }
  Lanes turned = folded;
  EACH(lane, 16) turned.lanes[lane] = folded.lanes[lane % 4 * 4 + lane / 4];
  return (turned.quarters[0] + turned.quarters[1]) + (turned.quarters[2] + turned.quarters[3]);
}

// Filters two blocks downwards, into `kept`. Two vectors at a time: with fewer the additions wait for each
// other, and with more the sums overflow AVX2's registers.
void filter_down(global const uchar16* corner, uint pitch, uint rows, global const float* weights,
                 float16 kept[2][BAND][CHANNELS]) {
  Lanes mixed[BAND][2 * CHANNELS];
  EACH(pair, CHANNELS) {
    float16 sums[BAND][2];
    EACH(row, BAND) EACH(part, 2) sums[row][part] = 0;
    global const uchar16* bytes = corner + 2 * pair;
    global const float* weight = weights;
    for (uint tap = 0; tap < rows; ++tap, bytes += pitch, weight += BAND) {
      EACH(part, 2) {
        const float16 levels = weighed(bytes[part]);
        EACH(row, BAND) sums[row][part] += weight[row] * levels;
      }
    }
    EACH(row, BAND) EACH(part, 2) mixed[row][2 * pair + part].all = sums[row][part];
  }
  EACH(row, BAND) EACH(block, 2) separate(mixed[row] + block * CHANNELS, kept[block][row]);
}

// `pitch` is in vectors.
kernel void resize_fused(global const uchar16* source, global uchar* result, uint pitch, uint height,
                         uint side, global const uint2* down_spans, global const float* down_weights,
                         uint down_stride, global const uint2* across_spans,
                         global const float16* across_weights, uint across_stride) {
  const uint band = get_global_id(0);
  const uint2 rows = down_spans[band];

  float16 kept[KEPT][BAND][CHANNELS];
  uint next_block = 0;
  for (uint x = 0; x < side; ++x) {
    const uint2 blocks = across_spans[x] / 16;
    for (; next_block < blocks.x + blocks.y; next_block += 2) {
      filter_down(source + rows.x * pitch + next_block * CHANNELS, pitch, rows.y,
                  down_weights + band * down_stride, kept + next_block % KEPT);
    }

    EACH(row, BAND) {
      float16 sums[CHANNELS];
      EACH(channel, CHANNELS) sums[channel] = 0;
      for (uint block = 0; block < blocks.y; ++block) {
        const float16 weights = across_weights[x * (across_stride / 16) + block];
        EACH(channel, CHANNELS) sums[channel] += weights * kept[(blocks.x + block) % KEPT][row][channel];
      }
      const uint y = band * BAND + row;
      if (y < side) store_pixel(totals(sums), result + (y * side + x) * CHANNELS);
    }
  }
  if (band == 0) stamp_result(result, side, *(global const uint*)(source + height * pitch));
}
