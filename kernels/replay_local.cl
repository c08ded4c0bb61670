// Fills local memory, so that a later kernel which reads it uninitialised finds other values there.
kernel void fill_local(volatile local uint* words, uint count, uint word) {
  for (uint i = 0; i < count; ++i) words[i] = word;
}
