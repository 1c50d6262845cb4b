// The devices' half of MapReduce. It needs no lock and no 64-bit atomic, so it takes any Key and
// Value on any device. The host defines those, MGL_SLOTS and MGL_HEADER.
//
// A log is a list of pairs that only grows, and in which a key may occur many times. Each pair is
// also chained into a bucket, by its key's hash. A later kernel gives each bucket to one work-item,
// which can so reduce it undisturbed. pairs.hpp has the layout.

typedef struct {
  global uint* counts;
  global Key* keys;
  global Value* values;
  global uint* next;  // places counted from 1, with 0 for the end of a chain
  global uint* heads;
  uint capacity;
} MglLog;

// A work-item's own pairs. They go to the log when they are crowded out, and at the end.
typedef struct {
  MglLog log;
  Key keys[MGL_SLOTS];
  Value values[MGL_SLOTS];
  uchar used[MGL_SLOTS];
} Emitter;

static Value reduce(Value a, Value b);

static MglLog mgl_open(global const uchar* memory, uint capacity) {
  MglLog opened;
  opened.counts = (global uint*)memory;
  opened.keys = (global Key*)(memory + MGL_HEADER);
  opened.values = (global Value*)(opened.keys + capacity);
  opened.next = (global uint*)(opened.values + capacity);
  opened.heads = opened.next + capacity;
  opened.capacity = capacity;
  return opened;
}

// The key's four bytes from `first`, or those that it has.
static uint mgl_word(Key key, uint first) {
  uint word = 0;
  for (uint byte = 0; byte < 4 && first + byte < sizeof(Key); ++byte) {
    word |= (uint)((const uchar*)&key)[first + byte] << (8 * byte);
  }
  return word;
}

static int mgl_compare(Key a, Key b) {
  for (uint at = 0; at < sizeof(Key); at += 4) {
    if (mgl_word(a, at) != mgl_word(b, at)) return mgl_word(a, at) < mgl_word(b, at) ? -1 : 1;
  }
  return 0;
}

static uint mgl_hash(Key key, uint salt) {
  uint hash = salt * 0x632BE5ABu;
  for (uint at = 0; at < sizeof(Key); at += 4) {
    hash = (hash ^ mgl_word(key, at)) * 0x9E3779B1u;
    hash ^= hash >> 15;
  }
  return hash * 0x9E3779B1u;
}

// A full log goes on counting, so that the host learns how much room it would have needed.
static void mgl_append(MglLog to, Key key, Value value, uint salt) {
  const uint at = atomic_inc(to.counts);
  if (at < to.capacity) {
    to.keys[at] = key;
    to.values[at] = value;
    to.next[at] = atomic_xchg(to.heads + mul_hi(mgl_hash(key, salt), to.capacity / 2), at + 1);
  } else if (at >= 1u << 31) {
    atomic_dec(to.counts);
  }
}

// Each work-group has its own salt, so a frequent key makes many short chains and not one long one.
static void mgl_spill(Emitter* out, uint slot) {
  mgl_append(out->log, out->keys[slot], out->values[slot], get_group_id(0));
}

static void emit(Emitter* out, Key key, Value value) {
  const uint home = mul_hi(mgl_hash(key, 0), (uint)MGL_SLOTS);
  uint slot = home;
  for (uint tries = 1; out->used[slot]; ++tries) {
    if (mgl_compare(out->keys[slot], key) == 0) {
      out->values[slot] = reduce(out->values[slot], value);
      return;
    }
    if (tries == 4) {
      mgl_spill(out, slot);
      break;
    }
    slot = (home + tries) % MGL_SLOTS;
  }
  out->used[slot] = 1;
  out->keys[slot] = key;
  out->values[slot] = value;
}

static void mgl_begin(Emitter* out, global uchar* memory, uint capacity) {
  out->log = mgl_open(memory, capacity);
  for (uint slot = 0; slot < MGL_SLOTS; ++slot) out->used[slot] = 0;
}

static void mgl_end(Emitter* out) {
  for (uint slot = 0; slot < MGL_SLOTS; ++slot) {
    if (out->used[slot]) mgl_spill(out, slot);
  }
}

// Finds a bucket's least key, or the next above `*key`, and reduces its values. It writes nothing
// to the log, so a task that reads one can be run again.
static bool mgl_reduce_next(MglLog from, uint bucket, bool first, Key* key, Value* value) {
  uint least = 0;
  for (uint link = from.heads[bucket]; link != 0; link = from.next[link - 1]) {
    const Key other = from.keys[link - 1];
    if (!first && mgl_compare(other, *key) <= 0) continue;
    const int order = least == 0 ? -1 : mgl_compare(other, from.keys[least - 1]);
    if (order == 0) *value = reduce(*value, from.values[link - 1]);
    if (order < 0) {
      least = link;
      *value = from.values[link - 1];
    }
  }
  if (least != 0) *key = from.keys[least - 1];
  return least != 0;
}

// Adds a map's log to one in which equal keys share a bucket.
kernel void mgl_fold(global const uchar* source, uint source_capacity, global uchar* target,
                     uint capacity) {
  const MglLog from = mgl_open(source, source_capacity);
  Key key;
  Value value;
  for (uint bucket = get_global_id(0); bucket < source_capacity / 2; bucket += get_global_size(0)) {
    for (bool first = true; mgl_reduce_next(from, bucket, first, &key, &value); first = false) {
      mgl_append(mgl_open(target, capacity), key, value, 0);
    }
  }
}

// Adds plain pairs to such a log. They come from one part, and so would crowd into a few buckets
// without another salt.
kernel void mgl_link(global const uchar* keys, global const uchar* values, uint count,
                     global uchar* target, uint capacity) {
  for (uint at = get_global_id(0); at < count; at += get_global_size(0)) {
    mgl_append(mgl_open(target, capacity), ((global const Key*)keys)[at],
               ((global const Value*)values)[at], 1);
  }
}

// Writes each key of one part once, behind those of the parts before. A part is a range of hashes,
// and so of buckets.
kernel void mgl_extract(global const uchar* source, global uchar* target, uint capacity, uint part,
                        uint parts) {
  const MglLog from = mgl_open(source, capacity);
  global uint* counts = (global uint*)target;
  global Key* keys = (global Key*)(target + MGL_HEADER);
  global Value* values = (global Value*)(keys + capacity);
  uint before = 0;
  for (uint earlier = 0; earlier < part; ++earlier) before += counts[earlier];

  const ulong buckets = capacity / 2;
  const uint end = min(buckets, buckets * (part + 1) / parts + 1);
  Key key;
  Value value;
  for (uint bucket = buckets * part / parts + get_global_id(0); bucket < end;
       bucket += get_global_size(0)) {
    for (bool first = true; mgl_reduce_next(from, bucket, first, &key, &value); first = false) {
      if (mul_hi(mgl_hash(key, 0), parts) != part) continue;
      const uint at = before + atomic_inc(counts + part);
      keys[at] = key;
      values[at] = value;
    }
  }
}
