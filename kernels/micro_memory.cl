// The host asks for one kernel at a time, since some drivers compile all that a program has.
//
// In the three global kernels a work-group covers one stretch of the buffer, and neighbouring items touch
// neighbouring vectors. An item has CHAINS accesses in flight.
#define FOR_EACH_ROUND                                                   \
  const uint group = get_local_size(0);                                  \
  uint at = get_group_id(0) * group * CHAINS * rounds + get_local_id(0); \
  for (uint round = 0; round < rounds; ++round, at += group * CHAINS)

#define FETCH(c) const words x##c = from[at + c * group];

#ifdef WANT_global_read
// One checksum entry for each group, or writing the checksums would lower the measured bandwidth.
kernel void global_read(global uint* checksum, uint key, uint rounds, global const words* restrict from) {
  local uint group_sum;
  if (get_local_id(0) == 0) group_sum = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  words sum = 0;
#define ADD(c) sum += x##c;
  FOR_EACH_ROUND {
    EACH(FETCH);
    EACH(ADD);
  }
  atomic_add(&group_sum, TOTAL(sum));
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) checksum[get_group_id(0)] += group_sum * key + 1u;
}
#endif

#ifdef WANT_global_write
kernel void global_write(global words* to, uint key, uint rounds) {
#define MAKE(c) to[at + c * group] = PATTERN(at + c * group, key);
  FOR_EACH_ROUND {
    EACH(MAKE)
  }
}
#endif

#ifdef WANT_global_copy
// Adding the key makes each launch's result differ from the last one's.
kernel void global_copy(global words* restrict to, uint key, uint rounds, global const words* restrict from) {
#define STORE(c) to[at + c * group] = x##c + key;
  FOR_EACH_ROUND {
    EACH(FETCH)
    EACH(STORE)
  }
}
#endif

#ifdef WANT_local_read
// Each round reads one place further on, up to `mask`. The compiler does not know that, so it can keep
// nothing in registers from one round to another.
kernel void local_read(global uint* checksum, uint key, uint rounds, local words* table, uint mask) {
  const uint own = get_local_id(0);
  for (uint i = own; i < get_local_size(0) + CHAINS * SPACING; i += get_local_size(0))
    table[i] = PATTERN(i, 0u);
  barrier(CLK_LOCAL_MEM_FENCE);
#define CLEAR(c) words sum##c = 0;
#define GATHER(c) sum##c += table[own + (round & mask) + c * SPACING];
#define MERGE(c) sum += sum##c;
  EACH(CLEAR)
  for (uint round = 0; round < rounds; ++round) {
    EACH(GATHER)
  }
  words sum = 0;
  EACH(MERGE)
  checksum[get_global_id(0)] += TOTAL(sum) * key + 1u;
}
#endif
