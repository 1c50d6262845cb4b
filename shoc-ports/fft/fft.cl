// 512-point complex transforms, in place: three radix-8 Stockham passes, which leave the result in
// natural order. A work-group of 64 takes one row, and each work-item holds eight of its points.
//
// The host defines REAL as float or double, and puts before this text
//   constant REAL cosine[512], sine[512];    // of 2 pi i / 512
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")
#define ROW_KERNEL kernel __attribute__((reqd_work_group_size(64, 1, 1))) void

// Real and imaginary parts are kept apart, so that a CPU can run work-items in its vector lanes.
typedef struct {
  REAL re[8], im[8];
} Points;

// Multiplies point `i` by the conjugate of (c, s).
INLINE void rotate_point(Points* p, int i, REAL c, REAL s) {
  const REAL re = p->re[i], im = p->im[i];
  p->re[i] = re * c + im * s;
  p->im[i] = im * c - re * s;
}

INLINE void quarter_turn(Points* p, int i) {
  const REAL re = p->re[i];
  p->re[i] = p->im[i];
  p->im[i] = -re;
}

// Replaces each two points that are `span` apart with their sum and their difference.
INLINE void butterflies(Points* p, int span) {
  UNROLLED for (int pair = 0; pair < 4; ++pair) {
    const int a = pair / span * 2 * span + pair % span, b = a + span;
    const REAL re = p->re[a] - p->re[b], im = p->im[a] - p->im[b];
    p->re[a] += p->re[b];
    p->im[a] += p->im[b];
    p->re[b] = re;
    p->im[b] = im;
  }
}

// Leaves frequency k at index place_of(k).
INLINE void transform8(Points* p) {
  butterflies(p, 4);
  rotate_point(p, 5, cosine[64], sine[64]);
  quarter_turn(p, 6);
  rotate_point(p, 7, cosine[192], sine[192]);
  butterflies(p, 2);
  quarter_turn(p, 3);
  quarter_turn(p, 7);
  butterflies(p, 1);
}

INLINE int place_of(int k) { return (k & 1) << 2 | (k & 2) | k >> 2; }

// One spare word in every 32 spreads strided stores over a GPU's memory banks.
INLINE uint padded(uint i) { return i + (i >> 5); }

typedef struct {
  REAL re[512 + 16], im[512 + 16];
} Row;

// Ends a pass that made transforms of length 8 * `done`, and fetches the points for the next.
INLINE void regroup(Points* p, int done, local Row* row) {
  const uint item = get_local_id(0), first = item / done * done * 8 + item % done;
  UNROLLED for (int k = 0; k < 8; ++k) {
    row->re[padded(first + k * done)] = p->re[place_of(k)];
    row->im[padded(first + k * done)] = p->im[place_of(k)];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint angle = item % (8 * done) * (8 / done);
  UNROLLED for (int k = 0; k < 8; ++k) {
    p->re[k] = row->re[padded(item + 64 * k)];
    p->im[k] = row->im[padded(item + 64 * k)];
    if (k > 0) rotate_point(p, k, cosine[k * angle], sine[k * angle]);
  }
}

// `re` is 0 for the forward transform. With 1 the two parts change places on the way in and on the
// way out, which makes it the inverse.
INLINE void transform512(global REAL* rows, int re, REAL scale, local Row* scratch) {
  global REAL* mine = rows + 2 * (get_group_id(0) * 512 + get_local_id(0));
  Points p;
  UNROLLED for (int k = 0; k < 8; ++k) {
    p.re[k] = mine[128 * k + re];
    p.im[k] = mine[128 * k + 1 - re];
  }
  transform8(&p);
  regroup(&p, 1, scratch);
  transform8(&p);
  barrier(CLK_LOCAL_MEM_FENCE);
  regroup(&p, 8, scratch);
  transform8(&p);
  UNROLLED for (int k = 0; k < 8; ++k) {
    mine[128 * k + re] = p.re[place_of(k)] * scale;
    mine[128 * k + 1 - re] = p.im[place_of(k)] * scale;
  }
}

ROW_KERNEL forward(global REAL* rows) {
  local Row scratch;
  transform512(rows, 0, 1, &scratch);
}

ROW_KERNEL inverse(global REAL* rows) {
  local Row scratch;
  transform512(rows, 1, (REAL)1 / 512, &scratch);
}

// Sets `differ` unless the first `points` points equal as many after them.
ROW_KERNEL compare_halves(global const REAL* rows, int points, global int* differ) {
  global const REAL* first = rows + get_group_id(0) * 1024 + get_local_id(0);
  global const REAL* second = first + 2 * (size_t)points;
  int unequal = 0;
  UNROLLED for (int k = 0; k < 16; ++k) unequal |= first[64 * k] != second[64 * k];
  if (unequal) *differ = 1;
}
