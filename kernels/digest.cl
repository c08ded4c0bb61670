// Folds a value into a running digest. For a given value this is a bijection of the digest, so a step that
// went wrong or never ran changes every later digest. benchmarks/workloads/digest.hpp has the host's version.
uint chain(uint digest, uint value) {
  const uint mixed = (digest ^ value) * 0x9e3779b1u;
  return (mixed ^ (mixed >> 15)) + 1u;
}
