// The least that a launch can do and still be checked. The host defines STAMP, to make a program that no
// cache has seen.
kernel void stamp(global uint* checksum, uint key) {
  checksum[0] += STAMP * key + 1u;
}
