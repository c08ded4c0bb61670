// Word i of a buffer is i * PATTERN_STEP + key. A work-group covers one stretch of RUN words for each item.
#define FOR_EACH_WORD(i)                                                               \
  const uint first = get_group_id(0) * get_local_size(0) * RUN + get_local_id(0);      \
  const uint end = min((uint)((get_group_id(0) + 1) * get_local_size(0) * RUN), size); \
  for (uint i = first; i < end; i += STRIDE)

// With `salted` set to 1 each page gets an offset of its own, so that no two stretches have one sum.
kernel void fill(global uint* buffer, uint size, uint key, uint salted) {
  FOR_EACH_WORD(i) {
    buffer[i] = i * PATTERN_STEP + key + salted * chain(0u, i / PAGE);
  }
}

// It counts the words that are right, so that it cannot pass by doing nothing.
kernel void count_right(global const uint* buffer, uint size, uint key, global uint* total) {
  uint right = 0;
  FOR_EACH_WORD(i) {
    right += buffer[i] == i * PATTERN_STEP + key;
  }
  atomic_add(total, right);
}
