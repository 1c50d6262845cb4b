#include <atomic>
#include <functional>
#include <list>
#include <mutex>

#include "tests/conformance/fixture.hpp"

namespace vcl::test {
namespace {

class Callbacks : public Conformance {
 protected:
  using Action = std::function<void(cl_int status)>;

  void when(cl_event event, cl_int status, Action action) {
    const auto call = [](cl_event, cl_int now, void* kept) { (*static_cast<Action*>(kept))(now); };
    ok(clSetEventCallback(event, status, call, &actions_.emplace_back(std::move(action))));
  }

  /// `set` is one of the clSet*DestructorCallback functions.
  template <class Raw>
  void at_end_of(Raw object, cl_int (*set)(Raw, void (*)(Raw, void*), void*), int mark) {
    const auto call = [](Raw, void* kept) { (*static_cast<Action*>(kept))(0); };
    ok(set(object, call, &actions_.emplace_back([this, mark](cl_int) { note(mark); })));
  }

  void note(int mark) {
    const std::scoped_lock lock(mutex_);
    marks_.push_back(mark);
  }

  /// Those noted so far, once there are `count`.
  Ints marks(std::size_t count) {
    Ints seen;
    EXPECT_TRUE(eventually([&] {
      const std::scoped_lock lock(mutex_);
      return (seen = marks_).size() >= count;
    }));
    return seen;
  }

  Event fill(cl_mem target, cl_int value, cl_event after = nullptr) const {
    Event event;
    ok(clEnqueueFillBuffer(queue, target, &value, 4, 0, 4, after != nullptr ? 1 : 0,
                           after != nullptr ? &after : nullptr, event.out()));
    return event;
  }

  Memory buffer = make_buffer(context, Ints{0});

 private:
  std::list<Action> actions_;
  std::mutex mutex_;
  Ints marks_;
};

ON_EACH_DRIVER(Callbacks);

TEST_P(Callbacks, ComeForEachStatusWithNobodyWaiting) {
  SKIP_NATIVE("oclgrind", "calls back only on completion");
  {
    const Event event = fill(buffer, 1);
    for (const cl_int status : {CL_SUBMITTED, CL_RUNNING, CL_COMPLETE}) {
      when(event, status, [this](cl_int now) { note(now); });
    }
  }
  ok(clFlush(queue));
  EXPECT_THAT(marks(3), testing::UnorderedElementsAre(CL_SUBMITTED, CL_RUNNING, CL_COMPLETE));
}

TEST_P(Callbacks, ComeForAnEventThatIsAlreadyComplete) {
  SKIP_NATIVE("oclgrind", "never calls back late");
  const Event event = fill(buffer, 1);
  ok(clFinish(queue));
  when(event, CL_COMPLETE, [this](cl_int now) { note(now); });
  EXPECT_THAT(marks(1), ElementsAre(CL_COMPLETE));
}

TEST_P(Callbacks, SeeTheBytesOfTheirRead) {
  cl_int value = 0;
  Event event;
  fill(buffer, 7);
  ok(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, &value, 0, nullptr, event.out()));
  when(event, CL_COMPLETE, [&](cl_int) { note(value); });
  ok(clFlush(queue));
  EXPECT_THAT(marks(1), ElementsAre(7));
}

TEST_P(Callbacks, MayEnqueueFlushAndCompleteUserEvents) {
  const Event gate = make_user_event(context);
  const Event done = make_user_event(context);
  when(fill(buffer, 1, gate), CL_COMPLETE, [&](cl_int) {
    fill(buffer, 2);
    ok(clFlush(queue));
    ok(clSetUserEventStatus(done, CL_COMPLETE));
    note(0);
  });
  ok(clSetUserEventStatus(gate, CL_COMPLETE));
  ok(clFlush(queue));
  ok(clWaitForEvents(1, done.list()));
  EXPECT_THAT(read<cl_int>(queue, buffer), ElementsAre(2));
  marks(1);
}

TEST_P(Callbacks, MayBlock) {
  const Queue other = make_queue(context, device);
  when(fill(buffer, 5), CL_COMPLETE, [&](cl_int) { note(read<cl_int>(other, buffer).at(0)); });
  ok(clFlush(queue));
  EXPECT_THAT(marks(1), ElementsAre(5));
}

TEST_P(Callbacks, HearOfFailure) {
  SKIP_NATIVE("pocl", "cannot fail a user event");

  const Event gate = make_user_event(context);
  const Event dependent = fill(buffer, 1, gate);
  when(gate, CL_COMPLETE, [this](cl_int now) { note(now); });
  when(dependent, CL_COMPLETE, [this](cl_int now) { note(now); });
  ok(clSetUserEventStatus(gate, -1234));
  EXPECT_CL(clWaitForEvents(1, dependent.list()), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_THAT(marks(2), testing::AllOf(Each(testing::Lt(0)), testing::Contains(-1234)));
}

TEST_P(Callbacks, OfABufferComeInReverseAfterItsLastUse) {
  at_end_of<cl_mem>(buffer, clSetMemObjectDestructorCallback, 1);
  at_end_of<cl_mem>(buffer, clSetMemObjectDestructorCallback, 2);
  Event gate = make_user_event(context);
  fill(buffer, 1, gate);
  buffer = {};
  note(3);
  ok(clSetUserEventStatus(gate, CL_COMPLETE));
  ok(clFinish(queue));
  EXPECT_THAT(marks(3), ElementsAre(3, 2, 1));
}

TEST_P(Callbacks, OfAContextComeInReverseAfterItsLastObject) {
  SKIP_NATIVE("oclgrind", "is OpenCL 1.2");
  at_end_of<cl_context>(context, clSetContextDestructorCallback, 1);
  at_end_of<cl_context>(context, clSetContextDestructorCallback, 2);
  fill(buffer, 1);
  ok(clFinish(queue));
  context = {};
  queue = {};
  note(3);
  buffer = {};
  EXPECT_THAT(marks(3), ElementsAre(3, 2, 1));
}

}  // namespace
}  // namespace vcl::test
