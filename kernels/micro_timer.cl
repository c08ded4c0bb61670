// One work-item that takes as long as it is told to, for checking the device's timer. REPEAT(S) does S as
// often as a turn has steps.
kernel void take_time(global uint* result, uint value, uint turns) {
  for (uint turn = 0; turn < turns; ++turn) {
    REPEAT(value = chain(value, turn);)
  }
  result[0] = value;
}
