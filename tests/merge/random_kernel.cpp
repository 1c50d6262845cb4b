#include "tests/merge/random_kernel.hpp"

namespace vcl::test {
namespace {

const std::vector<std::string> atomics{"atomic_add(counters + i, h)",
                                       "atomic_sub(counters + i, q)",
                                       "atomic_inc(counters + i)",
                                       "atomic_dec(counters + i)",
                                       "atomic_min(counters + i, h)",
                                       "atomic_max(counters + i, h)",
                                       "atomic_and(counters + i, h | h << 7)",
                                       "atomic_or(counters + i, h & h << 7)",
                                       "atomic_xor(counters + i, h)",
                                       "atomic_min((global int*)counters + i, (int)h)",
                                       "atomic_max((global int*)counters + i, (int)h)"};

}  // namespace

std::string RandomKernel::helpers() {
  return R"(
uint place(uint d) { return get_group_id(d) * get_local_size(d) + get_local_id(d); }
uint item(void) { return (place(2) * get_global_size(1) + place(1)) * get_global_size(0) + place(0); }
uint fetch(global const uint* from, int i, int n) { if (i < 0 || i >= n) return 7; return from[i]; }
uint wrapped(int i, int n) { return i < 0 ? n - 1 : i >= n ? 0 : i; }
uint mark(uint word) { return (word * 7 & 255) * 0x01010101u; }
)";
}

std::string RandomKernel::fill_in(char code, int depth) {
  switch (code) {
    case 'E':
      return expression(depth - 1);
    case 'C':
      return condition(depth - 1);
    case 'K':
      return one_of({"1", "2", "3", "4", "5", "8", "16"});
    case 'D':
      return one_of({"0", "0", "0", "1", "1", "2"});
    case 'S':
      return statement(depth - 1) + (below(3) == 0 ? statement(0) : "");
    default:
      return "v" + std::to_string(names_);
  }
}

std::string RandomKernel::expand(const std::vector<std::string>& forms, int depth) {
  const std::string form = one_of(forms);
  std::string text;
  for (std::size_t at = 0; at < form.size(); ++at) {
    text += form[at] == '$' ? fill_in(form[++at], depth) : form.substr(at, 1);
  }
  return text;
}

// All are of type uint, so that nothing overflows.
std::string RandomKernel::expression(int depth) {
  if (depth <= 0 || below(5) == 0) {
    if (below(3) != 0) return one_of(variables_);
    return expand(
        {"$Ku", "(uint)p", "q", "(uint)n", "(uint)get_local_id($D)", "(uint)get_group_id($D)",
         "(uint)get_global_size($D)", "(uint)get_num_groups($D)", "(uint)get_local_size($D)",
         "(uint)get_global_offset($D)", "place($D)", "item()"},
        0);
  }
  return expand({"($E + $E)",
                 "($E + $K)",
                 "($E - $K)",
                 "($E - $E)",
                 "($E * $K)",
                 "($E * $K + $E)",
                 "($E * (uint)p + $E)",
                 "($E * $E)",
                 "($E / $K)",
                 "($E % $K)",
                 "($E % (uint)p)",
                 "(uint)((int)$E / $K)",
                 "(uint)((int)$E % p)",
                 "($E / ($E % 5 + 1))",
                 "($E << $K)",
                 "($E >> ($E & 3))",
                 "(uint)((int)$E >> $K)",
                 "($E & $E)",
                 "($E & ~3u)",
                 "($E | $K)",
                 "($E ^ $E)",
                 "(~$E)",
                 "min($E, $E)",
                 "max($E, $E)",
                 "(uint)min((int)$E, (int)$E)",
                 "(uint)max((int)$E, $K)",
                 "(uint)clamp((int)$E, 1, p)",
                 "abs((int)(short)$E)",
                 "($C ? $E : $E)",
                 "(uint)(uchar)$E",
                 "(uint)(char)$E",
                 "(uint)(short)($E * 1000u)",
                 "(uint)(((ulong)$E + q) >> $K)",
                 "(uint)((long)(int)$E * p / $K)",
                 "(uint)$C",
                 "mad24($E & 1023u, $Ku, $E)",
                 "((uint2)($E, $E) + (uint2)(1, $K)).yx.x",
                 "($E + q)",
                 "(a[$E % n] % $K)"},
                depth);
}

std::string RandomKernel::condition(int depth) {
  if (depth > 0 && below(3) == 0) return expand({"($C && $C)", "($C || $C)", "(!$C)"}, depth);
  return expand(
      {"($E < $E)", "((int)$E < (int)$E)", "((int)$E >= $K)", "($E <= (uint)p)", "($E == $E)",
       "($E != $Ku)", "((int)$E > p)", "(($E & 1) == 0)", "((ulong)$E - $K < p)", "(h % 3 == 0)"},
      std::max(depth, 1));
}

std::string RandomKernel::access() {
  const std::string bounded =
      expand({"int i = $E; if (i >= 0 && i < n)", "uint i = $E; if (i < n)",
              "int i = $E; if ((uint)i < n)", "int i = clamp((int)$E, 0, n - 1);",
              "uint i = $E % n;", "uint i = $E & (n - 1);", "uint i = min($E, n - 1u);",
              "uint i = wrapped($E, n);", "size_t i = $E; if (i < n)"},
             1 + static_cast<int>(below(3)));
  const std::string use = one_of(
      {"h = h * 31 + a[i];", "h = h * 31 + b[i];", "h = h * 31 + fetch(a, i + 1, n);",
       "h += ((global const uchar*)b)[i * 4 + 1];", "if (i + 3 < n) h ^= vload4(0, b + i).w;",
       "h += vload2(i / 2, a).x;", "h += (p & 1 ? a : b)[i];", "scattered[i] = mark(i);",
       "scattered[i] = mark(i);", "((global uchar*)scattered)[i] = mark(i / 4);",
       "vstore2((uint2)(mark(i & ~1), mark(i | 1)), i / 2, scattered);", atomic_ + ';',
       atomic_ + ';',
       orderly_ ? "h += a[i] >> 3;"
                : one_of({"h += " + atomic_, one_of(atomics), "h += scattered[i]"}) + ';'});
  return "{ " + bounded + " { " + use + " } }\n";
}

std::string RandomKernel::statement(int depth) {
  if (depth <= 0 || below(3) == 0) return access();
  if (below(3) == 0) {
    return expand({"if ($C) { $S }", "if ($C) { $S } else { $S }", "if ($C) return;\n",
                   "switch ($E % 4) { case 0: $S case 1: $S break; default: $S }"},
                  depth);
  }
  ++names_;
  const std::string name = "v" + std::to_string(names_);
  const std::string opening = expand(
      {"{ uint $V = $E;", "{ uint $V = $E; if ($C) $V = $E;", "for (uint $V = 0; $V < $K; ++$V) {",
       "for (uint $V = $E % 4; $V <= $K; $V += $K) {", "for (uint $V = $E & 7; $V > 0; --$V) {",
       "for (uint $V = $E, end = $V + 2 * $K; $V != end; $V += 2) {",
       "for (uint $V = item(); $V < min(n, 600); $V += get_global_size(0) * 9) {",
       "for (uint $V = 0; $V < $E % 6; ++$V) {", "for (uint $V = 16; $V > 0; $V >>= 1) {",
       "for (uint $V = q; $V - q < $K; ++$V) { if ($C) break;",
       "for (uint $V = 1; $V < 7; ++$V) { if ($C) continue;",
       "{ uint $V = $E; for (int k = 0; k < $K; ++k) { if ($C) break; $V += $K; }"},
      2);
  variables_.push_back(name);
  const std::string body = expand({"$S"}, depth);
  variables_.pop_back();
  return opening + '\n' + body + "}\n";
}

std::string RandomKernel::write(const std::string& name) {
  variables_ = {"x", "x", "y", "z", "me"};
  atomic_ = one_of(atomics);
  return "kernel void " + name + R"((global const uint* a, global const uint* b,
    global uint* scattered, global uint* out, global uint* counters, int n, int p, uint q) {
const uint x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), me = item();
uint h = me * 0x9e3779b9u;
)" + expand({"$S", "$S$S"}, 3) +
         expand({"out[me] = h;", "out[me] = h;", "out[me] += h;", "if ($C) out[me] = h;"}, 2) +
         "\n}\n";
}

}  // namespace vcl::test
