// With a mask of zero all items add to one counter, and with all bits set each has its own. It is an
// argument, since compilers merge the additions of items that they know to share an address.
kernel void atomic_global(global uint* ledger, uint key, uint rounds, uint mask) {
  const uint item = get_global_id(0);
  for (uint round = 0; round < rounds; ++round) atomic_add(&ledger[item & mask], key);
  atomic_inc(&ledger[item]);
}

kernel void atomic_local(global uint* ledger, uint key, uint rounds, uint mask, local uint* counters) {
  const uint own = get_local_id(0);
  counters[own] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint round = 0; round < rounds; ++round) atomic_add(&counters[own & mask], key);
  barrier(CLK_LOCAL_MEM_FENCE);
  ledger[get_global_id(0)] += counters[own] + 1u;
}
