// Goes before a recorded program's source, to see how far other rounding moves its results.
#pragma OPENCL FP_CONTRACT OFF

// The value of a call, enlarged by between a third of `ulps` and all of it. The part that is always there
// shows errors that add up, and the part that depends on the value shows those that would cancel. It works
// for scalars and vectors of any precision. fmin removes the NaN that an infinite value gives.
#define CLRIG_MOVED(call, ulps)                                                             \
  ({                                                                                        \
    typedef __typeof__(call) clrig_type;                                                    \
    const clrig_type clrig_value = (call), clrig_one = (clrig_type)1;                       \
    const clrig_type clrig_ulp = nextafter(clrig_one, (clrig_type)2) - clrig_one;           \
    const clrig_type clrig_wave = fmin((cospi)(clrig_value * (clrig_type)9973), clrig_one); \
    const clrig_type clrig_share = (clrig_wave + (clrig_type)2) / (clrig_type)3;            \
    clrig_value*(clrig_one + clrig_ulp * (clrig_type)ulps * clrig_share);                   \
  })
