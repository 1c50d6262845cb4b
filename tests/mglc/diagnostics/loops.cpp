#include <algorithm>
#include <cstdio>
#include <vector>

using Ints = std::vector<int>;

int elsewhere(int);
int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }  // error: 'factorial' calls itself
long widest(long a, long b) { return a < b ? b : a; }

void heads(Ints& a, int n) {
#pragma mgl parallel  // error: expected 'for' after 'parallel'
#pragma mgl parallel for
  while (n > 0) --n;  // error: expected a 'for' loop
#pragma mgl parallel for
  for (int i = 1; i < n; i *= 2) a[i] = 0;  // error: must step 'i' by an integer
#pragma mgl parallel for
  for (int i = 1; i * i < n; ++i) a[i] = 0;  // error: must compare 'i' itself
#pragma mgl parallel for
  for (auto p = a.begin(); p != a.end(); ++p) *p = 0;  // error: must be an integer
#pragma mgl parallel for collapse(4)  // error: 'collapse' takes a constant: 1, 2 or 3
  for (int i = 0; i < n; ++i) a[i] = 0;
#pragma mgl parallel for collapse(2)
  for (int i = 0; i < n; ++i) a[i] = 0;  // error: 'collapse(2)' needs a 'for' loop here
#pragma mgl parallel for collapse(2)
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < i; ++j) a[i * n + j] = 0;  // error: cannot depend on 'i'; collapse fewer
  int last;
#pragma mgl parallel for
  for (last = 0; last < n; ++last) a[last] = 0;  // error: 'last' is also used outside
  a[0] = last;
}

void bodies(Ints& a, std::vector<Ints>& rows, std::vector<bool>& bits, int* p, int n) {
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) if (a[i] > 0) break;  // error: 'break' cannot leave
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) if (a[i] > 0) return;  // error: 'return' cannot leave
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) if (a[i] > 0) goto end;  // error: cannot have 'goto'
end:;
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) a[i++] = 0;  // error: cannot change its index
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) rows[i][0] = 0;  // error: the rows of 'rows' lie apart
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) bits[i] = true;  // error: packs its elements into bits
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) a.push_back(i);  // error: cannot call 'push_back'
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) a[i] = elsewhere(i);  // error: unless it is defined in this file
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) a[i] = factorial(i);
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) std::printf("%d", i);  // error: 'printf', which devices do not have
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) a[i] = Ints(3)[0];  // error: a device cannot have a
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) a[i] = p ? p[i] : 0;  // error: cannot test a pointer for null
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) *p++ = i;  // error: 'p' is shared by all iterations
  int scale = 1;
  const auto scaled = [scale](int x) { return scale * x; };
  scale = 2;
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) a[i] = scaled(i);  // error: has a copy of 'scale'
}

void races(Ints& a, Ints& b, int n) {
  int sum = 0;
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) sum += a[i];  // error: 'sum' is shared by all iterations
#pragma mgl parallel for
  for (int i = 1; i < n; ++i) a[i] = a[i - 1];  // error: reads an element of 'a' that another
#pragma mgl parallel for
  for (int i = 1; i < n; ++i)
    for (int j = 0; j < n; ++j) a[i * n + j] += a[(i + 1) * n + j];  // error: another iteration
#pragma mgl parallel for collapse(2)
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j) b[i] += a[i * n + j];  // error: different 'j' write the same element
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) if (a[i] > 0) b[0] = i;  // error: different 'i' write the same element
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) ++b[a[i]];  // error: several iterations may update one element of 'b'
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) b[i % 8] += a[i];  // error: several iterations may update
#pragma mgl parallel for reduction(+ : sum)
  for (int i = 0; i < n; ++i) b[sum++] = i;  // error: the running value of a reduction
#pragma mgl parallel for reduction(+ : sum)
  for (int i = 0; i < n; ++i) sum *= a[i];  // error: 'sum' is reduced by '+'
#pragma mgl parallel for reduction(+ : sum)
  for (int i = 0; i < n; ++i) if (sum < 9) sum += a[i];  // error: 'sum' is reduced by '+'
  int where = 0;
#pragma mgl parallel for reduction(max : sum, where)
  for (int i = 0; i < n; ++i) if (a[i] > sum) sum = a[i], where = i;  // error: the running value
#pragma mgl parallel for reduction(+ : sum)
  for (int i = 0; i < n; ++i) sum = a[i];  // error: 'sum' is reduced by '+'
}

void no_races(Ints& a, const Ints& b, int n, int colour) {
#pragma mgl parallel for
  for (int i = 1; i < n; i += 2) a[i] = a[i - 1];
#pragma mgl parallel for
  for (int i = 1; i < n; ++i) if (i % 2 == colour) a[i] = a[i - 1];
#pragma mgl parallel for
  for (int i = 0; i < n; ++i)
    for (int j = 1; j < n; ++j) a[i * n + j] += a[i * n + j - 1];
#pragma mgl parallel for
  for (int i = 0; i < n; ++i)
    for (int k = b[i]; k < b[i + 1]; ++k) a[k] *= 2;
#pragma mgl parallel for
  for (int i = 0; i < n * n; ++i) a[i / n * (n + 2) + i % n] += 1;
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) if (b[i] > 0) a[0] = 1;
#pragma mgl parallel for inout(a)
  for (int i = 0; i < n; ++i) ++a[b[i]];
}

void clauses(Ints& a, int* p, float x, int n) {
#pragma mgl parallel for reduction(x)  // error: expected an operator, a colon and a list
  for (int i = 0; i < n; ++i) x += 1;
#pragma mgl parallel for reduction(widest : n)  // error: a function needs its identity
  for (int i = 0; i < 9; ++i) n += 1;
#pragma mgl parallel for reduction(widest, 0 : n)  // error: gives a 'long', but it is to combine
  for (int i = 0; i < 9; ++i) n += 1;
#pragma mgl parallel for reduction(^ : x)  // error: '^' cannot reduce a 'float'
  for (int i = 0; i < n; ++i) a[i] = 0;
#pragma mgl parallel for reduction(+ : p)  // error: a pointer in 'reduction' needs a section
  for (int i = 0; i < n; ++i) ++p[a[i]];
}

template <class T>
void generic(std::vector<T>& a) {
#pragma mgl parallel for
  for (T& element : a) element = 0;  // error: a device cannot have a 'long double'
}

void instantiate(std::vector<long double>& a) { generic(a); }  // note: in instantiation of
