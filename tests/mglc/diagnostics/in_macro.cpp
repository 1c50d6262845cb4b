// GCC accepts this file, and would never wait.
#define TWICE(statement) statement statement

int main() {
  TWICE({
#pragma mgl taskwait  // error: a directive cannot be in the arguments of a macro
  })
}
