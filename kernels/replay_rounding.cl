// Goes before a recorded program's source, to see how far other rounding moves its results.
#pragma OPENCL FP_CONTRACT OFF

// The value of a call, moved by up to `ulps` in a direction that depends on the value. It works for scalars and
// vectors of any precision. fmin and fmax remove the NaN that an infinite value gives.
#define CLRIG_MOVED(call, ulps)                                                          \
  ({                                                                                     \
    typedef __typeof__(call) clrig_type;                                                 \
    const clrig_type clrig_value = (call), clrig_one = (clrig_type)1;                    \
    const clrig_type clrig_wave = (cospi)(clrig_value * (clrig_type)9973);               \
    clrig_value*(clrig_one + (nextafter(clrig_one, (clrig_type)2) - clrig_one) *         \
                                 (clrig_type)ulps * fmax(fmin(clrig_wave, clrig_one), -clrig_one)); \
  })
