// The three kernels of a gl-interop frame. benchmarks/probes/gl/pictures.cpp has the host's versions.
kernel void scramble(global const uint* in, global uint* out) {
  const size_t i = get_global_id(0);
  out[i] = chain(in[i], (uint)i);
}

kernel void blend(global const uint* in, global uint* out) {
  const size_t i = get_global_id(0);
  out[i] = chain(in[i], in[i + 1 == get_global_size(0) ? 0 : i + 1]);
}

// No two frames have the same key, so a frame that is left over from earlier never passes.
kernel void present(global const uint* in, global uint* out, uint key) {
  const size_t i = get_global_id(0);
  out[i] = in[i] ^ key;
}
