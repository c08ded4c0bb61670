// Independent chains of multiply-adds. Each recurrence neither settles nor can be shortened by a compiler,
// and is exact, so the host predicts its result bit for bit. REPEAT(S) does S as often as a round has steps.
#if defined(FP16)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define NUMBER half
#define BITS(x) VECTOR(convert_uint)(VECTOR(as_ushort)(x))
#elif defined(FP32)
#define NUMBER float
#define BITS(x) VECTOR(as_uint)(x)
#elif defined(FP64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define NUMBER double
#define BITS(x) VECTOR(convert_uint)(VECTOR(as_ulong)(x) ^ (VECTOR(as_ulong)(x) >> 32))
#endif

#if defined(NUMBER)
// The chaotic map x^2 + c: an error of one bit at any step changes the result.
typedef VECTOR(NUMBER) number;
#define BEGIN(c) number x##c = VECTOR(JOIN(convert_, NUMBER))(LOAD(inputs + c * WIDTH)) * (NUMBER)0x1p-8f;
#define STEP(c) x##c = fma(x##c, x##c, (number)((NUMBER)OFFSET));
#define END(c) sum += BITS(x##c);
#elif defined(INT32)
// A Feistel network, since x^2 + c on integers soon forgets where it began.
#define BEGIN(c) words x##c = LOAD(inputs + c * WIDTH), y##c = x##c + 0x9e3779b1u;
#define STEP(c)        \
  x##c += y##c * y##c; \
  y##c += x##c * x##c;
#define END(c) sum += x##c ^ y##c;
#else
// This recurrence only counts up, because mad24 is defined only for factors that stay within 24 bits.
#define BEGIN(c) words x##c = LOAD(inputs + c * WIDTH);
#define STEP(c) x##c = mad24(x##c, (words)(one), (words)(1));
#define END(c) sum += x##c;
#endif

kernel void arithmetic(global uint* checksum, uint key, uint rounds, global const uint* ring, uint one) {
  const uint item = get_global_id(0);
  global const uint* inputs = ring + item % STARTS;
  EACH(BEGIN)
  for (uint round = 0; round < rounds; ++round) {
    REPEAT(EACH(STEP))
  }
  words sum = 0;
  EACH(END)
  checksum[item] += TOTAL(sum) * key + 1u;
}
