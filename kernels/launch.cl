// The least work that still proves that this launch ran, once and in order.
kernel void launch(global uint* digest, uint key) {
  digest[0] = chain(digest[0], key);
}
