// A triad in place: two reads and one write per element. The xorshift is a bijection that keeps moving every
// bit about, so an error never fades, and the same error in a later step does not cancel it.
// The host defines Words as a vector of uint.
kernel void triad(global Words* sums, global const Words* terms, uint key) {
  const size_t i = get_global_id(0);
  Words sum = sums[i];
  sum ^= sum << 13;
  sum ^= sum >> 17;
  sum ^= sum << 5;
  sums[i] = sum ^ terms[i] ^ key;
}
