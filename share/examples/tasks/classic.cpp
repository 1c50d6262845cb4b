// The interface of the MGP paper, with the calls of its Figures 2, 3 and 4.
#include <mgl/mgl.hpp>

#include <cstdio>
#include <numeric>
#include <utility>
#include <vector>

namespace {

using namespace MGL;

const char* const source_text = R"(
kernel void twice(global float* x) { x[get_global_id(0)] *= 2; }
kernel void halve(global float* x) { x[get_global_id(0)] /= 2; }

kernel void verify(global const float* x, global int* wrong) {
  if (x[get_global_id(0)] != get_global_id(0)) atomic_inc(wrong);
}

// Moves the inside of a matrix down by one row.
kernel void sink(global const int* from, global int* to) {
  int pitch = get_global_size(0) + 2;
  int at = (get_global_id(1) + 1) * pitch + get_global_id(0) + 1;
  to[at] = from[at - pitch];
})";

// Figure 2: one task.
float one_task() {
  int items = 256;
  std::vector<float> numbers(items, 21);

  Context::CreateContext("OpenCL");
  Buffer* buffer = new Buffer(numbers.data(), sizeof(float) * items, INOUT, MEMORY);
  Task* task = new Task(source_text, "", "twice", &buffer, 1, 1, &items, nullptr);
  Context::GetContext().Enqueue(task);
  task->Wait(STATE_FINISHED);
  delete buffer;  // which writes the result back
  delete task;
  Context::Destroy();
  return numbers[0];
}

// Figure 3: there, back again, and a check on the device.
int chain_of_tasks() {
  int items = 1000;
  std::vector<float> numbers(items);
  std::iota(numbers.begin(), numbers.end(), 0);

  Context::CreateContext("OpenCL");
  Buffer* work = new Buffer(numbers.data(), sizeof(float) * items, INPUT, MEMORY);
  Buffer* tally = new Buffer(nullptr, sizeof(int), INOUT, MEMORY);
  Buffer* both[] = {work, tally};

  work->SetAccess(MGL::INOUT);
  Task* there = new Task(source_text, "", "twice", &work, 1, 1, &items, nullptr);
  Context::GetInstance().Enqueue(there);
  Task* back = new Task(source_text, "", "halve", &work, 1, 1, &items, nullptr);
  Context::GetInstance().Enqueue(back);
  back->Wait();

  work->SetAccess(MGL::INPUT);
  Task* check = new Task(source_text, "", "verify", both, 2, 1, &items, nullptr);
  Context::GetInstance().Enqueue(check);
  int wrong = -1;
  while (!tally->GetData(reinterpret_cast<char*>(&wrong), 0, sizeof(int))) {
  }

  Context::Destroy();
  for (Task* task : {there, back, check}) delete task;
  for (Buffer* buffer : both) delete buffer;
  return wrong;
}

// Figure 4: a stencil in stripes.
int scattered_steps() {
  constexpr int columns = 5;
  constexpr int rows = 40;
  constexpr int steps = 30;
  std::vector<int> first(columns * rows);
  std::iota(first.begin(), first.end(), 0);
  std::vector<int> second = first;

  Context::CreateContext("OpenCL");
  Buffer* from = new Buffer(first.data(), sizeof(int) * first.size(), INOUT, MEMORY);
  Buffer* to = new Buffer(second.data(), sizeof(int) * second.size(), INOUT, MEMORY);
  ScatterHandler* stripes =
      new StripeScatter(columns, rows, sizeof(int), /*parts=*/4, /*halo=*/1, /*border=*/1);
  ScatterHandler* handlers[] = {stripes, stripes};

  for (int step = 1; step <= steps; ++step) {
    Buffer* buffers[] = {from, to};
    auto* task = new ScatterTask(source_text, "", "sink", buffers, handlers, 2);
    Context::Enqueue(task);
    if (step < steps) {
      task->Exchange();
    } else {
      task->Gather();
    }
    delete task;
    std::swap(from, to);
  }

  int cell = -1;  // in row 35, where row 5 has sunk to
  from->GetData(reinterpret_cast<char*>(&cell), sizeof(int) * ((35 * columns) + 2), sizeof(int));
  Context::Destroy();
  delete from;
  delete to;
  delete stripes;
  return cell;
}

}  // namespace

int main() try {
  std::printf("twice 21 is %g\n", one_task());
  std::printf("%d numbers changed on the way there and back\n", chain_of_tasks());
  std::printf("cell 27 has sunk as %d\n", scattered_steps());
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
