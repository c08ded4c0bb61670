// A triad in place: two reads and one write per element. The factor is odd, so nothing that goes wrong
// in one step can be multiplied away by later ones.
kernel void triad(global uint4* sums, global const uint4* terms, uint factor, uint key) {
  const size_t i = get_global_id(0);
  sums[i] = sums[i] * factor + terms[i] + key;
}
