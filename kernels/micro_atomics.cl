// With a mask of zero all items add to one counter, and with all bits set each has its own. It is an
// argument, since compilers merge the additions of items that they know to share an address.
kernel void atomic_global(global uint* checksum, uint key, uint rounds, uint mask) {
  const uint item = get_global_id(0);
  for (uint round = 0; round < rounds; ++round) atomic_add(&checksum[item & mask], key);
  atomic_inc(&checksum[item]);
}

kernel void atomic_local(global uint* checksum, uint key, uint rounds, uint mask, local uint* counters) {
  const uint own = get_local_id(0);
  counters[own] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint round = 0; round < rounds; ++round) atomic_add(&counters[own & mask], key);
  barrier(CLK_LOCAL_MEM_FENCE);
  checksum[get_global_id(0)] += counters[own] + 1u;
}
