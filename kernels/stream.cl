// A triad in place: two reads and one write per element. The xorshift is a bijection that keeps moving every
// bit about, so an error never fades, and the same error in a later step does not cancel it.
kernel void triad(global uint4* sums, global const uint4* terms, uint key) {
  const size_t i = get_global_id(0);
  uint4 sum = sums[i];
  sum ^= sum << 13;
  sum ^= sum >> 17;
  sum ^= sum << 5;
  sums[i] = sum ^ terms[i] ^ key;
}
