#include <algorithm>
#include <array>
#include <list>
#include <span>
#include <string>
#include <vector>

#include "kernels.hpp"

void counts(float* x) {
#pragma mgl task inout(x) global(1)
  scale(x);  // error: too few arguments to kernel 'scale': expected 2, have 1
#pragma mgl task inout(x) global(1)
  scale(x, 2,
        3);  // error: too many arguments to kernel 'scale': expected 2, have 3
}

#pragma mgl kernel target(opencl) implements(shapes)
typedef struct { float a; int b; } Pair;
kernel void shapes(global float4* v,  // note: parameter 'v' is declared here
                   Pair pair,  // note: parameter 'pair' is declared here
                   int n,  // note: parameter 'n' is declared here
                   local int* scratch) {}

void types(float* x, double* d, std::vector<int>& ints, std::string text, void* raw) {
#pragma mgl task inout(d) global(1)
  scale(d, 2);  // error: cannot pass 'double *' to parameter 'x' of type '__global float *'
#pragma mgl task inout(ints) global(1)
  scale(ints, 2);  // error: cannot pass 'std::vector<int>' to parameter 'x'
#pragma mgl task inout(x) global(1)
  scale(x, x);  // error: cannot pass 'float *' to parameter 'factor' of type 'float'
#pragma mgl task inout(x) global(1)
  scale(x, text);  // error: cannot pass 'std::string' to parameter 'factor'
#pragma mgl task global(1)
  scale(1, 2);  // error: cannot pass 'int' to parameter 'x'
#pragma mgl task inout(raw[0:4]) global(1)  // error: the length of 'raw' is unknown
  scale(raw, 2);

  struct Swapped { int b; float a; } swapped;
  struct Right { float a; unsigned b; } right;
  std::vector<std::array<float, 3>> triples;
#pragma mgl task inout(triples) global(1)
  shapes(triples,  // error: cannot pass 'std::vector<std::array<float, 3>>' to parameter 'v'
         swapped,  // error: their members differ in type or place
         2.5,  // error: cannot pass 'double' to parameter 'n' of type 'int' without a cast
         x);  // error: the length of local memory 'scratch' must be an integer, not 'float *'
#pragma mgl task inout(x) global(1)
  shapes(x, right, 'c', 4);
#pragma mgl task inout(d) global(1)
  scale(reinterpret_cast<float*>(d), 2);
}

void clauses(float* x, float* y, float factor) {
#pragma mgl task inout(x) global(1)  // error: 'x' is not an argument of the call to 'scale'
  scale(x + 1, 2);
#pragma mgl task global(1) reduction(+ : x)  // error: a pointer in 'reduction' needs a section
  scale(x, 2);
#pragma mgl task global(1) reduction(| : factor)  // error: '|' cannot reduce into a
  scale(&factor, 2);
#pragma mgl task global(1) along(1)  // error: 'along' takes one of the 1 dimensions
  scale(x, 2);
#pragma mgl task global(1)
  scale(static_cast<const float*>(x), 2);  // error: which is const
#pragma mgl task inout(x, y) global(1)  // error: 'y' is not an argument of the call to 'scale'
  scale(x, 2);
#pragma mgl task inout(x, factor) global(1)  // error: 'factor' goes by value, so it cannot be an output
  scale(x, factor);
#pragma mgl task input(x) global(1)  // warning: kernel 'scale' writes to 'x', which is only an input
  scale(x, 2);
#pragma mgl task inout(x[2:4]) global(1)
  scale(x, 2);  // warning: the kernel's element 0 is the first of the section, not of 'x'; pass '&x[2]'
#pragma mgl task input(x[0:4]) /* note: it is first listed here */ \
                 output(x[0:8]) global(1)  // error: 'x' is listed twice with different lengths
  scale(x, 2);
#pragma mgl taskwait discard(x)  // error: a pointer in 'discard' needs a section
}

struct Holder {
  std::vector<float> v;
  void inspect() const {
#pragma mgl task inout(v) global(1)  // error: 'v' is const, so it cannot be an output
    scale(v, 2);
  }
};

void constness(const float* c, const std::vector<float>& v, std::span<const float> s, float* x) {
#pragma mgl task output(c) global(1)  // error: 'c' is const, so it cannot be an output
  scale(c, 2);
#pragma mgl task inout(v) global(1)  // error: 'v' is const
  scale(v.data(), 2);
#pragma mgl task overwrite(s) global(1)  // error: 's' is const
  scale(s, 2);
#pragma mgl task output(x, x + 4) global(1)  // error: 'x' cannot be an output: kernel 'copy' takes it as const
  copy(x, x + 4);
  [copied = std::vector<float>(4)] {
#pragma mgl task inout(copied) global(1)  // error: 'copied' is const
    scale(copied, 2);
  }();
}

std::vector<float> make();

void data(std::list<float>& list, std::vector<std::vector<float>>& nested, float* x, int n) {
  float array[4][8];
#pragma mgl task inout(list) global(1)  // error: is neither plain data nor a contiguous container
  scale(list, 2);
#pragma mgl task inout(nested) global(1)  // error: the elements of 'nested' have type 'std::vector<float>', which is not plain data
  scale(nested, 2);
#pragma mgl task input(make()) output(x) global(1)  // error: 'make()' is a temporary
  copy(make(), x);
#pragma mgl task inout(x[1:]) global(1)  // error: a section of a pointer needs a length
  scale(x + 1, 2);
#pragma mgl task inout(array[2:3]) global(1)  // error: the section passes the end of 'array', which has 4 elements
  scale(array + 2, 2);
#pragma mgl task inout(array[0:4][0:2]) global(1)  // error: data must be contiguous
  scale(array, 2);
#pragma mgl task inout(x[0:-1]) global(1)  // error: a section's length must be at least 0, not -1
  scale(x, 2);
#pragma mgl taskwait on(n[0:1])  // error: 'n' has no sections
}

template <class T>
void generic(T& v) {
#pragma mgl task inout(v) global(1)
  scale(v, 2);  // error: cannot pass 'std::vector<double>' to parameter 'x'
}

void instantiations(std::vector<float>& right, std::vector<double>& wrong, std::vector<int*>& all) {
  generic(right);
  generic(wrong);  // note: in instantiation of 'generic<std::vector<double>>' requested here
  std::for_each(all.begin(), all.end(), [](auto* p) {  // note: in instantiation of a lambda
#pragma mgl task inout(p) global(1)
    scale(p, 2);  // error: cannot pass 'int *' to parameter 'x'
  });
}

#pragma mgl kernel target(opencl) implements(lift)
kernel void lift(global float3* points) {  // note: parameter 'points' is declared here
  points[get_global_id(0)].z += 1;
}

struct Point {
  float x, y, z;
};

void three_floats(Point* points) {
#pragma mgl task inout(points) global(1)
  lift(points);  // error: 12 bytes on the host, 16 in the kernel, where a vector of 3 is as large
}

#pragma mgl kernel target(opencl) implements(look)
kernel void look(image2d_t pixels, sampler_t how) {}  // note: parameter 'how' is declared here

#pragma mgl kernel target(opencl) implements(glance)
kernel void glance(image2d_t pixels) {}

void images(const float (&pixels)[4]) {
#pragma mgl task global(1) image(pixels, 2, 2)
  look(pixels, 1);  // error: pass an MGL::Sampling
#pragma mgl task global(1)
  glance(pixels);  // error: the image 'pixels' needs its sizes
#pragma mgl task global(1) image(pixels, 4)  // error: is not one image of this task with 1 dimensions
  glance(pixels);
}
