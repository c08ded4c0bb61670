// Goes before a recorded program's source, to see whether its results depend on the order of its work-items.
static inline size_t clrig_local_id(uint d) {
  return get_local_size(d) - 1 - get_local_id(d);
}

static inline size_t clrig_group_id(uint d) {
  return CLRIG_ACROSS_GROUPS ? get_num_groups(d) - 1 - get_group_id(d) : get_group_id(d);
}

static inline size_t clrig_global_id(uint d) {
  return get_global_offset(d) + clrig_group_id(d) * get_local_size(d) + clrig_local_id(d);
}

#define get_local_id clrig_local_id
#define get_group_id clrig_group_id
#define get_global_id clrig_global_id
