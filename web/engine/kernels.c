// Every loop over a tensor, for WebAssembly SIMD. The compiler vectorizes the plain ones.
// A batch is stored as (units, examples), and a weight matrix as in PyTorch: (out, in).

#define KERNEL(name) __attribute__((export_name(#name))) name
#define INLINE static inline __attribute__((always_inline))
#define EACH(i, n) for (int i = 0; i < (n); i++)
#define ANY_ORDER _Pragma("clang fp reassociate(on)")  // lets a sum be vectorized
#define ABS __builtin_fabsf
#define SQRT __builtin_sqrtf

typedef float *restrict Out;
typedef const float *restrict In;
typedef float Eight __attribute__((vector_size(32), aligned(4)));

// ---- Matrices ----

// One tile of a product stays in registers: `rows` rows of one `Lanes` each.
#define TILE(Lanes, rows)                                                      \
  {                                                                            \
    Lanes sum[rows] = {0};                                                     \
    In left = a + i * a_row, right = b + j;                                    \
    for (int p = k; p; p--, left += a_column, right += n)                      \
      EACH(r, rows) sum[r] += left[r * a_row] * *(const Lanes *)right;         \
    EACH(r, rows) {                                                            \
      Lanes *to = (Lanes *)(c + (i + r) * n + j);                              \
      *to = add ? *to + factor * sum[r] : factor * sum[r];                     \
    }                                                                          \
  }
#define ROWS(rows)                                                             \
  for (; i + rows <= m; i += rows) {                                           \
    int j = 0;                                                                 \
    for (; j + 8 <= n; j += 8) TILE(Eight, rows)                               \
    for (; j < n; j++) TILE(float, rows)                                       \
  }

// c (m, n) = factor * a (m, k) b (k, n), or is added to. The strides of a can transpose it.
void KERNEL(product)(Out c, In a, In b, int m, int n, int k, int a_row, int a_column,
                     float factor, int add) {
  int i = 0;
  ROWS(4)
  ROWS(1)
}

void KERNEL(transpose)(Out to, In from, int rows, int columns) {
  EACH(j, columns) {
#pragma clang loop vectorize(disable) unroll_count(4)
    EACH(i, rows) to[j * rows + i] = from[i * columns + j];
  }
}

void KERNEL(addToRows)(Out x, In bias, int rows, int n) {
  EACH(i, rows) EACH(j, n) x[i * n + j] += bias[i];
}

INLINE float dot(const float *x, const float *y, int n) {
  ANY_ORDER float sum = 0;
#pragma clang loop interleave_count(4)  // four sums, so that no addition waits for the last
  EACH(i, n) sum += x[i] * y[i];
  return sum;
}

void KERNEL(addRowSums)(Out sums, In x, int rows, int n, float factor) {
  EACH(i, rows) {
    ANY_ORDER float sum = 0;
    EACH(j, n) sum += x[i * n + j];
    sums[i] += factor * sum;
  }
}

// Gram-Schmidt on the rows. The second pass removes what rounding left of the first.
void KERNEL(orthonormalize)(float *x, int rows, int n) {
  EACH(i, rows) {
    float *row = x + i * n;
    EACH(pass, 2) EACH(earlier, i) {
      float overlap = dot(row, x + earlier * n, n);
      EACH(j, n) row[j] -= overlap * x[earlier * n + j];
    }
    float length = SQRT(dot(row, row, n));
    EACH(j, n) row[j] /= length;
  }
}

// ---- Elementwise ----

void KERNEL(scale)(float *to, const float *x, int n, float factor) { EACH(i, n) to[i] = factor * x[i]; }
void KERNEL(addScaled)(Out to, In x, int n, float factor) { EACH(i, n) to[i] += factor * x[i]; }
void KERNEL(multiply)(Out to, In x, int n) { EACH(i, n) to[i] *= x[i]; }

// Quick in float32, and done again in float64 if a square may have left its range.
double KERNEL(sumOfSquares)(In x, int n) {
  ANY_ORDER float quick = dot(x, x, n);
  if (quick > 1e-30f && quick < 1e38f) return quick;
  double sum = 0;
  EACH(i, n) sum += (double)x[i] * x[i];
  return sum;
}

double KERNEL(squaredDistance)(In x, In y, int n) {
  ANY_ORDER double sum = 0;
  EACH(i, n) sum += ((double)x[i] - y[i]) * ((double)x[i] - y[i]);
  return sum;
}

// e^x and e^x - 1 for x <= 0, each with a small relative error. e^x is 0 below e^-80.
typedef struct { float value, less_one; } Exp;
INLINE Exp exp_of(float given) {
  float x = given < -80 ? -80 : given;
  union { float number; int bits; } whole = {x * 1.44269504f + 12582912.f}, power;  // rounds
  float k = whole.number - 12582912.f, r = x - k * 0.693359375f + k * 2.12194440e-4f;
  float rest = r + r * r * (1 / 2.f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f + r * (1 / 720.f)))));
  power.bits = (unsigned)(whole.bits + 127) << 23;
  float part = power.number * rest;
  return (Exp){given < -80 ? 0 : part + power.number, part + (power.number - 1)};
}

typedef struct { float value, slope; } Point;
INLINE Point rectifier(float z, float leak) {
  float slope = z > 0 ? 1 : leak;
  return (Point){slope * z, slope};
}
INLINE Point sigmoid(float z) {
  float e = exp_of(-ABS(z)).value, upper = 1 / (1 + e);
  return (Point){z > 0 ? upper : e * upper, e * upper * upper};
}
INLINE Point tanh_of(float z) {
  Exp e = exp_of(-2 * ABS(z));
  float upper = 1 / (1 + e.value);
  return (Point){__builtin_copysignf(e.less_one * upper, z), 4 * e.value * upper * upper};
}
INLINE Point elu(float z, float alpha, float factor) {
  Exp e = exp_of(-ABS(z));
  return (Point){factor * (z > 0 ? z : alpha * e.less_one), factor * (z > 0 ? 1 : alpha * e.value)};
}
INLINE Point gelu(float z) {  // the normal tail is Abramowitz and Stegun's 26.2.17
  float t = 1 / (1 + 0.2316419f * ABS(z)), density = 0.39894228f * exp_of(-z * z / 2).value;
  float tail = density * t * (0.31938153f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
  float below = z > 0 ? 1 - tail : tail;
  return (Point){z * below, below + z * density};
}

// Each turns z into f(z) in place, and writes f'(z).
#define ACTIVATION(name, point)                    \
  void KERNEL(name)(Out x, Out slopes, int n) {    \
    EACH(i, n) {                                   \
      float z = x[i];                              \
      Point f = point;                             \
      x[i] = f.value, slopes[i] = f.slope;         \
    }                                              \
  }
ACTIVATION(f_linear, rectifier(z, 1))
ACTIVATION(f_relu, rectifier(z, 0))
ACTIVATION(f_leaky_relu, rectifier(z, 0.01f))
ACTIVATION(f_sigmoid, sigmoid(z))
ACTIVATION(f_tanh, tanh_of(z))
ACTIVATION(f_elu, elu(z, 1, 1))
ACTIVATION(f_selu, elu(z, 1.67326324f, 1.05070099f))
ACTIVATION(f_gelu, gelu(z))

// ---- Normalization ----

// Statistics are per unit for batch norm, and per example for LayerNorm.
#define CELLS(statement)                                                                 \
  if (per_unit) EACH(i, units) EACH(j, n) { ANY_ORDER int at = i * n + j, s = i; statement; } \
  else EACH(i, units) EACH(j, n) { int at = i * n + j, s = j; statement; }

void KERNEL(moments)(Out mean, Out variance, In x, int units, int n, int per_unit) {
  int groups = per_unit ? units : n;
  float count = per_unit ? n : units;
  EACH(s, groups) mean[s] = variance[s] = 0;
  CELLS(mean[s] += x[at])
  EACH(s, groups) mean[s] /= count;
  CELLS(variance[s] += (x[at] - mean[s]) * (x[at] - mean[s]))
  EACH(s, groups) variance[s] /= count;
}

void KERNEL(normalize)(Out y, Out unit, Out inverse, In x, In mean, In variance, In gamma,
                       In beta, int units, int n, int per_unit) {
  // An infinite variance must surface as NaN, and not turn the signal into zeros.
  EACH(s, per_unit ? units : n) inverse[s] = 1 / SQRT(variance[s] + 1e-5f) + 0 * variance[s];
  CELLS(unit[at] = (x[at] - mean[s]) * inverse[s]; y[at] = gamma[i] * unit[at] + beta[i])
}

void KERNEL(normalizeBack)(Out g, Out d_gamma, Out mean, Out along, In unit, In inverse,
                           In gamma, int units, int n, int per_unit) {
  float share = 1.f / (per_unit ? n : units);
  EACH(i, units) d_gamma[i] = dot(g + i * n, unit + i * n, n);
  EACH(s, per_unit ? units : n) mean[s] = along[s] = 0;
  CELLS(g[at] *= gamma[i]; mean[s] += g[at]; along[s] += g[at] * unit[at])
  CELLS(g[at] = inverse[s] * (g[at] - share * (mean[s] + unit[at] * along[s])))
}

// ---- Recurrent cells ----
// `gates` has a block of n numbers for each gate, in PyTorch's order, and their `slopes` too.

void KERNEL(lstm)(Out h, Out c, In c_before, In gates, int n) {
  EACH(i, n) {
    c[i] = gates[n + i] * c_before[i] + gates[i] * gates[2 * n + i];
    h[i] = gates[3 * n + i] * tanh_of(c[i]).value;
  }
}

void KERNEL(lstmBack)(Out d_in, Out d_forget, Out d_new, Out d_out, Out d_c, In d_h, In c,
                      In c_before, In gates, int n) {
  EACH(i, n) {
    Point squashed = tanh_of(c[i]);
    float total = d_c[i] + d_h[i] * gates[3 * n + i] * squashed.slope;
    d_in[i] = total * gates[2 * n + i];
    d_forget[i] = total * c_before[i];
    d_new[i] = total * gates[i];
    d_out[i] = d_h[i] * squashed.value;
    d_c[i] = total * gates[n + i];
  }
}

// On entry the third block holds the state's share of the candidate, and `candidate` the input's.
void KERNEL(gru)(Out h, Out candidate, Out slope, In h_before, In gates, int n) {
  EACH(i, n) {
    Point f = tanh_of(candidate[i] + gates[i] * gates[2 * n + i]);
    candidate[i] = f.value, slope[i] = f.slope;
    h[i] = f.value + gates[n + i] * (h_before[i] - f.value);
  }
}

void KERNEL(gruBack)(Out d_reset, Out d_update, Out d_new, Out d_h, In candidate, In h_before,
                     In gates, In slopes, int n) {
  EACH(i, n) {
    d_new[i] = d_h[i] * (1 - gates[n + i]) * slopes[2 * n + i];
    d_reset[i] = d_new[i] * gates[2 * n + i] * slopes[i];
    d_update[i] = d_h[i] * (h_before[i] - candidate[i]) * slopes[n + i];
    d_h[i] *= gates[n + i];
  }
}

// ---- Optimizers ----
// WebAssembly cannot flush denormals, which are slow. What is flushed here moves no weight.

INLINE float flushed(float x, float least) { return ABS(x) < least ? 0 : x; }

void KERNEL(momentum)(Out w, Out velocity, In g, int n, float factor, float rate) {
  EACH(i, n) {
    velocity[i] = flushed(0.9f * velocity[i] + factor * g[i], 1e-25f);
    w[i] -= rate * velocity[i];
  }
}

void KERNEL(adam)(Out w, Out mean, Out square, In g, int n, float factor, float rate, float unbias) {
  EACH(i, n) {
    float gradient = flushed(factor * g[i], 1e-17f);
    mean[i] = flushed(0.9f * mean[i] + 0.1f * gradient, 1e-25f);
    square[i] = flushed(0.999f * square[i] + 0.001f * gradient * gradient, 1e-37f);
    w[i] -= rate * mean[i] / (SQRT(square[i]) * unbias + 1e-8f);
  }
}
